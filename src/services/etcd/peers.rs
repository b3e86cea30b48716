//! A link for each ordered pair of servers.
//!
//! A member has one peer address, which the whole cluster shares, and not every request between
//! peers names its sender. So that address is a Unix socket with a relative path: each server
//! finds it in its own folder, where it leads to that server's own link.

use super::launch::{self, Ports};
use crate::services::Site;
use anyhow::{Context, Result};
use picklock_nemesis::link::{Dialects, Opaque};
use std::net::SocketAddr;
use std::time::Duration;
use std::{fs, io};
use tokio::net::{TcpStream, UnixListener, UnixStream};
use tokio::task::JoinSet;

/// Relays for as long as it lives.
pub struct Peers(JoinSet<()>);

/// etcd wants a port here, and takes it as part of the file's name.
fn socket(server: usize) -> String {
    format!("peer{server}:0")
}

pub fn url(server: usize) -> String {
    format!("unix://{}", socket(server))
}

impl Peers {
    pub async fn link(site: Site<'_>, ports: &[Ports]) -> Result<Self> {
        let mut peers = Self(JoinSet::new());
        for from in 0..ports.len() {
            let folder = launch::folder(site, from);
            fs::create_dir_all(&folder)?;
            for (to, ports) in ports.iter().enumerate() {
                // A server that was passing a renewal to the leader when it became the leader
                // dials itself, which no fault should hinder.
                let mut link = ports.peer.address();
                if to != from {
                    let dialects: Dialects = Box::new(|| Box::new(Opaque));
                    link = site
                        .network
                        .link_servers((from, to), link, Duration::ZERO, dialects)
                        .await?;
                }
                let path = folder.join(socket(to));
                let listener = UnixListener::bind(&path).with_context(|| {
                    format!("cannot listen on {}; try a shorter TMPDIR", path.display())
                })?;
                peers.0.spawn(relay(listener, link));
            }
        }
        Ok(peers)
    }
}

async fn relay(listener: UnixListener, link: SocketAddr) {
    let mut connections = JoinSet::new();
    while let Ok((dialler, _)) = listener.accept().await {
        connections.spawn(carry(dialler, link));
        while connections.try_join_next().is_some() {}
    }
}

async fn carry(mut dialler: UnixStream, link: SocketAddr) -> io::Result<(u64, u64)> {
    let mut link = TcpStream::connect(link).await?;
    link.set_nodelay(true)?;
    tokio::io::copy_bidirectional(&mut dialler, &mut link).await
}
