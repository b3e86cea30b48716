use crate::recipes::caught;
use crate::support::Sandbox;
use picklock::services::{self, Service, Site};
use picklock_nemesis::link::{Network, Wire};
use picklock_nemesis::step::Phase;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, FromRedisValue};
use serde_json::json;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::{sleep, timeout};

struct Rig {
    network: Network,
    service: Arc<dyn Service>,
}

async fn on_redis(test: impl AsyncFn(&Rig)) {
    let (folder, network) = (tempfile::tempdir().unwrap(), Network::new(None));
    let site = Site {
        data: folder.path(),
        logs: folder.path(),
        network: &network,
        servers: 1,
        lease: Duration::from_secs(100),
    };
    let service = (services::redis::KIND.start)(site).await.unwrap();
    let rig = Rig { network, service };
    let testing = async {
        rig.ready().await;
        test(&rig).await;
    };
    timeout(Duration::from_secs(90), testing).await.unwrap();
    rig.service.servers()[0].kill().await;
}

struct User(MultiplexedConnection);

impl Rig {
    async fn ready(&self) {
        while !self.service.is_ready().await {
            sleep(Duration::from_millis(25)).await;
        }
    }

    async fn user(&self, client: u64, protocol: u8) -> User {
        let (service, wire) = (self.service.clone(), Arc::new(Wire::default()));
        wire.enter(Some(Phase::Acquire));
        let dialect = move |server, view: &[_]| service.dialect(client, server, view);
        let servers = self.service.addresses();
        let view = self.network.link_client(client, &servers, &wire, dialect);
        let url = format!("redis://{}/?protocol={protocol}", view.await.unwrap()[0]);
        let patient = AsyncConnectionConfig::new()
            .set_connection_timeout(None)
            .set_response_timeout(None);
        let client = Client::open(url).unwrap();
        let connecting = client.get_multiplexed_async_connection_with_config(&patient);
        User(connecting.await.unwrap())
    }

    async fn expire(&self, client: u64) -> bool {
        self.service.expire(client).await.unwrap()
    }
}

impl User {
    async fn ask<T: FromRedisValue>(&mut self, line: &str) -> T {
        let mut command = redis::Cmd::new();
        command.arg(line.split(' ').collect::<Vec<_>>());
        command.query_async(&mut self.0).await.unwrap()
    }

    async fn tell(&mut self, lines: &[&str]) {
        for line in lines {
            self.ask::<()>(line).await;
        }
    }

    async fn keys(&mut self) -> String {
        let mut keys: Vec<String> = self.ask("KEYS *").await;
        keys.sort();
        keys.join(" ")
    }
}

#[tokio::test]
async fn expire_takes_the_clients_own_leases_and_nothing_else() {
    on_redis(async |rig| {
        let (mut holder, mut rival) = (rig.user(0, 2).await, rig.user(1, 3).await);
        holder
            .tell(&[
                "SET plain 1 NX EX 100",
                "EVAL redis.call('hset','scripted','a',1);redis.call('expire','scripted',100) 0",
                "INCR counter",
                "SET cache 1 EX 86400",
                "SET lost 1 EX 100",
                "DEL lost",
                "HSET readers a 1",
                "EXPIRE readers 100",
                "SELECT 3",
                "MULTI",
                "SETNX elsewhere 1",
                "EXPIRE elsewhere 100",
                "EXEC",
            ])
            .await;
        rival
            .tell(&["SET plain 1 NX EX 100", "HSET readers b 1"])
            .await;
        assert!(!rig.expire(1).await, "it has only tried and joined");
        rival.tell(&["SET lost 1 NX EX 100"]).await;
        assert_eq!(holder.keys().await, "elsewhere");

        assert!(rig.expire(0).await);
        assert_eq!(holder.keys().await, "");
        assert_eq!(rival.keys().await, "cache counter lost readers");
        assert!(!rig.expire(0).await);
        assert!(rig.expire(1).await);
        assert_eq!(rival.keys().await, "cache counter readers");
    })
    .await;
}

#[tokio::test]
async fn a_killed_server_keeps_its_keys_and_can_expire_new_ones() {
    on_redis(async |rig| {
        rig.user(0, 2).await.tell(&["INCR counter"]).await;
        rig.service.servers()[0].kill().await;
        rig.service.servers()[0].revive().await.unwrap();
        rig.ready().await;
        let mut user = rig.user(1, 2).await;
        assert_eq!(user.ask::<u64>("INCR counter").await, 2);
        user.tell(&["SET lock 1 EX 100"]).await;
        assert!(rig.expire(1).await);
    })
    .await;
}

#[test]
fn setnx_stalls_behind_a_dead_holder() {
    caught("redis-setnx", "kill", "stall");
}

#[test]
fn set_nx_outstays_its_key() {
    caught("redis-set-nx", "partition", "double-holder");
}

#[test]
fn setnx_expire_stalls_after_a_death_between_the_two() {
    let fault =
        json!({"fault": "kill", "target": {"client": 0}, "at": "the 1st EXPIRE of an acquire"});
    let scene = json!({"parts": [{"client": 0}, {"client": 1}], "faults": [fault]});
    let sandbox = Sandbox::new();
    sandbox.write_schedule("kill.json", "redis-setnx-expire", json!([scene]));
    sandbox.run("run --schedule kill.json").expect(1, "stall");
}

#[test]
fn a_failover_loses_the_lock_and_the_finding_says_so() {
    let fault = json!({"fault": "partition", "target": "leader", "after": "200ms", "lasts": "3s"});
    let part = |client| json!({"client": client, "hold": "10ms"});
    let scene = json!({"parts": [part(0), part(1)], "busy": "0s", "faults": [fault]});
    let sandbox = Sandbox::new();
    sandbox.write_schedule("cut.json", "redis-failover", json!(vec![scene; 5]));
    let ran = sandbox.run("run --schedule cut.json --stop-on-finding");
    ran.expect(1, "the service failed over");
}
