//! One suite for every service, through one of its built-in locks.

use crate::processes::{Family, name, sockets};
use crate::support::{Ran, Sandbox, faults, is, time};
use picklock_nemesis::process::descendants;
use serde_json::{Value, json};
use std::thread::sleep;
use std::time::Duration;

macro_rules! suite {
    ($($service:ident: $lock:literal,)*) => {
        $(mod $service {
            #[test]
            fn keeps_to_its_links_and_leaves_nothing() {
                super::keeps_to_its_links_and_leaves_nothing($lock);
            }

            #[test]
            fn its_faults_are_real() {
                super::its_faults_are_real($lock);
            }
        })*

        #[test]
        fn every_service_is_in_the_suite() {
            let covered = [$(picklock::services::lock($lock).unwrap().0.name),*];
            assert!(picklock::services::SERVICES.iter().all(|service| covered.contains(&service.name)));
        }
    };
}

suite! {
    zookeeper: "zk-fenced",
    redis: "redis-lease",
    redis_sentinel: "redis-failover",
    redis_quorum: "redis-redlock",
    etcd: "etcd-lease",
    mysql: "mysql-get-lock",
    postgres: "postgres-advisory",
}

fn keeps_to_its_links_and_leaves_nothing(lock: &str) {
    let sandbox = Sandbox::new();
    let arguments =
        format!("run --lock {lock} --seed 1 --lease 1s --duration 13s --locks 4 --proxy toxiproxy");
    let mut harness = sandbox.command(&arguments).spawn().unwrap();
    let mut family = Family::default();
    let mut linked = 0;
    while harness.try_wait().unwrap().is_none() {
        linked += count_linked_connections(harness.id(), &family.look(harness.id()));
        sleep(Duration::from_millis(300));
    }
    let ran = Ran::from(harness.wait_with_output().unwrap());
    if picklock::services::lock(lock).unwrap().1.flaw.is_none() {
        ran.expect(0, "PASS");
    }
    assert!(linked > 0);
    assert_eq!(family.survivors(), [0; 0]);
}

/// Fails on a listener beyond loopback, and on a connection from a client or server to a server.
fn count_linked_connections(harness: u32, members: &[u32]) -> usize {
    // A keeper holds copies of the harness's sockets for an instant after its fork.
    let is_link = |id| {
        id == harness
            || ["toxiproxy", "keeper", "tokio"]
                .iter()
                .any(|link| name(id).starts_with(link))
    };
    let sockets = sockets(&[members, &[harness]].concat());
    let listeners: Vec<_> = sockets
        .iter()
        .filter(|socket| socket.peer_port.is_none())
        .collect();
    assert!(listeners.iter().all(|listener| listener.is_loopback));
    let mut linked = 0;
    for socket in sockets.iter().filter(|socket| !is_link(socket.owner)) {
        let Some(listener) = listeners
            .iter()
            .find(|listener| Some(&listener.port) == socket.peer_port.as_ref())
        else {
            continue;
        };
        let is_own =
            listener.owner == socket.owner || descendants(listener.owner).contains(&socket.owner);
        let (from, to) = (name(socket.owner), name(listener.owner));
        let has_ended = from.is_empty() || to.is_empty();
        assert!(
            is_own || has_ended || is_link(listener.owner),
            "{from} reached {to} around its link"
        );
        linked += 1;
    }
    linked
}

fn its_faults_are_real(lock: &str) {
    let on_holder =
        |fault: Value| json!({"parts": [{"client": 0}, {"client": 1}], "faults": [fault]});
    let on_servers = |kind| {
        let fault = json!({"fault": kind, "target": "majority", "after": "100ms", "lasts": "1s"});
        json!({"parts": [{"client": 0, "hold": "10ms"}, {"client": 1, "hold": "10ms"}], "busy": "0s", "faults": [fault]})
    };
    let sandbox = Sandbox::new();
    let scenes = json!([
        on_holder(
            json!({"fault": "expire", "target": "holder", "keep": "victim", "linger": "30s"})
        ),
        on_holder(
            json!({"fault": "partition", "target": "holder", "lasts": "1s", "keep": "victim"})
        ),
        on_holder(json!({"fault": "pause", "target": "holder", "lasts": "1s", "keep": "victim"})),
        on_holder(json!({"fault": "kill", "target": "holder"})),
        on_servers("pause"),
        on_servers("kill"),
    ]);
    sandbox.write_schedule("faults.json", lock, scenes);
    let ran = sandbox.run("run --schedule faults.json --lease 2s --out run");
    assert!(ran.status < 2, "{}{}", ran.stdout, ran.stderr);
    let (history, messages) = (
        sandbox.lines("run/history.jsonl"),
        sandbox.lines("run/messages.jsonl"),
    );
    let [expire, partition, pause, kill, frozen, dead] = faults(&history)[..] else {
        panic!("not every fault fired")
    };
    let hits = |(start, _): (&Value, u64), line: &Value| line["client"] == start["clients"][0];
    // In the first half, what was under way may still arrive; at the very end, healing has begun.
    let is_late_in = |(start, _): (&Value, u64), line: &Value| {
        (500_000_000..1_000_000_000).contains(&time(line).wrapping_sub(time(start)))
    };

    let mut afterwards = history
        .iter()
        .filter(|line| time(line) >= time(expire.0) && hits(expire, line));
    let end = afterwards
        .find(|line| line["type"] == "fail" || line["type"] == "info" || line["f"] == "release")
        .unwrap();
    assert_eq!(
        end["f"], "held",
        "an expired holder must find its lock gone"
    );
    assert!(!messages.iter().any(|message| hits(partition, message)
        && message["to"] == "client"
        && is_late_in(partition, message)));
    assert!(
        !history
            .iter()
            .any(|line| hits(pause, line) && line["type"] != "invoke" && is_late_in(pause, line))
    );
    assert!(
        !history
            .iter()
            .any(|line| hits(kill, line) && time(line) > kill.1)
    );
    for fault in [frozen, dead] {
        assert!(
            !history
                .iter()
                .any(|line| is(line, "ok", "acquire") && is_late_in(fault, line)),
            "{}",
            fault.0
        );
        assert!(
            history
                .iter()
                .any(|line| is(line, "ok", "acquire") && time(line) > fault.1)
        );
    }
}
