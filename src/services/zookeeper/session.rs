//! Ending a client's session from outside: resume it with its id and password, and close it.

use bytes::{Buf, BufMut};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

const CLOSE_SESSION: i32 = -11;

/// The sessions that the taps have seen, by client and id.
#[derive(Clone, Default)]
pub struct Sessions(Arc<Mutex<HashMap<u64, HashMap<i64, Session>>>>);

struct Session {
    id: i64,
    timeout: i32,
    password: Vec<u8>,
    server: usize,
}

impl Sessions {
    pub fn note(&self, client: u64, server: usize, connect_reply: &[u8]) {
        if let Some(session) = Session::parse(server, connect_reply) {
            self.0
                .lock()
                .entry(client)
                .or_default()
                .insert(session.id, session);
        }
    }

    /// Whether any of the client's sessions was alive.
    pub async fn expire(&self, client: u64, servers: &[SocketAddr]) -> bool {
        let sessions = self
            .0
            .lock()
            .get_mut(&client)
            .map(std::mem::take)
            .unwrap_or_default();
        let mut ended = false;
        for session in sessions.into_values() {
            // The client's own server would hang up on it, and it would take the session back.
            for offset in 1..servers.len() {
                if let Ok(was_alive) = session
                    .close(servers[(session.server + offset) % servers.len()])
                    .await
                {
                    ended |= was_alive;
                    break;
                }
            }
        }
        ended
    }
}

impl Session {
    /// `None` if the server refused the session.
    fn parse(server: usize, connect_reply: &[u8]) -> Option<Self> {
        let mut reply = connect_reply.get(4..)?;
        let (timeout, id) = (reply.try_get_i32().ok()?, reply.try_get_i64().ok()?);
        let length = reply.try_get_u32().ok()? as usize;
        Some(Self {
            id,
            timeout,
            password: reply.get(..length)?.to_vec(),
            server,
        })
        .filter(|_| timeout > 0)
    }

    async fn close(&self, server: SocketAddr) -> io::Result<bool> {
        let mut stream = TcpStream::connect(server).await?;
        // The protocol's version and the last transaction seen are both zero.
        let mut connect = vec![0; 12];
        connect.put_i32(self.timeout);
        connect.put_i64(self.id);
        connect.put_u32(self.password.len() as u32);
        connect.put_slice(&self.password);
        connect.put_u8(0);
        if Self::parse(0, &exchange(&mut stream, &connect).await?).is_none() {
            return Ok(false);
        }
        exchange(
            &mut stream,
            &[1, CLOSE_SESSION].map(i32::to_be_bytes).concat(),
        )
        .await?;
        Ok(true)
    }
}

async fn exchange(stream: &mut TcpStream, request: &[u8]) -> io::Result<Vec<u8>> {
    stream
        .write_all(&[&(request.len() as u32).to_be_bytes(), request].concat())
        .await?;
    let mut reply = vec![0; stream.read_u32().await? as usize];
    stream.read_exact(&mut reply).await?;
    Ok(reply)
}
