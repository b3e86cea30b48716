//! Numbered lines of bounded length, for every reader.

use std::io::{self, BufRead, Read};

/// The longest line of picklock's own format.
pub const MAX_LINE_BYTES: usize = 1 << 20;

/// The deepest that lists and maps may nest.
pub const MAX_NESTING: usize = 64;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Why a history cannot be read. The caller adds the file's name.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct ReadError {
    pub line: u64,
    pub cause: String,
}

impl ReadError {
    pub fn new(line: u64, cause: impl ToString) -> Self {
        let cause = cause.to_string();
        Self { line, cause }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// Counts from 1, blank lines included.
    pub number: u64,
    /// Never empty, and without the white space around it.
    pub text: &'a [u8],
    /// False for a last line with no line end, which a crash may have torn.
    pub terminated: bool,
}

/// Splits input into lines, skipping a byte-order mark and blank lines.
pub struct Lines<R> {
    input: R,
    buffer: Vec<u8>,
    number: u64,
    max_bytes: usize,
}

impl<R: BufRead> Lines<R> {
    pub fn new(input: R) -> Self {
        Self::with_limit(input, MAX_LINE_BYTES)
    }

    pub fn with_limit(input: R, max_bytes: usize) -> Self {
        Self {
            input,
            buffer: Vec::new(),
            number: 0,
            max_bytes,
        }
    }

    pub fn next_line(&mut self) -> Result<Option<Line<'_>>, ReadError> {
        loop {
            self.number += 1;
            let read = self
                .fill()
                .map_err(|error| ReadError::new(self.number, error))?;
            if read == 0 {
                return Ok(None);
            }
            if !self.buffer.trim_ascii().is_empty() {
                return Ok(Some(Line {
                    number: self.number,
                    text: self.buffer.trim_ascii(),
                    terminated: self.buffer.ends_with(b"\n"),
                }));
            }
        }
    }

    fn fill(&mut self) -> io::Result<usize> {
        self.buffer.clear();
        let room = self
            .max_bytes
            .saturating_add(BYTE_ORDER_MARK.len() + b"\r\n".len());
        let read = (&mut self.input)
            .take(room as u64)
            .read_until(b'\n', &mut self.buffer)?;
        if self.number == 1 && self.buffer.starts_with(BYTE_ORDER_MARK) {
            self.buffer.drain(..BYTE_ORDER_MARK.len());
        }
        let text = self.buffer.strip_suffix(b"\n").unwrap_or(&self.buffer);
        if text.strip_suffix(b"\r").unwrap_or(text).len() > self.max_bytes {
            let limit = self.max_bytes;
            return Err(io::Error::other(format!(
                "longer than the limit of {limit} bytes"
            )));
        }
        Ok(read)
    }
}
