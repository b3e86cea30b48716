use crate::{Defect::*, has};
use anyhow::Result;
use parking_lot::Mutex;
use picklock::driver::{Claim, Grant, Holds, Init, Lock, Wait, async_trait};
use picklock::services::redis::locks::{Address, Connection};
use redis::{Cmd, cmd};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use tokio::time::sleep;

pub struct Lease {
    redis: Arc<Connection>,
    lease: Duration,
    keys: Holds<Arc<Key>>,
}

struct Key {
    redis: Arc<Connection>,
    lease: Duration,
    name: String,
    value: u64,
    trusted_until: Mutex<Instant>,
}

#[async_trait]
impl Lock for Lease {
    async fn connect(init: Init) -> Result<Self> {
        let redis = Arc::new(Connection::new(
            Address(init.servers[0].clone()),
            init.lease() * 2,
        ));
        Ok(Self {
            redis,
            lease: init.lease(),
            keys: Holds::default(),
        })
    }

    async fn acquire(&self, claim: &Claim, _: &Wait) -> Result<Option<Grant>> {
        loop {
            let key = Arc::new(Key {
                redis: self.redis.clone(),
                lease: self.lease,
                name: claim.lock.clone(),
                value: rand::random(),
                trusted_until: Mutex::new(Instant::now()),
            });
            let take =
                "if not redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) then return 0 end
                local token = redis.call('INCR', KEYS[2])";
            if let Some(token) = key.extend(take, "token").await.filter(|_| key.is_trusted()) {
                tokio::spawn(keep_renewing(Arc::downgrade(&key)));
                self.keys.enter(claim, key);
                return Ok(Some(Grant::fenced(token)));
            }
            sleep(self.lease / 20).await;
        }
    }

    async fn held(&self, claim: &Claim) -> Result<bool> {
        Ok(self.keys.get(claim).is_some_and(|key| key.is_trusted()))
    }

    /// A release that fails is made good when the key expires.
    async fn release(&self, claim: &Claim) -> Result<()> {
        let Some(key) = self.keys.leave(claim) else {
            return Ok(());
        };
        let (get, delete) = (
            cmd("GET").arg(&key.name).take(),
            cmd("DEL").arg(&key.name).take(),
        );
        if has(RedisTwoStepRelease) && self.redis.ask::<Option<u64>>(&get).await? != Some(key.value)
        {
            return Ok(());
        }
        let atomic = key
            .script("if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end");
        self.redis
            .ask(if has(RedisTwoStepRelease) || has(RedisBlindRelease) {
                &delete
            } else {
                &atomic
            })
            .await
    }
}

async fn keep_renewing(key: Weak<Key>) -> Option<()> {
    let check = if has(RedisBlindRenewal) {
        ""
    } else {
        "if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end"
    };
    let renew = format!("{check} local renewed = redis.call('PEXPIRE', KEYS[1], ARGV[2])");
    let interval = key.upgrade()?.lease / 3;
    loop {
        sleep(interval).await;
        key.upgrade()?.extend(&renew, "renewed").await?;
    }
}

impl Key {
    /// Runs a script that starts a lease if its variable `result` is above zero.
    async fn extend(&self, script: &str, result: &str) -> Option<i64> {
        let tidy = if has(RedisTokenGoesBack) {
            "redis.call('PEXPIRE', KEYS[2], ARGV[2])"
        } else {
            ""
        };
        let sent = Instant::now();
        let answer = self
            .redis
            .ask(&self.script(&format!("{script} {tidy} return {result}")))
            .await;
        let result = answer.ok().filter(|&result| result > 0)?;
        let start = if has(RedisLeaseFromReply) {
            Instant::now()
        } else {
            sent
        };
        *self.trusted_until.lock() = start + self.lease.mul_f64(0.8);
        Some(result)
    }

    fn script(&self, text: &str) -> Cmd {
        let counter = format!("{}:token", self.name);
        cmd("EVAL")
            .arg((
                text,
                2,
                &self.name,
                counter,
                self.value,
                self.lease.as_millis() as u64,
            ))
            .take()
    }

    fn is_trusted(&self) -> bool {
        Instant::now() < *self.trusted_until.lock()
    }
}
