//! A history as the timeline draws it: each worker's turns at a lock, and the faults.

use super::times::{Stopwatch, Times};
use picklock_histories::{Event, Fault, Function, Mode, Operation, Outcome, What};
use serde::Serialize;
use std::collections::HashMap;

/// Numbers texts in their order of appearance.
#[derive(Default, Serialize)]
#[serde(transparent)]
pub struct Names {
    pub list: Vec<String>,
    #[serde(skip)]
    numbers: HashMap<String, usize>,
}

impl Names {
    pub fn number(&mut self, name: &str) -> usize {
        self.find(name).unwrap_or_else(|| {
            self.numbers.insert(name.to_owned(), self.list.len());
            self.list.push(name.to_owned());
            self.list.len() - 1
        })
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.numbers.get(name).copied()
    }
}

/// How a turn ended. The page's script knows these by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    StillWaiting,
    Refused,
    UnknownGrant,
    StillHolding,
    Released,
    /// A check ended other than `ok`.
    Lost,
    Killed,
}

/// From an acquire's invocation until the worker is done with the lock. Times are in nanoseconds.
#[derive(Clone, Debug)]
pub struct Turn {
    pub lock: usize,
    pub client: u64,
    pub worker: u64,
    pub mode: Mode,
    /// Of the acquire's invocation.
    pub line: u64,
    pub asked: u64,
    pub answered: u64,
    /// The end of the hold that the verdicts count.
    pub claimed: u64,
    /// When it began to release, found the lock gone, or died.
    pub left: u64,
    /// When its last release ended.
    pub done: u64,
    pub ending: Ending,
    pub token: Option<i128>,
    pub error: Option<usize>,
}

impl Turn {
    pub fn was_granted(&self) -> bool {
        !matches!(
            self.ending,
            Ending::StillWaiting | Ending::Refused | Ending::UnknownGrant
        )
    }

    fn leave(&mut self, ending: Ending, time: u64, watch: &mut Stopwatch) {
        if self.ending == Ending::StillHolding {
            (self.ending, self.left, self.done) = (ending, time, time);
            watch.left(self.lock, time, ending == Ending::Released);
        }
    }
}

pub struct Episode {
    pub fault: Fault,
    pub from: u64,
    pub to: u64,
    pub missed: bool,
}

#[derive(Default)]
pub struct Trace {
    pub locks: Names,
    pub errors: Names,
    /// In the order of asking.
    pub turns: Vec<Turn>,
    pub faults: Vec<Episode>,
    pub end: u64,
}

/// Takes any sequence of events; whether they make sense is for the judge to say.
#[derive(Default)]
pub struct Tracer {
    trace: Trace,
    watch: Stopwatch,
    /// By client, then by worker, lock and mode.
    seats: HashMap<u64, HashMap<(u64, usize, Mode), Seat>>,
    /// By worker: the mode and time of its open invocation.
    open: HashMap<u64, (Mode, u64)>,
    open_faults: HashMap<u64, usize>,
    last_lock: HashMap<u64, usize>,
}

/// A worker's latest turn at one lock, and how many releases it still owes.
struct Seat {
    turn: usize,
    depth: u32,
}

impl Tracer {
    pub fn observe(&mut self, line: u64, Event { time, what }: Event) {
        self.trace.end = time;
        match what {
            What::Operation(operation) => self.operate(line, time, &operation),
            What::Start(fault) => self.start(time, fault),
            What::Stop { id } => self.stop(time, id, false),
            What::Missed { id } => self.stop(time, id, true),
            What::End | What::Note => {}
        }
    }

    /// `recovery` is the history's bound, in nanoseconds.
    pub fn finish(mut self, recovery: u64) -> (Trace, Times) {
        let end = self.trace.end;
        for turn in &mut self.trace.turns {
            if turn.ending == Ending::StillWaiting {
                (turn.answered, turn.claimed) = (end, end);
            }
            if matches!(turn.ending, Ending::StillWaiting | Ending::StillHolding) {
                (turn.left, turn.done) = (end, end);
            }
        }
        for index in self.open_faults.into_values() {
            self.trace.faults[index].to = end;
        }
        (self.trace, self.watch.finish(end, recovery))
    }

    fn operate(&mut self, line: u64, time: u64, operation: &Operation) {
        let (client, worker) = (operation.client, operation.process);
        let (mode, invoked) = if operation.outcome == Outcome::Invoke {
            self.open.insert(worker, (operation.mode, time));
            (operation.mode, time)
        } else if let Some(open) = self.open.remove(&worker) {
            open
        } else {
            return;
        };
        let lock = self.trace.locks.number(&operation.lock);
        let (turns, watch) = (&mut self.trace.turns, &mut self.watch);
        let seats = self.seats.entry(client).or_default();
        let key = (worker, lock, mode);
        let is_holding = |seat: &Seat| turns[seat.turn].ending == Ending::StillHolding;
        if (operation.f, operation.outcome) == (Function::Acquire, Outcome::Invoke)
            && !seats.get(&key).is_some_and(is_holding)
        {
            let turn = turns.len();
            seats.insert(key, Seat { turn, depth: 0 });
            turns.push(Turn {
                lock,
                client,
                worker,
                mode,
                line,
                asked: time,
                answered: time,
                claimed: time,
                left: time,
                done: time,
                ending: Ending::StillWaiting,
                token: None,
                error: None,
            });
            self.last_lock.insert(client, lock);
            return watch.asked(lock, time);
        }
        let Some(seat) = seats.get_mut(&key) else {
            return;
        };
        let turn = &mut turns[seat.turn];
        if let Some(error) = &operation.error {
            turn.error
                .get_or_insert_with(|| self.trace.errors.number(error));
        }
        match (turn.ending, operation.f, operation.outcome) {
            (Ending::StillWaiting, Function::Acquire, outcome) => {
                (turn.answered, turn.claimed, turn.left, turn.done) = (time, time, time, time);
                (turn.token, seat.depth) = (operation.token, 1);
                turn.ending = match outcome {
                    Outcome::Ok => Ending::StillHolding,
                    Outcome::Fail => Ending::Refused,
                    _ => Ending::UnknownGrant,
                };
                watch.answered(lock, turn.asked, time, outcome == Outcome::Ok);
            }
            (Ending::StillHolding, Function::Acquire | Function::Held, Outcome::Ok) => {
                turn.claimed = turn.claimed.max(invoked);
                seat.depth += u32::from(operation.f == Function::Acquire);
            }
            (_, Function::Held, Outcome::Fail | Outcome::Info) => {
                turn.leave(Ending::Lost, time, watch);
            }
            (_, Function::Release, Outcome::Invoke) if seat.depth <= 1 => {
                turn.leave(Ending::Released, time, watch);
            }
            (Ending::StillHolding, Function::Release, Outcome::Ok | Outcome::Fail) => {
                seat.depth = seat.depth.saturating_sub(1);
            }
            (Ending::Released | Ending::Lost, Function::Release, _) => turn.done = time,
            _ => {}
        }
    }

    fn start(&mut self, time: u64, fault: Fault) {
        if ["kill", "crash"].contains(&fault.fault.as_str()) {
            let seats = fault.clients.iter().filter_map(|id| self.seats.get(id));
            for seat in seats.flat_map(HashMap::values) {
                self.trace.turns[seat.turn].leave(Ending::Killed, time, &mut self.watch);
            }
        }
        self.open_faults.insert(fault.id, self.trace.faults.len());
        self.trace.faults.push(Episode {
            fault,
            from: time,
            to: time,
            missed: false,
        });
    }

    fn stop(&mut self, time: u64, id: u64, missed: bool) {
        let Some(index) = self.open_faults.remove(&id) else {
            return;
        };
        let episode = &mut self.trace.faults[index];
        (episode.to, episode.missed) = (time, missed);
        let fault = &episode.fault;
        if missed || fault.unplanned {
            return;
        }
        let (target, locks) = if fault.servers.is_empty() {
            let clients = fault.clients.iter();
            let locks = clients.filter_map(|id| self.last_lock.get(id).copied());
            ("a client", locks.collect())
        } else {
            ("servers", self.watch.locks_in_use())
        };
        self.watch
            .healed(&format!("{} of {target}", fault.fault), locks, time);
    }
}

#[cfg(test)]
mod tests;
