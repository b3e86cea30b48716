//! A Redis lock that is right: each step is one script, which checks whose key it is.

use super::{Address, Connection, Keeper, Leased, Locate};
use crate::driver::{Grant, Init, async_trait};
use crate::services::{BuiltinLock, connect};
use picklock_histories::Promise;
use redis::{Cmd, cmd};
use std::time::Duration;

pub const LOCK: BuiltinLock = BuiltinLock {
    name: "redis-lease",
    about: "A random value, atomic renewal and release, a lease counted from the request, and a counter as the fencing token",
    promise: Promise::Fenced,
    flaw: None,
    connect: connect::<Leased<OneServer<Address>>>,
};

const TAKE: &str = "if redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) then
    return redis.call('INCR', KEYS[2]) end";
const RENEW: &str = "if redis.call('GET', KEYS[1]) == ARGV[1] then
    return redis.call('PEXPIRE', KEYS[1], ARGV[2]) end return 0";
const GIVE_UP: &str = "if redis.call('GET', KEYS[1]) == ARGV[1] then
    return redis.call('DEL', KEYS[1]) end return 0";

pub struct OneServer<L> {
    redis: Connection<L>,
    lease_ms: u64,
}

#[async_trait]
impl<L: Locate> Keeper for OneServer<L> {
    fn new(init: &Init, patience: Duration) -> Self {
        Self {
            redis: Connection::new(L::new(init), patience),
            lease_ms: init.lease_ms,
        }
    }

    async fn take(&self, key: &str, value: &str) -> Option<Grant> {
        let mut take = cmd("EVAL");
        take.arg((TAKE, 2, key, format!("{key}:token"), value, self.lease_ms));
        let token = self.redis.ask::<Option<i64>>(&take).await;
        if token.is_err() {
            // It may have been taken, and would keep everyone waiting for a lease.
            self.give_up(key, value).await;
        }
        token.ok()?.map(Grant::fenced)
    }

    async fn renew(&self, key: &str, value: &str) -> bool {
        let renewal = renew(key, value, self.lease_ms);
        self.redis.ask(&renewal).await.unwrap_or(false)
    }

    async fn give_up(&self, key: &str, value: &str) {
        let _ = self.redis.ask::<()>(&give_up(key, value)).await;
    }
}

pub fn renew(key: &str, value: &str, lease_ms: u64) -> Cmd {
    cmd("EVAL").arg((RENEW, 1, key, value, lease_ms)).take()
}

pub fn give_up(key: &str, value: &str) -> Cmd {
    cmd("EVAL").arg((GIVE_UP, 1, key, value)).take()
}
