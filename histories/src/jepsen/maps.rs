//! A run of EDN maps or JSON objects, bare or inside one vector or list, read a piece at a time.

use std::io::{BufRead, Read};

use super::edn::{self, Parser};
use super::entry::{Entry, Flaw, ParseEntry};
use super::pairing::Pairing;
use super::{Ending, MAX_ENTRY_BYTES};
use crate::ReadError;

const CHUNK_BYTES: usize = 32 << 10;

pub fn read(
    input: &mut dyn BufRead,
    parse: ParseEntry,
    pairing: &mut Pairing<'_>,
) -> Result<Ending, ReadError> {
    let mut window = Window::new(input)?;
    let mut frame = Frame::Start;
    loop {
        let mut parser = Parser::new(window.text());
        let (first, blank) = (parser.peek(), parser.at);
        window.advance(blank);
        let Ok(first) = first else {
            if window.refill()? {
                continue;
            }
            return Ok(Ending {
                torn_line: matches!(frame, Frame::Open(_)).then_some(pairing.last_line()),
                doubtful_line: None,
            });
        };
        let text = window.text();
        let mut entry = None;
        let (length, next) = match (first, frame) {
            (b'[', Frame::Start) => (Ok(1), Frame::Open(b']')),
            (b'(', Frame::Start) => (Ok(1), Frame::Open(b')')),
            (_, Frame::Open(close)) if first == close => (Ok(1), Frame::Closed),
            (b'#', _) if text.starts_with(b"#_") => (edn::discarded(text), frame),
            (_, Frame::Closed) => {
                return Err(window.error(0, "more follows the history's closing bracket"));
            }
            (_, Frame::Start) => (parse(text, entry.insert(Entry::default())), Frame::Bare),
            _ => (parse(text, entry.insert(Entry::default())), frame),
        };
        match length {
            Ok(length) => {
                if let Some(entry) = entry {
                    pairing.push(entry, window.line)?;
                }
                window.advance(length);
                frame = next;
            }
            Err(Flaw::Short) if window.refill()? => {}
            Err(Flaw::Short) => return torn(&window),
            Err(Flaw::Broken { offset, cause }) => return Err(window.error(offset, cause)),
        }
    }
}

/// An entry that runs to the end is torn, unless an open quote or bracket has swallowed others.
fn torn(window: &Window<'_>) -> Result<Ending, ReadError> {
    let count = |name| memchr::memmem::find_iter(window.text(), name).count();
    if count(":process") + count("\"process\"") > 1 {
        return Err(window.error(0, "a quote or bracket in this entry is never closed"));
    }
    Ok(Ending {
        torn_line: Some(window.line),
        doubtful_line: None,
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Frame {
    Start,
    Bare,
    /// Inside the outer vector or list, which this byte will close.
    Open(u8),
    Closed,
}

/// The input that has been read but not yet parsed. It never holds more than one entry may.
struct Window<'a> {
    input: &'a mut dyn BufRead,
    buffer: Vec<u8>,
    start: usize,
    line: u64,
}

impl<'a> Window<'a> {
    fn new(input: &'a mut dyn BufRead) -> Result<Self, ReadError> {
        let mut window = Self {
            input,
            buffer: Vec::with_capacity(CHUNK_BYTES),
            start: 0,
            line: 1,
        };
        window.refill()?;
        window.start = window.buffer.len() - super::format::without_mark(&window.buffer).len();
        Ok(window)
    }

    fn text(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    fn line_at(&self, offset: usize) -> u64 {
        let passed = &self.text()[..offset];
        self.line + passed.iter().filter(|&&byte| byte == b'\n').count() as u64
    }

    fn advance(&mut self, length: usize) {
        self.line = self.line_at(length);
        self.start += length;
    }

    fn error(&self, offset: usize, cause: impl ToString) -> ReadError {
        ReadError::new(self.line_at(offset), cause)
    }

    /// At least doubles the text, so that parsing a long entry afresh stays linear. False at the end.
    fn refill(&mut self) -> Result<bool, ReadError> {
        self.buffer.drain(..self.start);
        self.start = 0;
        let held = self.buffer.len();
        if held >= MAX_ENTRY_BYTES {
            let cause = format!("an entry is longer than the limit of {MAX_ENTRY_BYTES} bytes");
            return Err(self.error(0, cause));
        }
        let wanted = (held * 2).clamp(CHUNK_BYTES, MAX_ENTRY_BYTES) - held;
        match self.input.take(wanted as u64).read_to_end(&mut self.buffer) {
            Ok(read) => Ok(read > 0),
            Err(error) => Err(self.error(0, error)),
        }
    }
}
