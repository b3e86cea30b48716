use crate::support::{Sandbox, faults, is, time};
use serde_json::json;

#[test]
fn a_cut_off_leader_of_five_is_replaced() {
    let cut = json!({"fault": "partition", "target": "leader", "lasts": "4s"});
    let name_the_leader =
        json!({"fault": "latency", "target": "leader", "latency": "1ms", "lasts": "1ms"});
    let parts = json!([{"client": 0, "hold": "20ms"}, {"client": 1, "hold": "20ms"}]);
    let sandbox = Sandbox::new();
    sandbox.write_schedule(
        "cut.json",
        "zk-fenced",
        json!([{"parts": parts, "busy": "0s", "faults": [cut, name_the_leader]}]),
    );
    sandbox.result(
        "run --schedule cut.json --servers 5 --proxy builtin --out run",
        0,
    );
    let history = sandbox.lines("run/history.jsonl");
    let [(old, _), (new, _)] = faults(&history)[..] else {
        panic!("not every fault fired")
    };
    assert_ne!(old["servers"], new["servers"]);
}

#[test]
fn an_expired_sessions_node_vanishes() {
    let expire = json!({"fault": "expire", "target": "holder", "keep": "victim", "linger": "3s"});
    let sandbox = Sandbox::new();
    sandbox.write_schedule(
        "expire.json",
        "zk-poll",
        json!([{"parts": [{"client": 0}, {"client": 1}], "faults": [expire]}]),
    );
    sandbox.result("run --schedule expire.json --promise strict --out run", 1);
    let history = sandbox.lines("run/history.jsonl");
    let grants: Vec<_> = history
        .iter()
        .filter(|line| is(line, "ok", "acquire"))
        .collect();
    let release = history
        .iter()
        .find(|line| is(line, "invoke", "release") && line["client"] == grants[0]["client"])
        .unwrap();
    assert!(time(faults(&history)[0].0) < time(grants[1]) && time(grants[1]) < time(release));
}

#[test]
fn the_right_lock_passes_as_a_semaphore() {
    let result = Sandbox::new().result(
        "run --lock zk-fenced --permits 2 --lease 1s --duration 6s --locks 4 --faults kill,drop",
        0,
    );
    assert!(result["stats"]["grants"].as_u64() > Some(10));
}

#[test]
fn a_seed_gives_the_same_schedule_and_the_random_nemesis_raises_no_alarm() {
    let sandbox = Sandbox::new();
    let run = |out| {
        sandbox.result(&format!("run --lock zk-fenced --nemesis random --faults kill,expire --seed 5 --lease 1s --duration 8s --out {out}"), 0)
    };
    std::thread::scope(|scope| {
        ["one", "other"]
            .map(|out| scope.spawn(move || run(out)))
            .map(|run| run.join().unwrap())
    });
    assert_eq!(
        sandbox.json("one/schedule.json"),
        sandbox.json("other/schedule.json")
    );
}
