use super::pool::Pool;
use crate::driver::{Claim, Grant, Init, Lock, Wait, async_trait};
use crate::services::{BuiltinLock, Flaw, connect};
use anyhow::Result;
use mysql_async::Conn;
use mysql_async::prelude::Queryable;
use parking_lot::Mutex;
use picklock_histories::Promise;
use std::collections::HashMap;
use std::time::Duration;
use tokio::time::sleep;

pub const LOCK: BuiltinLock = BuiltinLock {
    name: "mysql-row",
    about: "Holds a row with SELECT … FOR UPDATE until it commits",
    promise: Promise::Lease,
    flaw: Some(Flaw {
        breaks: "The lock ends with the holder's connection, and the holder never learns of it",
        fix: "Do the guarded work in that same transaction, or ask on its connection and fence, as mysql-get-lock does",
    }),
    connect: connect::<Row>,
};

struct Row {
    pool: Pool,
    lease: Duration,
    transactions: Mutex<HashMap<Claim, Conn>>,
}

impl Row {
    async fn select_for_update(&self, name: &str) -> Result<Conn> {
        let mut connection = self.pool.take().await?;
        loop {
            connection.query_drop("BEGIN").await?;
            let select = "SELECT 1 FROM resources WHERE name = ? FOR UPDATE";
            if let Some(1) = connection.exec_first(select, (name,)).await? {
                return Ok(connection);
            }
            // The recipe takes the row for granted, so the first to come makes it.
            connection.query_drop("ROLLBACK").await?;
            let insert = "INSERT IGNORE INTO resources VALUES (?)";
            connection.exec_drop(insert, (name,)).await?;
        }
    }
}

#[async_trait]
impl Lock for Row {
    async fn connect(init: Init) -> Result<Self> {
        Ok(Self {
            pool: Pool::open(&init, "resources (name VARCHAR(64) PRIMARY KEY)").await?,
            lease: init.lease(),
            transactions: Mutex::default(),
        })
    }

    async fn acquire(&self, claim: &Claim, _: &Wait) -> Result<Option<Grant>> {
        loop {
            if let Ok(connection) = self.select_for_update(&claim.lock).await {
                self.transactions.lock().insert(claim.clone(), connection);
                return Ok(Some(Grant::PLAIN));
            }
            sleep(self.lease / 5).await;
        }
    }

    async fn held(&self, _: &Claim) -> Result<bool> {
        Ok(true)
    }

    async fn release(&self, claim: &Claim) -> Result<()> {
        let transaction = self.transactions.lock().remove(claim);
        if let Some(mut connection) = transaction {
            connection.query_drop("COMMIT").await?;
            self.pool.give_back(connection);
        }
        Ok(())
    }
}
