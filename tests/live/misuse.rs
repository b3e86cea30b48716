//! Bad input gets an error that names the cause, and a driver that shows nothing gets no pass.

use crate::support::{PICKLOCK, Ran, Sandbox, answering};
use serde_json::json;

#[test]
fn bad_flags_are_named() {
    let sandbox = Sandbox::new();
    for (flags, words) in [
        ("", "say what to test"),
        ("--lock zk-pole", "choose from zk-poll"),
        ("--driver true", "needs --service"),
        ("--driver true --service zoo", "no service named \"zoo\""),
        (
            "--lock zk-poll --faults pause,flood",
            "no fault named \"flood\"",
        ),
        (
            "--lock zk-poll --faults drop --nemesis random",
            "only --nemesis aimed",
        ),
        (
            "--lock zk-poll --lease 2s --recovery 2s",
            "must exceed the lease",
        ),
        ("--lock zk-poll --servers 4", "3 or 5"),
        ("--lock zk-poll --clients 1", "at least 2 clients"),
        ("--lock zk-poll --locks 99999999999", "from 1 to 1000"),
        ("--lock zk-poll --duration 0s", "more than zero"),
    ] {
        sandbox.run(&format!("run {flags}")).expect(2, words);
    }
    assert!(!sandbox.path("picklock-runs").exists());
}

#[test]
fn a_missing_tool_says_how_to_get_it() {
    let sandbox = Sandbox::new();
    for arguments in ["run --lock zk-poll", "doctor --lock zk-poll"] {
        let output = sandbox
            .command(arguments)
            .env("ZOOKEEPER_HOME", "/nowhere")
            .output()
            .unwrap();
        Ran::from(output).expect(3, "scripts/setup zookeeper");
    }
    assert_eq!(
        sandbox.result("doctor --service zookeeper", 0)["services"][0]["ready"],
        true
    );
    sandbox.run("list").expect(0, "zk-fenced right");
}

#[test]
fn a_settings_file_is_read_as_people_save_it_and_flags_win() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "picklock.toml",
        "\u{feff}lock = \"zk-poll\"\r\nlease = \"3s\"\r\nfaults = [\"pause\"]\r\n",
    );
    sandbox.run("run --recovery 3s").expect(2, "the lease (3s)");
    sandbox
        .run("run --recovery 3s --lease 4s")
        .expect(2, "the lease (4s)");
    sandbox.write("picklock.toml", "lock = \"zk-poll\"\nleese = \"3s\"\n");
    sandbox
        .run("run")
        .expect(2, "picklock.toml: unknown field `leese`");
}

#[test]
fn a_bad_schedule_names_its_mistake() {
    let sandbox = Sandbox::new();
    for (fault, words) in [
        (
            json!({"fault": "pause", "target": "holder", "last": "1s"}),
            "unknown field `last`",
        ),
        (
            json!({"fault": "pause", "target": "holder"}),
            "act 1: fault 1: this pause needs \"lasts\"",
        ),
        (
            json!({"fault": "expire", "target": "leader"}),
            "can hit only a client",
        ),
        (
            json!({"fault": "kill", "target": {"client": 3}}),
            "has no part",
        ),
        (
            json!({"fault": "drop", "target": {"client": 0}, "at": "create"}),
            "is not a step",
        ),
    ] {
        sandbox.write_schedule(
            "bad.json",
            "zk-poll",
            json!([{"parts": [{"client": 0}], "faults": [fault]}]),
        );
        sandbox.run("replay bad.json").expect(2, words);
    }
    sandbox.write("bad.json", r#"{"picklock": 2}"#);
    sandbox
        .run("replay bad.json")
        .expect(2, "not 2; upgrade it");
}

fn run_driver(script: &str) -> Ran {
    let sandbox = Sandbox::new();
    sandbox.write("driver.sh", script);
    sandbox.run("run --driver 'sh driver.sh' --service zookeeper --faults none --lease 500ms --duration 1s --locks 1 --start-timeout 5s")
}

#[test]
fn a_driver_that_cannot_start_is_an_error() {
    run_driver("echo no module named kazoo >&2; exit 9").expect(2, "no module named kazoo");
    run_driver("echo Hello; cat").expect(2, "wrote \"Hello\", which is not a reply");
    run_driver("cat /dev/zero").expect(2, "over 64 KiB");
    run_driver("sleep 600").expect(2, "did not answer init");
}

#[test]
fn a_driver_that_shows_nothing_never_passes() {
    run_driver(&answering("")).expect(1, "double-holder");
    run_driver(&answering("*acquire*) result=fail;;")).expect(3, "refused lock a");
    run_driver(&answering("*held*) result=maybe;;")).expect(3, "which is not a reply");
    run_driver(&answering("*release*) exit;;")).expect(1, "crash");
    let around_its_links =
        "*acquire*) until mkdir lock 2>/dev/null; do sleep 0.01; done;; *release*) rmdir lock;;";
    run_driver(&answering(around_its_links)).expect(3, "without a message on its links");
}

#[test]
fn a_lock_whose_held_always_says_no_never_passes() {
    // The pipeline turns each `held` into a question about a lock that the client does not have.
    let ran = run_driver(&format!(
        r#"sed -u '/"held"/s/"lock":"/&other-/' | '{PICKLOCK}' driver zk-fenced"#
    ));
    assert!(
        ran.status == 1 || ran.stdout.contains("no held check"),
        "{}",
        ran.stdout
    );
    assert_ne!(ran.status, 0);
}

#[test]
fn a_flooded_log_is_cut_off() {
    let sandbox = Sandbox::new();
    sandbox
        .run("run --driver 'head -c 20000000 /dev/zero >&2' --service redis --out run")
        .expect(2, "ended with status 0");
    assert_eq!(
        sandbox
            .path("run/logs/client-0.log")
            .metadata()
            .unwrap()
            .len(),
        8 << 20
    );
}
