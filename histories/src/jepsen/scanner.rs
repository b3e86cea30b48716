//! Finds where values end, without building them. EDN is read as Clojure prints it, with records,
//! objects and regular expressions. JSON differs only in its words and in that colons separate.

use super::Value;
use crate::MAX_NESTING;

const WORD: u8 = 0;
const SPACE: u8 = 1;
const DELIMITER: u8 = 2;

/// By byte, for EDN and for JSON.
static CLASSES: [[u8; 256]; 2] = [classes(WORD), classes(SPACE)];

const fn classes(colon: u8) -> [u8; 256] {
    let mut classes = [WORD; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b':' => colon,
            b' ' | b',' | b'\t' | b'\n' | b'\r' | 0x0c => SPACE,
            b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'"' | b';' | 0..0x20 => DELIMITER,
            _ => WORD,
        };
        byte += 1;
    }
    classes
}

/// The one tag that means something: the record stands for `[key value]`.
pub const TUPLE: &str = "#jepsen.independent.Tuple";

/// Why scanning stopped. The scanner is left at the place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    /// More input may mend it.
    #[error("the value is incomplete")]
    Short,
    #[error("nested deeper than the limit of {MAX_NESTING} levels")]
    TooDeep,
    #[error("expected a value, found a closing bracket or a control character")]
    NoValue,
    #[error("a map has a key without a value")]
    OddMap,
    #[error("a word that JSON does not have")]
    NotJson,
    #[error("the text is not UTF-8")]
    NotUtf8,
    #[error("expected a map with a process, a type and an f")]
    NoEntry,
    #[error("a map starts before the one above it is closed")]
    Unclosed,
}

/// The fields that matter. One that is absent is nil.
#[derive(Clone, Copy, Debug, Default)]
pub struct Entry<'a> {
    pub process: Value<'a>,
    pub kind: Value<'a>,
    pub f: Value<'a>,
    pub value: Value<'a>,
    pub key: Value<'a>,
    pub debug: Value<'a>,
}

pub struct Scanner<'a> {
    text: &'a str,
    json: bool,
    pub at: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str, json: bool) -> Self {
        Self { text, json, at: 0 }
    }

    #[inline(always)]
    fn class(&self, byte: u8) -> u8 {
        CLASSES[usize::from(self.json)][usize::from(byte)]
    }

    #[inline(always)]
    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    /// Moves past white space, commas and comments, and shows the next byte.
    #[inline(always)]
    pub fn peek(&mut self) -> Result<u8, Flaw> {
        loop {
            match *self.text.as_bytes().get(self.at).ok_or(Flaw::Short)? {
                byte if self.class(byte) == SPACE => self.at += 1,
                b';' => self.at += memchr::memchr2(b'\n', b'\r', self.rest()).ok_or(Flaw::Short)?,
                byte => return Ok(byte),
            }
        }
    }

    /// Like `peek`, but also moves past forms discarded with `#_`.
    #[inline(always)]
    pub fn next_form(&mut self, depth: usize) -> Result<u8, Flaw> {
        loop {
            let byte = self.peek()?;
            if byte != b'#' || !self.rest().starts_with(b"#_") {
                return Ok(byte);
            }
            self.discard(depth)?;
        }
    }

    #[cold]
    pub fn discard(&mut self, depth: usize) -> Result<(), Flaw> {
        self.at += 2;
        self.value(deeper(depth)?)?;
        // A bare word at the very end may go on.
        self.rest().first().map(drop).ok_or(Flaw::Short)
    }

    #[inline(always)]
    fn word(&mut self) -> &'a [u8] {
        let rest = self.rest();
        let end = rest.iter().position(|&byte| self.class(byte) != WORD);
        let word = &rest[..end.unwrap_or(rest.len())];
        self.at += word.len();
        word
    }

    /// Reads a value that stands inside `depth` others.
    #[inline(always)]
    pub fn value(&mut self, depth: usize) -> Result<Value<'a>, Flaw> {
        let first = self.next_form(depth)?;
        let mut start = self.at;
        match first {
            b'"' => self.string()?,
            b':' | b'0'..=b'9' | b'n' if !self.json => drop(self.word()),
            _ => start = self.other(first, depth)?,
        }
        Ok(Value::scanned(&self.text[start..self.at], self.json))
    }

    /// Returns where the value starts, which is after any tag.
    fn other(&mut self, first: u8, depth: usize) -> Result<usize, Flaw> {
        let start = self.at;
        match first {
            b'[' => drop(self.items(b']', depth)?),
            b'{' if self.items(b'}', depth)? % 2 == 1 => return Err(Flaw::OddMap),
            b'{' => {}
            b'(' if !self.json => drop(self.items(b')', depth)?),
            b'\\' if !self.json => {
                self.at = (start + 2).min(self.text.len());
                self.word();
            }
            _ => match self.word() {
                b"" => return Err(Flaw::NoValue),
                word if self.json => match word {
                    b"null" | b"true" | b"false" | [b'-' | b'0'..=b'9', ..] => {}
                    _ if self.rest().is_empty() => return Err(Flaw::Short),
                    _ => return Err(Flaw::NotJson),
                },
                b"#" if self.rest().starts_with(b"{") => drop(self.items(b'}', depth)?),
                [b'#', b'#' | b'\'', ..] => {}
                tag @ [b'#', ..] => {
                    let is_tuple = tag == TUPLE.as_bytes() && self.rest().starts_with(b"{");
                    let length = self.value(deeper(depth)?)?.source().len();
                    return Ok(if is_tuple { start } else { self.at - length });
                }
                _ => {}
            },
        }
        Ok(start)
    }

    fn items(&mut self, close: u8, depth: usize) -> Result<usize, Flaw> {
        let (depth, mut count) = (deeper(depth)?, 0);
        self.at += 1;
        while self.next_form(depth)? != close {
            self.value(depth)?;
            count += 1;
        }
        self.at += 1;
        Ok(count)
    }

    #[inline]
    fn string(&mut self) -> Result<(), Flaw> {
        self.at += 1;
        loop {
            let rest = self.rest();
            let end = memchr::memchr2(b'"', b'\\', rest).ok_or(Flaw::Short)?;
            self.at += end + 1;
            if rest[end] == b'"' {
                return Ok(());
            }
            self.at += 1;
        }
    }

    /// Reads one of the history's maps.
    #[inline]
    pub fn entry(&mut self, entry: &mut Entry<'a>) -> Result<(), Flaw> {
        if self.peek()? == b'#' {
            self.word();
        }
        if self.peek()? != b'{' {
            return Err(Flaw::NoEntry);
        }
        self.at += 1;
        let mut ignored = Value::NIL;
        loop {
            let first = self.next_form(1)?;
            let field = match first {
                b'}' => break,
                b'{' => return Err(Flaw::Unclosed),
                _ if self.field(b"f") => &mut entry.f,
                _ if self.field(b"type") => &mut entry.kind,
                _ if self.field(b"value") => &mut entry.value,
                _ if self.field(b"process") => &mut entry.process,
                _ if self.field(b"key") => &mut entry.key,
                _ if self.field(b"debug") => &mut entry.debug,
                _ => self.value(1).map(|_| &mut ignored)?,
            };
            *field = self.value(1)?;
        }
        self.at += 1;
        Ok(())
    }

    /// Moves past the key, if it comes next.
    #[inline(always)]
    fn field<const LENGTH: usize>(&mut self, name: &[u8; LENGTH]) -> bool {
        let Some([first, key @ .., last]) = self.rest().get(..LENGTH + 2) else {
            return false;
        };
        let found = key == name
            && match self.json {
                true => (*first, *last) == (b'"', b'"'),
                false => *first == b':' && self.class(*last) != WORD,
            };
        if found {
            self.at += LENGTH + 1 + usize::from(self.json);
        }
        found
    }
}

fn deeper(depth: usize) -> Result<usize, Flaw> {
    (depth < MAX_NESTING)
        .then_some(depth + 1)
        .ok_or(Flaw::TooDeep)
}

/// As much of the bytes as is UTF-8, and whether what follows can never be.
pub fn utf8_start(bytes: &[u8]) -> (&str, bool) {
    match str::from_utf8(bytes) {
        Ok(text) => (text, false),
        Err(error) => (
            utf8_start(&bytes[..error.valid_up_to()]).0,
            error.error_len().is_some(),
        ),
    }
}
