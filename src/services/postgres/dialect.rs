//! The PostgreSQL protocol. Its packets are a tag, a length and a body. A request is all of them
//! up to one that makes the server answer, and a reply is all that answers it.

use crate::services::sql::{self, Connection, Cut, Framing};
use bytes::Buf;
use picklock_nemesis::link::Label;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

const CANCEL: u32 = 80877102;
const TLS: u32 = 80877103;
const GSS_ENCRYPTION: u32 = 80877104;

/// Where a reply ends.
#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    /// At the one byte that refuses encryption.
    Refusal,
    /// At ReadyForQuery.
    Ready,
    /// After a Flush: when this many packets have had their answers, or at an error.
    Answers(usize),
}

pub struct Exchange {
    connection: Arc<Connection>,
    started: bool,
    unanswered: VecDeque<(End, Option<Label>)>,
    statements: HashMap<Vec<u8>, Label>,
    portals: HashMap<Vec<u8>, Label>,
}

impl Exchange {
    pub fn new(connection: Arc<Connection>) -> Self {
        Self {
            connection,
            started: false,
            unanswered: VecDeque::new(),
            statements: HashMap::new(),
            portals: HashMap::new(),
        }
    }

    /// The first packets have no tag.
    fn start(&mut self, pending: &[u8]) -> Option<Cut> {
        let mut body = body(&mut &pending[..])?;
        let length = 4 + body.len();
        let (end, label) = match body.try_get_u32() {
            Err(_) => return Some(Cut::Lost),
            Ok(CANCEL) => return Some(Cut::Message(length, Some(Label::new("cancel")))),
            Ok(TLS | GSS_ENCRYPTION) => (End::Refusal, None),
            Ok(_) => (End::Ready, Some(Label::new("connect"))),
        };
        self.started = end == End::Ready;
        self.unanswered.push_back((end, label.clone()));
        Some(Cut::Message(length, label))
    }

    /// The name of the statement that a client's packet runs, if it runs one.
    fn follow(&mut self, tag: u8, body: &[u8]) -> Option<Label> {
        let mut strings = body.split(|&byte| byte == 0);
        let (first, second) = (strings.next()?, strings.next()?);
        match (tag, first) {
            (b'Q', _) => return Some(sql::label(first)),
            (b'E', _) => return self.portals.get(first).cloned(),
            (b'P', _) => self.statements.insert(first.into(), sql::label(second)),
            (b'B', _) => self
                .portals
                .insert(first.into(), self.statements.get(second)?.clone()),
            (b'C', [b'S', name @ ..]) => self.statements.remove(name),
            (b'C', [b'P', name @ ..]) => self.portals.remove(name),
            _ => None,
        };
        None
    }
}

impl Framing for Exchange {
    fn request(&mut self, pending: &[u8]) -> Option<Cut> {
        if !self.started {
            return self.start(pending);
        }
        let (mut rest, mut packets) = (pending, Vec::new());
        let end = loop {
            let (tag, body) = packet(&mut rest)?;
            packets.push((tag, body));
            match tag {
                // Parse, Bind, Describe, Execute and Close wait for a Sync or a Flush.
                b'P' | b'B' | b'D' | b'E' | b'C' => {}
                b'Q' | b'S' | b'F' => break End::Ready,
                b'H' | b'X' => break End::Answers(packets.len() - 1),
                _ => return Some(Cut::Lost),
            }
        };
        // The last, since libraries put a BEGIN before the statement that matters.
        let run = packets
            .into_iter()
            .filter_map(|(tag, body)| self.follow(tag, body));
        let label = run.last();
        if end != End::Answers(0) {
            self.unanswered.push_back((end, label.clone()));
        }
        Some(Cut::Message(pending.len() - rest.len(), label))
    }

    fn reply(&mut self, pending: &mut [u8]) -> Option<Cut> {
        let mut end = self.unanswered.front().map(|next| next.0);
        if end == Some(End::Refusal) {
            self.unanswered.pop_front();
            return Some(Cut::Message(1, None));
        }
        let mut rest = &pending[..];
        // A notification or a notice may come long before the reply, or without any request.
        if end.is_none() || matches!(pending[0], b'A' | b'N') {
            let label = (packet(&mut rest)?.0 == b'A').then(|| Label::new("notification"));
            return Some(Cut::Message(pending.len() - rest.len(), label));
        }
        let answered = loop {
            match (packet(&mut rest)?, &mut end) {
                ((b'K', mut key), _) => self.connection.identify(key.try_get_u32().unwrap_or(0)),
                // A COPY from the client has rules of its own.
                ((b'G' | b'W', _), _) => return Some(Cut::Lost),
                // After an error the server skips requests up to the next Sync.
                ((b'Z', _), _) => {
                    let is_synced = |request: &(End, _)| request.0 == End::Ready;
                    break self.unanswered.iter().position(is_synced).unwrap_or(0);
                }
                ((b'E', _), Some(End::Answers(_))) => break 0,
                ((tag, _), Some(End::Answers(left))) if b"123TnCIs".contains(&tag) => {
                    *left -= 1;
                    if *left == 0 {
                        break 0;
                    }
                }
                _ => {}
            }
        };
        let label = self
            .unanswered
            .drain(..=answered)
            .next_back()
            .and_then(|request| request.1);
        Some(Cut::Message(
            pending.len() - rest.len(),
            label.map(Label::into_reply),
        ))
    }
}

fn packet<'a>(bytes: &mut &'a [u8]) -> Option<(u8, &'a [u8])> {
    Some((bytes.try_get_u8().ok()?, body(bytes)?))
}

/// The length counts itself.
fn body<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = bytes.try_get_u32().ok()?.saturating_sub(4);
    bytes.split_off(..length as usize)
}

#[cfg(test)]
mod tests;
