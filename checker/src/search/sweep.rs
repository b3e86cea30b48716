//! Takes the front past one completion.
//!
//! An operation is placed as late as possible: when its completion forces it, or just before
//! another that is being forced. So a completion asks for every sequence of open operations that
//! ends with the one that completes.

use super::branch::{Branch, Branches};
use super::front::{Front, Stock};
use super::timeline::{Candidate, Timeline};
use super::{Effect, Event, Limit, Limits, Model};

/// How much the sweep may leave out.
#[derive(Clone, Copy)]
pub struct Effort {
    /// The most branches to keep.
    pub width: usize,
    /// Take unlikely steps only when the likely ones lead nowhere good.
    pub thrifty: bool,
}

/// How many times its width a thrifty sweep gathers before it chooses among them.
const SURPLUS: usize = 8;
const WORK_BETWEEN_POLLS: usize = 1 << 14;

pub struct Sweep<'a, M: Model, const WORDS: usize> {
    timeline: &'a Timeline<'a, M>,
    limits: &'a Limits<'a>,
    /// Branches that have yet to place the operation that completes.
    waiting: Branches<M::State, WORDS>,
    /// Branches that have placed it.
    through: Branches<M::State, WORDS>,
    level: Vec<(u64, usize)>,
    /// The completion, and its operation's slot.
    now: u32,
    due: usize,
    /// Among the branches before this completion.
    least_regret: u32,
    /// An unlikely step may have been left out.
    held_back: bool,
    pub work: usize,
    next_poll: usize,
}

impl<'a, M: Model, const WORDS: usize> Sweep<'a, M, WORDS> {
    pub fn new(timeline: &'a Timeline<'a, M>, limits: &'a Limits<'a>) -> Self {
        Self {
            timeline,
            limits,
            waiting: Branches::new(),
            through: Branches::new(),
            level: Vec::new(),
            now: 0,
            due: 0,
            least_regret: 0,
            held_back: false,
            work: 0,
            next_poll: 0,
        }
    }

    /// False if no branch can place the operation.
    pub fn complete(
        &mut self,
        front: &mut Front<'a, M, WORDS>,
        event: Event,
        effort: Effort,
    ) -> Result<bool, Limit> {
        let due = self.timeline.places[event.operation as usize] as usize;
        (self.now, self.due) = (event.position, due);
        front.movable.set(due, false);
        let is_placed = |b: &Branch<_, WORDS>| !b.owed.has(due) && !b.usable.has(due);
        if front.branches.iter().all(is_placed) {
            return Ok(true);
        }
        self.waiting.reset(front.updates);
        self.through.reset(front.updates);
        self.least_regret = u32::MAX;
        for mut branch in front.branches.drain(..) {
            branch.unseen = false;
            self.least_regret = self.least_regret.min(branch.regret);
            if is_placed(&branch) {
                self.through.insert(branch, &mut self.work);
                continue;
            }
            if !branch.owed.has(due) {
                let mut skipping = branch.clone();
                skipping.usable.set(due, false);
                skipping.regret += u32::from(self.timeline.hint(event.operation).needed);
                self.through.insert(skipping, &mut self.work);
            }
            self.waiting.insert(branch, &mut self.work);
        }
        for index in 0..self.waiting.len() {
            self.finish(front, index);
        }
        self.held_back = false;
        self.explore(front, effort, !effort.thrifty)?;
        if self.held_back {
            if self.has_good_branch() {
                front.exact = false;
            } else {
                self.explore(front, effort, true)?;
            }
        }
        self.choose(front, effort.width);
        if front.branches.is_empty() {
            return Ok(false);
        }
        front.settle_stocks(self.now);
        Ok(true)
    }

    /// Moves the best of the branches that are through to the front.
    fn choose(&mut self, front: &mut Front<'a, M, WORDS>, width: usize) {
        front.branches.extend(self.through.drain());
        if front.branches.len() > width {
            front.exact = false;
            front
                .branches
                .sort_by_cached_key(|branch| self.cost(&front.stocks, branch));
            front.branches.truncate(width);
        }
    }

    /// Each new branch is compared with those that are through, so their number is kept down.
    fn thin_out(&mut self, front: &mut Front<'a, M, WORDS>, width: usize) {
        self.choose(front, width);
        self.through.reset(front.updates);
        for branch in front.branches.drain(..) {
            self.through.insert(branch, &mut self.work);
        }
    }

    fn has_good_branch(&self) -> bool {
        self.through
            .iter()
            .any(|branch| branch.regret <= self.least_regret)
    }

    /// Extends the waiting branches by one operation at a time, until nothing new comes of it.
    fn explore(
        &mut self,
        front: &mut Front<'a, M, WORDS>,
        Effort { width, thrifty }: Effort,
        with_unlikely: bool,
    ) -> Result<(), Limit> {
        let mut explored = 0;
        let mut level = std::mem::take(&mut self.level);
        while explored < self.waiting.len() {
            if thrifty && with_unlikely && explored > 0 && self.has_good_branch() {
                front.exact = false;
                break;
            }
            let fresh = explored..self.waiting.len();
            explored = fresh.end;
            let crowded = fresh.len() > width;
            level.clear();
            level.extend(fresh.filter_map(|index| {
                let branch = self.waiting.get(index)?;
                Some((
                    if crowded {
                        self.cost(&front.stocks, branch)
                    } else {
                        0
                    },
                    index,
                ))
            }));
            if level.len() > width {
                front.exact = false;
                level.select_nth_unstable(width);
                level.truncate(width);
            }
            for &(_, index) in &level {
                if let Some(branch) = self.waiting.get(index).cloned() {
                    self.extend(front, &branch, with_unlikely);
                    self.poll(&branch)?;
                    if thrifty && self.through.len() / SURPLUS > width {
                        self.thin_out(front, width);
                    }
                }
            }
        }
        self.level = level;
        Ok(())
    }

    fn extend(
        &mut self,
        front: &Front<'a, M, WORDS>,
        branch: &Branch<M::State, WORDS>,
        with_unlikely: bool,
    ) {
        let usable = branch.usable & front.movable;
        let moves = if branch.unseen {
            usable - front.overwrites
        } else {
            usable
        };
        self.work += 1 + moves.len() as usize;
        for slot in moves.iter() {
            let candidate = &front.open[slot];
            // Of equal operations, the one that is due first goes first, unless it is owed less.
            let mut twins = front.twins[slot] & usable;
            if branch.owed.has(slot) && candidate.effect != Effect::Overwrite {
                twins = twins & branch.owed;
            }
            if twins.is_empty()
                && let Some(state) = self.early_step(branch, candidate)
            {
                let unlikely = candidate.likely_until <= self.now;
                if unlikely && !with_unlikely {
                    self.held_back = true;
                    continue;
                }
                let mut next = self.place(front, branch, candidate, Some(slot), state);
                next.regret += u32::from(unlikely);
                self.keep(front, next);
            }
        }
        if !with_unlikely {
            self.held_back |= !front.stocks.is_empty();
            if front.stocks_likely_until <= self.now {
                return;
            }
        }
        self.work += front.stocks.len();
        for Stock {
            candidate,
            kind,
            count,
        } in &front.stocks
        {
            if (with_unlikely || candidate.likely_until > self.now)
                && !(branch.unseen && candidate.effect == Effect::Overwrite)
                && let Some(state) = self.early_step(branch, candidate)
                && branch.spent.count(*kind) < *count
                && !usable
                    .iter()
                    .any(|slot| front.open[slot].op == candidate.op)
            {
                let mut next = self.place(front, branch, candidate, None, state);
                next.spent = branch.spent.with(*kind);
                self.keep(front, next);
            }
        }
    }

    /// The step, if it is possible and may be of use although nothing forces it yet.
    #[inline]
    fn early_step(
        &self,
        branch: &Branch<M::State, WORDS>,
        candidate: &Candidate<'a, M::Op>,
    ) -> Option<M::State> {
        let model = self.timeline.model;
        if candidate.useful_until <= self.now {
            return None;
        }
        let state = model.step(&branch.state, candidate.op)?;
        (candidate.effect == Effect::Update || !model.is_unobserved(&state)).then_some(state)
    }

    /// The branch after an operation that leaves `state`, and after every read that this allows.
    #[inline]
    fn place(
        &self,
        front: &Front<'a, M, WORDS>,
        branch: &Branch<M::State, WORDS>,
        candidate: &Candidate<'a, M::Op>,
        slot: Option<usize>,
        state: M::State,
    ) -> Branch<M::State, WORDS> {
        let model = self.timeline.model;
        let (mut owed, mut usable) = (branch.owed, branch.usable);
        if let Some(slot) = slot {
            owed.set(slot, false);
            usable.set(slot, false);
        }
        if candidate.effect == Effect::Overwrite {
            owed = owed & (front.reads | front.updates);
        }
        let mut unseen = candidate.effect != Effect::Update;
        for read in (owed & front.reads).iter() {
            if model.step(&state, front.open[read].op).is_some() {
                owed.set(read, false);
                unseen = false;
            }
        }
        let guess = self.timeline.hint(branch.author);
        let too_soon = guess.lasts_until > self.now && guess.successor != Some(candidate.index);
        let spoils = candidate.effect == Effect::Blind
            && model.is_unobserved(&state)
            && !model.is_unobserved(&branch.state);
        Branch {
            regret: branch.regret + u32::from(too_soon || spoils),
            spent: branch.spent.clone(),
            author: candidate.index,
            state,
            owed,
            usable,
            unseen,
        }
    }

    fn keep(&mut self, front: &Front<'a, M, WORDS>, branch: Branch<M::State, WORDS>) {
        if front.reads.has(self.due) && !branch.owed.has(self.due) {
            self.through.insert(branch, &mut self.work);
        } else if self.waiting.insert(branch, &mut self.work) {
            self.finish(front, self.waiting.len() - 1);
        }
    }

    /// Places the operation that completes, if it can follow this waiting branch.
    fn finish(&mut self, front: &Front<'a, M, WORDS>, index: usize) {
        let due = &front.open[self.due];
        if let Some(branch) = self.waiting.get(index)
            && due.effect != Effect::Read
            && !(branch.unseen && due.effect == Effect::Overwrite)
            && let Some(state) = self.timeline.model.step(&branch.state, due.op)
        {
            let next = self.place(front, branch, due, Some(self.due), state);
            self.through.insert(next, &mut self.work);
        }
    }

    /// Lower for a branch that is more likely to get far.
    fn cost(&self, stocks: &[Stock<'a, M::Op>], branch: &Branch<M::State, WORDS>) -> u64 {
        let is_spare = |&&kind: &&u32| {
            let at = stocks.partition_point(|stock| stock.kind < kind);
            stocks[at].candidate.likely_until <= self.now
        };
        let spent = branch.spent.kinds().iter().filter(is_spare).count() as u64;
        let unobserved = self.timeline.model.is_unobserved(&branch.state);
        let debt = 2 * branch.owed.len() + 64 * WORDS as u32 - branch.usable.len();
        (u64::from(branch.regret) << 32) + 8 * spent + u64::from(debt) + 4 * u64::from(unobserved)
    }

    fn poll(&mut self, typical: &Branch<M::State, WORDS>) -> Result<(), Limit> {
        if self.work < self.next_poll {
            return Ok(());
        }
        self.next_poll = self.work + WORK_BETWEEN_POLLS;
        // A branch is held in a growing vector, in a hash chain, in a level and in the front.
        let bytes = 3 * size_of_val(typical)
            + 96
            + size_of_val(typical.spent.kinds())
            + self.timeline.model.heap_bytes(&typical.state);
        if (self.waiting.len() + self.through.len()).saturating_mul(bytes) > self.limits.memory {
            return Err(Limit::Memory);
        }
        match (self.limits.stop)() {
            true => Err(Limit::Time),
            false => Ok(()),
        }
    }

    /// After a completion that failed: up to `most` of the states that could be reached just then.
    pub fn states(&self, front: &Front<'a, M, WORDS>, most: usize) -> Vec<M::State> {
        let model = self.timeline.model;
        let reached = self.waiting.iter().map(|branch| branch.state.clone());
        // The sweep skips steps that nothing observes, but they could have happened.
        let skipped = self.waiting.iter().flat_map(|branch| {
            let others = branch.usable.iter().filter(|&slot| slot != self.due);
            others.filter_map(|slot| model.step(&branch.state, front.open[slot].op))
        });
        let mut states = Vec::new();
        for state in reached.chain(skipped) {
            if states.len() < most && !states.contains(&state) {
                states.push(state);
            }
        }
        states
    }
}
