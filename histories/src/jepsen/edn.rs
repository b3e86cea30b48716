//! EDN as Clojure prints it, which includes records, objects and regular expressions.

use smol_str::SmolStr;

use super::Value;
use super::entry::{Entry, Flaw, too_deep};
use crate::MAX_NESTING;

const SPACE: u8 = 1;
const DELIMITER: u8 = 2;
const CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b' ' | b',' | b'\t' | b'\n' | b'\r' | 0x0c => SPACE,
            b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'"' | b';' | 0..0x20 => DELIMITER,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

/// Reads a text that holds one EDN value and nothing else.
pub fn parse_value(text: &str) -> Result<Value, String> {
    let mut parser = Parser::new(text.as_bytes());
    match parser.value(0) {
        Ok(value) if parser.peek().is_err() => Ok(value),
        Ok(_) => Err("more than one value".into()),
        Err(Flaw::Short) => Err("the value is incomplete".into()),
        Err(Flaw::Broken { cause, .. }) => Err(cause),
    }
}

pub fn entry(text: &[u8], entry: &mut Entry) -> Result<usize, Flaw> {
    let mut parser = Parser::new(text);
    if parser.peek()? == b'#' {
        parser.token();
    }
    if parser.peek()? != b'{' {
        return parser.broken("expected a map such as {:process 0, :type :invoke, :f :read}");
    }
    parser.at += 1;
    loop {
        let field = match parser.next_form(1)? {
            b'}' => return Ok(parser.at + 1),
            b':' => entry.field(&parser.token()[1..]),
            b'{' => return parser.broken("a map starts before the one above it is closed"),
            _ => parser.value(1).map(|_| None)?,
        };
        let value = parser.value(1)?;
        if let Some(field) = field {
            *field = value;
        }
    }
}

/// The length of the `#_` that the text starts with and of the form after it.
pub fn discarded(text: &[u8]) -> Result<usize, Flaw> {
    let mut parser = Parser { text, at: 2 };
    parser.value(0)?;
    // A bare word at the very end may go on.
    (parser.at < text.len())
        .then_some(parser.at)
        .ok_or(Flaw::Short)
}

pub struct Parser<'a> {
    text: &'a [u8],
    pub at: usize,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, at: 0 }
    }

    fn broken<T>(&self, cause: impl Into<String>) -> Result<T, Flaw> {
        let (offset, cause) = (self.at, cause.into());
        Err(Flaw::Broken { offset, cause })
    }

    /// Moves past white space, commas and comments, and shows the next byte.
    #[inline]
    pub fn peek(&mut self) -> Result<u8, Flaw> {
        loop {
            match *self.text.get(self.at).ok_or(Flaw::Short)? {
                byte if CLASSES[byte as usize] == SPACE => self.at += 1,
                b';' => {
                    let rest = &self.text[self.at..];
                    self.at += memchr::memchr2(b'\n', b'\r', rest).ok_or(Flaw::Short)?;
                }
                byte => return Ok(byte),
            }
        }
    }

    /// Like `peek`, but also moves past forms discarded with `#_`.
    #[inline]
    fn next_form(&mut self, depth: usize) -> Result<u8, Flaw> {
        loop {
            let byte = self.peek()?;
            if byte != b'#' || self.text.get(self.at + 1) != Some(&b'_') {
                return Ok(byte);
            }
            self.at += 2;
            self.nest(depth)?;
            self.value(depth + 1)?;
        }
    }

    fn nest(&self, depth: usize) -> Result<(), Flaw> {
        match depth < MAX_NESTING {
            true => Ok(()),
            false => self.broken(too_deep()),
        }
    }

    #[inline]
    fn token(&mut self) -> &'a [u8] {
        let rest = &self.text[self.at..];
        let end = rest.iter().position(|&byte| CLASSES[byte as usize] != 0);
        let token = &rest[..end.unwrap_or(rest.len())];
        self.at += token.len();
        token
    }

    fn utf8(&self, bytes: &[u8]) -> Result<SmolStr, Flaw> {
        match str::from_utf8(bytes) {
            Ok(text) => Ok(text.into()),
            Err(_) if self.at == self.text.len() => Err(Flaw::Short),
            Err(_) => self.broken("the text is not UTF-8"),
        }
    }

    /// Reads a value that stands inside `depth` others.
    pub fn value(&mut self, depth: usize) -> Result<Value, Flaw> {
        match self.next_form(depth)? {
            b':' => {
                let name = &self.token()[1..];
                Ok(Value::Keyword(self.utf8(name)?))
            }
            b'"' => self.string().map(Value::Text),
            b'[' => self.items(b']', depth).map(Value::List),
            b'(' => self.items(b')', depth).map(Value::List),
            b'{' => self.map(depth),
            b'#' => self.dispatch(depth),
            b'\\' => {
                let start = self.at;
                self.at = (start + 2).min(self.text.len());
                self.token();
                Ok(Value::Atom(self.utf8(&self.text[start..self.at])?))
            }
            byte => match self.token() {
                b"" => self.broken(format!("expected a value, found {:?}", byte as char)),
                b"nil" => Ok(Value::Nil),
                token => match integer(token) {
                    Some(number) => Ok(Value::Int(number)),
                    None => self.utf8(token).map(Value::Atom),
                },
            },
        }
    }

    fn items(&mut self, close: u8, depth: usize) -> Result<Vec<Value>, Flaw> {
        self.nest(depth)?;
        self.at += 1;
        let mut items = Vec::new();
        while self.next_form(depth + 1)? != close {
            items.push(self.value(depth + 1)?);
        }
        self.at += 1;
        Ok(items)
    }

    fn map(&mut self, depth: usize) -> Result<Value, Flaw> {
        let mut items = self.items(b'}', depth)?.into_iter();
        if items.len() % 2 == 1 {
            return self.broken("a map has a key without a value");
        }
        let pairs = std::iter::from_fn(|| items.next().zip(items.next()));
        Ok(Value::map(pairs.collect()))
    }

    /// Reads what starts with `#`. A tag is dropped, and the value that it marks is kept.
    fn dispatch(&mut self, depth: usize) -> Result<Value, Flaw> {
        let tag = self.token();
        if tag.starts_with(b"##") || tag.starts_with(b"#'") {
            return self.utf8(tag).map(Value::Atom);
        }
        if tag == b"#" && self.text.get(self.at) == Some(&b'{') {
            let mut items = self.items(b'}', depth)?;
            items.sort();
            return Ok(Value::Set(items));
        }
        self.nest(depth)?;
        let value = self.value(depth + 1)?;
        Ok(match (tag, value.get("key"), value.get("value")) {
            (b"#jepsen.independent.Tuple", Some(key), Some(value)) => {
                Value::List(vec![key.clone(), value.clone()])
            }
            _ => value,
        })
    }

    fn string(&mut self) -> Result<SmolStr, Flaw> {
        let start = self.at + 1;
        let (mut end, mut escaped) = (start, false);
        loop {
            let rest = self.text.get(end..).ok_or(Flaw::Short)?;
            end += memchr::memchr2(b'"', b'\\', rest).ok_or(Flaw::Short)?;
            if self.text[end] == b'"' {
                break;
            }
            (end, escaped) = (end + 2, true);
        }
        let raw = self.utf8(&self.text[start..end])?;
        self.at = end + 1;
        if !escaped {
            return Ok(raw);
        }
        // Clojure's escapes are JSON's. A regular expression has others, and stays as written.
        let unescaped = serde_json::from_slice::<String>(&self.text[start - 1..=end]);
        Ok(unescaped.map_or(raw, SmolStr::from))
    }
}

#[inline]
fn integer(token: &[u8]) -> Option<i64> {
    let (sign, digits) = match token.strip_suffix(b"N").unwrap_or(token) {
        [b'-', digits @ ..] => (-1, digits),
        [b'+', digits @ ..] | digits => (1, digits),
    };
    digits.first()?;
    digits.iter().try_fold(0_i64, |number, &byte| {
        let digit = byte.is_ascii_digit().then(|| i64::from(byte - b'0'))?;
        number.checked_mul(10)?.checked_add(sign * digit)
    })
}
