//! Reads picklock's own format as a stream.

use std::io::BufRead;

use crate::record::{is_cut_short, parse_event, parse_header};
use crate::{Event, Header, Lines, ReadError};

/// Checks each line by itself. Whether the lines make sense together is for their judge to say.
pub struct Reader<R> {
    lines: Lines<R>,
    header: Header,
    last_time: u64,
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
            last_time: 0,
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
        match parse_event(line.text, self.last_time) {
            Ok(event) => {
                self.last_time = event.time;
                Ok(Some((line.number, event)))
            }
            Err(_) if !line.terminated && is_cut_short(line.text) => {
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
