use crate::support::Sandbox;
use hyper::{Body, Client, Request};
use picklock::services::etcd::{Gateway, KIND};
use picklock::services::{Service, Site};
use picklock_nemesis::link::{Flow, Network, Party, Wire};
use picklock_nemesis::step::Phase;
use serde_json::{Value, json};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::{sleep, timeout};

const KEY: &str = "a2V5";

struct Rig {
    network: Network,
    service: Arc<dyn Service>,
}

async fn on_ensemble(servers: usize, test: impl AsyncFn(&Rig)) {
    let (folder, network) = (tempfile::tempdir().unwrap(), Network::new(None));
    let site = Site {
        data: folder.path(),
        logs: folder.path(),
        network: &network,
        servers,
        lease: Duration::from_secs(1),
    };
    let service = (KIND.start)(site).await.unwrap();
    let rig = Rig { network, service };
    let testing = async {
        rig.ready().await;
        test(&rig).await;
    };
    timeout(Duration::from_secs(90), testing).await.unwrap();
    for server in rig.service.servers() {
        server.kill().await;
    }
}

impl Rig {
    async fn ready(&self) {
        while !self.service.is_ready().await {
            sleep(Duration::from_millis(25)).await;
        }
    }

    async fn leader(&self) -> usize {
        loop {
            if let Some(leader) = self.service.leader().await {
                return leader;
            }
        }
    }

    async fn ask(&self, server: usize, path: &str, request: Value) -> Value {
        ask(self.service.addresses()[server], path, request).await
    }

    async fn link(&self, client: u64) -> (Vec<SocketAddr>, Arc<Wire>) {
        let (service, wire) = (self.service.clone(), Arc::new(Wire::default()));
        wire.enter(Some(Phase::Acquire));
        let dialect = move |server, view: &[_]| service.dialect(client, server, view);
        let servers = self.service.addresses();
        let view = self.network.link_client(client, &servers, &wire, dialect);
        (view.await.unwrap(), wire)
    }
}

async fn ask(server: SocketAddr, path: &str, request: Value) -> Value {
    let gateway = Gateway::new(vec![server.to_string()], Duration::from_secs(2));
    gateway.insist(path, &request).await.unwrap()
}

async fn grpc(server: SocketAddr, method: &str, message: &[u8]) -> String {
    let request = Request::post(format!("http://{server}/etcdserverpb.{method}"))
        .header("content-type", "application/grpc")
        .body(Body::from(
            [&[0, 0, 0, 0, message.len() as u8], message].concat(),
        ));
    let client = Client::builder().http2_only(true).build_http();
    let reply = client.request(request.unwrap()).await.unwrap();
    String::from_utf8_lossy(&hyper::body::to_bytes(reply).await.unwrap()).into()
}

#[tokio::test]
async fn a_cut_off_leader_of_five_is_replaced_and_catches_up() {
    on_ensemble(5, async |rig| {
        let leader = rig.leader().await;
        let others = (0..5).filter(|&server| server != leader);
        let ends = others
            .clone()
            .map(|other| (Party::Server(leader), Party::Server(other)));
        let routes = ends.flat_map(|(one, other)| [(one, other), (other, one)]);
        let cut = rig.network.impair(routes.collect(), Flow::Stopped).await;
        rig.ask((leader + 1) % 5, "kv/put", json!({"key": KEY}))
            .await;
        let count =
            async |server| rig.ask(server, "kv/range", json!({"key": KEY})).await["count"].take();
        for server in others {
            assert_eq!(count(server).await, "1");
        }
        assert_ne!(rig.service.leader().await, Some(leader));
        assert!(!rig.service.is_ready().await);
        rig.network.repair(cut.unwrap()).await.unwrap();
        assert_eq!(count(leader).await, "1");
    })
    .await;
}

#[tokio::test]
async fn a_renewal_is_answered_by_a_server_that_becomes_the_leader_meanwhile() {
    on_ensemble(3, async |rig| {
        let lease = rig.ask(0, "lease/grant", json!({"TTL": 100})).await["ID"].take();
        let leader = rig.leader().await;
        rig.service.servers()[leader].kill().await;
        let renew = async |offset: usize| {
            let server = rig.service.addresses()[(leader + offset) % 3];
            let request = Request::post(format!("http://{server}/v3/lease/keepalive"))
                .body(Body::from(json!({"ID": lease}).to_string()));
            let reply = Client::new().request(request.unwrap()).await.unwrap();
            let reply = hyper::body::to_bytes(reply).await.unwrap();
            let reply: Value = serde_json::from_slice(&reply).unwrap();
            assert_eq!(reply["result"]["TTL"], "100", "{reply}");
        };
        tokio::join!(renew(1), renew(2));
    })
    .await;
}

#[tokio::test]
async fn what_was_acknowledged_outlives_a_kill_of_every_server() {
    on_ensemble(3, async |rig| {
        assert_eq!(
            rig.ask(0, "lease/grant", json!({"TTL": 1})).await["TTL"],
            "1"
        );
        rig.ask(0, "kv/put", json!({"key": KEY, "value": KEY}))
            .await;
        let servers = rig.service.servers();
        futures::future::join_all(servers.iter().map(|server| server.kill())).await;
        for server in servers {
            server.revive().await.unwrap();
        }
        let found = rig.ask(1, "kv/range", json!({"key": KEY})).await;
        assert_eq!(found["kvs"][0]["value"], KEY);
    })
    .await;
}

#[tokio::test]
async fn both_protocols_name_steps_list_links_and_have_their_leases_expired() {
    on_ensemble(3, async |rig| {
        let ((json_view, json_wire), (grpc_view, grpc_wire)) =
            (rig.link(0).await, rig.link(1).await);
        let members = ask(json_view[0], "cluster/member/list", json!({}))
            .await
            .to_string();
        assert!(
            json_view
                .iter()
                .all(|link| members.contains(&link.to_string())),
            "{members}"
        );
        let members = grpc(grpc_view[0], "Cluster/MemberList", &[]).await;
        assert!(
            grpc_view
                .iter()
                .all(|link| members.contains(&link.to_string())),
            "{members}"
        );

        let first = ask(json_view[1], "lease/grant", json!({"TTL": 100})).await["ID"].take();
        grpc(grpc_view[2], "Lease/LeaseGrant", &[8, 100, 16, 5]).await;
        for wire in [json_wire, grpc_wire] {
            let steps: Vec<_> = wire.take_steps().iter().map(ToString::to_string).collect();
            for name in ["MemberList", "LeaseGrant"] {
                assert!(
                    steps.contains(&format!("the reply to the 1st {name} of an acquire")),
                    "{steps:?}"
                );
            }
        }
        let is_alive = async |lease: &Value| {
            rig.ready().await;
            rig.ask(0, "lease/timetolive", json!({"ID": lease})).await["TTL"] != "-1"
        };
        assert!(rig.service.expire(0).await.unwrap());
        assert!(!is_alive(&first).await && is_alive(&json!(5)).await);
        assert!(!rig.service.expire(0).await.unwrap());
        assert!(rig.service.expire(1).await.unwrap());
        assert!(!is_alive(&json!(5)).await);
    })
    .await;
}

#[test]
fn a_lease_that_etcd_would_round_is_refused() {
    let ran = Sandbox::new().run("run --lock etcd-lease --lease 1500ms");
    ran.expect(2, "whole seconds");
}
