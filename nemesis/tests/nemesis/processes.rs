use picklock_nemesis::process::{Port, Process};
use std::process::Stdio;
use std::time::Duration;
use std::{env, fs};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

/// A pipeline and a daemon, all deaf to polite signals.
async fn unruly_tree() -> (Process, Vec<u32>) {
    let mut command = Command::new("sh");
    command.args([
        "-c",
        "trap '' TERM HUP; (setsid sleep 600 &); sleep 600 | (echo ready; exec sleep 600)",
    ]);
    command.stdout(Stdio::piped());
    let mut process = Process::spawn(command).await.unwrap();
    BufReader::new(process.stdout.take().unwrap())
        .read_line(&mut String::new())
        .await
        .unwrap();
    let ids = process.ids();
    assert_eq!(ids.len(), 4);
    (process, ids)
}

fn state(id: &u32) -> Option<char> {
    fs::read_to_string(format!("/proc/{id}/stat"))
        .ok()?
        .rsplit_once(") ")?
        .1
        .chars()
        .next()
}

async fn eventually(condition: impl Fn() -> bool) {
    let holds = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), holds)
        .await
        .unwrap();
}

#[tokio::test]
async fn a_whole_tree_is_frozen_resumed_and_killed() {
    let (process, ids) = unruly_tree().await;
    process.pause();
    eventually(|| ids.iter().all(|id| state(id) == Some('T'))).await;
    process.resume();
    eventually(|| ids.iter().all(|id| state(id) == Some('S'))).await;
    process.pause();
    process.kill().await;
    assert!(ids.iter().all(|id| state(id).is_none()));
}

#[tokio::test]
async fn a_frozen_tree_does_not_outlive_a_panic() {
    if env::var_os("PANIC_WITH_CHILDREN").is_some() {
        let (process, ids) = unruly_tree().await;
        process.pause();
        // Not even a destructor may be needed.
        std::mem::forget(process);
        panic!("children {ids:?} end");
    }
    let mut harness = Command::new(env::current_exe().unwrap());
    harness
        .arg("a_frozen_tree_does_not_outlive_a_panic")
        .env("PANIC_WITH_CHILDREN", "1");
    let output = String::from_utf8(harness.output().await.unwrap().stdout).unwrap();
    let listed = output
        .split_once("children ")
        .unwrap()
        .1
        .split_once(" end")
        .unwrap()
        .0;
    let ids: Vec<u32> = serde_json::from_str(listed).unwrap();
    eventually(|| ids.iter().all(|id| state(id).is_none())).await;
}

#[tokio::test]
async fn an_exit_status_comes_through_and_a_missing_program_is_named() {
    let mut command = Command::new("sh");
    command.args(["-c", "exit 7"]);
    assert_eq!(Process::spawn(command).await.unwrap().ended().await, 7);
    let error = Process::spawn(Command::new("no-such-program"))
        .await
        .err()
        .unwrap();
    assert_eq!(error.to_string(), "cannot start no-such-program");
}

#[test]
fn a_reserved_port_refuses_until_a_server_listens_on_it() {
    let port = Port::reserve().unwrap();
    assert!(std::net::TcpStream::connect(port.address()).is_err());
    let _server = std::net::TcpListener::bind(port.address()).unwrap();
    assert!(std::net::TcpStream::connect(port.address()).is_ok());
}
