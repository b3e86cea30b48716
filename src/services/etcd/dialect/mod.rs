//! etcd's two client protocols, which share a port: gRPC, and JSON over HTTP/1.1.

mod call;
mod grpc;
mod http;
#[cfg(test)]
mod tests;

use super::leases::Granted;
use bytes::BytesMut;
use grpc::Grpc;
use http::Http;
use picklock_nemesis::link::{Dialect, Direction, Message};
use std::net::SocketAddr;

const HTTP2_PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

/// The address that a server gives in the member list. Nothing can listen on port 0, so a client
/// gets nowhere with it unless its tap has put a link in its place. The two are of one length,
/// which keeps every length and flow-control window around them true.
pub fn alias(server: usize) -> String {
    format!("127.0.0.{}:00000", server + 1)
}

/// The client at one end of a connection.
#[derive(Clone)]
struct Caller {
    leases: Granted,
    view: Vec<SocketAddr>,
}

impl Caller {
    fn replace_aliases(&self, bytes: &mut [u8]) {
        for (server, link) in self.view.iter().enumerate() {
            let (alias, link) = (alias(server), format!("127.0.0.1:{:05}", link.port()));
            let is_alias = |window: &[u8]| window == alias.as_bytes();
            while let Some(at) = bytes.windows(alias.len()).position(is_alias) {
                bytes[at..at + alias.len()].copy_from_slice(link.as_bytes());
            }
        }
    }
}

/// The bytes are not the protocol that they began as.
struct Nonsense;

/// `None` asks for more bytes.
type Taken = Result<Option<Message>, Nonsense>;

enum Protocol {
    Undecided,
    Grpc(Box<Grpc>),
    Http(Box<Http>),
    Foreign,
}

pub struct ClientDialect {
    caller: Caller,
    protocol: Protocol,
}

impl ClientDialect {
    pub fn new(leases: Granted, view: &[SocketAddr]) -> Self {
        let view = view.to_vec();
        Self {
            caller: Caller { leases, view },
            protocol: Protocol::Undecided,
        }
    }
}

impl Dialect for ClientDialect {
    fn take(&mut self, direction: Direction, pending: &mut BytesMut) -> Option<Message> {
        let taken = match &mut self.protocol {
            Protocol::Grpc(grpc) => grpc.take(&self.caller, direction, pending),
            Protocol::Http(http) => http.take(&self.caller, direction, pending),
            Protocol::Foreign => Err(Nonsense),
            // etcd waits to see which protocol it is spoken to in.
            Protocol::Undecided if direction == Direction::ToClient => Err(Nonsense),
            Protocol::Undecided if pending.starts_with(HTTP2_PREFACE) => {
                self.protocol = Protocol::Grpc(Box::default());
                return Some(Message::unnamed(pending.split_to(HTTP2_PREFACE.len())));
            }
            Protocol::Undecided if HTTP2_PREFACE.starts_with(pending) => return None,
            Protocol::Undecided => {
                self.protocol = Protocol::Http(Box::default());
                return self.take(direction, pending);
            }
        };
        taken.unwrap_or_else(|Nonsense| {
            self.protocol = Protocol::Foreign;
            Some(Message::unnamed(pending.split()))
        })
    }
}
