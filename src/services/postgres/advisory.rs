//! A PostgreSQL lock that is right: an advisory lock, on a session that serves one hold.
//!
//! The lock ends the moment its session does, perhaps while the grant is still on its way to the
//! application. No lease covers that, so each grant has a fencing token.

use super::Session;
use crate::driver::{Can, Claim, Grant, Holds, Init, Lock, Wait, async_trait};
use crate::services::{BuiltinLock, connect};
use anyhow::Result;
use picklock_histories::Promise;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::{sleep, timeout};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;
use tokio_postgres::{Error, Row};

pub const LOCK: BuiltinLock = BuiltinLock {
    name: "postgres-advisory",
    about: "pg_advisory_lock, checked on its own session, with a fencing token",
    promise: Promise::Fenced,
    flaw: None,
    connect: connect::<Advisory>,
};

const LEASES_PER_SPELL: u32 = 5;

const TABLE: &str =
    "CREATE TABLE IF NOT EXISTS tokens (name text PRIMARY KEY, token bigint NOT NULL)";
const TAKE: &str = "SELECT pg_advisory_lock(hashtextextended($1, 0))";
const FREE: &str = "SELECT pg_advisory_unlock(hashtextextended($1, 0))";
/// A row, since a sequence can repeat a value after a crash.
const NEXT_TOKEN: &str = "INSERT INTO tokens VALUES ($1, 1)
    ON CONFLICT (name) DO UPDATE SET token = tokens.token + 1 RETURNING token";

struct Advisory {
    server: SocketAddr,
    lease: Duration,
    holds: Holds<Arc<Session>>,
}

impl Advisory {
    /// On any error the session is dropped, and with it whatever it had been granted.
    async fn lock(&self, name: &str) -> Result<(Session, i64)> {
        // The server hangs up on a holder that is silent for a lease, or one that vanished would
        // keep the lock for hours. So a holder must call `held` at least that often.
        let spell = self.lease * LEASES_PER_SPELL;
        let settings = format!(
            "-c idle_session_timeout={} -c lock_timeout={}",
            self.lease.as_millis(),
            spell.as_millis()
        );
        let session = timeout(self.lease, Session::open(self.server, &settings)).await??;
        // Waits in spells, to tell a long queue from a dead connection.
        while let Err(error) = timeout(spell + self.lease, run(&session, TAKE, name)).await? {
            if error.code() != Some(&SqlState::LOCK_NOT_AVAILABLE) {
                return Err(error.into());
            }
        }
        // This also proves that the grant is recent.
        let drawn = timeout(self.lease.mul_f64(0.7), run(&session, NEXT_TOKEN, name)).await??;
        Ok((session, drawn.try_get(0)?))
    }
}

async fn run(session: &Session, sql: &str, name: &str) -> Result<Row, Error> {
    session
        .client
        .query_typed_one(sql, &[(&name, Type::TEXT)])
        .await
}

#[async_trait]
impl Lock for Advisory {
    async fn connect(init: Init) -> Result<Self> {
        let server = init.servers[0].parse()?;
        Session::open(server, "")
            .await?
            .client
            .batch_execute(TABLE)
            .await?;
        Ok(Self {
            server,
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
            if let Ok((session, token)) = locked {
                self.holds.enter(claim, Arc::new(session));
                return Ok(Some(Grant::fenced(token)));
            }
            sleep(self.lease / 10).await;
        }
    }

    /// Nothing but our own unlock takes the lock from a session, so any answer on it is proof.
    async fn held(&self, claim: &Claim) -> Result<bool> {
        let Some(session) = self.holds.get(claim) else {
            return Ok(false);
        };
        let answer = timeout(self.lease, session.client.batch_execute("SELECT 1")).await;
        Ok(matches!(answer, Ok(Ok(()))))
    }

    async fn release(&self, claim: &Claim) -> Result<()> {
        if let Some(session) = self.holds.leave(claim) {
            // If this fails, hanging up does the same.
            let _ = timeout(self.lease, run(&session, FREE, &claim.lock)).await;
        }
        Ok(())
    }
}
