//! What a service tells the tap about its protocol.

use bytes::{Bytes, BytesMut};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    ToServer,
    ToClient,
}

/// Cuts one connection's bytes into messages. It may keep state, to pair replies with requests.
pub trait Dialect: Send {
    /// Takes the first whole message off the front of `pending`, which is never empty.
    /// `None` asks for more bytes. Bytes that make no sense go on as [`Message::unnamed`].
    fn take(&mut self, direction: Direction, pending: &mut BytesMut) -> Option<Message>;
}

pub struct Message {
    /// What is sent on: the bytes that came, or a rewritten form.
    pub bytes: Bytes,
    /// Faults are aimed only at messages that have one.
    pub label: Option<Label>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    /// The same in every run: no keys, ids or values. A reply bears its request's name.
    pub name: String,
    pub reply: bool,
    /// Sent by a timer, whatever the lock is doing. It is a step only during a hold.
    pub heartbeat: bool,
}

impl Label {
    /// A request, or a message that the service sends unasked.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            reply: false,
            heartbeat: false,
        }
    }

    pub fn heartbeat(name: impl Into<String>) -> Self {
        Self {
            heartbeat: true,
            ..Self::new(name)
        }
    }

    pub fn into_reply(self) -> Self {
        Self {
            reply: true,
            ..self
        }
    }
}

impl Message {
    pub fn new(bytes: impl Into<Bytes>, label: Label) -> Self {
        Self {
            bytes: bytes.into(),
            label: Some(label),
        }
    }

    pub fn unnamed(bytes: impl Into<Bytes>) -> Self {
        Self {
            bytes: bytes.into(),
            label: None,
        }
    }
}

/// Passes bytes on as they come.
pub struct Opaque;

impl Dialect for Opaque {
    fn take(&mut self, _: Direction, pending: &mut BytesMut) -> Option<Message> {
        Some(Message::unnamed(pending.split()))
    }
}
