//! A register with reads, writes and compare-and-set.

use super::unique_writes;
use crate::search::{Effect, Event, Hint, Model, Operation};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Read(u32),
    Write(u32),
    Cas(u32, u32),
}

impl Op {
    fn observes(self) -> Option<u32> {
        match self {
            Self::Read(value) | Self::Cas(value, _) => Some(value),
            Self::Write(_) => None,
        }
    }

    fn leaves(self) -> u32 {
        let (Self::Read(value) | Self::Write(value) | Self::Cas(_, value)) = self;
        value
    }
}

/// Starts at 0. Its tables grow with the largest value, so number the values densely.
pub struct Register {
    /// By value: one past the last completion of an operation that observes it, or 0.
    observed_until: Vec<u32>,
}

impl Register {
    /// The model for these operations only.
    pub fn new(operations: &[Operation<Op>]) -> Self {
        let largest = |o: &Operation<Op>| o.op.leaves().max(o.op.observes().unwrap_or(0));
        let values = operations.iter().map(largest).max().unwrap_or(0) as usize + 1;
        let mut observed_until = vec![0; values];
        for operation in operations {
            if let Some(value) = operation.op.observes() {
                let until = &mut observed_until[value as usize];
                *until = operation.deadline().saturating_add(1).max(*until);
            }
        }
        Self { observed_until }
    }
}

impl Model for Register {
    type State = u32;
    type Op = Op;

    fn initial(&self) -> u32 {
        0
    }

    #[inline]
    fn step(&self, state: &u32, op: &Op) -> Option<u32> {
        let possible = op.observes().is_none_or(|value| value == *state);
        possible.then_some(op.leaves())
    }

    fn effect(&self, op: &Op) -> Effect {
        match op.observes() {
            None => Effect::Overwrite,
            Some(value) if value == op.leaves() => Effect::Read,
            Some(_) => Effect::Update,
        }
    }

    fn state_after(&self, op: &Op) -> Option<u32> {
        Some(op.leaves())
    }

    fn is_unobserved(&self, state: &u32) -> bool {
        self.observed_until[*state as usize] == 0
    }

    fn certain_pass(&self, operations: &[Operation<Op>], _events: &[Event]) -> bool {
        unique_writes::fits(operations, self.observed_until.len())
    }

    /// Finds a value that is observed although every write of it has certainly been replaced.
    fn certain_failure(&self, operations: &[Operation<Op>], events: &[Event]) -> Option<u32> {
        // By value: its writers so far, and a position before which all of them were placed.
        let mut writers = vec![(0_u32, 0); self.observed_until.len()];
        writers[0].0 = 1;
        // Of the completed operations, the last to be invoked, as one past that position and the
        // value that it left; and the same position among those that left another value.
        let (mut latest, mut latest_other) = ((0, 0), 0);
        let mut replaced_at_invocation = vec![0; operations.len()];
        let failure = events.iter().find(|event| {
            let operation = &operations[event.operation as usize];
            let (observed, left) = (operation.op.observes(), operation.op.leaves());
            let replaced = &mut replaced_at_invocation[event.operation as usize];
            if !event.completes {
                *replaced = if observed == Some(latest.1) {
                    latest_other
                } else {
                    latest.0
                };
                if observed != Some(left) {
                    let (count, placed_before) = &mut writers[left as usize];
                    *count += 1;
                    *placed_before = operation.deadline().saturating_add(1).max(*placed_before);
                }
                return false;
            }
            let begun = operation.invoked + 1;
            if left != latest.1 {
                latest_other = latest_other.max(begun.min(latest.0));
            }
            latest = latest.max((begun, left));
            observed.is_some_and(|value| {
                let (count, placed_before) = &mut writers[value as usize];
                if *count == 1 {
                    *placed_before = (event.position + 1).min(*placed_before);
                }
                *count == 0 || *placed_before < *replaced
            })
        });
        failure.map(|event| event.operation)
    }

    /// Finds the observations that only one write can explain.
    fn hints(&self, operations: &[Operation<Op>], events: &[Event]) -> Vec<Hint> {
        let hint = |operation: &Operation<Op>| Hint {
            // A cas may also be placed early so that it comes before its own value is overwritten.
            useful_until: match (operation.op, operation.completed) {
                (Op::Cas(..), Some(_)) => u32::MAX,
                (op, _) => self.observed_until[op.leaves() as usize],
            },
            ..Hint::default()
        };
        let mut hints: Vec<Hint> = operations.iter().map(hint).collect();
        // By value: the deadline and index of the two writers so far that complete last.
        let mut writers = vec![[(0, 0); 2]; self.observed_until.len()];
        // A writer that completed before this position has been overwritten.
        let mut overwritten = 0;
        let mut overwritten_at_invocation = vec![0; operations.len()];
        for event in events {
            let operation = &operations[event.operation as usize];
            let writes = self.effect(&operation.op) != Effect::Read;
            if !event.completes {
                overwritten_at_invocation[event.operation as usize] = overwritten;
                if writes {
                    let [last, second] = &mut writers[operation.op.leaves() as usize];
                    let writer = (operation.deadline(), event.operation);
                    (*last, *second) = (writer.max(*last), writer.min(*last).max(*second));
                }
                continue;
            }
            if let Some(value) = operation.op.observes() {
                let [last, second] = writers[value as usize];
                let overwritten = overwritten_at_invocation[event.operation as usize];
                if last.0 > overwritten && second.0 <= overwritten {
                    let source = &mut hints[last.1 as usize];
                    source.needed = true;
                    if last.0 == u32::MAX {
                        source.likely_until = Some(event.position + 1);
                    }
                    let until = if writes {
                        event.position + 1
                    } else {
                        operation.invoked
                    };
                    source.lasts_until = source.lasts_until.max(until);
                    source.successor = writes.then_some(event.operation).or(source.successor);
                }
            }
            if writes {
                overwritten = overwritten.max(operation.invoked);
            }
        }
        hints
    }
}
