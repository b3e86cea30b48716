//! What the tutorial recipes have in common: one session for life, and no way to learn of a loss.

use super::session;
use crate::driver::{Claim, Init};
use anyhow::Result;
use zookeeper_client::{Acls, Client, CreateMode, Error, OneshotWatcher};

pub struct Recipe {
    pub zk: Client,
    init: Init,
}

pub fn path(claim: &Claim) -> String {
    format!("/{}", claim.lock)
}

impl Recipe {
    pub async fn connect(init: Init) -> Result<Self> {
        Ok(Self {
            zk: session::open(&init).await?,
            init,
        })
    }

    pub async fn sleep(&self) {
        tokio::time::sleep(self.init.lease() / 5).await;
    }

    /// Tries to create the lock's one node.
    pub async fn create(&self, claim: &Claim) -> bool {
        self.zk
            .create(
                &path(claim),
                &[],
                &CreateMode::Ephemeral.with_acls(Acls::anyone_all()),
            )
            .await
            .is_ok()
    }

    /// Swallows errors.
    pub async fn delete(&self, node: &str, version: Option<i32>) {
        let _ = self.zk.delete(node, version).await;
    }

    /// Joins the lock's queue, and gives the node's path.
    pub async fn enqueue(&self, claim: &Claim) -> Result<String, Error> {
        let (prefix, options) = (
            format!("{}/lock-", path(claim)),
            CreateMode::EphemeralSequential.with_acls(Acls::anyone_all()),
        );
        loop {
            match self.zk.create(&prefix, &[], &options).await {
                Err(Error::NoNode) => {
                    self.zk
                        .mkdir(
                            &path(claim),
                            &CreateMode::Persistent.with_acls(Acls::anyone_all()),
                        )
                        .await?
                }
                created => return Ok(format!("{prefix}{}", created?.1)),
            }
        }
    }

    pub async fn predecessor(&self, claim: &Claim, node: &str) -> Result<Option<String>, Error> {
        let folder = path(claim);
        let queue = self
            .zk
            .list_children(&folder)
            .await?
            .into_iter()
            .map(|name| format!("{folder}/{name}"));
        Ok(queue.filter(|other| other.as_str() < node).max())
    }

    /// A watcher in ZooKeeper's own client also hears of every change to the connection.
    pub async fn any_event(&self, watcher: OneshotWatcher) {
        let mut connection = self.zk.state_watcher();
        tokio::select! {
            _ = watcher.changed() => {}
            _ = connection.changed() => {}
        }
    }
}
