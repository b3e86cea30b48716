//! However a run ends, it leaves no process and a history that can be checked.

use crate::processes::{Family, eventually, is_frozen, name};
use crate::support::{Ran, Sandbox};
use serde_json::json;
use std::process::{Child, Command};

pub fn signal(id: u32, name: &str) {
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -s {name} {id}")])
            .status()
            .unwrap()
            .success()
    );
}

/// A run in which a client is frozen for a long time.
fn start(sandbox: &Sandbox) -> (Child, Family) {
    let pause = json!({"fault": "pause", "target": "holder", "after": "100ms", "lasts": "5m"});
    sandbox.write_schedule(
        "long.json",
        "zk-fenced",
        json!([{"parts": [{"client": 0}, {"client": 1}], "faults": [pause]}]),
    );
    let harness = sandbox
        .command("run --schedule long.json --proxy toxiproxy --out run")
        .spawn()
        .unwrap();
    let mut family = Family::default();
    eventually("a client is frozen", || {
        family.look(harness.id()).into_iter().any(is_frozen)
    });
    (harness, family)
}

#[test]
fn a_signal_leaves_no_child_and_a_history() {
    for name in ["INT", "TERM", "KILL"] {
        let sandbox = Sandbox::new();
        let (harness, family) = start(&sandbox);
        signal(harness.id(), name);
        let ran = Ran::from(harness.wait_with_output().unwrap());
        if name == "KILL" {
            eventually("every child is gone", || family.survivors().is_empty());
        } else {
            ran.expect(3, "interrupted");
            assert_eq!(family.survivors(), [0; 0]);
            assert_eq!(sandbox.json("run/result.json")["verdict"], "inconclusive");
        }
        assert!(
            sandbox.result("check run/history.jsonl", 0)["stats"]["grants"].as_u64() >= Some(1)
        );
    }
}

#[test]
fn a_dead_toxiproxy_or_server_is_inconclusive() {
    for (program, words) in [
        ("toxiproxy", "Toxiproxy ended by itself"),
        ("java", "ended by itself"),
    ] {
        let sandbox = Sandbox::new();
        let (harness, mut family) = start(&sandbox);
        signal(
            family
                .look(harness.id())
                .into_iter()
                .find(|&id| name(id).starts_with(program))
                .unwrap(),
            "KILL",
        );
        Ran::from(harness.wait_with_output().unwrap()).expect(3, words);
    }
}

#[test]
fn a_frozen_harness_is_a_pause_of_every_client_and_no_finding() {
    let sandbox = Sandbox::new();
    let parts = json!([{"client": 0, "hold": "30ms"}, {"client": 1, "hold": "30ms"}]);
    sandbox.write_schedule(
        "busy.json",
        "zk-fenced",
        json!([{"parts": parts, "busy": "8s"}]),
    );
    let harness = sandbox
        .command("run --schedule busy.json --promise lease --out run")
        .spawn()
        .unwrap();
    eventually("locks change hands", || {
        sandbox
            .path("run/history.jsonl")
            .metadata()
            .is_ok_and(|file| file.len() > 5000)
    });
    signal(harness.id(), "STOP");
    std::thread::sleep(std::time::Duration::from_secs(5));
    signal(harness.id(), "CONT");
    Ran::from(harness.wait_with_output().unwrap()).expect(3, "the machine stood still");
    assert!(
        sandbox.result("check run/history.jsonl", 0)["stats"]["unplanned"]["pause"].as_u64()
            >= Some(1)
    );
}

#[test]
fn without_toxiproxy_the_built_in_links_serve() {
    let sandbox = Sandbox::new();
    let run = |flags| {
        let mut command = sandbox.command(&format!(
            "run --lock zk-fenced --faults none --duration 1s --lease 1s --locks 1 {flags}"
        ));
        command.env("TOXIPROXY", "/nowhere");
        Ran::from(command.output().unwrap())
    };
    run("--out run").expect(0, "the built-in links serve");
    assert_eq!(sandbox.json("run/result.json")["proxy"], "builtin");
    run("--proxy toxiproxy").expect(3, "Toxiproxy was not found. Install it");
}
