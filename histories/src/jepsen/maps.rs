//! A run of EDN maps or JSON objects, bare or inside one vector or list, read a piece at a time.

use std::io::{self, BufRead};

use super::format::without_mark;
use super::pairing::Pairing;
use super::scanner::{Entry, Flaw, Scanner, utf8_start};
use super::{Ending, MAX_ENTRY_BYTES};
use crate::ReadError;

const CHUNK_BYTES: usize = 32 << 10;

pub fn read(
    input: &mut dyn BufRead,
    json: bool,
    pairing: &mut Pairing<'_>,
) -> Result<Ending, ReadError> {
    let mut progress = Progress {
        frame: Frame::Start,
        line: 1,
        json,
    };
    // Its first `held` bytes have been read but not yet taken: never more than one entry may be.
    let (mut buffer, mut held) = (vec![0; CHUNK_BYTES], 0);
    let mut at_start = true;
    loop {
        if held == MAX_ENTRY_BYTES {
            let cause = format!("an entry is longer than the limit of {MAX_ENTRY_BYTES} bytes");
            return Err(ReadError::new(progress.line, cause));
        }
        // Doubling keeps it linear to scan a long entry afresh.
        let wanted = (held * 2).clamp(CHUNK_BYTES / 2, MAX_ENTRY_BYTES);
        buffer.resize(buffer.len().max(wanted), 0);
        while held < wanted {
            match input.read(&mut buffer[held..]) {
                Ok(0) => break,
                Ok(read) => held += read,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(ReadError::new(progress.line, error)),
            }
        }
        let ended = held < wanted;
        let (text, broken) = utf8_start(&buffer[..held]);
        let unmarked = if std::mem::take(&mut at_start) {
            without_mark(text)
        } else {
            text
        };
        let rest = progress.take(unmarked, pairing)?;
        if broken {
            return Err(ReadError::new(
                progress.line + line_ends(rest),
                Flaw::NotUtf8,
            ));
        }
        if ended {
            let torn_line = progress.torn_line(rest, pairing)?;
            return Ok(Ending {
                torn_line,
                doubtful_line: None,
            });
        }
        let taken = text.len() - rest.len();
        buffer.copy_within(taken..held, 0);
        held -= taken;
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Frame {
    Start,
    Bare,
    /// Inside the outer vector or list, which this byte will close.
    Open(u8),
    Closed,
}

struct Progress {
    frame: Frame,
    /// The line of the first byte that has not been taken.
    line: u64,
    json: bool,
}

impl Progress {
    /// Takes every whole entry, and returns the rest.
    fn take<'a>(&mut self, text: &'a str, pairing: &mut Pairing<'_>) -> Result<&'a str, ReadError> {
        let mut scanner = Scanner::new(text, self.json);
        let mut line_ends = memchr::memchr_iter(b'\n', text.as_bytes()).peekable();
        let mut move_to = |line: &mut u64, at: usize| {
            while line_ends.next_if(|&end| end < at).is_some() {
                *line += 1;
            }
        };
        loop {
            let first = scanner.peek();
            let start = scanner.at;
            move_to(&mut self.line, start);
            let Ok(first) = first else {
                return Ok(&text[start..]);
            };
            let mut entry = Entry::default();
            let flaw = match (first, self.frame) {
                (b'[' | b'(', Frame::Start) => {
                    self.frame = Frame::Open(if first == b'[' { b']' } else { b')' });
                    scanner.at += 1;
                    None
                }
                (_, Frame::Open(close)) if first == close => {
                    self.frame = Frame::Closed;
                    scanner.at += 1;
                    None
                }
                (b'#', _) if text[start..].starts_with("#_") => scanner.discard(0).err(),
                (_, Frame::Closed) => {
                    return Err(ReadError::new(
                        self.line,
                        "more follows the history's closing bracket",
                    ));
                }
                _ => match scanner.entry(&mut entry) {
                    Ok(()) => {
                        if self.frame == Frame::Start {
                            self.frame = Frame::Bare;
                        }
                        pairing.push(&entry, self.line)?;
                        None
                    }
                    Err(flaw) => Some(flaw),
                },
            };
            match flaw {
                None => {}
                Some(Flaw::Short) => return Ok(&text[start..]),
                Some(flaw) => {
                    move_to(&mut self.line, scanner.at);
                    return Err(ReadError::new(self.line, flaw));
                }
            }
        }
    }

    /// An entry that runs to the end is torn, unless an open quote or bracket has swallowed others.
    fn torn_line(&self, rest: &str, pairing: &Pairing<'_>) -> Result<Option<u64>, ReadError> {
        if rest.is_empty() || rest.starts_with(';') {
            return Ok(matches!(self.frame, Frame::Open(_)).then_some(pairing.last_line()));
        }
        if rest
            .matches(if self.json { "\"process\"" } else { ":process" })
            .count()
            > 1
        {
            return Err(ReadError::new(
                self.line,
                "a quote or bracket in this entry is never closed",
            ));
        }
        Ok(Some(self.line))
    }
}

fn line_ends(text: &str) -> u64 {
    text.matches('\n').count() as u64
}
