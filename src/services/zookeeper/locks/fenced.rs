//! A ZooKeeper lock that is right: a fair queue with a lease and a fencing token.

use super::{Session, insist};
use crate::driver::{Can, Claim, Grant, Holds, Init, Lock, Mode, Wait, async_trait};
use crate::services::{BuiltinLock, connect};
use anyhow::Result;
use parking_lot::Mutex;
use picklock_histories::Promise;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use tokio::time::sleep;
use zookeeper_client::{Acls, Client, CreateMode, Error, MultiWriteError};

pub const LOCK: BuiltinLock = BuiltinLock {
    name: "zk-fenced",
    about: "The queue, with a node it can find again, a lease counted from the request, and a fencing token",
    promise: Promise::Fenced,
    flaw: None,
    connect: connect::<Fenced>,
};

/// The part of a session timeout that a holder relies on. The rest covers the time that a
/// follower takes to tell the leader of the client, and clocks that run at different speeds.
const TRUSTED: f64 = 0.6;
const RENEWALS_PER_LEASE: u32 = 8;
const SEQUENCE_DIGITS: usize = 10;

struct Fenced {
    session: Session,
    lease: Duration,
    permits: usize,
    holds: Holds<Arc<Node>>,
}

/// A place in the queue.
struct Node {
    zk: Client,
    folder: String,
    name: String,
    /// The transaction that created it, which grows along the queue.
    token: i64,
    trusted_until: Mutex<Instant>,
}

#[async_trait]
impl Lock for Fenced {
    async fn connect(init: Init) -> Result<Self> {
        let (lease, permits) = (init.lease(), init.permits as usize);
        Ok(Self {
            session: Session::open(init).await?,
            lease,
            permits,
            holds: Holds::default(),
        })
    }

    fn can(&self) -> Vec<Can> {
        let mut can = vec![
            Can::Timeout,
            Can::Workers,
            Can::Cancel,
            Can::Reenter,
            Can::Shared,
            Can::Permits,
        ];
        can.extend((self.permits == 1).then_some(Can::Downgrade));
        can
    }

    async fn acquire(&self, claim: &Claim, wait: &Wait) -> Result<Option<Grant>> {
        // A downgrade keeps the writer's node, since a new one would stand behind other writers.
        let as_writer = Claim {
            mode: Mode::Exclusive,
            ..claim.clone()
        };
        let node = match self.holds.get(claim).or_else(|| self.holds.get(&as_writer)) {
            Some(node) => Some(node).filter(|node| node.is_trusted()),
            None => loop {
                // An error means that the session or the node is gone: queue again.
                if let Ok(node) = self.queue(claim, wait).await {
                    break node;
                }
            },
        };
        Ok(node.map(|node| {
            self.holds.enter(claim, node.clone());
            Grant::fenced(node.token)
        }))
    }

    async fn held(&self, claim: &Claim) -> Result<bool> {
        Ok(self.holds.get(claim).is_some_and(|node| node.is_trusted()))
    }

    async fn release(&self, claim: &Claim) -> Result<()> {
        let mode = if claim.mode == Mode::Shared {
            Mode::Exclusive
        } else {
            Mode::Shared
        };
        if let Some(node) = self.holds.leave(claim)
            && self
                .holds
                .get(&Claim {
                    mode,
                    ..claim.clone()
                })
                .is_none()
        {
            node.delete().await;
        }
        Ok(())
    }
}

impl Fenced {
    async fn queue(&self, claim: &Claim, wait: &Wait) -> Result<Option<Arc<Node>>, Error> {
        let node = Arc::new(Node::create(self.session.live().await, claim).await?);
        if !node.reach_front(self.permits, wait).await? {
            node.delete().await;
            return Ok(None);
        }
        while !node.is_trusted() {
            node.renew(self.lease).await?;
        }
        tokio::spawn(keep_renewing(Arc::downgrade(&node), self.lease));
        Ok(Some(node))
    }
}

async fn keep_renewing(node: Weak<Node>, lease: Duration) -> Option<()> {
    loop {
        sleep(lease / RENEWALS_PER_LEASE).await;
        let node = node.upgrade()?;
        node.renew(lease)
            .await
            .inspect_err(|_| *node.trusted_until.lock() = Instant::now())
            .ok()?;
    }
}

impl Node {
    async fn create(zk: Client, claim: &Claim) -> Result<Self, Error> {
        let folder = format!("/{}", claim.lock);
        let role = if claim.mode == Mode::Shared {
            "read"
        } else {
            "write"
        };
        let prefix = format!("{role}-{:016x}-", rand::random::<u64>());
        let [queued, lasting] = [CreateMode::EphemeralSequential, CreateMode::Persistent]
            .map(|mode| mode.with_acls(Acls::anyone_all()));
        let (name, stat) = loop {
            if let Ok((stat, sequence)) =
                zk.create(&format!("{folder}/{prefix}"), &[], &queued).await
            {
                break (format!("{prefix}{sequence}"), stat);
            }
            // The folder is missing, or the reply was lost and the node may exist.
            insist(&zk, || zk.mkdir(&folder, &lasting)).await?;
            insist(&zk, || zk.sync(&folder)).await?;
            let queue = insist(&zk, || zk.list_children(&folder)).await?;
            if let Some(name) = queue.into_iter().find(|name| name.starts_with(&prefix)) {
                let path = format!("{folder}/{name}");
                break (name, insist(&zk, || zk.get_data(&path)).await?.1);
            }
        };
        Ok(Self {
            zk,
            folder,
            name,
            token: stat.czxid,
            trusted_until: Mutex::new(Instant::now()),
        })
    }

    /// False if the wait was over first.
    async fn reach_front(&self, permits: usize, wait: &Wait) -> Result<bool, Error> {
        let zk = &self.zk;
        let is_writer = |name: &String| name.starts_with("write");
        loop {
            let mut queue = insist(zk, || zk.list_children(&self.folder)).await?;
            queue.sort_unstable_by(|one, other| sequence(one).cmp(sequence(other)));
            queue.truncate(
                queue
                    .iter()
                    .position(|name| *name == self.name)
                    .ok_or(Error::NoNode)?,
            );
            queue.retain(|name| is_writer(name) || is_writer(&self.name));
            let has_permit =
                is_writer(&self.name) && queue.len() < permits && queue.iter().all(is_writer);
            let Some(blocker) = queue.last().filter(|_| !has_permit) else {
                return Ok(true);
            };
            let watcher = if permits == 1 {
                let path = format!("{}/{blocker}", self.folder);
                match insist(zk, || zk.get_and_watch_data(&path)).await {
                    Err(Error::NoNode) => continue,
                    watched => watched?.2,
                }
            } else {
                // Any of those ahead may free a permit.
                let (now, watcher) =
                    insist(zk, || zk.list_and_watch_children(&self.folder)).await?;
                if !queue.iter().all(|name| now.contains(name)) {
                    continue;
                }
                watcher
            };
            tokio::select! {
                _ = watcher.changed() => {}
                () = wait.over() => return Ok(false),
            }
        }
    }

    /// A check is a write, so a quorum answers it; a cut-off follower would still answer a read.
    async fn renew(&self, lease: Duration) -> Result<(), Error> {
        let check = || async {
            let sent = Instant::now();
            let mut writer = self.zk.new_multi_writer();
            writer.add_check_version(&self.path(), 0)?;
            match writer.commit().await {
                Ok(_) => Ok(sent),
                Err(
                    MultiWriteError::RequestFailed { source }
                    | MultiWriteError::OperationFailed { source, .. },
                ) => Err(source),
            }
        };
        let sent = insist(&self.zk, check).await?;
        *self.trusted_until.lock() = sent + lease.mul_f64(TRUSTED);
        Ok(())
    }

    /// If this fails, the node has gone already or goes with its session.
    async fn delete(&self) {
        let path = self.path();
        let _ = insist(&self.zk, || self.zk.delete(&path, None)).await;
    }

    fn is_trusted(&self) -> bool {
        Instant::now() < *self.trusted_until.lock() && !self.zk.state().is_terminated()
    }

    fn path(&self) -> String {
        format!("{}/{}", self.folder, self.name)
    }
}

fn sequence(name: &str) -> &str {
    name.get(name.len().saturating_sub(SEQUENCE_DIGITS)..)
        .unwrap_or(name)
}
