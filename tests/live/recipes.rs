//! Each flawed lock is caught by a plain run, with the finding that its flaw should give.

use crate::support::{Sandbox, kinds};

/// A recipe has several flaws, so the run goes on until this one shows.
pub fn caught(lock: &str, faults: &str, kind: &str) {
    let arguments = format!(
        "run --lock {lock} --faults {faults} --seed 1 --lease 1s --duration 90s --stop-on {kind}"
    );
    let result = Sandbox::new().result(&arguments, 1);
    assert!(kinds(&result).contains(&kind), "{result}");
}

macro_rules! recipes {
    ($($test:ident: $lock:literal under $faults:literal gives $kind:literal,)*) => {
        $(#[test]
        fn $test() {
            caught($lock, $faults, $kind);
        })*
    };
}

recipes! {
    zk_poll_orphans_its_node: "zk-poll" under "drop" gives "stall",
    zk_poll_limited_outstays_a_partition: "zk-poll-limited" under "partition" gives "double-holder",
    zk_watch_sleeps_through_a_release: "zk-watch" under "delay" gives "stall",
    zk_queue_stalls_by_itself: "zk-queue" under "none" gives "stall",
    zk_queue_checked_stalls_behind_a_try_lock: "zk-queue-checked" under "none" gives "stall",
}

#[test]
fn without_faults_zk_poll_passes() {
    let result = Sandbox::new().result(
        "run --lock zk-poll --faults none --lease 3s --duration 6s --locks 4",
        0,
    );
    assert_eq!(result["stats"]["faults"], serde_json::json!({}));
    assert_eq!(result["stats"]["lost_updates"], 0);
}

#[test]
fn a_finding_is_told_in_words_and_its_history_agrees() {
    let sandbox = Sandbox::new();
    let ran =
        sandbox.run("run --lock zk-poll --faults partition --stop-on double-holder --out 'my run'");
    for words in [
        "double-holder after partition",
        "still claimed it",
        "was cut off",
        "picklock replay 'my run'",
    ] {
        ran.expect(1, words);
    }
    assert!(sandbox.path("my run/logs/server-0.log").exists());
    assert_eq!(
        sandbox.result("check 'my run/history.jsonl'", 1)["findings"],
        sandbox.json("my run/result.json")["findings"]
    );

    let history = sandbox.lines("my run/history.jsonl");
    sandbox
        .run("run --lock zk-poll --out 'my run'")
        .expect(2, "already holds a run");
    assert_eq!(sandbox.lines("my run/history.jsonl"), history);
}

#[test]
fn random_faults_pause_for_a_stall_to_show() {
    let arguments = "run --lock redis-setnx --nemesis random --faults kill --clients 2 --seed 1 --lease 1s --duration 2m --stop-on stall --out run";
    let sandbox = Sandbox::new();
    sandbox.result(arguments, 1);
    let planned = sandbox.json("run/schedule.json")["acts"][0]["scene"]["faults"]
        .as_array()
        .unwrap()
        .len();
    assert!(crate::support::faults(&sandbox.lines("run/history.jsonl")).len() < planned / 2);
}
