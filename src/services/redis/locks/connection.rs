//! A connection that gives up on silence, and is opened again after any error.

use crate::driver::{Init, async_trait};
use crate::services::redis::launch::open;
use anyhow::Result;
use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::{Cmd, FromRedisValue};
use std::time::Duration;
use tokio::time::timeout;

/// A way to find the server.
#[async_trait]
pub trait Locate: Send + Sync + 'static {
    fn new(init: &Init) -> Self;

    async fn open(&self) -> Result<MultiplexedConnection>;
}

pub struct Address(pub String);

#[async_trait]
impl Locate for Address {
    fn new(init: &Init) -> Self {
        Self(init.servers[0].clone())
    }

    async fn open(&self) -> Result<MultiplexedConnection> {
        Ok(open(&self.0).await?)
    }
}

pub struct Connection<L = Address> {
    server: L,
    patience: Duration,
    current: Mutex<Option<MultiplexedConnection>>,
}

impl<L: Locate> Connection<L> {
    pub fn new(server: L, patience: Duration) -> Self {
        Self {
            server,
            patience,
            current: Mutex::default(),
        }
    }

    /// After an error the command may have run, or may still run at any later time.
    pub async fn ask<T: FromRedisValue>(&self, command: &Cmd) -> Result<T> {
        let exchange = async {
            let current = self.current.lock().clone();
            let mut connection = match current {
                Some(connection) => connection,
                None => {
                    let opened = self.server.open().await?;
                    self.current.lock().get_or_insert(opened).clone()
                }
            };
            Ok(command.query_async(&mut connection).await?)
        };
        let answer = timeout(self.patience, exchange).await;
        let answer: Result<T> = answer.unwrap_or_else(|late| Err(late.into()));
        answer.inspect_err(|_| *self.current.lock() = None)
    }
}
