//! gRPC over HTTP/2. Each frame goes on by itself, and the one that completes a message bears its name.

use super::call::{Body, Call};
use super::{Caller, Nonsense, Taken};
use bytes::{Buf, BytesMut};
use loona_hpack::Decoder;
use picklock_nemesis::link::{Direction, Label, Message};
use std::collections::HashMap;

const FRAME_HEADER: usize = 9;
const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const CONTINUATION: u8 = 9;

const END_STREAM: u8 = 0x1;
const END_HEADERS: u8 = 0x4;
const PADDED: u8 = 0x8;
const PRIORITY: u8 = 0x20;
const PRIORITY_LENGTH: usize = 5;

/// A flag for compression, and a length.
const MESSAGE_HEADER: usize = 5;

pub struct Grpc {
    /// Only the client's headers are read, for the method.
    hpack: Decoder<'static>,
    header_block: Vec<u8>,
    streams: HashMap<u32, Stream>,
}

struct Stream {
    call: Call,
    /// By direction: the start of a message.
    partial: [BytesMut; 2],
}

impl Default for Grpc {
    fn default() -> Self {
        Self {
            hpack: Decoder::new(),
            header_block: Vec::new(),
            streams: HashMap::new(),
        }
    }
}

impl Grpc {
    pub fn take(&mut self, caller: &Caller, direction: Direction, pending: &mut BytesMut) -> Taken {
        let Some(mut header) = pending.get(..FRAME_HEADER) else {
            return Ok(None);
        };
        let length = FRAME_HEADER + header.get_uint(3) as usize;
        let (kind, flags) = (header.get_u8(), header.get_u8());
        let id = header.get_u32() & (u32::MAX >> 1);
        let Some(payload) = pending.get_mut(FRAME_HEADER..length) else {
            return Ok(None);
        };
        let mut label = None;
        match (kind, direction) {
            (DATA, _) => {
                let data = content(kind, flags, payload).ok_or(Nonsense)?;
                let stream = self.streams.get_mut(&id);
                label = stream.and_then(|stream| stream.read(caller, direction, data));
            }
            (HEADERS | CONTINUATION, Direction::ToServer) => {
                let fragment = content(kind, flags, payload).ok_or(Nonsense)?;
                self.header_block.extend_from_slice(fragment);
                if flags & END_HEADERS != 0 {
                    self.open(id)?;
                }
            }
            (HEADERS, Direction::ToClient) if flags & END_STREAM != 0 => {
                label = self.streams.remove(&id).and_then(|ended| ended.call.end());
            }
            (RST_STREAM, _) => drop(self.streams.remove(&id)),
            _ => {}
        }
        let bytes = pending.split_to(length).freeze();
        Ok(Some(Message { bytes, label }))
    }

    fn open(&mut self, id: u32) -> Result<(), Nonsense> {
        let block = std::mem::take(&mut self.header_block);
        let headers = self.hpack.decode(&block).map_err(|_| Nonsense)?;
        if let Some((_, path)) = headers.iter().find(|(name, _)| name == b":path") {
            let (call, partial) = (Call::new(&String::from_utf8_lossy(path)), <_>::default());
            self.streams.insert(id, Stream { call, partial });
        }
        Ok(())
    }
}

impl Stream {
    /// The name of the first named message that `data` completes.
    fn read(&mut self, caller: &Caller, direction: Direction, data: &mut [u8]) -> Option<Label> {
        if self.call.names_servers() {
            caller.replace_aliases(data);
        }
        let partial = &mut self.partial[direction as usize];
        partial.extend_from_slice(data);
        let mut label = None;
        while let Some(mut length) = partial.get(1..MESSAGE_HEADER)
            && let end = MESSAGE_HEADER + length.get_u32() as usize
            && let Some(message) = partial.get(MESSAGE_HEADER..end)
        {
            label = label.or(self.call.see(caller, direction, Body::Protobuf(message)));
            partial.advance(end);
        }
        label
    }
}

/// A frame's payload without its padding and priority.
fn content(kind: u8, flags: u8, payload: &mut [u8]) -> Option<&mut [u8]> {
    let (mut start, mut end) = (0, payload.len());
    if kind != CONTINUATION && flags & PADDED != 0 {
        (start, end) = (1, end.checked_sub(usize::from(*payload.first()?))?);
    }
    if kind == HEADERS && flags & PRIORITY != 0 {
        start += PRIORITY_LENGTH;
    }
    payload.get_mut(start..end)
}
