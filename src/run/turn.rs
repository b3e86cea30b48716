//! One part's work in a scene: arrive, acquire, hold, release.

use super::board::{Board, Standing};
use super::client::Client;
use super::scene::Set;
use crate::driver::Claim;
use anyhow::Result;
use picklock_histories::{Function, Mode, Outcome};
use picklock_nemesis::link::Direction;
use picklock_nemesis::scene::{Arrival, Part};
use picklock_nemesis::step::Phase;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

/// A waiter has settled when it has been quiet for this long after hearing from the service,
const QUIET: Duration = Duration::from_millis(30);
/// or this long after its first message, since some poll and some wait on an open request.
const TALKING: Duration = Duration::from_millis(150);
/// In leases. Until then a client that is still computing, as a cold JVM is, has not settled.
const LONGEST_SETTLING: f64 = 0.4;
const LATE_LEASES: f64 = 1.15;

pub async fn act(set: &Set<'_>, index: usize) -> Result<()> {
    let part = &set.scene.parts[index];
    match set.scene.busy {
        Some(busy) => take_turns(set, index, set.began + busy).await?,
        None => {
            await_cue(set, index, part.arrives).await;
            Turn::new(set, index, set.lock).await?.take(part.hold).await;
        }
    }
    set.update(|board| board.actors[index].standing = Standing::Done);
    Ok(())
}

async fn take_turns(set: &Set<'_>, index: usize, end: Instant) -> Result<()> {
    let mut rng = ChaCha8Rng::seed_from_u64(set.play.settings.seed);
    rng.set_stream(index as u64 + 1);
    set.update(|board| board.actors[index].arrived = true);
    loop {
        let lock = set
            .lane
            .locks
            .choose(&mut rng)
            .map_or(set.lock, String::as_str);
        let hold = set.scene.parts[index].hold.mul_f64(rng.random());
        let granted = Turn::new(set, index, lock).await?.take(hold).await;
        set.update(|board| board.actors[index].standing = Standing::Away);
        if !granted {
            // Alive but idle, so that anything it left behind stands in the others' way.
            sleep(set.leases(0.5)).await;
        }
        if set.board.borrow().faults_over && (Instant::now() >= end || set.play.is_out_of_time()) {
            return Ok(());
        }
    }
}

async fn await_cue(set: &Set<'_>, index: usize, arrives: Arrival) {
    match arrives {
        Arrival::InTurn => {
            set.until(|board| board.actors[..index].iter().all(|actor| actor.arrived))
                .await
        }
        Arrival::Healed => set.until(|board| board.faults_over).await,
        Arrival::Late => {
            set.until(|board| board.first_fault_began.is_some() || board.faults_over)
                .await;
            let began = set.board.borrow().first_fault_began;
            if let Some(began) = began {
                sleep_until(began + set.leases(LATE_LEASES)).await;
            }
        }
    }
}

struct Turn<'a> {
    set: &'a Set<'a>,
    index: usize,
    part: &'a Part,
    client: Arc<Client>,
    claim: Claim,
}

impl<'a> Turn<'a> {
    async fn new(set: &'a Set<'a>, index: usize, lock: &str) -> Result<Self> {
        let part = &set.scene.parts[index];
        let client = set.lane.client(set.play, part.client).await?;
        let siblings = set.scene.parts[..index]
            .iter()
            .filter(|other| other.client == part.client)
            .count();
        let claim = Claim {
            worker: set.lane.worker(set.play, &client, siblings),
            lock: lock.to_owned(),
            mode: part.mode,
        };
        Ok(Self {
            set,
            index,
            part,
            client,
            claim,
        })
    }

    /// Whether it was granted.
    async fn take(mut self, hold: Duration) -> bool {
        if !self.acquire().await {
            self.client.wire.enter(None);
            return false;
        }
        if self.part.reenter || self.part.downgrade || self.part.peek {
            self.acquire_again().await;
        }
        self.hold(Instant::now() + hold).await;
        self.set.update(|board| {
            board.actors[self.index].standing = Standing::Releasing;
            wake_waiters(board);
        });
        self.client.wire.enter(Some(Phase::Release));
        self.release(&self.claim).await;
        self.client.wire.enter(None);
        true
    }

    async fn acquire(&self) -> bool {
        let asked = Instant::now();
        self.set.update(|board| {
            let actor = &mut board.actors[self.index];
            (actor.standing, actor.client) = (Standing::Waiting(asked), Some(self.client.clone()));
        });
        self.client.wire.enter(Some(Phase::Acquire));
        let mut pending = self
            .client
            .ask(Function::Acquire, &self.claim, self.part.timeout);
        let request = pending.id;
        let cancel = async {
            if let Some(patience) = self.part.cancel {
                self.pause(patience).await;
                self.client.wire.enter(Some(Phase::Cancel));
                self.client.cancel(request);
            }
        };
        let meanwhile = async {
            tokio::join!(self.settle(asked), cancel);
            std::future::pending().await
        };
        let granted = tokio::select! {
            biased;
            outcome = pending.outcome() => outcome == Outcome::Ok,
            never = meanwhile => never,
        };
        if granted {
            self.client.wire.enter(Some(Phase::Hold));
            self.set.play.note_grant(&self.client);
        }
        self.set.update(|board| {
            let actor = &mut board.actors[self.index];
            actor.standing = if granted {
                Standing::Holding
            } else {
                Standing::Releasing
            };
            actor.grants += u64::from(granted);
            actor.arrived = true;
        });
        granted
    }

    async fn settle(&self, asked: Instant) {
        let is_quiet = |(when, way): (Instant, Direction)| {
            when > asked && way == Direction::ToClient && when.elapsed() >= QUIET
        };
        // The first to ask should get the lock, so the others wait for its answer.
        let is_first = self.index < self.set.play.settings.permits as usize;
        let longest = self
            .set
            .leases(if is_first { 1.0 } else { LONGEST_SETTLING });
        let mut spoke = None;
        while !self.set.board.borrow().actors[self.index].arrived {
            sleep(QUIET / 3).await;
            let last = self.client.wire.last_message();
            spoke = spoke.or(last.map(|(when, _)| when).filter(|&when| when > asked));
            let is_done_talking =
                last.is_some_and(is_quiet) || spoke.is_some_and(|when| when.elapsed() >= TALKING);
            if asked.elapsed() >= longest
                || (!is_first && is_done_talking && !self.client.process.is_running())
            {
                self.set
                    .update(|board| board.actors[self.index].arrived = true);
            }
        }
    }

    /// Once the others wait: takes a second hold, and leaves one of the two.
    async fn acquire_again(&mut self) {
        if !self.hold(Instant::now()).await {
            return;
        }
        let again = Claim {
            mode: if self.part.downgrade || self.part.peek {
                Mode::Shared
            } else {
                self.claim.mode
            },
            ..self.claim.clone()
        };
        if self
            .client
            .ask(Function::Acquire, &again, None)
            .outcome()
            .await
            == Outcome::Ok
        {
            let first = std::mem::replace(&mut self.claim, again);
            if self.part.peek {
                self.release(&self.claim).await;
                self.claim = first;
            } else {
                self.release(&first).await;
            }
        }
    }

    /// Checks throughout, and last of all. False if the lock was lost.
    async fn hold(&self, due: Instant) -> bool {
        let lets_go = |board: &Board| board.lets_go(self.index, due);
        loop {
            let deferred = self.set.board.borrow().checks_deferred;
            if let Some((until, grants)) = deferred {
                let _ = timeout_at(until, self.set.until(|board| board.grants() > grants)).await;
            }
            let is_last = lets_go(&self.set.board.borrow());
            let is_held = self
                .client
                .ask(Function::Held, &self.claim, None)
                .outcome()
                .await
                == Outcome::Ok;
            self.set.update(|_| {});
            if is_last || !is_held {
                return is_held;
            }
            let rest = due
                .checked_duration_since(Instant::now())
                .unwrap_or(Duration::MAX);
            let _ = timeout(self.set.check_interval().min(rest), self.set.until(lets_go)).await;
        }
    }

    /// Repeats a release that ended unknown, for as long as the lock could still need it.
    async fn release(&self, claim: &Claim) {
        let began = Instant::now();
        while self
            .client
            .ask(Function::Release, claim, None)
            .outcome()
            .await
            == Outcome::Info
            && self.client.is_alive()
            && self.set.play.recorder.calm(began) < self.set.play.settings.recovery
        {
            sleep(self.set.check_interval()).await;
        }
    }

    /// No time means none, not the timer's next tick.
    async fn pause(&self, time: Duration) {
        if !time.is_zero() {
            sleep(time).await;
        }
    }
}

/// A waiter's messages from here on are its wake-up.
fn wake_waiters(board: &Board) {
    let waiters = board
        .actors
        .iter()
        .filter(|actor| matches!(actor.standing, Standing::Waiting(_)));
    for client in waiters.filter_map(|actor| actor.client.as_ref()) {
        if matches!(client.wire.phase(), Some(Phase::Acquire | Phase::WakeUp)) {
            client.wire.enter(Some(Phase::WakeUp));
        }
    }
}
