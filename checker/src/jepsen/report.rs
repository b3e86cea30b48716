//! The result of checking a Jepsen history. Its JSON can also be read as a [`crate::Judgement`].

use picklock_histories::jepsen::{Numbering, brief};
use serde::{Deserialize, Serialize};

use super::ModelName;
use crate::search::{Failure, Limit, MAX_CONCURRENCY, Operation};
use crate::{Kind, Verdict};

/// The most operations shown that overlap the failing one.
const MOST_NEIGHBOURS: usize = 16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub verdict: Verdict,
    /// The first failure, if there is one.
    pub findings: Vec<Violation>,
    /// Always empty: nothing excuses a violation of linearizability.
    pub excused: Vec<Violation>,
    pub stats: Counts,
    /// Why the verdict is inconclusive.
    pub reasons: Vec<String>,
    pub model: String,
    /// Where the history was cut short.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub torn_line: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// Invocations, with those that failed and those of unknown outcome.
    pub operations: u64,
    pub failed: u64,
    pub unknown: u64,
    pub keys: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Violation {
    pub kind: Kind,
    /// As EDN.
    pub key: Option<String>,
    /// The failing operation's process, if that is a number.
    pub processes: Vec<u64>,
    /// Its invocation and its completion.
    pub lines: Vec<u64>,
    pub summary: String,
    /// Some of the states that the object could have been in.
    pub states: Vec<String>,
    /// The failing operation and those around it on its key, by invocation.
    pub operations: Vec<Neighbour>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Neighbour {
    pub process: String,
    /// Such as `read 3`.
    pub operation: String,
    /// Positions among the history's entries, from 0. An unknown outcome has no completion.
    pub invoked: u32,
    pub completed: Option<u32>,
    pub invoked_line: u32,
    pub completed_line: Option<u32>,
    pub failing: bool,
}

/// Where an operation came from.
#[derive(Clone, Copy)]
pub struct Source {
    pub process: u32,
    pub invoked_line: u32,
    pub completed_line: u32,
}

impl Report {
    pub(super) fn new(model: ModelName) -> Self {
        Self {
            verdict: Verdict::Pass,
            findings: Vec::new(),
            excused: Vec::new(),
            stats: Counts::default(),
            reasons: Vec::new(),
            model: model.to_string(),
            torn_line: None,
        }
    }

    pub(super) fn inconclusive(mut self, reason: &str) -> Self {
        self.verdict = Verdict::Inconclusive;
        self.reasons.push(reason.into());
        self
    }

    pub(super) fn reached(self, limit: Limit) -> Self {
        self.inconclusive(&match limit {
            Limit::Time => "The time limit was reached.".into(),
            Limit::Memory => "The memory limit was reached.".into(),
            Limit::Concurrency => {
                format!("More than {MAX_CONCURRENCY} operations were open at once on one key.")
            }
        })
    }

    pub(super) fn failed(mut self, violation: Violation, doubtful_line: Option<u64>) -> Self {
        let on_line = |line: &u64| {
            violation
                .operations
                .iter()
                .any(|o| o.completed_line.map(u64::from) == Some(*line))
        };
        if let Some(line) = doubtful_line.filter(on_line) {
            return self.inconclusive(&format!(
                "Line {line} has no line end, so its number may be cut short. If it is whole, \
                 end the line, and this is a failure: {}",
                violation.summary
            ));
        }
        self.verdict = Verdict::Fail;
        self.findings.push(violation);
        self
    }
}

impl Violation {
    pub(super) fn new<Op>(
        failure: Failure<String>,
        key: &str,
        operations: &[Operation<Op>],
        sources: &[Source],
        processes: &Numbering,
        describe: impl Fn(&Op) -> String,
    ) -> Self {
        let source = sources[failure.operation];
        let process = processes.text(source.process);
        let key = (key != "nil").then(|| brief(key));
        let mut states = failure.states;
        states.sort();
        states.dedup();
        let summary = format!(
            "The {} by process {}{}, completed on line {}, cannot be placed. {}",
            describe(&operations[failure.operation].op),
            brief(process),
            key.as_ref()
                .map_or(String::new(), |key| format!(" on key {key}")),
            source.completed_line,
            match states.is_empty() {
                true => "That is certain, but an earlier operation may be at fault too.".into(),
                false => format!("The state could have been {}.", states.join(" or ")),
            },
        );
        let neighbour = |index: usize| {
            let (operation, source) = (&operations[index], sources[index]);
            Neighbour {
                process: brief(processes.text(source.process)),
                operation: describe(&operation.op),
                invoked: operation.invoked,
                completed: operation.completed,
                invoked_line: source.invoked_line,
                completed_line: operation.completed.map(|_| source.completed_line),
                failing: index == failure.operation,
            }
        };
        Self {
            kind: Kind::NotLinearizable,
            processes: process.parse().into_iter().collect(),
            lines: vec![source.invoked_line.into(), source.completed_line.into()],
            operations: around(operations, failure.operation)
                .into_iter()
                .map(neighbour)
                .collect(),
            key,
            summary,
            states,
        }
    }
}

/// The failing operation, the last few that completed before it began, and the latest that overlap it.
fn around<Op>(operations: &[Operation<Op>], failing: usize) -> Vec<usize> {
    let (from, to) = (operations[failing].invoked, operations[failing].deadline());
    let latest = |most: usize, wanted: &dyn Fn(Option<u32>) -> bool| {
        let begun = (0..operations.len())
            .rev()
            .filter(|&i| i != failing && operations[i].invoked < to);
        begun
            .filter(|&i| wanted(operations[i].completed))
            .take(most)
            .collect::<Vec<_>>()
    };
    let mut chosen = [
        vec![failing],
        latest(MOST_NEIGHBOURS / 4, &|completed| {
            completed.is_some_and(|at| at < from)
        }),
        latest(MOST_NEIGHBOURS, &|completed| {
            completed.is_some_and(|at| at >= from)
        }),
        latest(MOST_NEIGHBOURS / 4, &|completed| completed.is_none()),
    ]
    .concat();
    chosen.sort_by_key(|&index| operations[index].invoked);
    chosen
}
