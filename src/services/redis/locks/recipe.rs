//! What the tutorial recipes have in common: polling, no renewal, and no way to learn of a loss.

use super::{Address, Connection, Locate};
use crate::driver::{Claim, Init};
use redis::{Cmd, cmd};
use std::time::Duration;

pub struct Recipe {
    pub redis: Connection,
    pub lease: Duration,
}

impl Recipe {
    pub fn new(init: &Init) -> Self {
        Self {
            redis: Connection::new(Address::new(init), 2 * init.lease()),
            lease: init.lease(),
        }
    }

    /// Sends the command until it succeeds, sleeping between tries.
    pub async fn insist(&self, command: &Cmd) {
        while !self.redis.ask(command).await.unwrap_or(false) {
            tokio::time::sleep(self.lease / 5).await;
        }
    }

    /// `SET NX` with an expiry, until it succeeds.
    pub async fn set(&self, claim: &Claim, value: &str) {
        let lease_ms = self.lease.as_millis() as u64;
        self.insist(cmd("SET").arg((&claim.lock, value, "NX", "PX", lease_ms)))
            .await;
    }

    /// Swallows errors.
    pub async fn delete(&self, claim: &Claim) {
        let _ = self.redis.ask::<()>(cmd("DEL").arg(&claim.lock)).await;
    }
}
