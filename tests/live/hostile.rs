//! Drivers and machines that misbehave: no hang, no panic, bounded memory, and nothing left behind.

use crate::processes::{Family, eventually};
use crate::support::{PICKLOCK, Ran, Sandbox, answering};
use serde_json::json;
use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::process::{Child, Command, Stdio};

const MOST_KILOBYTES: u64 = 150_000;
const SHORT: &str = "--faults none --duration 1s --locks 1";

fn peak_kilobytes(id: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?;
    peak.split_whitespace().next()?.parse().ok()
}

#[track_caller]
fn watch(mut harness: Child) -> Ran {
    let (mut family, mut peak) = (Family::default(), 0);
    eventually("the run ends", || {
        family.look(harness.id());
        peak = peak_kilobytes(harness.id()).unwrap_or(peak);
        harness.try_wait().unwrap().is_some()
    });
    assert!((1..MOST_KILOBYTES).contains(&peak), "{peak} kB");
    assert_eq!(family.survivors(), [0; 0]);
    harness.wait_with_output().unwrap().into()
}

fn run_driver(script: &str) -> Ran {
    let sandbox = Sandbox::new();
    sandbox.write("driver.sh", script);
    let flags = format!("--service redis --lease 1s --recovery 1500ms {SHORT}");
    let mut command = sandbox.command(&format!("run --driver 'sh driver.sh' {flags}"));
    watch(command.spawn().unwrap())
}

#[test]
fn a_driver_that_goes_silent_stalls() {
    run_driver(&answering("*acquire*) continue;;")).expect(1, "stall");
}

#[test]
fn a_driver_that_floods_is_named() {
    let replies = r#"*acquire*) yes '{"id":1,"result":"fail"}';;"#;
    run_driver(&answering(replies)).expect(3, "which is not open");
    run_driver(&answering("*acquire*) cat /dev/zero;;")).expect(3, "over 64 KiB");
    run_driver(&answering("*acquire*) yes '';;")).expect(3, "blank lines");
}

#[test]
fn a_driver_that_forks_and_ignores_signals_is_ended() {
    let stubborn = "trap '' TERM INT HUP PIPE; (setsid sleep 600 &); sleep 600 &";
    let script = format!(
        "{stubborn}\n{}\nsleep 600",
        answering("*acquire*) continue;;")
    );
    run_driver(&script).expect(1, "stall");
}

#[test]
fn four_runs_share_a_folder_while_the_usual_ports_are_taken() {
    // A port that cannot be had here is taken already.
    let _taken = [6379, 8474].map(|port| TcpListener::bind(("127.0.0.1", port)));
    let sandbox = Sandbox::new();
    let start = |_| {
        let mut command = sandbox.command(&format!("run --lock redis-lease --seed 1 {SHORT}"));
        command.env("TMPDIR", sandbox.path("")).spawn().unwrap()
    };
    for harness in [0; 4].map(start) {
        Ran::from(harness.wait_with_output().unwrap()).expect(0, "PASS");
    }
    let count = |folder| sandbox.path(folder).read_dir().unwrap().count();
    assert_eq!((count(""), count("picklock-runs")), (1, 4));
}

#[test]
fn a_low_limit_on_open_files_means_fewer_lanes_or_a_refusal() {
    let sandbox = Sandbox::new();
    let run = |limit: u32| {
        let run = "run --lock redis-lease --faults none --duration 1s";
        let script = format!("ulimit -n {limit}; exec \"$0\" {run}");
        let mut command = Command::new("sh");
        command.args(["-c", &script, PICKLOCK]).stdin(Stdio::null());
        Ran::from(command.current_dir(sandbox.path("")).output().unwrap())
    };
    run(200).expect(0, "PASS");
    run(64).expect(3, "the limit is 64; raise it with `ulimit -n`");
}

#[test]
fn a_full_disk_is_no_pass() {
    for file in ["messages.jsonl", "scenes.jsonl"] {
        let sandbox = Sandbox::new();
        symlink("/dev/full", sandbox.path(file)).unwrap();
        sandbox
            .run(&format!("run --lock redis-lease --out . {SHORT}"))
            .expect(3, &format!("cannot write {file}: No space left"));
    }
}

#[test]
fn a_result_that_cannot_be_saved_is_no_pass_and_loses_no_finding() {
    for (lock, status, words) in [
        ("redis-lease", 3, "result.json: No space left"),
        ("redis-set-nx", 1, "double-holder"),
    ] {
        let sandbox = Sandbox::new();
        let parts = json!([{"client": 0, "hold": "3s"}, {"client": 1, "hold": "100ms"}]);
        sandbox.write_schedule("long.json", lock, json!([{ "parts": parts }]));
        let mut command = sandbox.command("run --schedule long.json --out run");
        let harness = command.spawn().unwrap();
        eventually("the folder is claimed", || {
            sandbox.path("run/logs").exists()
        });
        symlink("/dev/full", sandbox.path("run/result.json")).unwrap();
        watch(harness).expect(status, words);
        assert!(!sandbox.path("run/result.json").exists());
    }
}

#[test]
fn a_vetting_that_cannot_be_saved_is_no_pass_and_loses_no_check() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("vet --lock redis-lease --lease 2m --out run");
    let harness = command.spawn().unwrap();
    eventually("the folder is claimed", || {
        sandbox.path("run/logs").exists()
    });
    symlink("/dev/full", sandbox.path("run/result.json")).unwrap();
    let ran = watch(harness);
    ran.expect(3, "result.json: No space left");
    ran.expect(3, "✓ blocking");
}
