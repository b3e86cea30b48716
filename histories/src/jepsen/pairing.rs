//! Joins each invocation to its completion.

use super::scanner::Entry;
use super::{Numbering, Operation, Place, Value, brief};
use crate::{Outcome, ReadError};

const IDLE: u32 = u32::MAX;

/// Its strings are used again for later invocations.
#[derive(Default)]
struct Invocation {
    f: String,
    /// Empty for nil.
    key: String,
    input: String,
    place: Place,
}

impl Invocation {
    #[inline]
    fn operation(&self, process: u32, json: bool) -> Operation<'_> {
        let value = |text| {
            if str::is_empty(text) {
                Value::NIL
            } else {
                Value::scanned(text, json)
            }
        };
        Operation {
            process,
            f: &self.f,
            key: value(&self.key),
            input: value(&self.input),
            output: Value::NIL,
            debug: Value::NIL,
            outcome: Outcome::Invoke,
            invoked: self.place,
            completed: None,
        }
    }
}

type Visit<'a> = dyn FnMut(&Operation<'_>) -> Result<(), ReadError> + 'a;

pub struct Pairing<'a> {
    visit: &'a mut Visit<'a>,
    json: bool,
    processes: Numbering,
    /// By process: the index of its open invocation.
    open: Vec<u32>,
    invocations: Vec<Invocation>,
    free: Vec<u32>,
    next: Place,
}

impl<'a> Pairing<'a> {
    pub fn new(visit: &'a mut Visit<'a>, json: bool) -> Self {
        Self {
            visit,
            json,
            processes: Numbering::default(),
            open: Vec::new(),
            invocations: Vec::new(),
            free: Vec::new(),
            next: Place { index: 0, line: 1 },
        }
    }

    pub fn last_line(&self) -> u64 {
        self.next.line.into()
    }

    pub fn push(&mut self, entry: &Entry<'_>, line: u64) -> Result<(), ReadError> {
        let refuse = |cause: String| Err(ReadError::new(line, cause));
        if line.max(self.next.index.into()) >= u64::from(u32::MAX - 1) {
            return refuse(format!(
                "more than the limit of {} lines or entries",
                u32::MAX - 2
            ));
        }
        self.next.line = line as u32;
        let place = self.next;
        self.next.index += 1;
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
        if entry.process.is_nil() {
            return refuse("the entry has no process".into());
        }
        let Some(f) = entry.f.name() else {
            return refuse(format!("f is {}, not a function's name", entry.f.brief()));
        };
        let process = self.processes.number(&entry.process.canonical());
        if process as usize == self.open.len() {
            self.open.push(IDLE);
        }
        let index = std::mem::replace(&mut self.open[process as usize], IDLE);
        match (self.invocations.get(index as usize), outcome) {
            (None, Outcome::Invoke) => {
                self.open[process as usize] = self.invoke(f, entry, place);
                Ok(())
            }
            // Any nemesis logs like this, whatever its name.
            (None, Outcome::Info) if entry.process.name().is_some() => Ok(()),
            (None, _) => refuse(format!(
                "process {} completes an operation that it never invoked",
                entry.process.brief()
            )),
            (Some(open), _) if outcome == Outcome::Invoke || open.f != f => refuse(format!(
                "process {} has not completed its {} of line {}",
                entry.process.brief(),
                brief(&open.f),
                open.place.line
            )),
            (Some(open), _) => {
                self.free.push(index);
                (self.visit)(&Operation {
                    output: entry.value,
                    debug: entry.debug,
                    outcome,
                    completed: Some(place),
                    ..open.operation(process, self.json)
                })
            }
        }
    }

    fn invoke(&mut self, f: &str, entry: &Entry<'_>, place: Place) -> u32 {
        let index = self.free.pop().unwrap_or_else(|| {
            self.invocations.push(Invocation::default());
            self.invocations.len() as u32 - 1
        });
        let invocation = &mut self.invocations[index as usize];
        invocation.place = place;
        f.clone_into(&mut invocation.f);
        for (text, value) in [
            (&mut invocation.key, entry.key),
            (&mut invocation.input, entry.value),
        ] {
            text.clear();
            if !value.is_nil() {
                text.push_str(value.source());
            }
        }
        index
    }

    pub fn finish(self) -> Result<Numbering, ReadError> {
        if self.next.index == 0 {
            let cause = "no history here: expected picklock's, or Jepsen's EDN, JSON or log lines";
            return Err(ReadError::new(1, cause));
        }
        let invocation = |(&index, process)| Some((self.invocations.get(index as usize)?, process));
        let mut open: Vec<_> = self.open.iter().zip(0..).filter_map(invocation).collect();
        open.sort_by_key(|(invocation, _)| invocation.place.index);
        for (invocation, process) in open {
            (self.visit)(&invocation.operation(process, self.json))?;
        }
        Ok(self.processes)
    }
}
