//! Plays one scene on one lane, and watches for a lock that has stopped.

use super::board::Board;
use super::lane::Lane;
use super::play::Play;
use super::{director, turn};
use anyhow::{Result, bail};
use futures::future::{try_join, try_join_all};
use picklock_nemesis::scene::Scene;
use picklock_nemesis::step::Step;
use std::time::Duration;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

const WATCH_INTERVAL: Duration = Duration::from_millis(25);
/// In leases. A lock may rightly rest for one, while a dead holder's runs out.
const SUSPICIOUS_REST: f64 = 1.3;
/// In recovery times. By then any stall or hang has been proven.
const HOPELESS_REST: u32 = 3;
/// In recovery times, whether or not they were free of faults.
const LONGEST_REST: u32 = 15;

/// What the parts and the director of a scene share.
pub struct Set<'a> {
    pub play: &'a Play<'a>,
    pub lane: &'a Lane,
    pub scene: &'a Scene,
    /// A busy scene uses all of its lane's locks; any other, just this one.
    pub lock: &'a str,
    pub board: watch::Sender<Board>,
    pub began: Instant,
}

#[derive(Default)]
pub struct Take {
    /// The steps that client 0 took.
    pub steps: Vec<Step>,
    pub granted: bool,
}

impl Set<'_> {
    pub fn leases(&self, count: f64) -> Duration {
        self.play.settings.lease.mul_f64(count)
    }

    pub fn check_interval(&self) -> Duration {
        self.leases(0.03).min(Duration::from_millis(50))
    }

    pub async fn until(&self, condition: impl FnMut(&Board) -> bool) {
        let _ = self.board.subscribe().wait_for(condition).await;
    }

    /// Changes the board, which counts as progress.
    pub fn update(&self, change: impl FnOnce(&mut Board)) {
        self.board.send_modify(|board| {
            change(board);
            board.progress = Instant::now();
        });
    }

    /// Returns once the lock is proven stuck. Until then, it keeps faults off the whole stage
    /// while the lock is at rest, since only a stretch without any can prove a stall.
    async fn watch(&self) -> Result<()> {
        let recorder = &self.play.recorder;
        let mut hush = None;
        loop {
            sleep(WATCH_INTERVAL).await;
            let (progress, fault_open) = {
                let board = self.board.borrow();
                (board.progress, board.fault_open)
            };
            if !fault_open
                && recorder.ask(|judge| self.lane.locks.iter().any(|lock| judge.is_stuck(lock)))
            {
                return Ok(());
            }
            if fault_open || progress.elapsed() < self.leases(SUSPICIOUS_REST) {
                hush = None;
            } else if hush.is_none() {
                hush = Some(self.play.hush());
            } else if progress.elapsed() > self.play.settings.recovery * LONGEST_REST {
                bail!(
                    "lock {} stopped, but the machine was never calm for long enough to blame the lock",
                    self.lock
                );
            } else if recorder.calm(progress) > self.play.settings.recovery * HOPELESS_REST {
                bail!(
                    "lock {} stopped in a way that no verdict covers, such as a holder that waits for itself",
                    self.lock
                );
            }
        }
    }
}

pub async fn play_scene(play: &Play<'_>, lane: &Lane, lock: &str, scene: &Scene) -> Result<Take> {
    if let Some(need) = scene.needs().find(|need| !play.stage.can().contains(need)) {
        bail!("the schedule needs a driver that can \"{need}\"");
    }
    try_join_all(
        scene
            .parts
            .iter()
            .map(|part| lane.client(play, part.client)),
    )
    .await?;
    let subject = lane
        .client(
            play,
            scene
                .parts
                .iter()
                .map(|part| part.client)
                .min()
                .unwrap_or(0),
        )
        .await?;
    if !scene.faults.is_empty() {
        play.await_unhushed().await;
    }
    subject.wire.take_steps();
    let set = Set {
        play,
        lane,
        scene,
        lock,
        board: watch::Sender::new(Board::new(scene)),
        began: Instant::now(),
    };
    let parts = try_join_all((0..scene.parts.len()).map(|part| turn::act(&set, part)));
    tokio::select! {
        ended = try_join(director::direct(&set), parts) => drop(ended?),
        stuck = set.watch() => stuck.map(|()| lane.mark_stuck())?,
    }
    let granted = set.board.borrow().grants() > 0;
    Ok(Take {
        steps: subject.wire.take_steps(),
        granted,
    })
}
