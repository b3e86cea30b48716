//! The JSON gateway over HTTP/1.1. A head, a whole body and a chunk each go on by themselves, and
//! the one that completes a JSON value bears its name.

use super::call::{Body, Call};
use super::{Caller, Nonsense, Taken};
use bytes::BytesMut;
use httparse::{EMPTY_HEADER, Header, Request, Response, Status};
use picklock_nemesis::link::{Direction, Label, Message};
use serde_json::{Deserializer, Value};
use std::collections::VecDeque;
use std::ops::Range;

const MOST_HEADERS: usize = 100;
const LINE_END: &[u8] = b"\r\n";

#[derive(Default)]
pub struct Http {
    /// Oldest first. A request belongs to the last, and a response to the first.
    calls: VecDeque<Call>,
    /// By direction.
    next: [Next; 2],
    /// By direction: the start of a JSON value.
    partial: [Vec<u8>; 2],
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Next {
    #[default]
    Head,
    Body(usize),
    Chunk,
    Trailers,
}

/// Some bytes from the front of a connection.
struct Piece {
    length: usize,
    content: Range<usize>,
    then: Next,
}

impl Http {
    pub fn take(&mut self, caller: &Caller, direction: Direction, pending: &mut BytesMut) -> Taken {
        let was = self.next[direction as usize];
        let piece = match was {
            Next::Head if direction == Direction::ToServer => self.request(pending)?,
            Next::Head => match response(pending)? {
                Some((100, head)) => {
                    return Ok(Some(Message::unnamed(pending.split_to(head.length))));
                }
                // A WebSocket.
                Some((101, _)) => return Err(Nonsense),
                head => head.map(|(_, head)| head),
            },
            Next::Body(length) => Some(Piece {
                length,
                content: 0..length,
                then: Next::Head,
            }),
            Next::Chunk => chunk(pending)?,
            Next::Trailers => {
                let mut headers = [EMPTY_HEADER; MOST_HEADERS];
                let trailers = complete(httparse::parse_headers(pending, &mut headers))?;
                trailers.map(|(length, _)| Piece::empty(length, Next::Head))
            }
        };
        let Some(piece) = piece.filter(|piece| piece.length <= pending.len()) else {
            return Ok(None);
        };
        self.next[direction as usize] = piece.then;
        let mut bytes = pending.split_to(piece.length);
        let mut label = self.read(caller, direction, &mut bytes[piece.content]);
        if piece.then == Next::Head {
            self.partial[direction as usize].clear();
            label = label.or(match (direction, self.calls.back_mut()) {
                (Direction::ToClient, _) => self.calls.pop_front().and_then(Call::end),
                // A request without a body.
                (_, Some(call)) if was == Next::Head => {
                    call.see(caller, direction, Body::Json(&Value::Null))
                }
                _ => None,
            });
        }
        let bytes = bytes.freeze();
        Ok(Some(Message { bytes, label }))
    }

    fn request(&mut self, pending: &[u8]) -> Result<Option<Piece>, Nonsense> {
        let mut headers = [EMPTY_HEADER; MOST_HEADERS];
        let mut request = Request::new(&mut headers);
        let Some(length) = complete(request.parse(pending))? else {
            return Ok(None);
        };
        let call = Call::new(request.path.unwrap_or_default());
        self.calls.push_back(call);
        Ok(Some(Piece::empty(length, body(request.headers)?)))
    }

    /// The name of the first named value that `content` completes.
    fn read(&mut self, caller: &Caller, direction: Direction, content: &mut [u8]) -> Option<Label> {
        let call = match direction {
            Direction::ToServer => self.calls.back_mut(),
            Direction::ToClient => self.calls.front_mut(),
        }?;
        if call.names_servers() {
            caller.replace_aliases(content);
        }
        let partial = &mut self.partial[direction as usize];
        partial.extend_from_slice(content);
        // Spares a long value from being parsed again at every chunk.
        content.trim_ascii_end().ends_with(b"}").then_some(())?;
        let mut values = Deserializer::from_slice(partial).into_iter::<Value>();
        let mut label = None;
        while let Some(Ok(value)) = values.next() {
            label = label.or(call.see(caller, direction, Body::Json(&value)));
        }
        let parsed = values.byte_offset();
        partial.drain(..parsed);
        label
    }
}

impl Piece {
    fn empty(length: usize, then: Next) -> Self {
        Self {
            length,
            content: 0..0,
            then,
        }
    }
}

fn response(pending: &[u8]) -> Result<Option<(u16, Piece)>, Nonsense> {
    let mut headers = [EMPTY_HEADER; MOST_HEADERS];
    let mut response = Response::new(&mut headers);
    let Some(length) = complete(response.parse(pending))? else {
        return Ok(None);
    };
    let head = Piece::empty(length, body(response.headers)?);
    Ok(response.code.map(|code| (code, head)))
}

fn chunk(pending: &[u8]) -> Result<Option<Piece>, Nonsense> {
    let Some((start, size)) = complete(httparse::parse_chunk_size(pending))? else {
        return Ok(None);
    };
    let end = start + u32::try_from(size).map_err(|_| Nonsense)? as usize;
    Ok(Some(match size {
        0 => Piece::empty(start, Next::Trailers),
        _ => Piece {
            length: end + LINE_END.len(),
            content: start..end,
            then: Next::Chunk,
        },
    }))
}

/// What follows a head.
fn body(headers: &[Header]) -> Result<Next, Nonsense> {
    let find = |name| {
        let mut headers = headers.iter();
        headers.find(|header| header.name.eq_ignore_ascii_case(name))
    };
    Ok(match (find("transfer-encoding"), find("content-length")) {
        (Some(_), _) => Next::Chunk,
        (None, None) => Next::Head,
        (None, Some(length)) => match String::from_utf8_lossy(length.value).parse() {
            Ok(0) => Next::Head,
            Ok(length) => Next::Body(length),
            Err(_) => return Err(Nonsense),
        },
    })
}

fn complete<T, E>(parsed: Result<Status<T>, E>) -> Result<Option<T>, Nonsense> {
    match parsed.map_err(|_| Nonsense)? {
        Status::Complete(value) => Ok(Some(value)),
        Status::Partial => Ok(None),
    }
}
