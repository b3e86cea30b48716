//! How long waits, hand-overs and recoveries took, in nanoseconds.

use super::trace::Names;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Debug, Default)]
pub struct Times {
    /// From an acquire's invocation to its grant.
    pub waits: Vec<u64>,
    /// From a release's invocation to the grant of a worker that was waiting by then.
    pub hand_overs: Vec<u64>,
    /// By kind of fault.
    pub recoveries: BTreeMap<String, Recoveries>,
}

/// For how long a lock was wanted and not held, between a fault's end and its next grant.
#[derive(Debug, Default, PartialEq)]
pub struct Recoveries {
    pub times: Vec<u64>,
    /// The history ended with that time past the recovery bound.
    pub never: usize,
}

#[derive(Default)]
pub struct Stopwatch {
    times: Times,
    locks: Vec<Lock>,
    in_use: BTreeSet<usize>,
    kinds: Names,
    recovered: Vec<(usize, u64)>,
}

#[derive(Default)]
struct Lock {
    waiters: u32,
    holders: u32,
    released: Option<u64>,
    /// A clock that runs only while the lock is wanted and not held, and when it was last read.
    starved: u64,
    read: u64,
    /// Kinds of fault since the last grant, each with that clock's reading at its end.
    recovering: Vec<(usize, u64)>,
}

impl Stopwatch {
    pub fn asked(&mut self, lock: usize, time: u64) {
        self.change(lock, time, |lock| lock.waiters += 1);
    }

    pub fn answered(&mut self, number: usize, asked: u64, time: u64, granted: bool) {
        self.change(number, time, |lock| {
            lock.waiters -= 1;
            lock.holders += u32::from(granted);
        });
        if granted {
            let lock = &mut self.locks[number];
            self.times.waits.push(time - asked);
            let released = lock.released.take().filter(|&released| released >= asked);
            self.times
                .hand_overs
                .extend(released.map(|released| time - released));
            let recovering = lock.recovering.drain(..);
            self.recovered
                .extend(recovering.map(|(kind, reading)| (kind, lock.starved - reading)));
        }
    }

    pub fn left(&mut self, lock: usize, time: u64, released: bool) {
        self.change(lock, time, |lock| {
            lock.holders -= 1;
            lock.released = released.then_some(time);
        });
    }

    pub fn locks_in_use(&self) -> BTreeSet<usize> {
        self.in_use.clone()
    }

    pub fn healed(&mut self, kind: &str, locks: BTreeSet<usize>, time: u64) {
        let kind = self.kinds.number(kind);
        for lock in locks {
            self.change(lock, time, |lock| {
                lock.recovering.push((kind, lock.starved));
            });
        }
    }

    pub fn finish(mut self, end: u64, bound: u64) -> Times {
        for lock in 0..self.locks.len() {
            self.change(lock, end, |_| {});
        }
        let mut recoveries: Vec<Recoveries> = Vec::new();
        recoveries.resize_with(self.kinds.list.len(), Recoveries::default);
        for (kind, time) in self.recovered {
            recoveries[kind].times.push(time);
        }
        for lock in &self.locks {
            for &(kind, reading) in &lock.recovering {
                recoveries[kind].never += usize::from(lock.starved - reading > bound);
            }
        }
        let named = self.kinds.list.into_iter().zip(recoveries);
        self.times.recoveries = named
            .filter(|(_, seen)| *seen != Recoveries::default())
            .collect();
        self.times
    }

    fn change(&mut self, number: usize, time: u64, change: impl FnOnce(&mut Lock)) {
        if self.locks.len() <= number {
            self.locks.resize_with(number + 1, Lock::default);
        }
        let lock = &mut self.locks[number];
        if lock.waiters > 0 && lock.holders == 0 {
            lock.starved += time - lock.read;
        }
        lock.read = time;
        change(lock);
        if lock.waiters + lock.holders > 0 {
            self.in_use.insert(number);
        } else {
            self.in_use.remove(&number);
        }
    }
}
