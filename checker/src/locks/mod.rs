//! The lock verdicts, as a stream: feed a [`Judge`] a history one line at a time.
//!
//! A lock is blamed only for what the history proves. `docs/verdicts.md` has the rules.

mod cause;
mod counter;
mod explain;
mod faults;
mod hold;
mod judge;
mod ledger;
mod lock;
mod overlap;
mod progress;
mod roster;
mod sketch;
mod tokens;
mod words;

use picklock_histories::{Header, Promise};

pub use judge::{Judge, Malformed};
pub use ledger::MAX_LISTED;
pub use overlap::MAX_UNDECIDED;

/// A place in the history. Lines order events; time measures leases and waits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Stamp {
    line: u64,
    time: u64,
}

/// The header, in nanoseconds.
#[derive(Clone, Copy)]
struct Terms {
    promise: Promise,
    lease: u64,
    recovery: u64,
    permits: usize,
}

impl From<&Header> for Terms {
    fn from(header: &Header) -> Self {
        Self {
            promise: header.promise,
            lease: nanoseconds(header.lease_ms),
            recovery: nanoseconds(header.recovery_ms),
            permits: header.permits as usize,
        }
    }
}

fn nanoseconds(milliseconds: u64) -> u64 {
    milliseconds.saturating_mul(1_000_000)
}

/// What all locks of one history share.
struct Court {
    terms: Terms,
    now: Stamp,
    faults: faults::Faults,
    ledger: ledger::Ledger,
}
