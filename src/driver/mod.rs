//! The driver's side of the protocol, for locks written in Rust.

mod holds;
pub(crate) mod protocol;
mod serve;

pub use anyhow::Result;
pub use async_trait::async_trait;
pub use holds::Holds;
pub use picklock_histories::Mode;
pub use picklock_nemesis::scene::Can;
pub(crate) use serve::serve_to;
pub use serve::{serve, serve_with};

use serde::{Deserialize, Serialize};
use std::time::Duration;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

/// A lock, as one client process sees it. An `Err` means that the outcome is unknown.
#[async_trait]
pub trait Lock: Send + Sync + 'static {
    async fn connect(init: Init) -> Result<Self>
    where
        Self: Sized;

    fn can(&self) -> Vec<Can> {
        Vec::new()
    }

    /// Blocks until granted. `None` says that it definitely did not happen.
    async fn acquire(&self, claim: &Claim, wait: &Wait) -> Result<Option<Grant>>;

    /// Whether the application would still believe that it holds the lock.
    async fn held(&self, claim: &Claim) -> Result<bool>;

    /// Called again after an `Err`.
    async fn release(&self, claim: &Claim) -> Result<()>;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Init {
    pub client: u64,
    /// This client's own addresses for the service, as `host:port`.
    pub servers: Vec<String>,
    pub lease_ms: u64,
    pub permits: u32,
}

impl Init {
    pub fn lease(&self) -> Duration {
        Duration::from_millis(self.lease_ms)
    }
}

/// Whose hold of which lock a request is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Claim {
    pub worker: u64,
    pub lock: String,
    #[serde(default, skip_serializing_if = "is_exclusive")]
    pub mode: Mode,
}

fn is_exclusive(mode: &Mode) -> bool {
    *mode == Mode::Exclusive
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Grant {
    /// The fencing token, if the lock has one.
    pub token: Option<i64>,
}

impl Grant {
    pub const PLAIN: Self = Self { token: None };

    pub fn fenced(token: i64) -> Self {
        Self { token: Some(token) }
    }
}

/// For how long an acquire should wait. Without end, unless the lock can `timeout` or `cancel`.
#[derive(Default)]
pub struct Wait {
    pub deadline: Option<Instant>,
    cancel: CancellationToken,
}

impl Wait {
    /// Returns at the deadline or on a cancel.
    pub async fn over(&self) {
        match self.deadline {
            Some(deadline) => drop(self.cancel.run_until_cancelled(sleep_until(deadline)).await),
            None => self.cancel.cancelled().await,
        }
    }

    /// Sleeps between two tries. False if the wait is over instead.
    pub async fn pause(&self, time: Duration) -> bool {
        tokio::select! {
            biased;
            () = self.over() => false,
            () = tokio::time::sleep(time) => true,
        }
    }
}
