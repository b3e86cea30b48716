//! What each owner's own operations tell about a lock's history.

use super::owned_lock::Op;
use crate::search::{Event, Hint, Operation};

pub fn by_owner<T: Clone + Default>(operations: &[Operation<Op>]) -> Vec<T> {
    let owners = operations
        .iter()
        .map(|operation| operation.op.owner() as usize + 1);
    vec![T::default(); owners.max().unwrap_or(0)]
}

#[derive(Clone, Default)]
struct Activity {
    /// How many operations that will complete are open, and the latest of them.
    open: u32,
    latest: usize,
    has_unknown: bool,
    /// The first unknown operation, until another operation overlaps it.
    lonely: Option<usize>,
    /// The unknown operations since the last completion.
    recent: Vec<usize>,
}

/// An early acquire helps nobody but its owner. So it can wait for its completion, unless another
/// operation of that owner overlaps it. This is what spares the search the crowd of waiters.
///
/// An unknown operation overlaps all later ones, but is likely over once the next has completed.
pub fn hints(operations: &[Operation<Op>], events: &[Event]) -> Vec<Hint> {
    let mut hints = vec![Hint::default(); operations.len()];
    let mut owners: Vec<Activity> = by_owner(operations);
    for event in events {
        let index = event.operation as usize;
        let operation = &operations[index];
        let owner = &mut owners[operation.op.owner() as usize];
        if event.completes {
            owner.open -= 1;
            for unknown in owner.recent.drain(..) {
                hints[unknown].likely_until = Some(event.position + 1);
            }
            continue;
        }

        if let Some(unknown) = owner.lonely.take() {
            hints[unknown].useful_until = u32::MAX;
        }
        if owner.open > 0 {
            hints[owner.latest] = Hint::default();
        }
        if let Op::Acquire { .. } = operation.op {
            hints[index].useful_until = if owner.open == 0 && !owner.has_unknown {
                0
            } else {
                u32::MAX
            };
            hints[index].likely_until = (owner.open == 0).then_some(0);
        }
        if operation.completed.is_some() {
            (owner.open, owner.latest) = (owner.open + 1, index);
        } else {
            owner.lonely = (!owner.has_unknown).then_some(index);
            owner.has_unknown = true;
            owner.recent.push(index);
        }
    }
    hints
}

#[derive(Clone, Default)]
struct Balance {
    /// At least this many holds are left by the completed operations and the unknown acquires.
    settled: i64,
    /// Acquires that are open and will complete.
    acquiring: i64,
    /// Releases that are open or unknown.
    releasing: i64,
    /// Invoked acquires less completed releases.
    most: i64,
}

/// The first completion after which more than `capacity` is certainly taken, or an owner has
/// released more than it can have acquired. `taken` is what that many holds of one owner take.
pub fn overdrawn(
    operations: &[Operation<Op>],
    events: &[Event],
    capacity: u32,
    taken: impl Fn(u32) -> u32,
) -> Option<u32> {
    let taken = |balance: &Balance| {
        taken(
            (balance.settled - balance.releasing)
                .try_into()
                .unwrap_or(0),
        )
    };
    let mut owners: Vec<Balance> = by_owner(operations);
    let mut total = 0;
    let failure = events.iter().find(|event| {
        let Operation { op, completed, .. } = operations[event.operation as usize];
        let balance = &mut owners[op.owner() as usize];
        total -= taken(balance);
        match (op, event.completes) {
            (Op::Acquire { .. }, false) => {
                balance.most += 1;
                balance.acquiring += i64::from(completed.is_some());
            }
            (Op::Acquire { .. }, true) => {
                balance.settled += 1;
                balance.acquiring -= 1;
            }
            (Op::Release { .. }, false) => balance.releasing += 1,
            (Op::Release { .. }, true) => {
                // With nothing else to release, an unknown acquire must have happened.
                balance.settled = (balance.settled - 1).max(-balance.acquiring);
                balance.releasing -= 1;
                balance.most -= 1;
            }
        }
        total += taken(balance);
        total > capacity || balance.most < 0
    });
    failure.map(|event| event.operation)
}
