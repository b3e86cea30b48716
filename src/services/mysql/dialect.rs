//! The MySQL protocol: a greeting, a login, and then commands that are answered in order.

use super::reply::{ERROR, OK, Reader, Shape};
use crate::services::sql::{self, Connection, Cut, Framing};
use bytes::Buf;
use picklock_nemesis::link::Label;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

const COMPRESS: u32 = 1 << 5;
const TLS: u32 = 1 << 11;
const DEPRECATE_EOF: u32 = 1 << 24;
const OPTIONAL_METADATA: u32 = 1 << 25;
const ZSTD: u32 = 1 << 26;
const QUERY_ATTRIBUTES: u32 = 1 << 27;
/// Capabilities that would hide where messages end. The client is not offered them.
const WITHHELD: u32 = COMPRESS | TLS | OPTIONAL_METADATA | ZSTD;
/// Likewise: progress reports and cached metadata.
const WITHHELD_OF_MARIADB: u8 = 1 | 1 << 4;

/// MariaDB's id for the statement prepared last, whose own id may not have come back yet.
const LAST_PREPARED: u32 = u32::MAX;

pub struct Packets {
    connection: Arc<Connection>,
    /// The server's capabilities, once it has greeted.
    offered: Option<u32>,
    /// Those that the client took up, once it has answered.
    agreed: Option<u32>,
    unanswered: VecDeque<(Shape, Option<Label>)>,
    statements: HashMap<u32, Label>,
}

impl Packets {
    pub fn new(connection: Arc<Connection>) -> Self {
        Self {
            connection,
            offered: None,
            agreed: None,
            unanswered: VecDeque::new(),
            statements: HashMap::new(),
        }
    }

    fn has(&self, capability: u32) -> bool {
        self.agreed.unwrap_or(0) & capability != 0
    }

    fn reader<'a>(&self, rest: &'a [u8]) -> Reader<'a> {
        let uses_eof = !self.has(DEPRECATE_EOF);
        Reader { rest, uses_eof }
    }

    /// Notes the connection's id, and takes what we withhold out of the greeting.
    fn greet(&mut self, greeting: &mut [u8]) -> Option<()> {
        let version_end = greeting.iter().position(|&byte| byte == 0)?;
        let fields = greeting.get_mut(version_end + 1..)?.get_mut(..31)?;
        self.connection.identify((&fields[..]).get_u32_le());
        let places = [13, 14, 18, 19];
        let offered = u32::from_le_bytes(places.map(|place| fields[place])) & !WITHHELD;
        for (place, byte) in places.into_iter().zip(offered.to_le_bytes()) {
            fields[place] = byte;
        }
        fields[27] &= !WITHHELD_OF_MARIADB;
        self.offered = Some(offered);
        Some(())
    }

    /// The command's name as a step, if it is one.
    fn command(&mut self, packet: &[u8]) -> Option<Label> {
        let (code, body) = packet.split_first()?;
        let statement = (&body[..]).try_get_u32_le().ok();
        let (shape, label) = match code {
            // Quit, and data for a parameter, have no reply.
            0x01 | 0x18 => return None,
            // Attributes, counted in the first byte, stand before the statement.
            0x03 if self.has(QUERY_ATTRIBUTES) && !body.starts_with(&[0]) => {
                (Shape::Results, Some(Label::new("query")))
            }
            0x03 => (Shape::Results, Some(sql::label(body))),
            0x04 => (Shape::Rows, None),
            0x0c => (Shape::OnePacket, Some(Label::new("KILL"))),
            0x0e => (Shape::OnePacket, Some(Label::heartbeat("ping"))),
            0x11 => (Shape::Login, Some(Label::new("change user"))),
            // Libraries cache prepared statements, so preparing one is no dependable step.
            0x16 => {
                let label = sql::label(body);
                self.statements.insert(LAST_PREPARED, label.clone());
                self.unanswered.push_back((Shape::Prepared, Some(label)));
                return None;
            }
            // Execute, and MariaDB's bulk form of it.
            0x17 | 0xfa => {
                let label = statement.and_then(|id| self.statements.get(&id));
                (Shape::Results, label.cloned())
            }
            0x19 => {
                self.statements.remove(&statement?);
                return None;
            }
            0x1c => (Shape::Rows, Some(Label::new("FETCH"))),
            0x1f => (Shape::OnePacket, Some(Label::new("reset connection"))),
            _ => (Shape::OnePacket, None),
        };
        self.unanswered.push_back((shape, label.clone()));
        label
    }

    /// The name of a whole reply that begins with the packet `first`.
    fn answer(&mut self, first: &[u8]) -> Option<Label> {
        let &(shape, _) = self.unanswered.front()?;
        if shape == Shape::Login && !matches!(first, [OK | ERROR, ..]) {
            return None;
        }
        let label = self.unanswered.pop_front()?.1?;
        if shape != Shape::Prepared {
            return Some(label.into_reply());
        }
        let id = first.strip_prefix(&[OK])?.try_get_u32_le().ok()?;
        self.statements.insert(id, label);
        None
    }
}

impl Framing for Packets {
    fn request(&mut self, pending: &[u8]) -> Option<Cut> {
        let mut packet = self.reader(pending).packet()?;
        let (length, begins_command) = (4 + packet.len(), pending[3] == 0);
        if self.agreed.is_some() {
            let label = begins_command.then(|| self.command(packet));
            return Some(Cut::Message(length, label.flatten()));
        }
        let (Some(offered), Ok(asked)) = (self.offered, packet.try_get_u32_le()) else {
            return Some(Cut::Lost);
        };
        self.agreed = Some(offered & asked);
        let label = Some(Label::new("connect"));
        self.unanswered.push_back((Shape::Login, label.clone()));
        Some(Cut::Message(length, label))
    }

    fn reply(&mut self, pending: &mut [u8]) -> Option<Cut> {
        let first = self.reader(pending).packet()?;
        if self.offered.is_none() {
            let length = 4 + first.len();
            let greeted = self.greet(&mut pending[4..length]);
            return Some(greeted.map_or(Cut::Lost, |()| Cut::Message(length, None)));
        }
        let mut reader = self.reader(pending);
        reader.reply(
            self.unanswered
                .front()
                .map_or(Shape::OnePacket, |next| next.0),
        )?;
        Some(Cut::Message(
            pending.len() - reader.rest.len(),
            self.answer(first),
        ))
    }
}

#[cfg(test)]
mod tests;
