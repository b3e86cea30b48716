//! A MySQL lock that is right: a row with an owner, an expiry on the server's clock, and a token.
//!
//! Each statement commits by itself, so the lock outlives any connection and no client that is
//! cut off keeps the row locked.

use super::pool::{Change, Pool};
use crate::driver::{Can, Claim, Grant, Holds, Init, Lock, Wait, async_trait};
use crate::services::{BuiltinLock, connect};
use anyhow::Result;
use mysql_async::Params;
use parking_lot::Mutex;
use picklock_histories::Promise;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use tokio::time::{sleep, timeout};

pub const LOCK: BuiltinLock = BuiltinLock {
    name: "mysql-lease",
    about: "A row with an owner, an expiry on the server's clock, and a token",
    promise: Promise::Lease,
    flaw: None,
    connect: connect::<Leases>,
};

/// The part of a lease that a holder relies on, counted from when it sent its request.
const TRUSTED: f64 = 0.7;
const RENEWALS_PER_LEASE: u32 = 5;
const TRIES_PER_LEASE: u32 = 10;

const TABLE: &str = "leases (name VARCHAR(64) PRIMARY KEY, owner BIGINT UNSIGNED,
    expires DATETIME(6), token BIGINT NOT NULL DEFAULT 0)";
const CREATE: &str = "INSERT IGNORE INTO leases (name) VALUES (?)";
/// `LAST_INSERT_ID` puts the new token in the reply.
const TAKE: &str = "UPDATE leases
    SET expires = UTC_TIMESTAMP(6) + INTERVAL ? MICROSECOND, owner = ?, token = LAST_INSERT_ID(token + 1)
    WHERE name = ? AND (owner IS NULL OR expires < UTC_TIMESTAMP(6))";
/// `GREATEST` keeps a late renewal from undoing a newer one.
const RENEW: &str = "UPDATE leases
    SET expires = GREATEST(expires, UTC_TIMESTAMP(6) + INTERVAL ? MICROSECOND)
    WHERE owner = ? AND name = ?";
const FREE: &str = "UPDATE leases SET owner = NULL WHERE owner = ? AND name = ?";

struct Leases {
    table: Arc<Table>,
    holds: Holds<Arc<Hold>>,
}

struct Table {
    pool: Pool,
    lease: Duration,
}

struct Hold {
    name: String,
    /// New for each try, so that a late message cannot touch a later hold.
    owner: u64,
    /// When the last request that extended the lease was sent.
    extended: Mutex<Instant>,
}

#[async_trait]
impl Lock for Leases {
    async fn connect(init: Init) -> Result<Self> {
        let (pool, lease) = (Pool::open(&init, TABLE).await?, init.lease());
        Ok(Self {
            table: Arc::new(Table { pool, lease }),
            holds: Holds::default(),
        })
    }

    fn can(&self) -> Vec<Can> {
        vec![Can::Timeout, Can::Workers, Can::Cancel]
    }

    async fn acquire(&self, claim: &Claim, wait: &Wait) -> Result<Option<Grant>> {
        let mut has_row = false;
        loop {
            has_row = has_row || self.table.execute(CREATE, (&claim.lock,)).await.is_ok();
            let hold = Arc::new(Hold {
                name: claim.lock.clone(),
                owner: rand::random(),
                extended: Mutex::new(Instant::now()),
            });
            match self.table.extend(TAKE, &hold).await {
                Ok(Change { rows: 0, .. }) => {}
                Ok(Change {
                    insert_id: Some(token),
                    ..
                }) if self.table.trusts(&hold) => {
                    tokio::spawn(self.table.clone().keep_renewing(Arc::downgrade(&hold)));
                    self.holds.enter(claim, hold);
                    return Ok(Some(Grant::fenced(token.try_into()?)));
                }
                // The row may be ours. If this fails too, the lease runs out.
                _ => drop(self.table.free(&hold).await),
            }
            if !wait.pause(self.table.lease / TRIES_PER_LEASE).await {
                return Ok(None);
            }
        }
    }

    async fn held(&self, claim: &Claim) -> Result<bool> {
        Ok(self
            .holds
            .get(claim)
            .is_some_and(|hold| self.table.trusts(&hold)))
    }

    async fn release(&self, claim: &Claim) -> Result<()> {
        match self.holds.leave(claim) {
            Some(hold) => self.table.free(&hold).await,
            None => Ok(()),
        }
    }
}

impl Table {
    async fn execute(&self, sql: &str, values: impl Into<Params> + Send) -> Result<Change> {
        timeout(self.lease, self.pool.execute(sql, values)).await?
    }

    async fn extend(&self, sql: &str, hold: &Hold) -> Result<Change> {
        let (sent, lease) = (Instant::now(), self.lease.as_micros() as u64);
        let change = self.execute(sql, (lease, hold.owner, &hold.name)).await?;
        if change.rows == 1 {
            *hold.extended.lock() = sent;
        }
        Ok(change)
    }

    fn trusts(&self, hold: &Hold) -> bool {
        hold.extended.lock().elapsed() < self.lease.mul_f64(TRUSTED)
    }

    async fn keep_renewing(self: Arc<Self>, hold: Weak<Hold>) -> Option<()> {
        loop {
            sleep(self.lease / RENEWALS_PER_LEASE).await;
            let _ = self.extend(RENEW, &*hold.upgrade()?).await;
        }
    }

    async fn free(&self, hold: &Hold) -> Result<()> {
        self.execute(FREE, (hold.owner, &hold.name)).await.map(drop)
    }
}
