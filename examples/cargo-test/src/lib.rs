//! A small lock on Redis, which knows nothing of picklock.

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, FromRedisValue, RedisResult, cmd};
use std::sync::Mutex;
use std::time::{Duration, Instant};

const UNLOCK: &str = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end";

pub struct Locks {
    redis: Client,
    idle: Mutex<Option<MultiplexedConnection>>,
    lease: Duration,
}

#[derive(Clone)]
pub struct Guard {
    key: String,
    owner: u64,
    ends: Instant,
}

impl Guard {
    pub fn is_valid(&self) -> bool {
        Instant::now() < self.ends
    }
}

impl Locks {
    pub fn open(address: &str, lease: Duration) -> RedisResult<Self> {
        let redis = Client::open(format!("redis://{address}"))?;
        Ok(Self {
            redis,
            idle: Mutex::default(),
            lease,
        })
    }

    pub async fn try_lock(&self, key: &str) -> RedisResult<Option<Guard>> {
        // The server's lease cannot have begun before the request was sent.
        let guard = Guard {
            key: key.to_owned(),
            owner: rand::random(),
            ends: Instant::now() + self.lease,
        };
        let lease = self.lease.as_millis() as u64;
        let is_set: bool = self
            .ask(cmd("SET").arg((key, guard.owner, "NX", "PX", lease)))
            .await?;
        Ok(Some(guard).filter(|guard| is_set && guard.is_valid()))
    }

    pub async fn unlock(&self, guard: &Guard) -> RedisResult<()> {
        self.ask(cmd("EVAL").arg((UNLOCK, 1, &guard.key, guard.owner)))
            .await
    }

    /// A connection that has failed is not used again.
    async fn ask<T: FromRedisValue>(&self, command: &redis::Cmd) -> RedisResult<T> {
        let idle = self.idle.lock().unwrap().take();
        let mut connection = match idle {
            Some(connection) => connection,
            None => self.connect().await?,
        };
        let answer = command.query_async(&mut connection).await?;
        *self.idle.lock().unwrap() = Some(connection);
        Ok(answer)
    }

    async fn connect(&self) -> RedisResult<MultiplexedConnection> {
        let patience = Some(self.lease / 2);
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(patience)
            .set_response_timeout(patience);
        self.redis
            .get_multiplexed_async_connection_with_config(&config)
            .await
    }
}
