//! Everything that the sweep knows at one moment of the history.

use super::branch::{Branch, Spent};
use super::slots::Slots;
use super::timeline::{Candidate, Timeline};
use super::{Effect, Model};

/// Equal operations of unknown outcome. Only their number matters.
pub struct Stock<'a, Op> {
    pub candidate: Candidate<'a, Op>,
    pub kind: u32,
    pub count: u32,
}

pub struct Front<'a, M: Model, const WORDS: usize> {
    /// The index of the next event.
    pub event: usize,
    pub branches: Vec<Branch<M::State, WORDS>>,
    /// No branch was ever left out for the sake of speed.
    pub exact: bool,
    /// By slot. A free slot has a stale entry.
    pub open: Vec<Candidate<'a, M::Op>>,
    /// By slot: the equal operations that are due sooner.
    pub twins: Vec<Slots<WORDS>>,
    pub reads: Slots<WORDS>,
    pub updates: Slots<WORDS>,
    pub overwrites: Slots<WORDS>,
    /// Those that may be worth placing ahead of their completion.
    pub movable: Slots<WORDS>,
    pub stocks: Vec<Stock<'a, M::Op>>,
    /// No stock is likely to be placed from this position on.
    pub stocks_likely_until: u32,
    /// No stock loses its use before this position.
    stocks_last_until: u32,
}

impl<'a, M: Model, const WORDS: usize> Front<'a, M, WORDS> {
    /// The timeline must have an operation.
    pub fn new(timeline: &Timeline<'a, M>, event: usize, state: M::State) -> Self {
        Self {
            event,
            branches: vec![Branch {
                state,
                owed: Slots::NONE,
                usable: Slots::NONE,
                spent: Spent::default(),
                regret: 0,
                author: u32::MAX,
                unseen: false,
            }],
            exact: true,
            open: vec![timeline.candidate(0); timeline.concurrency],
            twins: vec![Slots::NONE; timeline.concurrency],
            reads: Slots::NONE,
            updates: Slots::NONE,
            overwrites: Slots::NONE,
            movable: Slots::NONE,
            stocks: Vec::new(),
            stocks_likely_until: 0,
            stocks_last_until: u32::MAX,
        }
    }

    /// Opens an operation. One that is not `owed` may be placed or left out.
    pub fn invoke(&mut self, timeline: &Timeline<'a, M>, index: u32, owed: bool) {
        let candidate = timeline.candidate(index);
        let operation = &timeline.operations[index as usize];
        let place = timeline.places[index as usize];
        let is_read = candidate.effect == Effect::Read;
        let movable = !is_read && candidate.useful_until > operation.invoked;
        let Some(deadline) = operation.completed else {
            if movable {
                self.stock(candidate, place);
            }
            return;
        };
        let slot = place as usize;
        self.open[slot] = candidate;
        if movable {
            self.twins[slot] = Slots::NONE;
            for other in self.movable.iter() {
                let Candidate { op, index, .. } = self.open[other];
                let equal = op == candidate.op;
                let sooner = equal && timeline.operations[index as usize].deadline() <= deadline;
                self.twins[slot].set(other, sooner);
                self.twins[other].set(slot, equal && !sooner);
            }
        }
        self.movable.set(slot, movable);
        self.reads.set(slot, is_read);
        self.updates.set(slot, candidate.effect == Effect::Update);
        self.overwrites
            .set(slot, candidate.effect == Effect::Overwrite);
        for branch in &mut self.branches {
            let seen = is_read && timeline.model.step(&branch.state, candidate.op).is_some();
            branch.owed.set(slot, owed && !seen);
            branch.usable.set(slot, !is_read);
        }
    }

    fn stock(&mut self, candidate: Candidate<'a, M::Op>, kind: u32) {
        self.stocks_last_until = self.stocks_last_until.min(candidate.useful_until);
        self.stocks_likely_until = self.stocks_likely_until.max(candidate.likely_until);
        match self.stocks.binary_search_by_key(&kind, |stock| stock.kind) {
            Ok(at) => {
                let stock = &mut self.stocks[at];
                let useful_until = stock.candidate.useful_until.max(candidate.useful_until);
                stock.candidate = Candidate {
                    useful_until,
                    ..candidate
                };
                stock.count += 1;
            }
            Err(at) => self.stocks.insert(
                at,
                Stock {
                    candidate,
                    kind,
                    count: 1,
                },
            ),
        }
    }

    /// Forgets the unknown operations that every branch has placed, and those past their use.
    pub fn settle_stocks(&mut self, now: u32) {
        for &kind in self.branches[0].spent.clone().kinds() {
            if self
                .branches
                .iter()
                .all(|branch| branch.spent.count(kind) > 0)
            {
                self.branches
                    .iter_mut()
                    .for_each(|branch| branch.spent.remove(kind, 1));
                let at = self.stocks.partition_point(|stock| stock.kind < kind);
                self.stocks[at].count -= 1;
                if self.stocks[at].count == 0 {
                    self.stocks.remove(at);
                }
            }
        }
        if now < self.stocks_last_until {
            return;
        }
        self.stocks_last_until = u32::MAX;
        self.stocks.retain(
            |&Stock {
                 candidate, kind, ..
             }| {
                if candidate.useful_until > now {
                    self.stocks_last_until = self.stocks_last_until.min(candidate.useful_until);
                    return true;
                }
                for branch in &mut self.branches {
                    branch.spent.remove(kind, branch.spent.count(kind));
                }
                false
            },
        );
    }
}

impl<M: Model, const WORDS: usize> Clone for Front<'_, M, WORDS> {
    fn clone(&self) -> Self {
        Self {
            branches: self.branches.clone(),
            open: self.open.clone(),
            twins: self.twins.clone(),
            stocks: self.stocks.iter().map(|stock| Stock { ..*stock }).collect(),
            ..*self
        }
    }
}
