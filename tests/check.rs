//! `picklock check`, as people call it.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

const STALE_READ: &str = "{:process 0, :type :invoke, :f :read, :value nil}
{:process 0, :type :ok, :f :read, :value 0}
";

/// A paused holder wakes up after its successor's grant.
const PAUSED_HOLDER: &str = r#"{"picklock":1,"promise":"lease","lease_ms":1000,"recovery_ms":4000}
{"time":1,"process":0,"client":0,"type":"invoke","f":"acquire","lock":"a"}
{"time":2,"process":0,"client":0,"type":"ok","f":"acquire","lock":"a"}
{"time":3,"process":"nemesis","type":"info","f":"start","id":1,"fault":"pause","clients":[0]}
{"time":4,"process":1,"client":1,"type":"invoke","f":"acquire","lock":"a"}
{"time":5,"process":1,"client":1,"type":"ok","f":"acquire","lock":"a"}
{"time":6,"process":"nemesis","type":"info","f":"stop","id":1}
{"time":7,"process":0,"client":0,"type":"invoke","f":"held","lock":"a"}
{"time":8,"process":0,"client":0,"type":"ok","f":"held","lock":"a"}
"#;

/// The history is both the file `history` and standard input. Gives the status and both outputs.
fn check_in(folder: &Path, history: &str, arguments: &str) -> (i32, String, String) {
    fs::write(folder.join("history"), history).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_picklock"))
        .arg("check")
        .args(arguments.split(' '))
        .current_dir(folder)
        .stdin(fs::File::open(folder.join("history")).unwrap())
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (
        output.status.code().unwrap(),
        text(output.stdout),
        text(output.stderr),
    )
}

fn check(history: &str, arguments: &str) -> (i32, String, String) {
    check_in(tempfile::tempdir().unwrap().path(), history, arguments)
}

#[test]
fn flags_decide_the_status() {
    let cases = [
        (PAUSED_HOLDER, "history", 0),
        (PAUSED_HOLDER, "- --promise strict", 1),
        (PAUSED_HOLDER, "history --lease 5s", 2),
        (PAUSED_HOLDER, "history --lease 5s --recovery 6s", 0),
        (STALE_READ, "- --model register", 1),
        (STALE_READ, "history --model register --initial 0", 0),
        (STALE_READ, "history", 2),
        (STALE_READ, "missing --model register", 2),
        (
            &STALE_READ.repeat(2000),
            "history --model register --timeout 0s",
            3,
        ),
        (
            &STALE_READ.repeat(2000),
            "history --model register --memory 1kB",
            3,
        ),
    ];
    for (history, arguments, status) in cases {
        assert_eq!(check(history, arguments).0, status, "{arguments}");
    }
}

#[test]
fn a_failure_explains_itself() {
    let (_, output, _) = check(STALE_READ, "history --model register");
    assert!(
        output.contains("The read 0 by process 0, completed on line 2,"),
        "{output}"
    );
    assert!(
        output.contains("✗ lines 1-2  process 0  read 0\n"),
        "{output}"
    );
}

#[test]
fn a_torn_line_is_reported_and_a_broken_one_refused() {
    for (history, arguments, line) in [
        (PAUSED_HOLDER, "history --promise strict", 9),
        (STALE_READ, "history --model register", 2),
    ] {
        let (status, output, warning) = check(
            &history[..history.len() - 9],
            &format!("{arguments} --json"),
        );
        assert_eq!(status, 0);
        assert_eq!(
            serde_json::from_str::<Value>(&output).unwrap()["torn_line"],
            line
        );
        assert!(
            warning.contains(&format!("history: line {line}: ")),
            "{warning}"
        );

        let (status, _, error) = check(&history.replacen("invoke", "invite", 1), arguments);
        assert_eq!(status, 2);
        assert!(
            error.contains("history: line ") && error.contains("invite"),
            "{error}"
        );
    }
}

#[test]
fn a_saved_result_is_never_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let saved = |name| fs::read_to_string(folder.path().join("out").join(name)).unwrap();
    let broken = PAUSED_HOLDER.replace("held", "hold");
    assert_eq!(check_in(folder.path(), &broken, "- --out out").0, 2);
    let (_, output, _) = check_in(folder.path(), PAUSED_HOLDER, "- --out out --json");
    assert_eq!(
        check_in(folder.path(), STALE_READ, "- --out out --model register").0,
        2
    );
    assert_eq!(
        (saved("result.json"), saved("history.jsonl")),
        (output, PAUSED_HOLDER.into())
    );
}
