//! `picklock vet`, on a right driver and on pipelines that spoil one thing about it.

use crate::support::{PICKLOCK, Sandbox};
use serde_json::Value;

/// No check comes near this lease, however busy the machine is.
const UNHURRIED: &str = "--service redis --lease 2m";
/// For drivers that never answer.
const IMPATIENT: &str = "--service redis --lease 2s --recovery 3s";

/// `DRIVER` in the command stands for the built-in `lock`.
fn vet(command: &str, lock: &str, flags: &str, status: i32) -> Vec<Value> {
    let driver = format!("{} driver {lock}", shlex::try_quote(PICKLOCK).unwrap());
    let command = command.replace("DRIVER", &driver);
    let arguments = format!(
        "vet --driver {} {flags}",
        shlex::try_quote(&command).unwrap()
    );
    let result = Sandbox::new().result(&arguments, status);
    result["checks"].as_array().unwrap().clone()
}

fn having<'a>(checks: &'a [Value], status: &str) -> Vec<&'a str> {
    let chosen = checks.iter().filter(|check| check["status"] == status);
    chosen
        .map(|check| check["name"].as_str().unwrap())
        .collect()
}

#[test]
fn a_right_driver_passes_though_it_is_slow_to_start_forks_and_is_a_pipeline() {
    let command = "(sleep 600 &); sleep 1; cat | DRIVER | cat";
    let checks = vet(command, "zk-fenced", "--service zookeeper --lease 10s", 0);
    let mut passed = having(&checks, "pass");
    assert_eq!(passed.len(), checks.len(), "{checks:?}");
    passed.retain(|name| ["turn", "timeout", "workers", "cancel", "shared", "exit"].contains(name));
    assert_eq!(passed.len(), 6);
}

#[test]
fn a_driver_that_says_ok_to_everything_fails_all_that_it_claims() {
    let can = r#"["timeout","workers","cancel","reenter","shared","downgrade","permits","fair"]"#;
    let command =
        format!(r#"sed -uE 's/^\{{"id":([0-9]+).*/{{"id":\1,"result":"ok","can":{can}}}/'"#);
    let checks = vet(&command, "", UNHURRIED, 1);
    assert_eq!(
        having(&checks, "fail").join(" "),
        "can links blocking timeout workers cancel reenter shared downgrade permits"
    );
    assert_eq!(having(&checks, "warning"), ["released"]);
}

#[test]
fn each_mistake_is_named_with_its_remedy() {
    let hurried_start = format!("{UNHURRIED} --start-timeout 2s");
    for (command, flags, name, words) in [
        (
            "echo Connecting; DRIVER",
            UNHURRIED,
            "init",
            "logs to standard error",
        ),
        (
            "DRIVER | sed s/x/x/",
            &hurried_start,
            "init",
            "flush each reply",
        ),
        (
            "echo no such module >&2",
            UNHURRIED,
            "init",
            "no such module",
        ),
        (
            r#"DRIVER | sed -u 's/"id":2,/"id":9,/'"#,
            UNHURRIED,
            "turn",
            "request 9, which is not open",
        ),
        (
            "DRIVER | sed -u '3i got it'",
            UNHURRIED,
            "turn",
            "wrote \"got it\"",
        ),
        (
            "sed -u 2q | DRIVER",
            UNHURRIED,
            "turn",
            "ended instead of answering",
        ),
        (
            r#"sed -u '/"held"/s/"lock":"/&x/' | DRIVER"#,
            UNHURRIED,
            "turn",
            "held answered fail",
        ),
        (
            r#"sed -uE 's/"worker":([0-9]+),"lock":"/&\1-/' | DRIVER"#,
            UNHURRIED,
            "blocking",
            "the same key",
        ),
        (
            r#"sed -u '/timeout_ms/!s/}$/,"timeout_ms":0}/' | DRIVER"#,
            UNHURRIED,
            "blocking",
            "try in a loop",
        ),
        (
            "DRIVER; sleep 600",
            IMPATIENT,
            "exit",
            "after its input ended",
        ),
    ] {
        let checks = vet(command, "redis-lease", flags, 1);
        let check = checks.iter().find(|check| check["name"] == name).unwrap();
        let advice = check["advice"].as_str().unwrap_or_default();
        assert!(
            check["status"] == "fail" && advice.contains(words),
            "{command}: {checks:?}"
        );
    }
}

#[test]
fn one_key_for_every_name_is_caught() {
    let command =
        r#"sed -u 's/"lock":"[^"]*"/"lock":"x"/' | DRIVER | sed -u 's/"can":\[.*\]/"can":[]/'"#;
    let checks = vet(command, "redis-setnx", IMPATIENT, 1);
    assert_eq!(having(&checks, "fail"), ["names"]);
}
