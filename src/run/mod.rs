//! The one run loop. An audit, a replay and a shrink are this loop with other schedules.

mod acts;
mod board;
mod client;
mod director;
mod files;
pub mod folder;
mod lane;
pub(crate) mod messages;
mod outcome;
mod pipes;
mod play;
mod pulse;
mod recorder;
mod scene;
mod scratch;
mod stage;
mod turn;
mod vigil;

pub(crate) use client::{Client, Pending};
pub use folder::Folder;
pub(crate) use outcome::seconds;
pub use outcome::{Outcome, Played, Seconds};
pub use play::play;
pub(crate) use pulse::BEAT;
pub(crate) use recorder::{Recorder, was_starved};
pub use stage::Stage;

use crate::schedule::Schedule;
use anyhow::Result;
use picklock_checker::Kind;
use std::sync::Arc;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

/// How the caller follows a run and ends it early.
#[derive(Clone)]
pub struct Controls {
    /// When the command started, which the outcome's times count from.
    pub began: Instant,
    pub stop: Stop,
    pub interrupt: CancellationToken,
    pub listener: Arc<dyn Fn(News) + Send + Sync>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    AtTheEnd,
    OnAnyFinding,
    On(Kind),
}

impl Stop {
    pub fn on_finding(stops: bool) -> Self {
        if stops {
            Self::OnAnyFinding
        } else {
            Self::AtTheEnd
        }
    }
}

pub enum News {
    /// Replaces the status before it.
    Status(String),
    Notice(String),
}

impl Default for Controls {
    fn default() -> Self {
        Self {
            began: Instant::now(),
            stop: Stop::AtTheEnd,
            interrupt: CancellationToken::new(),
            listener: Arc::new(drop),
        }
    }
}

impl Controls {
    pub fn status(&self, text: impl Into<String>) {
        (self.listener)(News::Status(text.into()));
    }

    pub fn notice(&self, text: impl Into<String>) {
        (self.listener)(News::Notice(text.into()));
    }

    /// For one play among many, which has no voice of its own.
    pub fn silent(&self, stop: Stop) -> Self {
        Self {
            stop,
            listener: Arc::new(drop),
            ..self.clone()
        }
    }
}

/// One thread carries the links and the history, so that a stall of either is seen as one.
pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
}

/// Starts the service, plays the schedule on it, and leaves the results in `folder`.
pub async fn run(schedule: &Schedule, folder: &Folder, controls: &Controls) -> Result<Outcome> {
    folder.write_schedule(schedule)?;
    let stage = Stage::start(&schedule.settings, folder, controls).await?;
    let outcome = play(&stage, schedule, folder, controls).await;
    stage.close().await;
    outcome
}
