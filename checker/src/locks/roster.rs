//! The locks of a history, by name and by number.

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};

use foldhash::{HashMap, HashSet};

use super::lock::Lock;
use super::tokens::Tokens;

/// Up to this many locks are kept in full even while nobody uses them.
const ALWAYS_KEPT: usize = 256;

#[derive(Default)]
pub(super) struct Roster {
    locks: Vec<Lock>,
    numbers: HashMap<Box<str>, usize>,
    vacant: Vec<usize>,
    /// Every lock with a live hold or an open acquire, and some without. Faults visit only these.
    busy: BTreeSet<usize>,
    /// All that a retired lock must remember, should its name come back.
    retired_tokens: HashMap<Box<str>, Box<Tokens>>,
    retired_lost_updates: u64,
    retire_at: usize,
}

impl Roster {
    pub fn get(&self, name: &str) -> Option<&Lock> {
        self.numbers.get(name).map(|&number| &self.locks[number])
    }

    /// The number of a lock, which stays its own for as long as it is among `in_use`.
    pub fn number(&mut self, name: &str, in_use: impl Iterator<Item = usize>) -> usize {
        if let Some(&number) = self.numbers.get(name) {
            return number;
        }
        if self.numbers.len() > self.retire_at.max(ALWAYS_KEPT) {
            let in_use: Vec<usize> = in_use.collect();
            self.retire_idle(&in_use.iter().copied().collect());
            self.retire_at = 2 * self.numbers.len() + in_use.len() / 16;
        }
        let number = self.vacant.pop().unwrap_or_else(|| {
            self.locks.push(Lock::default());
            self.locks.len() - 1
        });
        let tokens = self.retired_tokens.remove(name).unwrap_or_default();
        self.locks[number] = Lock::new(name, *tokens);
        self.numbers.insert(name.into(), number);
        number
    }

    fn retire_idle(&mut self, in_use: &HashSet<usize>) {
        let is_idle = |number: &usize| !in_use.contains(number) && self.locks[*number].is_idle();
        let mut idle: Vec<usize> = self.numbers.values().copied().filter(is_idle).collect();
        // Numbers decide the order of findings, which must not depend on a hash.
        idle.sort_unstable();
        for number in idle {
            let mut lock = std::mem::take(&mut self.locks[number]);
            self.numbers.remove(&lock.name);
            self.busy.remove(&number);
            self.vacant.push(number);
            self.retired_lost_updates += lock.lost_updates();
            if lock.tokens.has_any() {
                self.retired_tokens.insert(lock.name, Box::new(lock.tokens));
            }
        }
    }

    pub fn mark_busy(&mut self, number: usize) {
        self.busy.insert(number);
    }

    pub fn for_each_busy(&mut self, mut visit: impl FnMut(usize, &mut Lock)) {
        self.busy.retain(|&number| {
            let lock = &mut self.locks[number];
            visit(number, lock);
            lock.waits.is_wanted() || lock.holders().next().is_some()
        });
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Lock> {
        self.locks.iter_mut()
    }

    /// Every hold must be over.
    pub fn lost_updates(&mut self) -> u64 {
        self.retired_lost_updates + self.iter_mut().map(Lock::lost_updates).sum::<u64>()
    }
}

impl Index<usize> for Roster {
    type Output = Lock;

    fn index(&self, number: usize) -> &Lock {
        &self.locks[number]
    }
}

impl IndexMut<usize> for Roster {
    fn index_mut(&mut self, number: usize) -> &mut Lock {
        &mut self.locks[number]
    }
}
