//! The client's half of a Redis lock that is right: waiting, renewing, and when to stop believing.

use crate::driver::{Can, Claim, Grant, Holds, Init, Lock, Wait, async_trait};
use anyhow::Result;
use parking_lot::Mutex;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use tokio::time::sleep;

/// The part of a lease that a holder relies on. The rest covers clocks that run at different
/// speeds, and the time between a check and the work that it guards.
const TRUSTED: f64 = 0.75;
const RENEWALS_PER_LEASE: u32 = 6;
const TRIES_PER_LEASE: u32 = 20;

/// The server's half: a key that bears its owner's value until it expires.
#[async_trait]
pub trait Keeper: Send + Sync + 'static {
    /// `patience` is how long to wait for any one answer.
    fn new(init: &Init, patience: Duration) -> Self;

    /// `None` if the key was not taken, or if that is not known.
    async fn take(&self, key: &str, value: &str) -> Option<Grant>;

    /// Whether the key is known to have had this value, and now has a full lease.
    async fn renew(&self, key: &str, value: &str) -> bool;

    /// If this is lost, the key runs out by itself.
    async fn give_up(&self, key: &str, value: &str);
}

pub struct Leased<K> {
    keeper: Arc<K>,
    lease: Duration,
    holds: Holds<Arc<Hold>>,
}

struct Hold {
    key: String,
    value: String,
    grant: Grant,
    /// Counted from when a request was sent: its reply may have taken any time to come.
    trusted_until: Mutex<Instant>,
}

impl Hold {
    fn is_trusted(&self) -> bool {
        Instant::now() < *self.trusted_until.lock()
    }
}

#[async_trait]
impl<K: Keeper> Lock for Leased<K> {
    async fn connect(init: Init) -> Result<Self> {
        Ok(Self {
            // Short enough that a holder outlives one silent connection.
            keeper: Arc::new(K::new(&init, init.lease() / 3)),
            lease: init.lease(),
            holds: Holds::default(),
        })
    }

    fn can(&self) -> Vec<Can> {
        vec![Can::Timeout, Can::Workers, Can::Cancel, Can::Reenter]
    }

    async fn acquire(&self, claim: &Claim, wait: &Wait) -> Result<Option<Grant>> {
        let hold = match self.holds.get(claim) {
            Some(hold) => Some(hold).filter(|hold| hold.is_trusted()),
            None => loop {
                let hold = self.try_once(&claim.lock).await;
                // At random, so that rivals do not collide again and again.
                let pause = (self.lease / TRIES_PER_LEASE).mul_f64(rand::random_range(0.5..1.5));
                if hold.is_some() || !wait.pause(pause).await {
                    break hold;
                }
            },
        };
        Ok(hold.map(|hold| {
            self.holds.enter(claim, hold.clone());
            hold.grant
        }))
    }

    async fn held(&self, claim: &Claim) -> Result<bool> {
        Ok(self.holds.get(claim).is_some_and(|hold| hold.is_trusted()))
    }

    async fn release(&self, claim: &Claim) -> Result<()> {
        if let Some(hold) = self.holds.leave(claim) {
            self.keeper.give_up(&hold.key, &hold.value).await;
        }
        Ok(())
    }
}

impl<K: Keeper> Leased<K> {
    async fn try_once(&self, key: &str) -> Option<Arc<Hold>> {
        // New for each try, so that a late message from an earlier one cannot touch this hold.
        let value = format!("{:032x}", rand::random::<u128>());
        let trusted_until = Instant::now() + self.lease.mul_f64(TRUSTED);
        let grant = self.keeper.take(key, &value).await?;
        if Instant::now() >= trusted_until {
            self.keeper.give_up(key, &value).await;
            return None;
        }
        let hold = Arc::new(Hold {
            key: key.to_owned(),
            value,
            grant,
            trusted_until: Mutex::new(trusted_until),
        });
        let keeper = self.keeper.clone();
        tokio::spawn(keep_renewing(keeper, Arc::downgrade(&hold), self.lease));
        Some(hold)
    }
}

/// Until the hold is released, or has gone unconfirmed for too long.
async fn keep_renewing(keeper: Arc<impl Keeper>, hold: Weak<Hold>, lease: Duration) {
    loop {
        sleep(lease / RENEWALS_PER_LEASE).await;
        let Some(hold) = hold.upgrade().filter(|hold| hold.is_trusted()) else {
            return;
        };
        let asked = Instant::now();
        if keeper.renew(&hold.key, &hold.value).await && hold.is_trusted() {
            *hold.trusted_until.lock() = asked + lease.mul_f64(TRUSTED);
        }
    }
}
