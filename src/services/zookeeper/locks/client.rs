use super::Session;
use crate::driver::{Can, Claim, Grant, Holds, Init, Lock, Wait, async_trait};
use crate::services::{BuiltinLock, Flaw, connect};
use anyhow::Result;
use picklock_histories::Promise;
use std::sync::Arc;
use zookeeper_client::{Acls, CreateMode, LockOptions, LockPrefix, OwnedLockClient, SessionState};

pub const LOCK: BuiltinLock = BuiltinLock {
    name: "zk-client",
    about: "The zookeeper-client crate's own lock, with Curator's prefix",
    promise: Promise::Lease,
    flaw: Some(Flaw {
        breaks: "Cancelling lock() during its create leaves the node behind",
        fix: "Let lock() finish in a task of its own, and drop what it returns",
    }),
    connect: connect::<Library>,
};

struct Library {
    session: Session,
    holds: Holds<Arc<OwnedLockClient>>,
}

#[async_trait]
impl Lock for Library {
    async fn connect(init: Init) -> Result<Self> {
        Ok(Self {
            session: Session::open(init).await?,
            holds: Holds::default(),
        })
    }

    fn can(&self) -> Vec<Can> {
        vec![Can::Workers, Can::Cancel]
    }

    async fn acquire(&self, claim: &Claim, wait: &Wait) -> Result<Option<Grant>> {
        let (zk, folder) = (self.session.live().await, format!("/{}", claim.lock));
        let parents = CreateMode::Container.with_acls(Acls::anyone_all());
        let options = LockOptions::new(Acls::anyone_all()).with_ancestor_options(parents)?;
        tokio::select! {
            biased;
            lock = zk.lock(LockPrefix::new_curator(&folder, "lock-")?, &[], options) => {
                self.holds.enter(claim, Arc::new(lock?.into_owned()));
                Ok(Some(Grant::PLAIN))
            }
            () = wait.over() => Ok(None),
        }
    }

    async fn held(&self, claim: &Claim) -> Result<bool> {
        Ok(self
            .holds
            .get(claim)
            .is_some_and(|lock| lock.client().state() == SessionState::SyncConnected))
    }

    /// Dropping the lock deletes its node in the background.
    async fn release(&self, claim: &Claim) -> Result<()> {
        self.holds.leave(claim);
        Ok(())
    }
}
