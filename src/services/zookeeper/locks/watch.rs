use super::recipe::{Recipe, path};
use crate::driver::{Claim, Grant, Init, Lock, Wait, async_trait};
use crate::services::{BuiltinLock, Flaw, connect};
use anyhow::Result;
use picklock_histories::Promise;

pub const LOCK: BuiltinLock = BuiltinLock {
    name: "zk-watch",
    about: "Creates one ephemeral node, and watches it between tries",
    promise: Promise::Lease,
    flaw: Some(Flaw {
        breaks: "The node goes before the watch is set, and the waiter sleeps on; a lost connection passes for a grant",
        fix: "Wait only if the node still exists; treat an error as no grant",
    }),
    connect: connect::<Watch>,
};

struct Watch(Recipe);

#[async_trait]
impl Lock for Watch {
    async fn connect(init: Init) -> Result<Self> {
        Recipe::connect(init).await.map(Self)
    }

    async fn acquire(&self, claim: &Claim, _: &Wait) -> Result<Option<Grant>> {
        while !self.0.create(claim).await {
            let Ok((_, watcher)) = self.0.zk.check_and_watch_stat(&path(claim)).await else {
                break;
            };
            self.0.any_event(watcher).await;
        }
        Ok(Some(Grant::PLAIN))
    }

    async fn held(&self, _: &Claim) -> Result<bool> {
        Ok(true)
    }

    async fn release(&self, claim: &Claim) -> Result<()> {
        self.0.delete(&path(claim), Some(0)).await;
        Ok(())
    }
}
