//! Redlock: the same key on a majority of independent servers. It has no fencing token.

use crate::driver::{Grant, Init, async_trait};
use crate::services::redis::locks::{Address, Connection, Keeper, Leased, give_up, renew};
use crate::services::{BuiltinLock, connect};
use picklock_histories::Promise;
use redis::{Cmd, cmd};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc;

pub const LOCK: BuiltinLock = BuiltinLock {
    name: "redis-redlock",
    about: "A random value on a majority of servers, for a lease less the time that acquiring took",
    promise: Promise::Lease,
    flaw: None,
    connect: connect::<Leased<Majority>>,
};

struct Majority {
    servers: Vec<Arc<Connection>>,
    lease_ms: u64,
}

#[async_trait]
impl Keeper for Majority {
    fn new(init: &Init, patience: Duration) -> Self {
        let connection = |server: &String| Connection::new(Address(server.clone()), patience);
        Self {
            servers: init.servers.iter().map(connection).map(Arc::new).collect(),
            lease_ms: init.lease_ms,
        }
    }

    async fn take(&self, key: &str, value: &str) -> Option<Grant> {
        let mut set = cmd("SET");
        set.arg((key, value, "NX", "PX", self.lease_ms));
        match self.vote(set).await {
            Vote::Won => return Some(Grant::PLAIN),
            Vote::Lost => self.give_up(key, value).await,
        }
        None
    }

    async fn renew(&self, key: &str, value: &str) -> bool {
        self.vote(renew(key, value, self.lease_ms)).await == Vote::Won
    }

    async fn give_up(&self, key: &str, value: &str) {
        self.vote(give_up(key, value)).await;
    }
}

#[derive(PartialEq)]
enum Vote {
    Won,
    Lost,
}

impl Majority {
    /// Asks every server, and returns once the outcome is certain: a slow minority costs no time.
    async fn vote(&self, command: Cmd) -> Vote {
        let (ballot, mut ballots) = mpsc::unbounded_channel();
        for server in &self.servers {
            let (server, command, ballot) = (server.clone(), command.clone(), ballot.clone());
            tokio::spawn(async move { ballot.send(server.ask(&command).await.unwrap_or(false)) });
        }
        let majority = self.servers.len() / 2 + 1;
        let (mut ayes, mut noes) = (0, 0);
        while ayes < majority {
            match ballots.recv().await {
                Some(true) => ayes += 1,
                _ => noes += 1,
            }
            if self.servers.len() - noes < majority {
                return Vote::Lost;
            }
        }
        Vote::Won
    }
}
