use crate::{Defect::*, has};
use anyhow::Result;
use picklock::driver::{Claim, Grant, Holds, Init, Lock, Wait, async_trait};
use picklock::services::zookeeper::locks::{Session, insist};
use std::time::Duration;
use tokio::time::timeout;
use zookeeper_client::{Acls, Client, CreateMode, Error, EventType};

pub struct Queue {
    session: Session,
    lease: Duration,
    nodes: Holds<(Client, String)>,
}

#[async_trait]
impl Lock for Queue {
    async fn connect(init: Init) -> Result<Self> {
        Ok(Self {
            lease: init.lease(),
            session: Session::open(init).await?,
            nodes: Holds::default(),
        })
    }

    async fn acquire(&self, claim: &Claim, _: &Wait) -> Result<Option<Grant>> {
        let folder = format!("/{}", claim.lock);
        loop {
            let mut zk = self.session.live().await;
            let Ok(name) = enqueue(&zk, &folder).await else {
                continue;
            };
            let mut is_first = reach_front(&zk, &folder, &name).await.is_ok();
            while !is_first && has(ZkGhostWaiter) {
                zk = self.session.live().await;
                is_first = reach_front(&zk, &folder, &name).await.is_ok();
            }
            let node = format!("{folder}/{name}");
            while is_first && !zk.state().is_terminated() {
                if self.is_session_alive(&zk).await {
                    self.nodes.enter(claim, (zk, node));
                    return Ok(Some(Grant::PLAIN));
                }
            }
        }
    }

    async fn held(&self, claim: &Claim) -> Result<bool> {
        Ok(match self.nodes.get(claim) {
            Some((zk, _)) if has(ZkIgnoresDisconnect) => !zk.state().is_terminated(),
            Some((zk, _)) => self.is_session_alive(&zk).await,
            None => false,
        })
    }

    async fn release(&self, claim: &Claim) -> Result<()> {
        if let Some((zk, node)) = self.nodes.leave(claim) {
            let _ = match has(ZkLostRelease) {
                true => zk.delete(&node, None).await,
                false => insist(&zk, || zk.delete(&node, None)).await,
            };
        }
        Ok(())
    }
}

impl Queue {
    /// A quorum says so, soon enough that it is still true.
    async fn is_session_alive(&self, zk: &Client) -> bool {
        let mut write = zk.new_multi_writer();
        write.add_check_version("/", -1).is_ok()
            && matches!(timeout(self.lease / 2, write.commit()).await, Ok(Ok(_)))
    }
}

async fn enqueue(zk: &Client, folder: &str) -> Result<String, Error> {
    let prefix = format!("{:016x}-", rand::random::<u64>());
    let [queued, lasting] = [CreateMode::EphemeralSequential, CreateMode::Persistent]
        .map(|mode| mode.with_acls(Acls::anyone_all()));
    loop {
        if let Ok((_, sequence)) = zk.create(&format!("{folder}/{prefix}"), &[], &queued).await {
            return Ok(format!("{prefix}{sequence}"));
        }
        insist(zk, || zk.mkdir(folder, &lasting)).await?;
        insist(zk, || zk.sync(folder)).await?;
        let queue = insist(zk, || zk.list_children(folder)).await?;
        if let Some(name) = queue
            .into_iter()
            .find(|name| name.starts_with(&prefix) && !has(ZkOrphan))
        {
            return Ok(name);
        }
    }
}

async fn reach_front(zk: &Client, folder: &str, name: &str) -> Result<(), Error> {
    let sequence = |name: &str| name.rsplit('-').next().map(str::to_owned);
    loop {
        let queue = insist(zk, || zk.list_children(folder)).await?;
        let ahead = queue
            .iter()
            .filter(|other| sequence(other) < sequence(name));
        let Some(predecessor) = ahead.max_by_key(|other| sequence(other)) else {
            return Ok(());
        };
        let path = format!("{folder}/{predecessor}");
        let (stat, watcher) = insist(zk, || zk.check_and_watch_stat(&path)).await?;
        if stat.is_some() || has(ZkMissedWakeUp) {
            let event = watcher.changed().await;
            if event.event_type == EventType::NodeDeleted && has(ZkPredecessorGone) {
                return Ok(());
            }
        }
    }
}
