//! One process's possession of one lock in one mode.

use picklock_histories::{Mode, Promise};

use super::Stamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Worker {
    pub process: u64,
    pub client: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Grant {
    pub worker: Worker,
    pub mode: Mode,
    pub asked: Stamp,
    pub at: Stamp,
    pub token: Option<i128>,
}

/// The latest stretch in which faults excuse an acquire and its hold.
#[derive(Clone, Copy, Default)]
pub(super) struct Window {
    /// The line that opened it, if there is one.
    since: Option<u64>,
    until: u64,
}

impl Window {
    /// Notes an excusing fault, and says whether it began a new window.
    pub fn open(&mut self, now: Stamp) -> bool {
        let fresh = self.around(now).is_none();
        if fresh {
            self.since = Some(now.line);
        }
        self.until = u64::MAX;
        fresh
    }

    pub fn end_at(&mut self, time: u64) {
        self.until = time;
    }

    /// The line that opened the window, if the present moment lies inside it.
    pub fn around(&self, now: Stamp) -> Option<u64> {
        self.since.filter(|_| now.time <= self.until)
    }

    pub fn ever_opened(&self) -> bool {
        self.since.is_some()
    }
}

/// A moment at which a worker claims the lock: its grant, or the invocation of a check or re-entry.
#[derive(Clone, Copy)]
pub(super) struct Claim {
    pub at: Stamp,
    /// The line that opened the window around that moment.
    pub window: Option<u64>,
}

pub(super) struct Hold {
    pub grant: Grant,
    /// The last claim that was answered `ok`.
    pub end: Claim,
    /// The claim that awaits its answer.
    pub asking: Option<Claim>,
    pub window: Window,
    /// A later check may still lengthen it.
    pub live: bool,
    /// The worker acts as the owner, so others have to wait.
    pub has_lock: bool,
    pub entries: Entries,
    /// It is not yet known whether the holds around this grant fit the lock.
    pub undecided: bool,
    /// The outcomes of [`super::overlap`] that already name this hold, as bits.
    pub reported: u8,
    /// Under `fenced`: the acquires, by line, that had a window around this grant.
    pub shaken_rivals: Vec<u64>,
    /// The first grant to another process since this one.
    pub rival: Option<Grant>,
    /// Under `lease`: an earlier, higher token, forgiven while the hold stays in its window.
    pub outranked_by: Option<Grant>,
}

impl Hold {
    pub fn new(grant: Grant, window: Window) -> Self {
        Self {
            grant,
            end: Claim {
                at: grant.at,
                window: window.around(grant.at),
            },
            asking: None,
            window,
            live: true,
            has_lock: true,
            entries: Entries::ONE,
            undecided: false,
            reported: 0,
            shaken_rivals: Vec::new(),
            rival: None,
            outranked_by: None,
        }
    }

    pub fn line(&self) -> u64 {
        self.grant.at.line
    }

    pub fn is_confirmed(&self) -> bool {
        self.end.at.line > self.line()
    }

    /// Whether it is proven to last until a line at or after its grant.
    pub fn reaches(&self, line: u64) -> bool {
        self.end.at.line >= line
    }

    /// `other` must have been granted before this hold ended.
    pub fn is_stale_against(&self, other: &Hold, promise: Promise) -> bool {
        match promise {
            Promise::Strict => false,
            Promise::Lease => {
                self.line() != other.line()
                    && self.end.window.is_some_and(|since| since < other.line())
            }
            Promise::Fenced => {
                matches!((self.grant.token, other.grant.token), (Some(own), Some(theirs)) if own < theirs)
                    && other.shaken_rivals.contains(&self.grant.asked.line)
            }
        }
    }
}

/// Counts re-entries against releases.
pub(super) struct Entries {
    /// Entries left, if a release after an unknown one is its repetition.
    depth: u64,
    /// Entries left, if every release counts.
    fewest: u64,
    release_unknown: bool,
}

impl Entries {
    const ONE: Self = Self {
        depth: 1,
        fewest: 1,
        release_unknown: false,
    };

    /// A re-entry is a claim, so [`Self::confirm`] follows.
    pub fn enter(&mut self) {
        self.depth += 1;
    }

    /// The worker still acts as the holder.
    pub fn confirm(&mut self) {
        self.fewest = self.depth;
        self.release_unknown = false;
    }

    /// Notes a release's invocation, and says whether it is the last.
    pub fn leave(&mut self) -> bool {
        self.depth -= u64::from(!self.release_unknown);
        self.fewest = self.fewest.saturating_sub(1);
        self.depth == 0
    }

    pub fn left(&mut self, outcome_unknown: bool) {
        self.release_unknown = outcome_unknown;
    }

    pub fn may_be_spent(&self) -> bool {
        self.fewest == 0
    }
}
