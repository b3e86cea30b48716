//! `--attach`, against servers that these tests start on loopback.

use crate::support::{Sandbox, faults};
use picklock::services::{self, Site};
use picklock_nemesis::link::Network;
use redis::{Commands, cmd};
use serde_json::json;
use std::time::Duration;
use tokio::task::block_in_place;
use zookeeper_client::{Acls, Client, CreateMode};

/// Like one of our own names, but of another run.
const THEIRS: &str = "picklock-000000000000-a";

/// Gives the test the addresses of a fresh service.
async fn with_service(name: &str, test: impl AsyncFn(&str)) {
    let (folder, network) = (tempfile::tempdir().unwrap(), Network::new(None));
    let kind = services::service(name).unwrap();
    let site = Site {
        data: folder.path(),
        logs: folder.path(),
        network: &network,
        servers: kind.sizes[0],
        lease: Duration::from_secs(1),
    };
    let service = (kind.start)(site).await.unwrap();
    while !service.is_ready().await {
        service
            .servers()
            .iter()
            .for_each(|server| server.check_alive().unwrap());
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
    let addresses = Vec::from_iter(service.addresses().iter().map(ToString::to_string));
    test(&addresses.join(",")).await;
    for server in service.servers() {
        server.kill().await;
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn on_redis_it_leaves_nothing_behind_and_a_stored_schedule_does_not_attach() {
    with_service("redis", async |address| {
        let sandbox = Sandbox::new();
        let mut redis = redis::Client::open(format!("redis://{address}"))
            .unwrap()
            .get_connection()
            .unwrap();
        let () = redis.mset(&[(THEIRS, 1), ("a", 1)]).unwrap();
        let flags =
            "--lock redis-setnx --lease 500ms --recovery 1s --locks 2 --seed 1 --stop-on-finding";
        let result = sandbox.result(&format!("run {flags} --attach {address} --out run"), 1);

        let mut keys: Vec<String> = redis.keys("*").unwrap();
        keys.sort();
        assert_eq!(keys, ["a", THEIRS], "a stalled SETNX lock leaves its key");
        assert!(
            result["findings"][0]["lock"]
                .as_str()
                .unwrap()
                .starts_with("picklock-")
        );
        let left_out = json!([
            "partition of servers",
            "pause of servers",
            "kill of servers",
            "expire",
            "latency of servers",
            "reset of servers"
        ]);
        assert_eq!(result["faults_left_out"], left_out);

        let mut sets = || {
            let counts: String = cmd("INFO").arg("commandstats").query(&mut redis).unwrap();
            counts
                .lines()
                .find(|line| line.starts_with("cmdstat_setnx"))
                .unwrap()
                .to_owned()
        };
        let before = sets();
        let replayed = sandbox.result("replay run --faults none --duration 1s", 0);
        assert!(replayed["faults_left_out"].is_null());
        assert_eq!(sets(), before);
        sandbox.result(
            &format!("replay run --faults none --duration 1s --attach {address}"),
            0,
        );
        assert_ne!(sets(), before);
    })
    .await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn on_zookeeper_it_hits_only_its_own_clients_and_sessions() {
    with_service("zookeeper", async |addresses| {
        let sandbox = Sandbox::new();
        let connector = Client::connector().with_session_timeout(Duration::from_secs(60));
        let zk = connector.connect(addresses).await.unwrap();
        let ephemeral = CreateMode::Ephemeral.with_acls(Acls::anyone_all());
        zk.create(&format!("/{THEIRS}"), &[], &ephemeral).await.unwrap();
        let run = format!("run --lock zk-fenced --attach {addresses} --nemesis random --faults expire --duration 3s");
        block_in_place(|| {
            sandbox.run(&format!("{run} --lease 5m")).expect(2, "when asked for 5m; use --lease");
            sandbox.run(&format!("{run} --lease 1s --out run")).expect(0, "left out: partition of servers");
        });

        zk.sync("/").await.unwrap();
        let mut nodes = zk.list_children("/").await.unwrap();
        nodes.sort();
        assert_eq!(nodes, [THEIRS, "zookeeper"]);
        let history = sandbox.lines("run/history.jsonl");
        let faults = faults(&history);
        assert!(faults.iter().any(|(start, _)| start["fault"] == "expire"));
        assert!(faults.iter().all(|(start, _)| start["servers"] == json!([])));
    })
    .await;
}

#[test]
fn what_cannot_be_done_safely_is_refused_before_any_connection() {
    let (sandbox, port) = (
        Sandbox::new(),
        std::net::TcpListener::bind("127.0.0.1:0").unwrap(),
    );
    let address = port.local_addr().unwrap();
    let leader_only = json!([{"parts": [{"client": 0}], "faults": [{"fault": "kill", "target": "leader", "lasts": "1s"}]}]);
    sandbox.write_schedule("leader.json", "zk-poll", leader_only);
    for (arguments, words) in [
        (
            "run --lock etcd-lease --attach AT",
            "etcd: it tells clients",
        ),
        (
            "run --lock redis-failover --attach AT",
            "around their links",
        ),
        ("audit --lock mysql-lease --attach AT", "could not clean up"),
        (
            "run --lock postgres-advisory --attach AT",
            "could not clean up",
        ),
        (
            "run --lock redis-lease --faults expire --attach AT",
            "expire cannot be injected safely",
        ),
        ("run --lock redis-redlock --attach AT", "takes 5 or 3"),
        ("run --lock zk-poll --attach AT,AT", "twice"),
        ("run --lock zk-poll --attach 127.0.0.1", "takes host:port"),
        ("replay leader.json --attach AT", "rules out every fault"),
        (
            "campaign --lock zk-poll --attach AT",
            "starts its own services",
        ),
    ] {
        sandbox
            .run(&arguments.replace("AT", &address.to_string()))
            .expect(2, words);
    }
    sandbox.write("picklock.toml", format!("attach = \"{address}\""));
    sandbox
        .run("run --lock zk-poll")
        .expect(2, "unknown field `attach`");
    port.set_nonblocking(true).unwrap();
    assert!(port.accept().is_err());
}
