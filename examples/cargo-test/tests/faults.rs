//! The lock under faults. Needs `redis-server`.

use picklock::driver::{Claim, Grant, Holds, Init, Lock, Result, Wait, async_trait};
use picklock::testing::{Kind, Test};
use picklock_example::{Guard, Locks};
use std::time::Duration;

const LEASE: Duration = Duration::from_secs(1);

/// How an application uses the lock: a `CAREFUL` one asks its guard whether it is still valid.
struct Application<const CAREFUL: bool> {
    locks: Locks,
    guards: Holds<Guard>,
}

#[async_trait]
impl<const CAREFUL: bool> Lock for Application<CAREFUL> {
    async fn connect(init: Init) -> Result<Self> {
        Ok(Self {
            locks: Locks::open(&init.servers[0], init.lease())?,
            guards: Holds::default(),
        })
    }

    async fn acquire(&self, claim: &Claim, wait: &Wait) -> Result<Option<Grant>> {
        loop {
            if let Some(guard) = self.locks.try_lock(&claim.lock).await? {
                self.guards.enter(claim, guard);
                return Ok(Some(Grant::PLAIN));
            }
            if !wait.pause(LEASE / 10).await {
                return Ok(None);
            }
        }
    }

    async fn held(&self, claim: &Claim) -> Result<bool> {
        let guard = self.guards.get(claim);
        Ok(guard.is_some_and(|guard| !CAREFUL || guard.is_valid()))
    }

    async fn release(&self, claim: &Claim) -> Result<()> {
        if let Some(guard) = self.guards.leave(claim) {
            self.locks.unlock(&guard).await?;
        }
        Ok(())
    }
}

#[test]
fn an_application_that_checks_its_guard_is_safe() {
    Test::of::<Application<true>>("redis")
        .lease(LEASE)
        .duration(Duration::from_secs(8))
        .run()
        .assert_pass();
}

#[test]
fn one_that_does_not_overlaps_its_successor() {
    let tested = Test::of::<Application<false>>("redis")
        .lease(LEASE)
        .faults("partition")
        .run();
    assert!(tested.found(Kind::DoubleHolder), "{tested:?}");
}
