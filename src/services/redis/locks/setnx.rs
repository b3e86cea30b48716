use super::recipe::Recipe;
use crate::driver::{Claim, Grant, Init, Lock, Wait, async_trait};
use crate::services::{BuiltinLock, Flaw, connect};
use anyhow::Result;
use picklock_histories::Promise;
use redis::cmd;

pub const LOCK: BuiltinLock = BuiltinLock {
    name: "redis-setnx",
    about: "SETNX with no expiry, and DEL",
    promise: Promise::Lease,
    flaw: Some(Flaw {
        breaks: "The key stays for ever if its holder dies, or if a reply or the DEL is lost",
        fix: "Give the key an expiry in the command that sets it",
    }),
    connect: connect::<Setnx>,
};

struct Setnx(Recipe);

#[async_trait]
impl Lock for Setnx {
    async fn connect(init: Init) -> Result<Self> {
        Ok(Self(Recipe::new(&init)))
    }

    async fn acquire(&self, claim: &Claim, _: &Wait) -> Result<Option<Grant>> {
        self.0.insist(cmd("SETNX").arg((&claim.lock, 1))).await;
        Ok(Some(Grant::PLAIN))
    }

    async fn held(&self, _: &Claim) -> Result<bool> {
        Ok(true)
    }

    async fn release(&self, claim: &Claim) -> Result<()> {
        self.0.delete(claim).await;
        Ok(())
    }
}
