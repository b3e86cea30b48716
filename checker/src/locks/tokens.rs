//! Fencing tokens must rise from grant to grant, unless a fault held a grant up.

use picklock_histories::{Mode, Promise};

use super::hold::{Grant, Window};
use super::{Stamp, Terms};

/// How many of the grants that pass a held-up waiter are compared with its token for equality.
const OVERTAKERS_KEPT: usize = 256;

/// An open acquire that an excusing fault has touched.
pub(super) struct ShakenWaiter {
    pub asked_line: u64,
    pub client: u64,
    pub window: Window,
    /// The highest grant that the waiter has no excuse against.
    floor: Option<Grant>,
    /// Grants inside its windows. They may be higher than its own, but not equal.
    overtakers: Vec<Grant>,
}

impl ShakenWaiter {
    pub fn new(asked_line: u64, client: u64, tokens: &Tokens) -> Self {
        Self {
            asked_line,
            client,
            window: Window::default(),
            floor: tokens.highest,
            overtakers: Vec::new(),
        }
    }

    pub fn open_window(&mut self, now: Stamp, tokens: &Tokens, promise: Promise) {
        // Under `lease`, only the window in which the hold ends excuses anything.
        if self.window.open(now) && promise == Promise::Lease {
            self.floor = tokens.highest;
            self.overtakers.clear();
        }
    }

    pub fn see(&mut self, grant: &Grant) {
        if self.window.around(grant.at).is_none() {
            raise(&mut self.floor, grant);
        } else if grant.token.is_some() && self.overtakers.len() < OVERTAKERS_KEPT {
            self.overtakers.push(*grant);
        }
    }
}

fn raise(highest: &mut Option<Grant>, grant: &Grant) {
    if grant.token > highest.and_then(|highest| highest.token) {
        *highest = Some(*grant);
    }
}

pub(super) enum Ruling {
    Good,
    Missing,
    NoHigherThan(Grant),
    /// Lower than this grant's, which is bad once the hold leaves its window.
    OnProbation(Grant),
}

#[derive(Default)]
pub(super) struct Tokens {
    highest: Option<Grant>,
    /// The earlier grant that the last finding named, by line; 0 for a missing token.
    last_reported: Option<u64>,
}

impl Tokens {
    pub fn rule(&self, grant: &Grant, waiter: Option<&ShakenWaiter>, terms: Terms) -> Ruling {
        if terms.permits != 1 || grant.mode != Mode::Exclusive {
            return Ruling::Good;
        }
        if grant.token.is_none() {
            return match terms.promise {
                Promise::Fenced => Ruling::Missing,
                _ => Ruling::Good,
            };
        }
        let Some(highest) = self.highest.filter(|highest| highest.token >= grant.token) else {
            return Ruling::Good;
        };
        let excusable = |waiter: &&ShakenWaiter| {
            terms.promise == Promise::Fenced || waiter.window.around(grant.at).is_some()
        };
        let Some(waiter) = waiter.filter(excusable) else {
            return Ruling::NoHigherThan(highest);
        };
        let floor = waiter.floor.filter(|floor| floor.token >= grant.token);
        let mut overtakers = waiter.overtakers.iter().copied().chain([highest]);
        match floor.or_else(|| overtakers.find(|other| other.token == grant.token)) {
            Some(earlier) => Ruling::NoHigherThan(earlier),
            None if terms.promise == Promise::Lease => Ruling::OnProbation(highest),
            None => Ruling::Good,
        }
    }

    pub fn see(&mut self, grant: &Grant) {
        raise(&mut self.highest, grant);
    }

    pub fn has_any(&self) -> bool {
        self.highest.is_some()
    }

    /// A counter that restarts makes every token bad until it catches up, which is one finding.
    pub fn is_news(&mut self, earlier: Option<&Grant>) -> bool {
        let line = earlier.map_or(0, |grant| grant.at.line);
        self.last_reported.replace(line) != Some(line)
    }
}
