use super::pool::Pool;
use crate::driver::{Claim, Grant, Init, Lock, Wait, async_trait};
use crate::services::{BuiltinLock, Flaw, connect};
use anyhow::Result;
use picklock_histories::Promise;
use std::time::Duration;
use tokio::time::sleep;

pub const LOCK: BuiltinLock = BuiltinLock {
    name: "mysql-unique",
    about: "Inserts a row under a unique index, sleeping between tries",
    promise: Promise::Lease,
    flaw: Some(Flaw {
        breaks: "The row stays for ever if its holder dies, or if a reply or the delete is lost",
        fix: "Give the row an owner and an expiry, as mysql-lease does",
    }),
    connect: connect::<Unique>,
};

struct Unique {
    pool: Pool,
    lease: Duration,
}

#[async_trait]
impl Lock for Unique {
    async fn connect(init: Init) -> Result<Self> {
        Ok(Self {
            pool: Pool::open(&init, "taken (name VARCHAR(64) NOT NULL UNIQUE)").await?,
            lease: init.lease(),
        })
    }

    async fn acquire(&self, claim: &Claim, _: &Wait) -> Result<Option<Grant>> {
        let insert = "INSERT INTO taken VALUES (?)";
        while self.pool.execute(insert, (&claim.lock,)).await.is_err() {
            sleep(self.lease / 5).await;
        }
        Ok(Some(Grant::PLAIN))
    }

    async fn held(&self, _: &Claim) -> Result<bool> {
        Ok(true)
    }

    async fn release(&self, claim: &Claim) -> Result<()> {
        let delete = "DELETE FROM taken WHERE name = ?";
        let _ = self.pool.execute(delete, (&claim.lock,)).await;
        Ok(())
    }
}
