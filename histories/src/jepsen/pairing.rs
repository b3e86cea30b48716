//! Joins each invocation to its completion.

use std::collections::hash_map::Entry as Slot;
use std::fmt;

use foldhash::HashMap;

use super::Value;
use super::entry::Entry;
use super::value::brief;
use crate::{Outcome, ReadError};

/// Where an entry stands in a history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// Counts every entry from 0, like Jepsen's `:index`.
    pub index: u32,
    pub line: u64,
}

/// An invocation with its completion.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operation {
    pub process: Value,
    /// A keyword or a string.
    pub f: Value,
    /// The `:key` field, or nil.
    pub key: Value,
    /// The invocation's value.
    pub input: Value,
    /// The completion's value, or nil.
    pub output: Value,
    /// The completion's `:debug` field, or nil.
    pub debug: Value,
    /// `Invoke` if it never completed.
    pub outcome: Outcome,
    pub invoked: Place,
    pub completed: Option<Place>,
}

impl Operation {
    pub fn function(&self) -> &str {
        self.f.name().unwrap_or_default()
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = match self.outcome {
            Outcome::Ok => &self.output,
            _ => &self.input,
        };
        write!(out, "{} {}", brief(self.function()), value.brief())
    }
}

pub struct Pairing<'a> {
    visit: &'a mut dyn FnMut(Operation) -> Result<(), ReadError>,
    open: HashMap<Value, Operation>,
    entries: u32,
    last_line: u64,
}

impl<'a> Pairing<'a> {
    pub fn new(visit: &'a mut dyn FnMut(Operation) -> Result<(), ReadError>) -> Self {
        Self {
            visit,
            open: HashMap::default(),
            entries: 0,
            last_line: 1,
        }
    }

    pub fn last_line(&self) -> u64 {
        self.last_line
    }

    pub fn push(&mut self, entry: Entry, line: u64) -> Result<(), ReadError> {
        let refuse = |cause: String| Err(ReadError::new(line, cause));
        let index = self.entries;
        if index == u32::MAX - 1 {
            return refuse(format!("more than the limit of {index} entries"));
        }
        (self.entries, self.last_line) = (index + 1, line);
        let place = Place { index, line };
        if entry.process.name() == Some("nemesis") {
            return Ok(());
        }
        let outcome = match entry.kind.name() {
            Some("invoke") => Outcome::Invoke,
            Some("ok") => Outcome::Ok,
            Some("fail") => Outcome::Fail,
            Some("info") => Outcome::Info,
            _ => {
                let kind = entry.kind.brief();
                return refuse(format!("the type is {kind}, not invoke, ok, fail or info"));
            }
        };
        if entry.process == Value::Nil {
            return refuse("the entry has no process".into());
        }
        match (self.open.entry(entry.process), outcome) {
            (Slot::Vacant(_), Outcome::Invoke) if entry.f.name().is_none() => {
                refuse(format!("f is {}, not a function's name", entry.f.brief()))
            }
            (Slot::Vacant(slot), Outcome::Invoke) => {
                let process = slot.key().clone();
                slot.insert(Operation {
                    process,
                    f: entry.f,
                    key: entry.key,
                    input: entry.value,
                    output: Value::Nil,
                    debug: Value::Nil,
                    outcome,
                    invoked: place,
                    completed: None,
                });
                Ok(())
            }
            // Any nemesis logs like this, whatever its name.
            (Slot::Vacant(slot), Outcome::Info) if slot.key().name().is_some() => Ok(()),
            (Slot::Vacant(slot), _) => refuse(format!(
                "process {} completes an operation that it never invoked",
                slot.key().brief()
            )),
            (Slot::Occupied(slot), _) if outcome == Outcome::Invoke || slot.get().f != entry.f => {
                refuse(format!(
                    "process {} has not completed its {} of line {}",
                    slot.key().brief(),
                    brief(slot.get().function()),
                    slot.get().invoked.line
                ))
            }
            (Slot::Occupied(slot), _) => {
                let mut operation = slot.remove();
                operation.output = entry.value;
                operation.debug = entry.debug;
                operation.outcome = outcome;
                operation.completed = Some(place);
                (self.visit)(operation)
            }
        }
    }

    pub fn finish(self) -> Result<(), ReadError> {
        if self.entries == 0 {
            let cause = "no history here: expected picklock's, or Jepsen's EDN, JSON or log lines";
            return Err(ReadError::new(1, cause));
        }
        let mut open: Vec<_> = self.open.into_values().collect();
        open.sort_by_key(|operation| operation.invoked.index);
        open.into_iter().try_for_each(self.visit)
    }
}
