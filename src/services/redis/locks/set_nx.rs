use super::recipe::Recipe;
use crate::driver::{Claim, Grant, Init, Lock, Wait, async_trait};
use crate::services::{BuiltinLock, Flaw, connect};
use anyhow::Result;
use picklock_histories::Promise;

pub const LOCK: BuiltinLock = BuiltinLock {
    name: "redis-set-nx",
    about: "SET NX with an expiry and a constant value, and DEL",
    promise: Promise::Lease,
    flaw: Some(Flaw {
        breaks: "A holder outlives its key unawares, and then deletes its successor's",
        fix: "Renew the key and stop believing when that fails; delete it only if it has your random value",
    }),
    connect: connect::<SetNx>,
};

struct SetNx(Recipe);

#[async_trait]
impl Lock for SetNx {
    async fn connect(init: Init) -> Result<Self> {
        Ok(Self(Recipe::new(&init)))
    }

    async fn acquire(&self, claim: &Claim, _: &Wait) -> Result<Option<Grant>> {
        self.0.set(claim, "locked").await;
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
