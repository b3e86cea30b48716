//! Knossos's mutex, which has no owner: anyone's release frees it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::search::{Conclusion, Failure, Model, Operation, events};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Acquire,
    Release,
}

/// Its state says whether it is held.
pub struct Mutex;

impl Model for Mutex {
    type State = bool;
    type Op = Op;

    fn initial(&self) -> bool {
        false
    }

    fn step(&self, held: &bool, op: &Op) -> Option<bool> {
        (*held == (*op == Op::Release)).then_some(!held)
    }
}

/// Gives the search's answer without searching.
///
/// All acquires are alike, and so are all releases. So each operation waits until its completion
/// forces it, and if the state is wrong then, the opposite operation that is due first goes ahead.
pub fn check(operations: &[Operation<Op>]) -> Conclusion<bool> {
    let mut held = false;
    let mut waiting = [BinaryHeap::new(), BinaryHeap::new()];
    for event in events(operations) {
        let operation = &operations[event.operation as usize];
        let entry = Reverse((operation.deadline(), event.operation));
        let own = operation.op as usize;
        if !event.completes {
            waiting[own].push(entry);
        } else if waiting[own].peek() == Some(&entry) {
            waiting[own].pop();
            if Mutex.step(&held, &operation.op).is_none() && waiting[1 - own].pop().is_none() {
                return Conclusion::Fails(Failure {
                    operation: event.operation as usize,
                    states: vec![held],
                });
            }
            held = operation.op == Op::Acquire;
        }
    }
    Conclusion::Linearizable
}
