//! Sorts a history's operations by key as they are read.

use std::collections::BTreeMap;
use std::io::BufRead;
use std::mem::take;

use picklock_histories::jepsen::{self, Numbering, SavedOperation, Syntax, Value};
use picklock_histories::{Outcome, ReadError};

use super::Options;
use super::object::{Context, Object};
use super::report::{Counts, Report, Source, Violation};
use crate::search::{Conclusion, Limit, Limits, Operation, each_key};

/// A history has independent keys if this many of its first values all look like `[key value]`.
const OPERATIONS_TO_RECOGNISE_KEYS: usize = 256;

/// What the search lays out for each operation, and the slack of growing vectors.
const BYTES_BESIDE_OPERATION: usize = 96;

pub fn check<O: Object>(
    syntax: Syntax,
    input: &mut dyn BufRead,
    options: &Options,
    limits: &Limits<'_>,
) -> Result<Report, ReadError> {
    let mut history = History::<O>::new(options);
    let mut reached = None;
    let ending = jepsen::read(syntax, input, |operation| {
        if history.bytes > limits.memory {
            reached = Some(Limit::Memory);
        } else if history.counts.operations % 1024 == 1023 && (limits.stop)() {
            reached = Some(Limit::Time);
        }
        match reached {
            Some(_) => Err(ReadError::new(
                operation.invoked.line.into(),
                "a limit was reached",
            )),
            None => history.push(operation),
        }
    });
    let mut report = Report::new(options.model);
    if let Some(limit) = reached {
        report.stats = history.counts;
        return Ok(report.reached(limit));
    }
    let (ending, processes) = ending?;
    history.decide_keys(true)?;
    history.counts.keys = history.objects.len() as u64;
    history.split();
    (report.stats, report.torn_line) = (history.counts, ending.torn_line);
    let limits = Limits {
        memory: limits.memory.saturating_sub(history.bytes),
        ..*limits
    };
    let History {
        objects,
        parts,
        operations,
        ..
    } = &history;
    let (part, conclusion) = each_key(operations, &limits, &|part, limits, strategy| {
        objects[parts[part].0].check(
            &operations[part],
            Context {
                limits,
                strategy,
                processes: &processes,
            },
        )
    });
    Ok(match conclusion {
        Conclusion::Linearizable => {
            let untested: Option<Vec<_>> = objects.iter().map(O::untested).collect();
            match untested.as_deref() {
                Some([reason, ..]) => report.inconclusive(reason),
                _ => report,
            }
        }
        Conclusion::Inconclusive(limit) => report.reached(limit),
        Conclusion::Fails(failure) => {
            let (key, sources) = &parts[part];
            let describe = |op: &O::Op| objects[*key].describe(op);
            let key = history.keys.text(*key as u32);
            let violation = Violation::new(
                failure,
                key,
                &operations[part],
                sources,
                &processes,
                describe,
            );
            report.failed(violation, ending.doubtful_line)
        }
    })
}

struct History<'a, O: Object> {
    options: &'a Options,
    /// Whether values are `[key value]`. Until that is known, operations wait in `undecided`.
    keyed: Option<bool>,
    undecided: Vec<SavedOperation>,
    keys: Numbering,
    objects: Vec<O>,
    /// For each part that is checked by itself: its key, and where its operations came from.
    parts: Vec<(usize, Vec<Source>)>,
    operations: Vec<Vec<Operation<O::Op>>>,
    counts: Counts,
    bytes: usize,
}

impl<'a, O: Object> History<'a, O> {
    fn new(options: &'a Options) -> Self {
        Self {
            options,
            keyed: None,
            undecided: Vec::new(),
            keys: Numbering::default(),
            objects: Vec::new(),
            parts: Vec::new(),
            operations: Vec::new(),
            counts: Counts::default(),
            bytes: 0,
        }
    }

    fn push(&mut self, operation: &jepsen::Operation<'_>) -> Result<(), ReadError> {
        if let Some(keyed) = self.keyed {
            let line = operation.completed.unwrap_or(operation.invoked).line;
            return self
                .file(operation, keyed)
                .map_err(|cause| ReadError::new(line.into(), cause));
        }
        let pair = operation.input.array().filter(|_| operation.key.is_nil());
        let can_be_keyed = pair.is_some_and(|pair| O::can_be_keyed(operation.f, pair));
        self.undecided.push(SavedOperation::new(operation));
        if !can_be_keyed || self.undecided.len() == OPERATIONS_TO_RECOGNISE_KEYS {
            self.decide_keys(can_be_keyed)?;
        }
        Ok(())
    }

    fn decide_keys(&mut self, keyed: bool) -> Result<(), ReadError> {
        self.keyed.get_or_insert(keyed);
        take(&mut self.undecided)
            .iter()
            .try_for_each(|saved| self.push(&saved.get()))
    }

    fn file(&mut self, operation: &jepsen::Operation<'_>, keyed: bool) -> Result<(), String> {
        self.counts.operations += 1;
        let ok = operation.outcome == Outcome::Ok;
        if operation.outcome == Outcome::Fail {
            self.counts.failed += 1;
            return Ok(());
        }
        self.counts.unknown += u64::from(!ok);
        let operation = if keyed {
            &with_key(operation, ok)?
        } else {
            operation
        };
        let key =
            match operation.key.is_nil() && self.objects.len() == 1 && self.keys.text(0) == "nil" {
                true => 0,
                false => self.keys.number(&operation.key.canonical()) as usize,
            };
        if key == self.objects.len() {
            self.objects.push(O::new(self.options));
            self.parts.push((key, Vec::new()));
            self.operations.push(Vec::new());
            self.bytes += size_of::<O>() + 8 * BYTES_BESIDE_OPERATION;
        }
        let (invoked, completed) = (operation.invoked, operation.completed.filter(|_| ok));
        let source = Source {
            process: operation.process,
            invoked_line: invoked.line,
            completed_line: completed.map_or(0, |place| place.line),
        };
        let object = &mut self.objects[key];
        let bytes_before = object.bytes();
        if let Some(op) = object.decode(operation, ok)? {
            self.parts[key].1.push(source);
            self.operations[key].push(Operation {
                op,
                invoked: invoked.index,
                completed: completed.map(|place| place.index),
            });
            self.bytes += size_of::<(Source, Operation<O::Op>)>() + BYTES_BESIDE_OPERATION;
        }
        self.bytes += object.bytes() - bytes_before;
        Ok(())
    }

    /// Divides each key further, where its model can.
    fn split(&mut self) {
        for key in 0..self.objects.len() {
            let Some(labels) = self.objects[key].split(&self.operations[key]) else {
                continue;
            };
            let whole = take(&mut self.operations[key])
                .into_iter()
                .zip(take(&mut self.parts[key].1));
            let mut pieces: BTreeMap<u32, (Vec<_>, Vec<_>)> = BTreeMap::new();
            for (label, operation) in labels.into_iter().zip(whole) {
                pieces.entry(label).or_default().extend([operation]);
            }
            for (operations, sources) in pieces.into_values() {
                self.operations.push(operations);
                self.parts.push((key, sources));
            }
        }
    }
}

/// Moves the key from the values to its own field.
fn with_key<'a>(
    operation: &jepsen::Operation<'a>,
    ok: bool,
) -> Result<jepsen::Operation<'a>, String> {
    let unkeyed =
        |value: Value<'_>| format!("expected [key value] as before, not {}", value.brief());
    let [key, input] = operation
        .input
        .array()
        .ok_or_else(|| unkeyed(operation.input))?;
    let output = match operation.output.array() {
        Some([same, output]) if same.canonical() == key.canonical() => output,
        Some([other, _]) if ok => {
            return Err(format!(
                "key {} completes what key {} invoked",
                other.brief(),
                key.brief()
            ));
        }
        None if ok => return Err(unkeyed(operation.output)),
        _ => Value::NIL,
    };
    Ok(jepsen::Operation {
        key,
        input,
        output,
        ..*operation
    })
}
