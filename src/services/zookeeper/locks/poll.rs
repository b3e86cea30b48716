use super::recipe::{Recipe, path};
use crate::driver::{Claim, Grant, Init, Lock, Wait, async_trait};
use crate::services::{BuiltinLock, Flaw, connect};
use anyhow::Result;
use picklock_histories::Promise;

pub const LOCK: BuiltinLock = BuiltinLock {
    name: "zk-poll",
    about: "Creates one ephemeral node, sleeping between tries",
    promise: Promise::Lease,
    flaw: Some(Flaw {
        breaks: "A holder that is cut off never learns of it; a lost reply or delete leaves the node behind",
        fix: "Stop believing once the session may have ended; find and delete your own node after an error",
    }),
    connect: connect::<Poll>,
};

struct Poll(Recipe);

#[async_trait]
impl Lock for Poll {
    async fn connect(init: Init) -> Result<Self> {
        Recipe::connect(init).await.map(Self)
    }

    async fn acquire(&self, claim: &Claim, _: &Wait) -> Result<Option<Grant>> {
        while !self.0.create(claim).await {
            self.0.sleep().await;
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
