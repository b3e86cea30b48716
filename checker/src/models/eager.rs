//! The order in which a lock most likely served its owners, tried in one pass before any search.

use super::owned_lock::Op;
use super::owners::by_owner;
use crate::search::{Event, MAX_CONCURRENCY, Model, Operation};

/// True if the history is linearizable with each release placed as early as it can be, and each
/// acquire as late. False proves nothing.
pub fn fits<M: Model<Op = Op>>(model: &M, operations: &[Operation<Op>], events: &[Event]) -> bool {
    let mut state = model.initial();
    // By owner: acquires of unknown outcome that have not been placed.
    let mut spare: Vec<Vec<Op>> = by_owner(operations);
    // Releases that will complete and have not been placed.
    let mut owed: Vec<u32> = Vec::new();
    let is_repeated = repeated_releases(operations, events);
    for event in events
        .iter()
        .filter(|event| !is_repeated[event.operation as usize])
    {
        let Operation { op, completed, .. } = operations[event.operation as usize];
        match (op, event.completes) {
            (Op::Acquire { owner, .. }, false) => {
                if completed.is_none() {
                    spare[owner as usize].push(op);
                }
                continue;
            }
            (Op::Acquire { .. }, true) => match model.step(&state, &op) {
                Some(next) => state = next,
                None => return false,
            },
            (Op::Release { .. }, false) => match model.step(&state, &op) {
                Some(next) => state = next,
                None => owed.extend(completed.map(|_| event.operation)),
            },
            (Op::Release { .. }, true) if owed.contains(&event.operation) => return false,
            (Op::Release { .. }, true) => continue,
        }
        // A release with nothing to release shows that an unknown acquire happened.
        owed.retain(|&index| {
            let release = &operations[index as usize].op;
            let spare = &mut spare[release.owner() as usize];
            let acquired = spare.last().and_then(|op| model.step(&state, op));
            let Some(next) = acquired.and_then(|held| model.step(&held, release)) else {
                return true;
            };
            spare.pop();
            state = next;
            false
        });
        if owed.len() > MAX_CONCURRENCY {
            return false;
        }
    }
    true
}

/// By operation: whether it is an unknown release that its owner then made again with success.
fn repeated_releases(operations: &[Operation<Op>], events: &[Event]) -> Vec<bool> {
    let mut is_repeated = vec![false; operations.len()];
    let mut releases_next: Vec<bool> = by_owner(operations);
    for event in events.iter().rev() {
        let Operation { op, completed, .. } = operations[event.operation as usize];
        let releases_next = &mut releases_next[op.owner() as usize];
        match (op, completed) {
            (Op::Release { .. }, None) => is_repeated[event.operation as usize] = *releases_next,
            _ => *releases_next = matches!(op, Op::Release { .. }),
        }
    }
    is_repeated
}
