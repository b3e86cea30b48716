//! ZooKeeper's messages: each is a 32-bit length and that many bytes.

use super::session::Sessions;
use bytes::{Buf, Bytes, BytesMut};
use picklock_nemesis::link::{Dialect, Direction, Label, Message};
use std::collections::HashMap;

const WATCH_EVENT: i32 = -1;
const PING: i32 = -2;

pub struct ClientDialect {
    sessions: Sessions,
    client: u64,
    server: usize,
    /// By direction: whether the handshake is over.
    connected: [bool; 2],
    /// A command such as `srvr`, which has no length, or else not ZooKeeper's protocol.
    unframed: bool,
    unanswered: HashMap<i32, &'static str>,
}

impl ClientDialect {
    pub fn new(sessions: Sessions, client: u64, server: usize) -> Self {
        Self {
            sessions,
            client,
            server,
            connected: [false; 2],
            unframed: false,
            unanswered: HashMap::new(),
        }
    }

    fn label(&mut self, direction: Direction, mut body: &[u8]) -> Option<Label> {
        if !std::mem::replace(&mut self.connected[direction as usize], true) {
            if direction == Direction::ToServer {
                return Some(Label::new("connect"));
            }
            self.sessions.note(self.client, self.server, body);
            return Some(Label::new("connect").into_reply());
        }
        Some(match (direction, body.try_get_i32().ok()?) {
            (Direction::ToServer, PING) => Label::heartbeat("ping"),
            (Direction::ToClient, PING) => Label::heartbeat("ping").into_reply(),
            (Direction::ToClient, WATCH_EVENT) => Label::new("watch event"),
            (Direction::ToClient, xid) => Label::new(self.unanswered.remove(&xid)?).into_reply(),
            (Direction::ToServer, xid) => {
                let name = operation(body.try_get_i32().ok()?);
                self.unanswered.insert(xid, name);
                Label::new(name)
            }
        })
    }
}

impl Dialect for ClientDialect {
    fn take(&mut self, direction: Direction, pending: &mut BytesMut) -> Option<Message> {
        // No message is as long as 16 MiB.
        self.unframed |= pending[0] != 0;
        if self.unframed {
            return Some(Message::unnamed(pending.split()));
        }
        let length = 4 + (&pending[..]).try_get_u32().ok()? as usize;
        let bytes = (pending.len() >= length).then(|| pending.split_to(length).freeze())?;
        Some(Message {
            label: self.label(direction, &bytes[4..]),
            bytes,
        })
    }
}

fn operation(code: i32) -> &'static str {
    match code {
        1 | 15 | 19 | 21 => "create",
        2 => "delete",
        3 => "exists",
        4 => "getData",
        5 => "setData",
        8 | 12 => "getChildren",
        9 => "sync",
        13 => "check",
        14 | 22 => "multi",
        17 => "checkWatches",
        18 => "removeWatches",
        101 | 105 => "setWatches",
        106 => "addWatch",
        -11 => "closeSession",
        _ => "request",
    }
}

/// A server's first election message gives its real address, which a peer with a higher id dials
/// back, around the link. The older form of the message is the id alone, and makes the peer use
/// the address in its own configuration.
#[derive(Default)]
pub struct ElectionDialect {
    introduced: bool,
}

impl Dialect for ElectionDialect {
    fn take(&mut self, direction: Direction, pending: &mut BytesMut) -> Option<Message> {
        if self.introduced || direction == Direction::ToClient {
            return Some(Message::unnamed(pending.split()));
        }
        // A version, the id, and the address with its length.
        let length = 20 + pending.get(16..)?.try_get_u32().ok()? as usize;
        let introduction: Bytes =
            (pending.len() >= length).then(|| pending.split_to(length).freeze())?;
        self.introduced = true;
        Some(Message::unnamed(introduction.slice(8..16)))
    }
}
