//! Writes picklock's own format.

use std::io::{self, Write};

use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::{Event, Fault, Header, Mode, Operation, Outcome, VERSION, What};

/// Writes each line with one `write_all`, so that a killed process leaves whole lines in a file.
pub struct Writer<W> {
    out: W,
    line: Vec<u8>,
}

impl<W: Write> Writer<W> {
    pub fn new(out: W, header: &Header) -> io::Result<Self> {
        #[derive(serde::Serialize)]
        struct Versioned<'a> {
            picklock: u64,
            #[serde(flatten)]
            header: &'a Header,
        }
        let mut writer = Self {
            out,
            line: Vec::new(),
        };
        writer.write_line(&Versioned {
            picklock: VERSION,
            header,
        })?;
        Ok(writer)
    }

    pub fn write(&mut self, event: &Event) -> io::Result<()> {
        self.write_line(event)
    }

    pub fn into_inner(self) -> W {
        self.out
    }

    fn write_line(&mut self, value: &impl Serialize) -> io::Result<()> {
        self.line.clear();
        serde_json::to_writer(&mut self.line, value)?;
        self.line.push(b'\n');
        self.out.write_all(&self.line)
    }
}

impl Serialize for Event<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("time", &self.time)?;
        match &self.what {
            What::Operation(operation) => write_operation(&mut map, operation)?,
            What::Start(fault) => write_fault(&mut map, fault)?,
            What::Stop { id } | What::Missed { id } => {
                write_nemesis(&mut map, "stop")?;
                map.serialize_entry("id", id)?;
                let missed = matches!(self.what, What::Missed { .. });
                write_some(&mut map, "missed", missed.then_some(true))?;
            }
            What::End => write_nemesis(&mut map, "end")?,
            What::Note => write_nemesis(&mut map, "tick")?,
        }
        map.end()
    }
}

fn write_operation<M: SerializeMap>(map: &mut M, operation: &Operation) -> Result<(), M::Error> {
    map.serialize_entry("process", &operation.process)?;
    map.serialize_entry("client", &operation.client)?;
    map.serialize_entry("type", &operation.outcome)?;
    map.serialize_entry("f", &operation.f)?;
    map.serialize_entry("lock", &operation.lock)?;
    write_some(
        map,
        "mode",
        (operation.mode == Mode::Shared).then_some(Mode::Shared),
    )?;
    write_some(map, "timeout_ms", operation.timeout_ms)?;
    write_some(map, "token", operation.token)?;
    write_some(map, "error", operation.error.as_ref())
}

fn write_fault<M: SerializeMap>(map: &mut M, fault: &Fault) -> Result<(), M::Error> {
    write_nemesis(map, "start")?;
    map.serialize_entry("id", &fault.id)?;
    map.serialize_entry("fault", &fault.fault)?;
    map.serialize_entry("clients", &fault.clients)?;
    map.serialize_entry("servers", &fault.servers)?;
    write_some(map, "detail", fault.detail.as_ref())?;
    write_some(map, "unplanned", fault.unplanned.then_some(true))
}

fn write_nemesis<M: SerializeMap>(map: &mut M, f: &str) -> Result<(), M::Error> {
    map.serialize_entry("process", "nemesis")?;
    map.serialize_entry("type", &Outcome::Info)?;
    map.serialize_entry("f", f)
}

fn write_some<M: SerializeMap>(
    map: &mut M,
    key: &str,
    value: Option<impl Serialize>,
) -> Result<(), M::Error> {
    value.map_or(Ok(()), |value| map.serialize_entry(key, &value))
}
