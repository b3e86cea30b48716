//! One Redis server that holds data: its settings, its state, and ending a lease on it.

use super::launch::{ask, open};
use super::owners::{Badge, Key, Owners};
use futures::future::join_all;
use redis::{RedisResult, aio::MultiplexedConnection, cmd, pipe};
use std::net::SocketAddr;
use std::time::Duration;

/// A renewal at the wrong moment spoils one attempt.
const EXPIRY_ATTEMPTS: usize = 10;

/// Every write is in the file before its reply, so a killed server forgets nothing that it
/// promised. That needs no sync, and several `servers` that sync one disk hold each other up.
/// The events tell [`Owners`] of each change to a key, and of its creation (`n`).
pub fn settings(servers: usize) -> String {
    let sync = if servers == 1 { "always" } else { "no" };
    format!(
        "appendonly yes\nappendfsync {sync}\nauto-aof-rewrite-percentage 0\nsave \"\"\n\
         notify-keyspace-events KEAn\n"
    )
}

pub struct Store {
    pub address: SocketAddr,
    owners: Owners,
    /// A key that lives longer is not a lease. A lock may round its own up to whole seconds.
    longest_lease: Duration,
}

impl Store {
    pub fn new(address: SocketAddr, lease: Duration) -> Self {
        Self {
            address,
            owners: Owners::follow(address),
            longest_lease: 2 * lease + Duration::from_secs(1),
        }
    }

    pub fn badge(&self, client: u64) -> Badge {
        self.owners.badge(client)
    }

    pub async fn is_ready(&self) -> bool {
        self.owners.is_following() && ask::<String>(self.address, &["PING"]).await.is_some()
    }

    /// Deletes the client's own keys that have a time to live. False if there were none.
    pub async fn expire_on_all(stores: &[Self], client: u64) -> bool {
        let ended = join_all(stores.iter().map(|store| store.expire(client))).await;
        ended.contains(&true)
    }

    /// A server that is down has nothing to end.
    async fn expire(&self, client: u64) -> bool {
        for _ in 0..EXPIRY_ATTEMPTS {
            if let Some(ended) = self.try_expire(client).await.unwrap_or(Some(false)) {
                return ended;
            }
        }
        false
    }

    /// `None` if a key changed meanwhile.
    async fn try_expire(&self, client: u64) -> RedisResult<Option<bool>> {
        let connection = &mut open(self.address).await?;
        if !reports_every_change(connection).await? {
            return Ok(Some(false));
        }
        let mut leases: Vec<Key> = Vec::new();
        for key in self.owners.keys_of(client, connection).await? {
            let mut watch = pipe();
            watch.cmd("SELECT").arg(key.database).ignore();
            watch.cmd("WATCH").arg(&key.name).ignore().pttl(&key.name);
            let (life,): (i64,) = watch.query_async(connection).await?;
            if (0..=self.longest_lease.as_millis() as i64).contains(&life) {
                leases.push(key);
            }
        }
        // Asked again now that the keys are watched: one may have changed hands just before.
        let owned = self.owners.keys_of(client, connection).await?;
        leases.retain(|key| owned.contains(key));
        if leases.is_empty() {
            return Ok(Some(false));
        }
        let mut delete = pipe();
        for key in &leases {
            delete.cmd("SELECT").arg(key.database).ignore();
            delete.del(&key.name);
        }
        let deleted: Option<Vec<bool>> = delete.atomic().query_async(connection).await?;
        Ok(deleted.map(|deleted| deleted.contains(&true)))
    }
}

/// A client may have set the events to its own liking.
async fn reports_every_change(connection: &mut MultiplexedConnection) -> RedisResult<bool> {
    let mut get = cmd("CONFIG");
    get.arg(&["GET", "notify-keyspace-events"]);
    let (_, events): (String, String) = get.query_async(connection).await?;
    Ok(events.contains('E') && events.contains('A'))
}
