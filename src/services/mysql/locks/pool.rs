//! Connections that are used again only if their last request was answered.

use crate::driver::Init;
use crate::services::mysql::options;
use anyhow::Result;
use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Error, Opts, Params};
use parking_lot::Mutex;

pub struct Pool {
    options: Opts,
    idle: Mutex<Vec<Conn>>,
}

/// What a statement did.
pub struct Change {
    pub rows: u64,
    pub insert_id: Option<u64>,
}

impl Pool {
    /// Creates the lock's table, unless another client has.
    pub async fn open(init: &Init, table: &str) -> Result<Self> {
        let pool = Self {
            options: options(init.servers[0].parse()?),
            idle: Mutex::default(),
        };
        let create = format!("CREATE TABLE IF NOT EXISTS {table}");
        pool.connect().await?.query_drop(create).await?;
        Ok(pool)
    }

    pub async fn connect(&self) -> Result<Conn> {
        Ok(Conn::new(self.options.clone()).await?)
    }

    pub async fn take(&self) -> Result<Conn> {
        let idle = self.idle.lock().pop();
        match idle {
            Some(connection) => Ok(connection),
            None => self.connect().await,
        }
    }

    pub fn give_back(&self, connection: Conn) {
        self.idle.lock().push(connection);
    }

    /// Runs one statement, which commits by itself.
    pub async fn execute(&self, sql: &str, values: impl Into<Params> + Send) -> Result<Change> {
        let mut connection = self.take().await?;
        if let Err(error) = connection.exec_drop(sql, values).await {
            if matches!(error, Error::Server(_)) {
                self.give_back(connection);
            }
            return Err(error.into());
        }
        let change = Change {
            rows: connection.affected_rows(),
            insert_id: connection.last_insert_id(),
        };
        self.give_back(connection);
        Ok(change)
    }
}
