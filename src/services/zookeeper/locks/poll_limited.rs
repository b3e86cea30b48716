use super::recipe::{Recipe, path};
use crate::driver::{Claim, Grant, Init, Lock, Wait, async_trait};
use crate::services::{BuiltinLock, Flaw, connect};
use anyhow::Result;
use picklock_histories::Promise;

pub const LOCK: BuiltinLock = BuiltinLock {
    name: "zk-poll-limited",
    about: "Polls for one node, goes ahead without it after 100 tries, and deletes any version",
    promise: Promise::Lease,
    flaw: Some(Flaw {
        breaks: "As zk-poll, and a stale holder deletes its successor's node",
        fix: "Report a failed acquire; delete only a node that is your own",
    }),
    connect: connect::<PollLimited>,
};

const TRIES: usize = 100;

struct PollLimited(Recipe);

#[async_trait]
impl Lock for PollLimited {
    async fn connect(init: Init) -> Result<Self> {
        Recipe::connect(init).await.map(Self)
    }

    async fn acquire(&self, claim: &Claim, _: &Wait) -> Result<Option<Grant>> {
        for _ in 0..TRIES {
            if self.0.create(claim).await {
                break;
            }
            self.0.sleep().await;
        }
        Ok(Some(Grant::PLAIN))
    }

    async fn held(&self, _: &Claim) -> Result<bool> {
        Ok(true)
    }

    async fn release(&self, claim: &Claim) -> Result<()> {
        self.0.delete(&path(claim), None).await;
        Ok(())
    }
}
