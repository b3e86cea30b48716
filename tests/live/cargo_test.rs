//! This test binary as its own driver.

use crate::support::{Sandbox, faults};
use picklock::driver::{Claim, Grant, Init, Lock, Result, Wait, async_trait};
use picklock::testing::{Kind, Test, Verdict};
use std::sync::Arc;
use std::time::Duration;

/// `redis-lease`, printing as it goes. With `DEAF`, it never learns of a loss.
struct Noisy<const DEAF: bool>(Arc<dyn Lock>);

#[async_trait]
impl<const DEAF: bool> Lock for Noisy<DEAF> {
    async fn connect(init: Init) -> Result<Self> {
        println!("connecting");
        let (_, builtin) = picklock::services::lock("redis-lease")?;
        (builtin.connect)(init).await.map(Self)
    }

    async fn acquire(&self, claim: &Claim, wait: &Wait) -> Result<Option<Grant>> {
        println!("acquiring");
        self.0.acquire(claim, wait).await
    }

    async fn held(&self, claim: &Claim) -> Result<bool> {
        Ok(DEAF || self.0.held(claim).await?)
    }

    async fn release(&self, claim: &Claim) -> Result<()> {
        self.0.release(claim).await
    }
}

fn short<L: Lock>(faults: &str) -> Test {
    let test = Test::of::<L>("redis").seed(1).faults(faults);
    let test = test.lease(Duration::from_secs(1));
    test.with(|options| options.locks = Some(2))
}

#[tokio::test]
async fn a_right_lock_passes_while_its_processes_are_frozen_and_killed() {
    let test = short::<Noisy<false>>("pause,kill").duration(Duration::from_secs(4));
    let sandbox = Sandbox::new();
    let tested = test
        .with(|options| options.out = Some(sandbox.path("run")))
        .run();
    tested.assert_pass();
    let history = sandbox.lines("run/history.jsonl");
    for kind in ["pause", "kill"] {
        let mut faults = faults(&history).into_iter();
        assert!(faults.any(|(start, _)| start["fault"] == kind && start["clients"][0].is_u64()));
    }
}

#[test]
fn a_flawed_lock_fails_with_its_finding_and_its_schedule_replays() {
    let tested = short::<Noisy<true>>("partition").run();
    assert!(tested.found(Kind::DoubleHolder), "{tested:?}");
    let panic = std::panic::catch_unwind(|| tested.assert_pass()).unwrap_err();
    let words = panic.downcast_ref::<String>().unwrap();
    assert!(words.contains("double-holder") && words.contains("report.html"));

    let folder = tested.folder.unwrap();
    let again = Test::of::<Noisy<true>>("redis").replay(&folder);
    assert_eq!(again.judgement.verdict, Verdict::Fail);
    for folder in [folder, again.folder.unwrap()] {
        assert!(folder.join("report.html").exists());
        std::fs::remove_dir_all(folder).unwrap();
    }
}

#[test]
fn an_audit_finds_the_flaw_too() {
    let tested = short::<Noisy<true>>("partition").audit();
    assert!(tested.found(Kind::DoubleHolder), "{tested:?}");
    std::fs::remove_dir_all(tested.folder.unwrap()).unwrap();
}

#[test]
#[should_panic = "there is no service named \"rediss\""]
fn wrong_settings_panic_with_their_cause() {
    Test::of::<Noisy<false>>("rediss").run().assert_pass();
}
