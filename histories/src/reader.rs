//! Reads picklock's own format as a stream.

use std::io::BufRead;

use serde::Deserialize;

use crate::record::parse_event;
use crate::{Event, Header, Lines, ReadError, VERSION};

pub struct Reader<R> {
    lines: Lines<R>,
    header: Header,
    torn_line: Option<u64>,
}

impl<R: BufRead> Reader<R> {
    /// Reads the header.
    pub fn new(input: R) -> Result<Self, ReadError> {
        let mut lines = Lines::new(input);
        let first = lines.next_line()?;
        let first = first.ok_or_else(|| ReadError::new(1, "the history is empty"))?;
        let header =
            parse_header(first.text).map_err(|cause| ReadError::new(first.number, cause))?;
        Ok(Self {
            lines,
            header,
            torn_line: None,
        })
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The next event and the number of its line, or `None` at the end.
    pub fn next_event(&mut self) -> Result<Option<(u64, Event<'_>)>, ReadError> {
        let Some(line) = self.lines.next_line()? else {
            return Ok(None);
        };
        match parse_event(line.text) {
            Ok(event) => Ok(Some((line.number, event))),
            Err(_) if !line.terminated => {
                self.torn_line = Some(line.number);
                Ok(None)
            }
            Err(cause) => Err(ReadError::new(line.number, cause)),
        }
    }

    /// After the end: the last line, if it was cut short and therefore left out.
    pub fn torn_line(&self) -> Option<u64> {
        self.torn_line
    }
}

fn parse_header(text: &[u8]) -> Result<Header, String> {
    #[derive(Deserialize)]
    struct Version {
        picklock: u64,
    }
    let Version { picklock } =
        serde_json::from_slice(text).map_err(|e| format!("not a picklock header: {e}"))?;
    if picklock != VERSION {
        return Err(format!("format version {picklock} needs a newer picklock"));
    }
    serde_json::from_slice(text).map_err(|e| e.to_string())
}
