//! A register whose values are each written once needs no search (Gibbons and Korach, 1997).
//!
//! Nothing can come between a write and the reads of its value, so only these groups are ordered.

use super::register::Op;
use crate::search::Operation;

/// Positions count from 1 here. The first value is written at 0.
#[derive(Clone, Copy)]
struct Group {
    write_invoked: Option<u64>,
    first_completion: u64,
    last_invocation: u64,
}

const NEVER: u64 = 1 << 32;

/// Whether the history is linearizable, if it has no cas and writes no value twice or the first
/// again. Otherwise false. Its values are below `values`.
pub fn fits(operations: &[Operation<Op>], values: usize) -> bool {
    let unused = Group {
        write_invoked: None,
        first_completion: NEVER,
        last_invocation: 0,
    };
    let mut groups = vec![unused; values];
    (groups[0].write_invoked, groups[0].first_completion) = (Some(0), 0);
    for operation in operations {
        let invoked = u64::from(operation.invoked) + 1;
        let group = match operation.op {
            Op::Cas(..) => return false,
            Op::Read(_) if operation.completed.is_none() => continue,
            Op::Read(value) | Op::Write(value) => &mut groups[value as usize],
        };
        if matches!(operation.op, Op::Write(_)) && group.write_invoked.replace(invoked).is_some() {
            return false;
        }
        let deadline = u64::from(operation.deadline()) + 1;
        group.first_completion = group.first_completion.min(deadline);
        group.last_invocation = group.last_invocation.max(invoked);
    }
    // One group must precede another if its first completion is before the other's last
    // invocation. Unless the reverse holds too, it then has the lower sum.
    groups.sort_unstable_by_key(|group| group.first_completion + group.last_invocation);
    let mut latest = 0;
    groups.iter().all(|group| {
        let earliest = latest.max(group.write_invoked.unwrap_or(NEVER));
        latest = latest.max(group.last_invocation);
        earliest <= group.first_completion
    })
}
