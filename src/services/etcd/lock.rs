//! An etcd lock that is right: a queue by create revision, which is also the fencing token.
//!
//! Each place in the queue has a lease of its own, which is renewed only while someone wants that
//! place. So whatever a lost message leaves behind goes away by itself.

use super::gateway::{Gateway, encode, number};
use crate::driver::{Can, Claim, Grant, Holds, Init, Lock, Wait, async_trait};
use crate::services::{BuiltinLock, connect};
use anyhow::Result;
use parking_lot::Mutex;
use picklock_histories::Promise;
use serde_json::json;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use tokio::time::sleep;

pub const LOCK: BuiltinLock = BuiltinLock {
    name: "etcd-lease",
    about: "A lease counted from the request, and a queue by create revision, which is the token",
    promise: Promise::Fenced,
    flaw: None,
    connect: connect::<Queue>,
};

/// The part of a lease that a holder relies on. The rest covers clocks of different speeds.
const TRUSTED: f64 = 0.7;
const RENEWALS_PER_LEASE: u32 = 5;

struct Queue {
    etcd: Arc<Gateway>,
    ttl: Duration,
    holds: Holds<Arc<Lease>>,
}

struct Lease {
    etcd: Arc<Gateway>,
    id: String,
    trusted_until: Mutex<Instant>,
}

enum Turn {
    Came { token: i64 },
    GaveUp,
}

#[async_trait]
impl Lock for Queue {
    async fn connect(mut init: Init) -> Result<Self> {
        let (ttl, first) = (init.lease(), init.client as usize % init.servers.len());
        init.servers.rotate_left(first);
        Ok(Self {
            etcd: Arc::new(Gateway::new(init.servers, ttl / 2)),
            ttl,
            holds: Holds::default(),
        })
    }

    fn can(&self) -> Vec<Can> {
        vec![Can::Timeout, Can::Workers, Can::Cancel]
    }

    async fn acquire(&self, claim: &Claim, wait: &Wait) -> Result<Option<Grant>> {
        loop {
            let lease = Lease::grant(&self.etcd, self.ttl).await;
            match self.queue(&claim.lock, &lease, wait).await {
                Some(Turn::Came { token }) => {
                    self.holds.enter(claim, lease);
                    return Ok(Some(Grant::fenced(token)));
                }
                Some(Turn::GaveUp) => {
                    lease.revoke().await;
                    return Ok(None);
                }
                None => {}
            }
        }
    }

    async fn held(&self, claim: &Claim) -> Result<bool> {
        Ok(self
            .holds
            .get(claim)
            .is_some_and(|lease| lease.is_trusted()))
    }

    async fn release(&self, claim: &Claim) -> Result<()> {
        if let Some(lease) = self.holds.leave(claim) {
            lease.revoke().await;
        }
        Ok(())
    }
}

impl Queue {
    /// `None` if the lease ended first, and took our place with it.
    async fn queue(&self, lock: &str, lease: &Lease, wait: &Wait) -> Option<Turn> {
        let key = encode(&format!("{lock}/{}", lease.id));
        // A key that is put twice keeps its create revision.
        let put = json!({"key": key, "lease": lease.id});
        self.etcd.insist("kv/put", &put).await?;
        let everyone = json!({
            "key": encode(&format!("{lock}/")), "range_end": encode(&format!("{lock}0")),
            "sort_target": "CREATE", "sort_order": "ASCEND",
        });
        loop {
            // Our own key must be in the same answer that shows nobody ahead of it.
            let answer = self.etcd.insist("kv/range", &everyone).await?;
            let queue = answer["kvs"].as_array()?;
            let place = queue.iter().position(|entry| entry["key"] == key)?;
            if place == 0 && lease.is_trusted() {
                let token = number(&queue[0]["create_revision"]);
                return Some(Turn::Came { token });
            }
            let watch = json!({"create_request": {
                "key": queue[place.saturating_sub(1)]["key"], "filters": ["NOPUT"],
                "start_revision": number(&answer["header"]["revision"]) + 1,
            }});
            // A watch can go silent, and the first in line may be waiting for a renewal.
            let look_again = if place == 0 { self.ttl / 20 } else { self.ttl };
            tokio::select! {
                biased;
                () = wait.over() => return Some(Turn::GaveUp),
                () = self.etcd.watch(&watch) => {}
                () = sleep(look_again) => {}
            }
        }
    }
}

impl Lease {
    async fn grant(etcd: &Arc<Gateway>, ttl: Duration) -> Arc<Self> {
        let (sent, request) = (Instant::now(), json!({"TTL": ttl.as_secs()}));
        let answer = etcd.insist("lease/grant", &request).await;
        let lease = Arc::new(Self {
            etcd: etcd.clone(),
            id: number(&answer.unwrap_or_default()["ID"]).to_string(),
            trusted_until: Mutex::new(sent + ttl.mul_f64(TRUSTED)),
        });
        tokio::spawn(keep_renewing(Arc::downgrade(&lease), ttl));
        lease
    }

    fn is_trusted(&self) -> bool {
        Instant::now() < *self.trusted_until.lock()
    }

    async fn revoke(&self) {
        let request = json!({"ID": self.id});
        self.etcd.insist("lease/revoke", &request).await;
    }
}

async fn keep_renewing(lease: Weak<Lease>, ttl: Duration) -> Option<()> {
    loop {
        sleep(ttl / RENEWALS_PER_LEASE).await;
        let lease = lease.upgrade()?;
        // Counted from the request: the reply may have been on its way for any length of time.
        let (sent, request) = (Instant::now(), json!({"ID": lease.id}));
        match lease.etcd.call("lease/keepalive", &request).await {
            Ok(Some(answer)) if number(&answer["result"]["TTL"]) > 0 => {
                *lease.trusted_until.lock() = sent + ttl.mul_f64(TRUSTED)
            }
            Ok(_) => {
                *lease.trusted_until.lock() = sent;
                return None;
            }
            Err(_) => {}
        }
    }
}
