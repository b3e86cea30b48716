//! Stalls and hangs: operations that stay open through a quiet stretch longer than the recovery bound.

use foldhash::HashMap;
use picklock_histories::{Function, Mode};

use super::hold::{Grant, Worker};
use super::ledger::{Ledger, Unfinished};
use super::lock::Lock;
use super::roster::Roster;
use super::sketch;
use super::words::seconds;
use super::{Court, Stamp, nanoseconds};
use crate::Kind;

/// How many waiters one stall names.
const WAITERS_NAMED: usize = 32;

/// An operation that has been invoked and not answered.
pub(super) struct Open {
    pub worker: Worker,
    pub f: Function,
    pub lock: usize,
    pub mode: Mode,
    pub asked: Stamp,
    pub timeout_ms: Option<u64>,
    pub is_reentry: bool,
    /// See [`Lock::ask`].
    pub former_token: Option<i128>,
    /// Its client was killed, so it owes no answer.
    pub is_dead: bool,
    pub overdue: Overdue,
}

#[derive(Default)]
pub(super) struct Overdue {
    /// The stretch, by its first line, in which it was last found stalled.
    stalled_in: Option<u64>,
    hung: bool,
    hang: Option<Unfinished>,
}

impl Overdue {
    fn is_reported(&self) -> bool {
        self.hung || self.stalled_in.is_some()
    }
}

impl Open {
    /// When the stretch began that may prove a stall or a hang, if the operation is in one.
    fn owed_since(&self, kind: Kind, lock: &Lock, court: &Court) -> Option<u64> {
        let quiet = court.faults.quiet_since().filter(|_| !self.is_dead)?;
        let is_acquire = self.f == Function::Acquire;
        if kind == Kind::Stall {
            let stretch = lock
                .waits
                .stretch(quiet)
                .filter(|_| is_acquire && !lock.given_up)?;
            (self.overdue.stalled_in != Some(stretch.line))
                .then_some(stretch.time.max(self.asked.time))
        } else {
            let allowed = if is_acquire {
                nanoseconds(self.timeout_ms?)
            } else {
                0
            };
            (!self.overdue.hung).then_some(quiet.time.max(self.asked.time.saturating_add(allowed)))
        }
    }

    /// Ends a reported hang with the operation's answer, or with the history.
    pub fn conclude(&self, answered: bool, court: &mut Court) {
        if let Some(hang) = self.overdue.hang {
            let waited = seconds(court.now.time - self.asked.time);
            let ending = match answered && !self.is_dead {
                true => format!("It ended after {waited}."),
                false => format!("It was still unanswered after {waited}."),
            };
            court.ledger.conclude(hang, &ending, court.now.time);
        }
    }
}

/// Who has one lock and who wants it, as far as progress is concerned.
#[derive(Default)]
pub(super) struct Waits {
    owners: u64,
    waiters: u64,
    /// Open operations that have been reported.
    stuck: u64,
    pub free_since: Stamp,
    /// When someone first waited for the lock since it came free.
    pub wanted_since: Option<u64>,
    pub last_owner: Option<Grant>,
    /// The last stall's stretch, by its first line.
    last_stall: Option<(u64, Option<Unfinished>)>,
    /// Stalls that no grant has followed.
    unrelieved: Vec<Unfinished>,
}

impl Waits {
    pub fn is_stuck(&self) -> bool {
        self.stuck > 0
    }

    pub fn is_wanted(&self) -> bool {
        self.waiters > 0
    }

    pub fn awaits_relief(&self) -> bool {
        !self.unrelieved.is_empty()
    }

    pub fn taken(&mut self) {
        self.owners += 1;
    }

    pub fn given_back(&mut self, grant: &Grant, now: Stamp) {
        self.owners -= 1;
        self.free_since = now;
        self.wanted_since = (self.waiters > 0).then_some(now.time);
        self.last_owner = Some(*grant);
    }

    pub fn acquire_invoked(&mut self, now: Stamp) {
        self.waiters += 1;
        self.wanted_since.get_or_insert(now.time);
    }

    pub fn answered(&mut self, open: &Open) {
        self.waiters -= u64::from(open.f == Function::Acquire);
        self.stuck -= u64::from(open.overdue.is_reported());
    }

    /// Ends the reported stalls with a grant, or with the history.
    pub fn conclude(&mut self, granted: bool, now: Stamp, ledger: &mut Ledger) {
        for stall in self.unrelieved.drain(..) {
            let ending = match granted {
                true => format!("The lock came back at {}.", seconds(now.time)),
                false => format!(
                    "The lock had not come back when the history ended, at {}.",
                    seconds(now.time)
                ),
            };
            let drawn_until = ledger.get_mut(stall).time;
            ledger.conclude(stall, &ending, drawn_until);
        }
    }

    /// Since when the lock has been free with no fault open.
    fn stretch(&self, quiet: Stamp) -> Option<Stamp> {
        (self.owners == 0).then_some(self.free_since.max(quiet))
    }
}

/// Finds overdue operations without looking at each one on each line.
///
/// Whatever a line sets off is due a whole recovery bound later, so one survey in that time sees
/// every deadline before it passes.
#[derive(Default)]
pub(super) struct Watch {
    next_survey: u64,
    /// Deadlines and their processes, the earliest last.
    deadlines: Vec<(u64, u64, Kind)>,
}

impl Watch {
    /// Reports what the present time proves. Call it before the present line takes effect.
    pub fn advance(
        &mut self,
        open: &mut HashMap<u64, Open>,
        locks: &mut Roster,
        court: &mut Court,
    ) {
        let (now, recovery) = (court.now.time, court.terms.recovery);
        if now > self.next_survey {
            self.survey(open, locks, court);
        }
        while let Some((_, process, kind)) = self.deadlines.pop_if(|(deadline, ..)| *deadline < now)
        {
            if let Some(operation) = open.get_mut(&process)
                && let lock = &mut locks[operation.lock]
                && let Some(since) = operation.owed_since(kind, lock, court)
                && now.saturating_sub(since) > recovery
            {
                lock.waits.stuck += u64::from(!operation.overdue.is_reported());
                match kind {
                    Kind::Stall => report_stall(operation, since, lock, court),
                    _ => report_hang(operation, since, lock, court),
                }
            }
        }
    }

    fn survey(&mut self, open: &HashMap<u64, Open>, locks: &Roster, court: &Court) {
        let recovery = court.terms.recovery;
        self.next_survey = court.now.time.saturating_add(recovery);
        self.deadlines.clear();
        for (&process, operation) in open {
            for kind in [Kind::Stall, Kind::Hang] {
                let since = operation.owed_since(kind, &locks[operation.lock], court);
                self.deadlines
                    .extend(since.map(|since| (since.saturating_add(recovery), process, kind)));
            }
        }
        self.deadlines.sort_unstable_by(|a, b| b.cmp(a));
    }
}

fn report_stall(operation: &mut Open, since: u64, lock: &mut Lock, court: &mut Court) {
    let stretch = court
        .faults
        .quiet_since()
        .and_then(|quiet| lock.waits.stretch(quiet));
    let stretch = stretch.unwrap_or_default().line;
    operation.overdue.stalled_in = Some(stretch);
    match lock.waits.last_stall {
        Some((known, listed)) if known == stretch => {
            let finding = listed.map(|stall| court.ledger.get_mut(stall));
            if let Some(finding) = finding.filter(|finding| finding.processes.len() < WAITERS_NAMED)
            {
                sketch::add_waiter(finding, operation);
            }
        }
        _ => {
            let listed = court.ledger.admits(Kind::Stall).then(|| {
                let finding = lock.scene(court).stall(operation, since, &lock.waits);
                court
                    .ledger
                    .begin(finding, "The lock has not come back so far.")
            });
            lock.waits.last_stall = Some((stretch, listed));
            lock.waits.unrelieved.extend(listed);
        }
    }
}

fn report_hang(operation: &mut Open, since: u64, lock: &Lock, court: &mut Court) {
    operation.overdue.hung = true;
    operation.overdue.hang = court.ledger.admits(Kind::Hang).then(|| {
        let finding = lock.scene(court).hang(operation, since);
        court.ledger.begin(finding, "It is unanswered so far.")
    });
}
