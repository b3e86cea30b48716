//! Where one message of Redis's protocol (RESP 2 or 3) ends, and which strings are in it.

use bytes::{Bytes, BytesMut};
use std::ops::Range;

/// Below the size at which the tap stops waiting for the rest of a message.
const LARGEST_FRAME: usize = 8 << 20;

/// One whole message.
pub struct Frame {
    pub bytes: Bytes,
    /// Its strings and numbers in order, however they are nested.
    leaves: Vec<Leaf>,
}

struct Leaf {
    whole: Range<usize>,
    text: Range<usize>,
}

/// The bytes are not RESP, or one message is too large to wait for.
#[derive(Debug, PartialEq)]
pub struct Unreadable;

/// Reads one direction of a connection, and looks at each value once however it arrives.
#[derive(Default)]
pub struct Reader {
    read: usize,
    /// How many values the open aggregates still lack, besides the next.
    owed: usize,
    leaves: Vec<Leaf>,
}

impl Reader {
    /// A request is an array, or else a line of words.
    pub fn request(&mut self, pending: &mut BytesMut) -> Result<Option<Frame>, Unreadable> {
        if pending.starts_with(b"*") {
            return self.value(pending);
        }
        let Some(end) = pending.iter().position(|&byte| byte == b'\n') else {
            return wait_for_more(pending);
        };
        let mut start = 0;
        for word in pending[..end].split(u8::is_ascii_whitespace) {
            let text = start..start + word.len();
            start = text.end + 1;
            if !word.is_empty() {
                let whole = text.clone();
                self.leaves.push(Leaf { whole, text });
            }
        }
        self.read = end + 1;
        Ok(Some(self.finish(pending)))
    }

    pub fn value(&mut self, pending: &mut BytesMut) -> Result<Option<Frame>, Unreadable> {
        loop {
            let (start, rest) = (self.read, &pending[self.read..]);
            let Some(width) = rest.windows(2).position(|pair| pair == b"\r\n") else {
                return wait_for_more(pending);
            };
            let (mut text, mut members) = (Some(start + 1..start + width), 0);
            let mut end = start + width + 2;
            match (rest[0], &rest[width.min(1)..width]) {
                (b'$' | b'*', b"-1") | (b'+' | b'-' | b':' | b'_' | b'#' | b',' | b'(', _) => {}
                (b'$' | b'=' | b'!', digits) => {
                    let length = count(digits)?;
                    text = Some(end..end + length);
                    end += length + 2;
                }
                (b'*' | b'~' | b'>', digits) => (text, members) = (None, count(digits)?),
                (b'%', digits) => (text, members) = (None, 2 * count(digits)?),
                // Attributes stand before the value that they describe.
                (b'|', digits) => (text, members) = (None, 2 * count(digits)? + 1),
                _ => return Err(Unreadable),
            }
            if end > pending.len() {
                return wait_for_more(pending);
            }
            let whole = start..end;
            self.leaves.extend(text.map(|text| Leaf { whole, text }));
            self.read = end;
            match (self.owed + members).checked_sub(1) {
                Some(owed) => self.owed = owed,
                None => return Ok(Some(self.finish(pending))),
            }
        }
    }

    fn finish(&mut self, pending: &mut BytesMut) -> Frame {
        let Self { read, leaves, .. } = std::mem::take(self);
        let bytes = pending.split_to(read).freeze();
        Frame { bytes, leaves }
    }
}

fn wait_for_more(pending: &[u8]) -> Result<Option<Frame>, Unreadable> {
    if pending.len() > LARGEST_FRAME {
        return Err(Unreadable);
    }
    Ok(None)
}

fn count(digits: &[u8]) -> Result<usize, Unreadable> {
    let count = String::from_utf8_lossy(digits).parse().ok();
    count
        .filter(|&count| count <= LARGEST_FRAME)
        .ok_or(Unreadable)
}

impl Frame {
    /// The byte that gives its type.
    pub fn kind(&self) -> u8 {
        self.bytes[0]
    }

    pub fn words(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.leaves
            .iter()
            .map(|leaf| &self.bytes[leaf.text.clone()])
    }

    /// Empty if there is none.
    pub fn word(&self, index: usize) -> &[u8] {
        self.words().nth(index).unwrap_or_default()
    }

    /// The message with each word replaced by `edit(the word before, the word)`.
    pub fn rewritten(&self, edit: impl Fn(&[u8], &[u8]) -> Vec<u8>) -> Bytes {
        let (mut out, mut copied, mut before) = (Vec::new(), 0, &[][..]);
        for (leaf, word) in self.leaves.iter().zip(self.words()) {
            let edited = edit(before, word);
            before = word;
            if edited == word {
                continue;
            }
            if leaf.text.start > leaf.whole.start + 1 {
                out.extend(&self.bytes[copied..=leaf.whole.start]);
                out.extend(format!("{}\r\n", edited.len()).bytes());
            } else {
                out.extend(&self.bytes[copied..leaf.text.start]);
            }
            out.extend(edited);
            copied = leaf.text.end;
        }
        out.extend(&self.bytes[copied..]);
        out.into()
    }
}
