//! `redis-lease`, unchanged, on whichever server the Sentinels call the primary.

use super::NAME;
use crate::driver::{Init, async_trait};
use crate::services::redis::launch::{ask, open};
use crate::services::redis::locks::{Leased, Locate, OneServer};
use crate::services::{BuiltinLock, Flaw, connect};
use anyhow::{Context, Result};
use picklock_histories::Promise;
use redis::aio::MultiplexedConnection;
use std::sync::atomic::{AtomicUsize, Ordering};

pub const LOCK: BuiltinLock = BuiltinLock {
    name: "redis-failover",
    about: "redis-lease on the primary that the Sentinels name",
    promise: Promise::Lease,
    flaw: Some(Flaw {
        breaks: "A failover loses the writes that the replica had not received: the key, its renewals and the counter",
        fix: "Keep the lock where a write is acknowledged by a majority: Redlock, ZooKeeper or etcd",
    }),
    connect: connect::<Leased<OneServer<Sentinels>>>,
};

struct Sentinels {
    addresses: Vec<String>,
    /// Each attempt asks the next one, in case the last is down.
    attempts: AtomicUsize,
}

#[async_trait]
impl Locate for Sentinels {
    fn new(init: &Init) -> Self {
        Self {
            addresses: init.servers.clone(),
            attempts: AtomicUsize::new(init.client as usize),
        }
    }

    /// A server that is no longer the primary refuses writes, and the error brings us back here.
    async fn open(&self) -> Result<MultiplexedConnection> {
        let turn = self.attempts.fetch_add(1, Ordering::Relaxed) % self.addresses.len();
        let question = ["SENTINEL", "GET-MASTER-ADDR-BY-NAME", NAME];
        let primary: Option<(String, u16)> = ask(&self.addresses[turn], &question).await;
        let (host, port) = primary.context("the Sentinel did not name a primary")?;
        Ok(open(format!("{host}:{port}")).await?)
    }
}
