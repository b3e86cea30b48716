//! Tells the formats apart by how they start.

use std::io::{BufRead, BufReader, Cursor, Read};

use super::MAX_ENTRY_BYTES;
use super::scanner::{Scanner, utf8_start};
use crate::ReadError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// For [`crate::Reader`].
    Picklock,
    /// For [`super::read`].
    Jepsen(Syntax),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Edn,
    Json,
    Log,
}

/// Names the format of a history, and gives the whole input back.
pub fn recognise(mut input: impl Read) -> Result<(Format, impl BufRead), ReadError> {
    let mut head = Vec::new();
    let format = loop {
        let wanted = head.len().max(4096);
        head.reserve(wanted);
        let read = (&mut input).take(wanted as u64).read_to_end(&mut head);
        let ended = read.map_err(|error| ReadError::new(1, error))? < wanted;
        let (text, broken) = utf8_start(&head);
        match guess(without_mark(text)) {
            Some(format) => break format,
            None if ended || broken || head.len() >= MAX_ENTRY_BYTES => {
                break Format::Jepsen(Syntax::Edn);
            }
            None => {}
        }
    };
    let rest = BufReader::with_capacity(16 << 10, input);
    Ok((format, Cursor::new(head).chain(rest)))
}

pub(super) fn without_mark(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// `None` if the text is too short to tell.
fn guess(text: &str) -> Option<Format> {
    let mut scanner = Scanner::new(text, false);
    let mut next = || {
        let byte = scanner.peek().ok()?;
        scanner.at += 1;
        Some((byte, &text.as_bytes()[scanner.at - 1..]))
    };
    let (mut byte, _) = next()?;
    let bare = !matches!(byte, b'[' | b'(');
    if !bare {
        (byte, _) = next()?;
    }
    Some(Format::Jepsen(match byte {
        b'{' => match next()? {
            (b'"', object) if bare && is_header(object) => return Some(Format::Picklock),
            (b'"', _) => Syntax::Json,
            _ => Syntax::Edn,
        },
        b'#' | b'[' | b'(' | b']' | b')' => Syntax::Edn,
        _ => Syntax::Log,
    }))
}

fn is_header(object: &[u8]) -> bool {
    const KEY: &[u8] = b"\"picklock\"";
    let line = &object[..memchr::memchr2(b'\n', b'\r', object).unwrap_or(object.len())];
    memchr::memmem::find_iter(line, KEY)
        .any(|at| line[at + KEY.len()..].trim_ascii_start().starts_with(b":"))
}
