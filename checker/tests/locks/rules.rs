//! The rules of `docs/verdicts.md` as they are written, over a whole history and with no care for cost.

use std::collections::{BTreeMap, BTreeSet};

use picklock_checker::Kind;
use picklock_histories::Function::{Acquire, Held, Release};
use picklock_histories::Outcome::{self, Fail, Info, Invoke, Ok};
use picklock_histories::{Fault, Mode, Operation, Promise, What};

use crate::story::{MS, Story};

/// An event's index. What never happens does so at `NEVER`.
type At = usize;
const NEVER: At = usize::MAX;

/// A kind, its lock, and when it happened.
pub type Ruling = (Kind, String, u64);

struct Call<'a> {
    request: &'a Operation<'a>,
    invoked: At,
    completed: At,
    outcome: Outcome,
    token: Option<i128>,
}

struct Hold<'a> {
    acquire: &'a Call<'a>,
    grant: At,
    end: At,
    /// Its checks and re-entries.
    claims: Vec<&'a Call<'a>>,
    released: At,
}

#[derive(Default)]
pub struct Rulings {
    pub findings: Vec<Ruling>,
    pub excused: Vec<Ruling>,
    pub confirmed: u64,
    pub lost_updates: u64,
}

struct Rules<'a> {
    story: &'a Story,
    lock: &'a str,
    lease: u64,
    faults: &'a [(&'a Fault, At, At)],
    calls: Vec<&'a Call<'a>>,
    holds: Vec<Hold<'a>>,
}

pub fn apply(story: &Story) -> Rulings {
    let (mut calls, mut faults): (Vec<Call>, Vec<(&Fault, At, At)>) = (Vec::new(), Vec::new());
    for (at, event) in story.events.iter().enumerate() {
        match &event.what {
            What::Operation(request) if request.outcome == Invoke => {
                calls.push(Call {
                    request,
                    invoked: at,
                    completed: NEVER,
                    outcome: Invoke,
                    token: None,
                });
            }
            What::Operation(reply) => {
                let call = calls
                    .iter_mut()
                    .rfind(|call| call.request.process == reply.process)
                    .unwrap();
                (call.completed, call.outcome, call.token) = (at, reply.outcome, reply.token);
            }
            What::Start(fault) => faults.push((fault, at, NEVER)),
            What::Stop { id } => {
                faults
                    .iter_mut()
                    .rfind(|(fault, ..)| fault.id == *id)
                    .unwrap()
                    .2 = at
            }
            _ => {}
        }
    }
    let mut rulings = Rulings::default();
    for (_, start, _) in faults.iter().filter(|(fault, ..)| fault.fault == "crash") {
        rulings
            .findings
            .push((Kind::Crash, String::new(), story.events[*start].time));
    }
    for lock in ["a", "b"] {
        let calls: Vec<&Call> = calls
            .iter()
            .filter(|call| call.request.lock == lock)
            .collect();
        let rules = Rules {
            story,
            lock,
            lease: story.header.lease_ms * MS,
            faults: &faults,
            holds: holds(&calls),
            calls,
        };
        rules.overlaps(&mut rulings);
        rules.progress(&mut rulings);
        rulings.confirmed += rules
            .holds
            .iter()
            .filter(|hold| hold.end > hold.grant)
            .count() as u64;
        if story.header.permits == 1 {
            rules.thefts_and_tokens(&mut rulings);
            rulings.lost_updates += rules.lost_updates();
        }
    }
    rulings
}

fn holds<'a>(calls: &[&'a Call<'a>]) -> Vec<Hold<'a>> {
    let mut holds: Vec<Hold> = Vec::new();
    let owner = |call: &Call| (call.request.process, call.request.mode);
    for (index, &acquire) in calls.iter().enumerate() {
        let is_reentry = holds
            .iter()
            .any(|hold| owner(hold.acquire) == owner(acquire) && hold.released > acquire.invoked);
        if (acquire.request.f, acquire.outcome) != (Acquire, Ok) || is_reentry {
            continue;
        }
        let grant = acquire.completed;
        let mut hold = Hold {
            acquire,
            grant,
            end: grant,
            claims: Vec::new(),
            released: NEVER,
        };
        let (mut depth, mut previous) = (1, acquire);
        for &call in calls[index + 1..]
            .iter()
            .filter(|call| owner(call) == owner(acquire))
        {
            if call.request.f != Release {
                hold.claims.push(call);
                hold.end = if call.outcome == Ok {
                    call.invoked
                } else {
                    hold.end
                };
                depth += i32::from((call.request.f, call.outcome) == (Acquire, Ok));
            } else if (previous.request.f, previous.outcome) != (Release, Info) {
                depth -= 1;
            }
            if depth == 0 {
                hold.released = call.invoked;
                break;
            }
            previous = call;
        }
        holds.push(hold);
    }
    holds
}

impl Hold<'_> {
    fn process(&self) -> u64 {
        self.acquire.request.process
    }

    fn is_exclusive(&self) -> bool {
        self.acquire.request.mode == Mode::Exclusive
    }
}

impl Rules<'_> {
    fn time(&self, at: At) -> u64 {
        self.story
            .events
            .get(at)
            .map_or(u64::MAX, |event| event.time)
    }

    fn ruling(&self, kind: Kind, time: u64) -> Ruling {
        (kind, self.lock.to_owned(), time)
    }

    fn concerns(fault: &Fault, hold: &Hold) -> bool {
        fault.clients.contains(&hold.acquire.request.client) || !fault.servers.is_empty()
    }

    /// Each window's opening event and closing time.
    fn windows(&self, hold: &Hold) -> Vec<(At, u64)> {
        let mut windows: Vec<(At, u64)> = Vec::new();
        for &(fault, start, stop) in self.faults {
            let excuses = match self.story.header.promise {
                Promise::Strict => false,
                Promise::Lease => {
                    ["pause", "expire"].contains(&&*fault.fault)
                        && fault.clients.contains(&hold.acquire.request.client)
                }
                Promise::Fenced => Self::concerns(fault, hold),
            };
            if excuses && stop > hold.acquire.invoked {
                let until = self.time(stop).saturating_add(self.lease);
                match windows.last_mut() {
                    Some((_, last)) if self.time(start) <= *last => *last = until.max(*last),
                    _ => windows.push((start, until)),
                }
            }
        }
        windows
    }

    fn is_stale(&self, x: &Hold, y: &Hold) -> bool {
        let is_lower = x.acquire.token.is_some() && x.acquire.token < y.acquire.token;
        x.grant != y.grant
            && y.grant > x.acquire.invoked
            && self.windows(x).into_iter().any(|(start, until)| {
                let is_inside = |at: At| at > start && self.time(at) <= until;
                is_inside(y.grant)
                    && if self.story.header.promise == Promise::Lease {
                        is_inside(x.end)
                    } else {
                        is_lower
                    }
            })
    }

    fn fit(&self, holds: &[&Hold]) -> bool {
        let writers: BTreeSet<u64> = holds
            .iter()
            .filter(|hold| hold.is_exclusive())
            .map(|hold| hold.process())
            .collect();
        let is_beside_a_writer = |hold: &&Hold| {
            !hold.is_exclusive() && writers.iter().any(|&writer| writer != hold.process())
        };
        writers.len() <= self.story.header.permits as usize && !holds.iter().any(is_beside_a_writer)
    }

    fn overlaps(&self, rulings: &mut Rulings) {
        for granted in &self.holds {
            let covering: Vec<&Hold> = self
                .holds
                .iter()
                .filter(|hold| (hold.grant..=hold.end).contains(&granted.grant))
                .collect();
            let mut left = covering.clone();
            left.retain(|x| !covering.iter().any(|y| self.is_stale(x, y)));
            let kind = if granted.end > granted.grant {
                Kind::DoubleHolder
            } else {
                Kind::StaleGrant
            };
            let ruling = self.ruling(kind, self.time(granted.grant));
            if !self.fit(&left) {
                rulings.findings.push(ruling);
            } else if !self.fit(&covering) {
                rulings.excused.push(ruling);
            }
        }
    }

    fn thefts_and_tokens(&self, rulings: &mut Rulings) {
        for x in self.holds.iter().filter(|hold| hold.is_exclusive()) {
            let is_bad = match x.acquire.token {
                None => self.story.header.promise == Promise::Fenced,
                token => self.holds.iter().any(|y| {
                    y.grant < x.grant
                        && token <= y.acquire.token
                        && !(token < y.acquire.token && self.is_stale(x, y))
                }),
            };
            rulings
                .findings
                .extend(is_bad.then(|| self.ruling(Kind::BadToken, self.time(x.grant))));

            let asked = x.acquire.invoked;
            for check in x
                .claims
                .iter()
                .filter(|call| (call.request.f, call.outcome) == (Held, Fail))
            {
                let is_fresh = self.time(check.completed) - self.time(asked) <= self.lease / 2;
                let is_disturbed = self.faults.iter().any(|&(fault, start, stop)| {
                    let aftermath = (self.time(stop) - self.time(start)).min(self.lease / 2);
                    Self::concerns(fault, x)
                        && start < check.completed
                        && (stop > asked || self.time(stop) + aftermath > self.time(asked))
                });
                for y in &self.holds {
                    if is_fresh
                        && !is_disturbed
                        && y.process() != x.process()
                        && (x.grant..check.completed).contains(&y.grant)
                    {
                        rulings
                            .findings
                            .push(self.ruling(Kind::Stolen, self.time(y.grant)));
                    }
                }
            }
        }
    }

    /// Whether the worker has the lock just after an event.
    fn has(&self, hold: &Hold, at: At) -> bool {
        let client = hold.acquire.request.client;
        let is_dead = self.faults.iter().any(|&(fault, start, _)| {
            ["kill", "crash"].contains(&&*fault.fault)
                && fault.clients.contains(&client)
                && start <= at
        });
        let last_check = hold
            .claims
            .iter()
            .rfind(|call| call.request.f == Held && call.completed <= at);
        (hold.grant..hold.released).contains(&at)
            && !is_dead
            && last_check.is_none_or(|check| check.outcome == Ok)
    }

    fn progress(&self, rulings: &mut Rulings) {
        let recovery = self.story.header.recovery_ms * MS;
        let (mut quiet_since, mut free_since) = (0, 0);
        let (mut stalls, mut hangs) = (BTreeMap::new(), BTreeMap::new());
        // Looks at the gap between each event and the next.
        for at in 0..self.story.events.len().saturating_sub(1) {
            if self
                .faults
                .iter()
                .any(|&(_, start, stop)| (start..stop).contains(&at))
            {
                (quiet_since, free_since) = (at + 1, at + 1);
            } else if self.holds.iter().any(|hold| self.has(hold, at)) {
                free_since = at + 1;
            }
            for call in self
                .calls
                .iter()
                .filter(|call| (call.invoked..call.completed).contains(&at))
            {
                let overdue = |since: At, allowed_ms: u64| {
                    let deadline = self
                        .time(since)
                        .max(self.time(call.invoked) + allowed_ms * MS)
                        + recovery;
                    (self.time(at + 1) > deadline).then_some(deadline)
                };
                let is_acquire = call.request.f == Acquire;
                if let Some(deadline) = overdue(free_since, 0).filter(|_| is_acquire) {
                    stalls
                        .entry(free_since)
                        .or_insert(self.ruling(Kind::Stall, deadline));
                }
                let allowed = if is_acquire {
                    call.request.timeout_ms
                } else {
                    Some(0)
                };
                if let Some(deadline) = allowed.and_then(|allowed| overdue(quiet_since, allowed)) {
                    hangs
                        .entry(call.invoked)
                        .or_insert(self.ruling(Kind::Hang, deadline));
                }
            }
        }
        rulings
            .findings
            .extend(stalls.into_values().chain(hangs.into_values()));
    }

    fn lost_updates(&self) -> u64 {
        let holds: Vec<&Hold> = self
            .holds
            .iter()
            .filter(|hold| hold.is_exclusive() && hold.end > hold.grant)
            .collect();
        let (mut counter, mut read) = (0, vec![0; holds.len()]);
        for at in 0..self.story.events.len() {
            for (index, hold) in holds.iter().enumerate() {
                if at == hold.grant {
                    read[index] = counter;
                } else if at == hold.end {
                    counter = read[index] + 1;
                }
            }
        }
        holds.len() as u64 - counter
    }
}
