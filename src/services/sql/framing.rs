//! A dialect for protocols in which one message is many packets.

use bytes::BytesMut;
use picklock_nemesis::link::{Dialect, Direction, Label, Message};

/// An unfinished message is read again as more of it comes, so it may not grow without end.
const LARGEST_MESSAGE: usize = 1 << 20;

pub enum Cut {
    /// The first message's length and name.
    Message(usize, Option<Label>),
    /// The rest of the connection cannot be followed.
    Lost,
}

/// Each method gives `None`, and changes nothing, until a whole message has come.
pub trait Framing: Send {
    fn request(&mut self, pending: &[u8]) -> Option<Cut>;
    fn reply(&mut self, pending: &mut [u8]) -> Option<Cut>;
}

pub struct Framed<F> {
    framing: F,
    lost: bool,
}

impl<F> Framed<F> {
    pub fn new(framing: F) -> Self {
        Self {
            framing,
            lost: false,
        }
    }
}

impl<F: Framing> Dialect for Framed<F> {
    fn take(&mut self, direction: Direction, pending: &mut BytesMut) -> Option<Message> {
        let cut = match direction {
            _ if self.lost => Some(Cut::Lost),
            Direction::ToServer => self.framing.request(pending),
            Direction::ToClient => self.framing.reply(pending),
        };
        match cut {
            Some(Cut::Message(length, label)) => Some(Message {
                bytes: pending.split_to(length).freeze(),
                label,
            }),
            None if pending.len() <= LARGEST_MESSAGE => None,
            _ => {
                self.lost = true;
                Some(Message::unnamed(pending.split()))
            }
        }
    }
}
