//! The leases that each client has been granted, and ending them from outside.

use super::Gateway;
use futures::future::join_all;
use parking_lot::Mutex;
use serde_json::json;
use std::collections::{BTreeSet, HashMap};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::sleep;

const PATIENCE: Duration = Duration::from_secs(1);
const RETRY_PAUSE: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Leases(Mutex<HashMap<u64, Granted>>);

impl Leases {
    pub fn of(&self, client: u64) -> Granted {
        self.0.lock().entry(client).or_default().clone()
    }
}

/// One client's leases, as its taps have seen them come and go.
#[derive(Clone, Default)]
pub struct Granted(Arc<Mutex<BTreeSet<i64>>>);

impl Granted {
    pub fn note(&self, lease: i64) {
        self.0.lock().insert(lease);
    }

    pub fn forget(&self, lease: i64) {
        self.0.lock().remove(&lease);
    }

    pub fn take(&self) -> BTreeSet<i64> {
        std::mem::take(&mut self.0.lock())
    }

    /// Whether any of them was alive.
    pub async fn revoke(&self, servers: &[SocketAddr]) -> bool {
        let etcd = Gateway::new(servers.iter().map(ToString::to_string).collect(), PATIENCE);
        let revoked = join_all(self.take().into_iter().map(|lease| revoke(&etcd, lease)));
        revoked.await.contains(&true)
    }
}

async fn revoke(etcd: &Gateway, lease: i64) -> bool {
    let request = json!({"ID": lease.to_string()});
    // A try without an answer may have been what ended the lease.
    let mut in_doubt = false;
    loop {
        match etcd.call("lease/revoke", &request).await {
            Ok(answer) => return answer.is_some() || in_doubt,
            Err(_) => in_doubt = true,
        }
        sleep(RETRY_PAUSE).await;
    }
}
