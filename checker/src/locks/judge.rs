//! Pairs invocations with completions, and hands each line to the lock that it concerns.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use foldhash::HashMap;
use picklock_histories::{Event, Fault, Function, Header, Operation, Outcome, What};

use super::faults::{self, Faults};
use super::hold::{Grant, Worker};
use super::ledger::Ledger;
use super::lock::Lock;
use super::progress::{Open, Overdue, Watch};
use super::roster::Roster;
use super::words::clip;
use super::{Court, Stamp};
use crate::{Finding, Judgement, Kind, Stats};

/// A line that cannot follow the lines before it.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct Malformed {
    pub line: u64,
    pub cause: String,
}

/// Judges a history in one pass, in memory that does not grow with its length.
pub struct Judge {
    court: Court,
    locks: Roster,
    /// By process.
    open: HashMap<u64, Open>,
    watch: Watch,
}

impl Judge {
    pub fn new(header: &Header) -> Self {
        Self {
            court: Court {
                terms: header.into(),
                now: Stamp::default(),
                faults: Faults::default(),
                ledger: Ledger::default(),
            },
            locks: Roster::default(),
            open: HashMap::default(),
            watch: Watch::default(),
        }
    }

    /// Takes the next event. `line` must rise from call to call.
    pub fn observe(&mut self, line: u64, event: &Event) -> Result<(), Malformed> {
        let now = Stamp {
            line,
            time: event.time,
        };
        self.apply(now, &event.what)
            .map_err(|cause| Malformed { line, cause })
    }

    /// What the lines so far prove, whatever follows. The list only grows.
    pub fn findings(&self) -> &[Finding] {
        &self.court.ledger.findings
    }

    /// Whether an operation on the lock is still open after being reported as a stall or hang.
    pub fn is_stuck(&self, lock: &str) -> bool {
        self.locks
            .get(lock)
            .is_some_and(|lock| lock.waits.is_stuck())
    }

    pub fn stats(&self) -> &Stats {
        &self.court.ledger.stats
    }

    pub fn finish(mut self) -> Judgement {
        let court = &mut self.court;
        for operation in self.open.values() {
            operation.conclude(false, court);
        }
        for lock in self.locks.iter_mut() {
            lock.waits.conclude(false, court.now, &mut court.ledger);
            lock.close_all(court);
        }
        court.ledger.stats.lost_updates = self.locks.lost_updates();
        self.court.ledger.into_judgement()
    }

    fn apply(&mut self, now: Stamp, what: &What) -> Result<(), String> {
        let last = self.court.now;
        if now.line <= last.line {
            return Err(format!("it was given after line {}", last.line));
        }
        if now.time < last.time {
            return Err(format!(
                "time falls from {} on line {} to {}",
                last.time, last.line, now.time
            ));
        }
        self.court.now = now;
        self.court.ledger.stats.events += 1;
        self.watch
            .advance(&mut self.open, &mut self.locks, &mut self.court);
        match what {
            What::Operation(operation) if operation.outcome == Outcome::Invoke => {
                self.invoke(operation)
            }
            What::Operation(operation) => self.complete(operation),
            What::Start(fault) => self.start(fault),
            What::Stop { id } => self.stop(*id, true),
            What::Missed { id } => self.stop(*id, false),
            What::End | What::Note => Ok(()),
        }
    }

    fn invoke(&mut self, operation: &Operation) -> Result<(), String> {
        let &Operation {
            process,
            client,
            f,
            mode,
            timeout_ms,
            ..
        } = operation;
        let number = self
            .locks
            .number(&operation.lock, self.open.values().map(|open| open.lock));
        if f == Function::Acquire {
            self.locks.mark_busy(number);
        }
        let slot = match self.open.entry(process) {
            Entry::Vacant(slot) => slot,
            Entry::Occupied(open) => {
                let (earlier, line) = (open.get().f, open.get().asked.line);
                return Err(format!(
                    "process {process} invokes {f} while its {earlier} on line {line} is still open"
                ));
            }
        };
        let (lock, court) = (&mut self.locks[number], &mut self.court);
        let worker = Worker { process, client };
        let mut former_token = None;
        match (f, lock.find(process, mode)) {
            (Function::Acquire, _) => {
                former_token = lock.ask(worker, mode, court);
                lock.waits.acquire_invoked(court.now);
            }
            (Function::Held, Some(hold)) => lock.claim(hold, court.now),
            (Function::Release, Some(hold)) => lock.release(hold, court),
            (_, None) => {}
        }
        slot.insert(Open {
            worker,
            f,
            lock: number,
            mode,
            asked: court.now,
            timeout_ms,
            is_reentry: f == Function::Acquire && lock.find(process, mode).is_some(),
            former_token,
            is_dead: false,
            overdue: Overdue::default(),
        });
        Ok(())
    }

    fn complete(&mut self, operation: &Operation) -> Result<(), String> {
        let &Operation {
            process,
            f,
            outcome,
            token,
            ..
        } = operation;
        let Entry::Occupied(slot) = self.open.entry(process) else {
            return Err(format!(
                "process {process} completes {f} with no invocation"
            ));
        };
        let (lock, court) = (&mut self.locks[slot.get().lock], &mut self.court);
        if slot.get().f != f || *lock.name != *operation.lock {
            return Err(format!(
                "process {process} completes {f} of {:?}, but on line {} it invoked {} of {:?}",
                clip(&operation.lock),
                slot.get().asked.line,
                slot.get().f,
                clip(&lock.name),
            ));
        }
        let open = slot.remove();
        let Open {
            worker,
            mode,
            asked,
            ..
        } = open;
        open.conclude(true, court);
        lock.waits.answered(&open);
        if (f, outcome) == (Function::Acquire, Outcome::Ok) {
            court.ledger.stats.grants += 1;
            lock.waits.conclude(true, court.now, &mut court.ledger);
        }
        match (f, lock.find(process, mode)) {
            (Function::Acquire, Some(hold)) => lock.answer_reentry(hold, outcome, court),
            (Function::Acquire, None) if outcome == Outcome::Ok => {
                let grant = Grant {
                    worker,
                    mode,
                    asked,
                    at: court.now,
                    token,
                };
                lock.grant(grant, open.former_token, court);
            }
            (Function::Acquire, None) => drop(lock.take_waiter(asked)),
            (Function::Held, Some(hold)) => lock.answer_check(hold, outcome, court),
            (Function::Release, Some(hold)) => lock.answer_release(hold, outcome),
            (_, None) => {}
        }
        if open.is_dead
            && let Some(hold) = lock.find(process, mode)
        {
            lock.close(hold, court);
        }
        Ok(())
    }

    fn start(&mut self, fault: &Fault) -> Result<(), String> {
        if self.court.faults.is_open(fault.id) {
            return Err(format!(
                "fault {} starts while it is already open",
                fault.id
            ));
        }
        if fault.fault == "crash" && self.court.ledger.admits(Kind::Crash) {
            self.report_crash(fault);
        }
        let court = &mut self.court;
        court.faults.start(fault, court.now, court.terms);
        *tally(&mut court.ledger.stats, fault)
            .entry(fault.fault.clone())
            .or_default() += 1;

        let is_excused = |client: u64| faults::excuses(fault, client, court.terms.promise);
        for open in self.open.values() {
            if open.f == Function::Acquire && !open.is_reentry && is_excused(open.worker.client) {
                self.locks[open.lock].shake_waiter(open.asked.line, open.worker.client, court);
            }
        }
        self.locks.for_each_busy(|_, lock| {
            for (_, window) in lock
                .hold_windows()
                .filter(|&(client, _)| is_excused(client))
            {
                window.open(court.now);
            }
        });
        Ok(())
    }

    fn stop(&mut self, id: u64, took_effect: bool) -> Result<(), String> {
        let court = &mut self.court;
        let episode = court.faults.stop(id, court.now, court.terms);
        let episode = episode.ok_or_else(|| format!("fault {id} stops but is not open"))?;
        let (fault, promise) = (&episode.fault, court.terms.promise);
        let window_end = court.now.time.saturating_add(court.terms.lease);
        let is_relieved = |client: u64| {
            faults::excuses(fault, client, promise) && !court.faults.are_excusing(client, promise)
        };
        self.locks.for_each_busy(|_, lock| {
            for (_, window) in lock.windows().filter(|&(client, _)| is_relieved(client)) {
                window.end_at(window_end);
            }
        });
        if !took_effect {
            let counts = tally(&mut court.ledger.stats, fault);
            counts
                .entry(fault.fault.clone())
                .and_modify(|count| *count -= 1);
            counts.retain(|_, count| *count > 0);
            return Ok(());
        }
        // A kill is recorded before it lands, so only its stop shows that the client is gone.
        let is_fatal = matches!(fault.fault.as_str(), "kill" | "crash");
        let dead = if is_fatal {
            fault.clients.clone()
        } else {
            Vec::new()
        };
        court.faults.remember(episode);
        if !dead.is_empty() {
            self.bury(&dead);
        }
        Ok(())
    }

    fn bury(&mut self, clients: &[u64]) {
        for open in self.open.values_mut() {
            open.is_dead |= clients.contains(&open.worker.client);
        }
        self.locks
            .for_each_busy(|_, lock| lock.bury(clients, &mut self.court));
    }

    fn report_crash(&mut self, crash: &Fault) {
        let mut victims: Vec<(usize, Worker)> = self
            .open
            .values()
            .map(|open| (open.lock, open.worker))
            .collect();
        self.locks.for_each_busy(|number, lock| {
            victims.extend(lock.holders().map(|worker| (number, worker)))
        });
        victims.retain(|(_, worker)| crash.clients.contains(&worker.client));
        let no_lock = Lock::default();
        let lock = victims
            .iter()
            .map(|&(number, _)| number)
            .min()
            .map_or(&no_lock, |number| &self.locks[number]);
        let workers: Vec<Worker> = victims.into_iter().map(|(_, worker)| worker).collect();
        let finding = lock.scene(&self.court).crash(crash, &workers);
        self.court.ledger.findings.push(finding);
    }
}

fn tally<'a>(stats: &'a mut Stats, fault: &Fault) -> &'a mut BTreeMap<String, u64> {
    if fault.unplanned {
        &mut stats.unplanned
    } else {
        &mut stats.faults
    }
}
