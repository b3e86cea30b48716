//! Follows the holds of one lock, and raises the findings about safety.

use std::collections::VecDeque;

use picklock_histories::{Mode, Outcome, Promise};

use super::counter::Counter;
use super::explain::Scene;
use super::hold::{Claim, Grant, Hold, Window, Worker};
use super::overlap::{self, MAX_UNDECIDED};
use super::progress::Waits;
use super::tokens::{Ruling, ShakenWaiter, Tokens};
use super::{Court, Stamp};
use crate::Kind;

/// How many of a lock's latest clients are known when a finding looks for its fault.
const USERS_KEPT: usize = 64;

#[derive(Default)]
pub(super) struct Lock {
    pub name: Box<str>,
    pub waits: Waits,
    users: VecDeque<u64>,
    /// Live holds, and those that an undecided grant needs, in order of their grants.
    holds: Vec<Hold>,
    merge_at: usize,
    shaken_waiters: Vec<ShakenWaiter>,
    pub tokens: Tokens,
    counter: Counter,
    /// It passed [`MAX_UNDECIDED`].
    pub given_up: bool,
}

impl Lock {
    pub fn new(name: &str, tokens: Tokens) -> Self {
        Self {
            name: name.into(),
            tokens,
            ..Self::default()
        }
    }

    pub fn scene<'a>(&'a self, court: &'a Court) -> Scene<'a> {
        Scene {
            lock: &self.name,
            users: &self.users,
            court,
        }
    }

    /// Whether only its tokens bear on what follows, once no operation is open.
    pub fn is_idle(&self) -> bool {
        self.holds.is_empty() && !self.given_up && !self.waits.awaits_relief()
    }

    pub fn holders(&self) -> impl Iterator<Item = Worker> {
        self.holds
            .iter()
            .filter(|hold| hold.live)
            .map(|hold| hold.grant.worker)
    }

    /// The index of a process's live hold.
    pub fn find(&self, process: u64, mode: Mode) -> Option<usize> {
        let is_it = |hold: &Hold| {
            hold.live && hold.grant.worker.process == process && hold.grant.mode == mode
        };
        self.holds.iter().rposition(is_it)
    }

    /// Notes an acquire's invocation. If it ends a hold that may or may not have been over, returns
    /// that hold's token, which the grant is free to repeat.
    pub fn ask(&mut self, worker: Worker, mode: Mode, court: &mut Court) -> Option<i128> {
        if !self.users.contains(&worker.client) {
            self.users.truncate(USERS_KEPT - 1);
            self.users.push_front(worker.client);
        }
        let mut former_token = None;
        if let Some(index) = self.find(worker.process, mode) {
            let hold = &self.holds[index];
            if hold.has_lock && !hold.entries.may_be_spent() {
                self.claim(index, court.now);
                return None;
            }
            former_token = hold.grant.token;
            self.close(index, court);
        }
        if court
            .faults
            .are_excusing(worker.client, court.terms.promise)
        {
            self.shake_waiter(court.now.line, worker.client, court);
        }
        former_token
    }

    /// Notes the invocation of a check or re-entry.
    pub fn claim(&mut self, index: usize, at: Stamp) {
        let hold = &mut self.holds[index];
        hold.asking = Some(Claim {
            at,
            window: hold.window.around(at),
        });
    }

    pub fn answer_reentry(&mut self, index: usize, outcome: Outcome, court: &mut Court) {
        if outcome == Outcome::Ok {
            self.holds[index].entries.enter();
            self.confirm(index, court);
        } else {
            self.holds[index].asking = None;
        }
    }

    pub fn answer_check(&mut self, index: usize, outcome: Outcome, court: &mut Court) {
        if outcome == Outcome::Ok {
            return self.confirm(index, court);
        }
        self.set_has_lock(index, false, court.now);
        let hold = &mut self.holds[index];
        hold.asking = None;
        let Grant {
            worker,
            mode,
            asked,
            ..
        } = hold.grant;
        if outcome == Outcome::Fail
            && (court.terms.permits, mode) == (1, Mode::Exclusive)
            && court.now.time - asked.time <= court.terms.lease / 2
            && court.faults.spared(worker.client, asked)
            && let Some(rival) = hold.rival.take()
            && court.ledger.admits(Kind::Stolen)
        {
            let finding = self.scene(court).stolen(&self.holds[index], &rival);
            court.ledger.findings.push(finding);
        }
    }

    pub fn release(&mut self, index: usize, court: &mut Court) {
        if self.holds[index].entries.leave() {
            self.close(index, court);
        }
    }

    pub fn answer_release(&mut self, index: usize, outcome: Outcome) {
        self.holds[index].entries.left(outcome == Outcome::Info);
    }

    /// Forgets an acquire that has ended.
    pub fn take_waiter(&mut self, asked: Stamp) -> Option<ShakenWaiter> {
        let position = self
            .shaken_waiters
            .iter()
            .position(|waiter| waiter.asked_line == asked.line)?;
        Some(self.shaken_waiters.swap_remove(position))
    }

    pub fn grant(&mut self, grant: Grant, former_token: Option<i128>, court: &mut Court) {
        let waiter = self.take_waiter(grant.asked);
        if self.given_up {
            return;
        }
        let mut hold = Hold::new(
            grant,
            waiter
                .as_ref()
                .map(|waiter| waiter.window)
                .unwrap_or_default(),
        );
        if former_token.is_none() || former_token != grant.token {
            match self.tokens.rule(&grant, waiter.as_ref(), court.terms) {
                Ruling::Good => {}
                Ruling::Missing => self.report_token(&grant, None, court),
                Ruling::NoHigherThan(earlier) => self.report_token(&grant, Some(&earlier), court),
                Ruling::OnProbation(earlier) => hold.outranked_by = Some(earlier),
            }
        }
        self.tokens.see(&grant);
        self.show_to_rivals(&mut hold, court.terms.promise);
        let live = self.holds.iter().filter(|other| other.live);
        hold.undecided = !overlap::fits(live.chain([&hold]), court.terms.permits);
        let undecided = hold.undecided;
        self.holds.push(hold);
        self.waits.taken();
        if undecided && self.holds.len() > self.merge_at {
            self.bound_memory(court);
        }
    }

    fn show_to_rivals(&mut self, hold: &mut Hold, promise: Promise) {
        let grant = hold.grant;
        let mut note = |window: &Window, asked_line: u64| {
            if promise == Promise::Fenced && window.around(grant.at).is_some() {
                hold.shaken_rivals.push(asked_line);
            }
        };
        for waiter in &mut self.shaken_waiters {
            waiter.see(&grant);
            note(&waiter.window, waiter.asked_line);
        }
        for other in self.holds.iter_mut().filter(|other| other.live) {
            note(&other.window, other.grant.asked.line);
            if other.grant.worker.process != grant.worker.process {
                other.rival.get_or_insert(grant);
            }
        }
    }

    fn bound_memory(&mut self, court: &mut Court) {
        let undecided = overlap::merge_alike(&mut self.holds, court.terms.promise);
        self.merge_at = 2 * self.holds.len() + 2;
        if undecided > MAX_UNDECIDED {
            self.given_up = true;
            self.close_all(court);
            if court.ledger.reasons.is_empty() {
                let reason = self.scene(court).given_up();
                court.ledger.reasons.push(reason);
            }
        }
    }

    fn confirm(&mut self, index: usize, court: &mut Court) {
        self.set_has_lock(index, true, court.now);
        let hold = &mut self.holds[index];
        let Some(claim) = hold.asking.take() else {
            return;
        };
        court.ledger.stats.confirmed += u64::from(!hold.is_confirmed());
        let left_window = claim.window != hold.end.window;
        hold.end = claim;
        hold.entries.confirm();
        if let Some(earlier) = hold.outranked_by.take_if(|_| left_window) {
            let grant = hold.grant;
            self.report_token(&grant, Some(&earlier), court);
        }
        self.review(index, court);
    }

    fn report_token(&mut self, grant: &Grant, earlier: Option<&Grant>, court: &mut Court) {
        if self.tokens.is_news(earlier) && court.ledger.admits(Kind::BadToken) {
            let finding = self.scene(court).bad_token(grant, earlier);
            court.ledger.findings.push(finding);
        }
    }

    fn set_has_lock(&mut self, index: usize, has_lock: bool, now: Stamp) {
        let hold = &mut self.holds[index];
        match (std::mem::replace(&mut hold.has_lock, has_lock), has_lock) {
            (false, true) => self.waits.taken(),
            (true, false) => self.waits.given_back(&hold.grant, now),
            _ => {}
        }
    }

    fn end(&mut self, index: usize, court: &Court) {
        self.set_has_lock(index, false, court.now);
        self.holds[index].live = false;
        let hold = &self.holds[index];
        // Readers and a semaphore's holders overlap by right, so they guard no counter.
        if hold.is_confirmed() && (court.terms.permits, hold.grant.mode) == (1, Mode::Exclusive) {
            self.counter.write(hold, &self.holds);
        }
    }

    pub fn close(&mut self, index: usize, court: &mut Court) {
        self.end(index, court);
        self.review(index, court);
    }

    pub fn close_all(&mut self, court: &mut Court) {
        self.close_where(|_| true, court);
    }

    /// Ends the holds of dead clients. One whose check is still open ends with that check.
    pub fn bury(&mut self, clients: &[u64], court: &mut Court) {
        for index in 0..self.holds.len() {
            if clients.contains(&self.holds[index].grant.worker.client) {
                self.set_has_lock(index, false, court.now);
            }
        }
        self.close_where(
            |hold| clients.contains(&hold.grant.worker.client) && hold.asking.is_none(),
            court,
        );
    }

    fn close_where(&mut self, is_over: impl Fn(&Hold) -> bool, court: &mut Court) {
        for index in 0..self.holds.len() {
            if self.holds[index].live && is_over(&self.holds[index]) {
                self.end(index, court);
            }
        }
        self.review(0, court);
    }

    fn review(&mut self, first: usize, court: &mut Court) {
        for overlap in overlap::review(&mut self.holds, first, court.terms) {
            if overlap.excused && court.ledger.admits_excused() {
                let finding = self.scene(court).overlap(&overlap, &self.holds);
                court.ledger.excused.push(finding);
            } else if !overlap.excused && court.ledger.admits(overlap.kind) {
                let finding = self.scene(court).overlap(&overlap, &self.holds);
                court.ledger.findings.push(finding);
            }
        }
        overlap::discard_settled(&mut self.holds);
    }

    /// Opens a window for an acquire that an excusing fault has hit.
    pub fn shake_waiter(&mut self, asked_line: u64, client: u64, court: &Court) {
        let waiters = &mut self.shaken_waiters;
        let known = waiters
            .iter()
            .position(|waiter| waiter.asked_line == asked_line);
        let position = known.unwrap_or_else(|| {
            waiters.push(ShakenWaiter::new(asked_line, client, &self.tokens));
            waiters.len() - 1
        });
        waiters[position].open_window(court.now, &self.tokens, court.terms.promise);
    }

    /// The window of each live hold, with its client.
    pub fn hold_windows(&mut self) -> impl Iterator<Item = (u64, &mut Window)> {
        windows_of(&mut self.holds)
    }

    /// The same, and those of the waiters too.
    pub fn windows(&mut self) -> impl Iterator<Item = (u64, &mut Window)> {
        let waiters = self.shaken_waiters.iter_mut();
        windows_of(&mut self.holds).chain(waiters.map(|waiter| (waiter.client, &mut waiter.window)))
    }

    pub fn lost_updates(&mut self) -> u64 {
        self.counter.lost()
    }
}

fn windows_of(holds: &mut [Hold]) -> impl Iterator<Item = (u64, &mut Window)> {
    let live = holds.iter_mut().filter(|hold| hold.live);
    live.map(|hold| (hold.grant.worker.client, &mut hold.window))
}
