//! A MySQL lock that is right: the server's own, on a connection that serves one hold.
//!
//! The lock ends the moment its connection does, perhaps while the grant is still on its way to
//! the application. No lease covers that, so each grant has a fencing token.

use super::pool::Pool;
use crate::driver::{Can, Claim, Grant, Holds, Init, Lock, Wait, async_trait};
use crate::services::{BuiltinLock, connect};
use anyhow::{Context, Result};
use mysql_async::Conn;
use mysql_async::prelude::Queryable;
use picklock_histories::Promise;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};

pub const LOCK: BuiltinLock = BuiltinLock {
    name: "mysql-get-lock",
    about: "GET_LOCK, checked on its own connection, with a fencing token",
    promise: Promise::Fenced,
    flaw: None,
    connect: connect::<GetLock>,
};

const LEASES_PER_SPELL: u32 = 5;

const TABLE: &str = "tokens (name VARCHAR(64) PRIMARY KEY, token BIGINT NOT NULL)";
/// `LAST_INSERT_ID` puts the new token in the reply.
const NEXT_TOKEN: &str = "INSERT INTO tokens VALUES (?, LAST_INSERT_ID(1))
    ON DUPLICATE KEY UPDATE token = LAST_INSERT_ID(token + 1)";

struct GetLock {
    pool: Pool,
    lease: Duration,
    holds: Holds<Arc<Mutex<Conn>>>,
}

impl GetLock {
    /// On any error the connection is dropped, and with it whatever it had been granted.
    async fn lock(&self, name: &str) -> Result<(Conn, i64)> {
        let mut connection = timeout(self.lease, self.pool.connect()).await??;
        // The server hangs up on a holder that is silent for this long, or one that vanished
        // would keep the lock for hours. So a holder must call `held` at least once a lease.
        let seconds = self.lease.as_secs_f64().ceil() as u64;
        let limit = connection.query_drop(format!("SET wait_timeout = {seconds}"));
        timeout(self.lease, limit).await??;
        // Waits in spells, to tell a long queue from a dead connection.
        let spell = self.lease * LEASES_PER_SPELL;
        loop {
            let wait = connection.exec_first("SELECT GET_LOCK(?, ?)", (name, spell.as_secs()));
            if timeout(spell + self.lease, wait).await?? == Some(Some(1)) {
                break;
            }
        }
        // This also proves that the grant is recent.
        let draw = connection.exec_drop(NEXT_TOKEN, (name,));
        timeout(self.lease.mul_f64(0.7), draw).await??;
        let token = connection.last_insert_id().context("no token came")?;
        Ok((connection, token.try_into()?))
    }

    async fn ask(&self, connection: &Mutex<Conn>, sql: &str, name: &str) -> bool {
        let mut connection = connection.lock().await;
        let answer = timeout(self.lease, connection.exec_first(sql, (name,))).await;
        matches!(answer, Ok(Ok(Some(Some(1)))))
    }
}

#[async_trait]
impl Lock for GetLock {
    async fn connect(init: Init) -> Result<Self> {
        Ok(Self {
            pool: Pool::open(&init, TABLE).await?,
            lease: init.lease(),
            holds: Holds::default(),
        })
    }

    fn can(&self) -> Vec<Can> {
        vec![Can::Workers, Can::Cancel]
    }

    async fn acquire(&self, claim: &Claim, wait: &Wait) -> Result<Option<Grant>> {
        loop {
            let locked = tokio::select! {
                locked = self.lock(&claim.lock) => locked,
                () = wait.over() => return Ok(None),
            };
            if let Ok((connection, token)) = locked {
                self.holds.enter(claim, Arc::new(Mutex::new(connection)));
                return Ok(Some(Grant::fenced(token)));
            }
            sleep(self.lease / 10).await;
        }
    }

    async fn held(&self, claim: &Claim) -> Result<bool> {
        let Some(connection) = self.holds.get(claim) else {
            return Ok(false);
        };
        let is_ours = "SELECT IS_USED_LOCK(?) = CONNECTION_ID()";
        let held = self.ask(&connection, is_ours, &claim.lock).await;
        if !held {
            self.holds.leave(claim);
        }
        Ok(held)
    }

    async fn release(&self, claim: &Claim) -> Result<()> {
        if let Some(connection) = self.holds.leave(claim) {
            // If this fails, hanging up does the same.
            self.ask(&connection, "SELECT RELEASE_LOCK(?)", &claim.lock)
                .await;
        }
        Ok(())
    }
}
