use super::recipe::Recipe;
use crate::driver::{Claim, Grant, Init, Lock, Wait, async_trait};
use crate::services::{BuiltinLock, Flaw, connect};
use anyhow::Result;
use picklock_histories::Promise;
use redis::cmd;

pub const LOCK: BuiltinLock = BuiltinLock {
    name: "redis-setnx-expire",
    about: "SETNX, then EXPIRE, and DEL",
    promise: Promise::Lease,
    flaw: Some(Flaw {
        breaks: "The key stays for ever if its holder dies between SETNX and EXPIRE",
        fix: "Set the key and its expiry in one command: SET NX PX",
    }),
    connect: connect::<SetnxExpire>,
};

struct SetnxExpire(Recipe);

#[async_trait]
impl Lock for SetnxExpire {
    async fn connect(init: Init) -> Result<Self> {
        Ok(Self(Recipe::new(&init)))
    }

    async fn acquire(&self, claim: &Claim, _: &Wait) -> Result<Option<Grant>> {
        self.0.insist(cmd("SETNX").arg((&claim.lock, 1))).await;
        let seconds = self.0.lease.as_secs_f64().ceil() as u64;
        self.0
            .redis
            .ask::<()>(cmd("EXPIRE").arg((&claim.lock, seconds)))
            .await?;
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
