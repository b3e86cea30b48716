use super::recipe::Recipe;
use crate::driver::{Claim, Grant, Init, Lock, Wait, async_trait};
use crate::services::{BuiltinLock, Flaw, connect};
use anyhow::Result;
use picklock_histories::Promise;
use redis::cmd;

pub const LOCK: BuiltinLock = BuiltinLock {
    name: "redis-owner",
    about: "SET NX with the thread's id as the value; GET, compare and DEL",
    promise: Promise::Lease,
    flaw: Some(Flaw {
        breaks: "Other processes have the same thread id, and the key can change hands between GET and DEL",
        fix: "Use a random value, and compare and delete in one script",
    }),
    connect: connect::<Owner>,
};

struct Owner(Recipe);

#[async_trait]
impl Lock for Owner {
    async fn connect(init: Init) -> Result<Self> {
        Ok(Self(Recipe::new(&init)))
    }

    async fn acquire(&self, claim: &Claim, _: &Wait) -> Result<Option<Grant>> {
        self.0.set(claim, &thread_id()).await;
        Ok(Some(Grant::PLAIN))
    }

    async fn held(&self, _: &Claim) -> Result<bool> {
        Ok(true)
    }

    async fn release(&self, claim: &Claim) -> Result<()> {
        let owner = self
            .0
            .redis
            .ask::<String>(cmd("GET").arg(&claim.lock))
            .await;
        if owner.is_ok_and(|owner| owner == thread_id()) {
            self.0.delete(claim).await;
        }
        Ok(())
    }
}

fn thread_id() -> String {
    format!("{:?}", std::thread::current().id())
}
