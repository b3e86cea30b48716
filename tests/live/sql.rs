//! MySQL and PostgreSQL: the account's rights, real conversations through a link, and the locks.

use crate::recipes::caught;
use crate::support::Sandbox;
use mysql_async::prelude::Queryable;
use mysql_async::{Conn, OptsBuilder};
use parking_lot::Mutex;
use picklock::services::{Service, Site, service};
use picklock_nemesis::link::{Network, Wire};
use serde_json::json;
use std::fs;
use std::sync::Arc;
use std::time::Duration;
use tempfile::TempDir;
use tokio::time::sleep;
use tokio_postgres::{Client, NoTls};

/// A server, and the link of client 0.
struct Rig {
    service: Arc<dyn Service>,
    port: u16,
    steps: Arc<Mutex<Vec<String>>>,
    _network: Network,
    _folder: TempDir,
}

impl Rig {
    async fn start(name: &str) -> Self {
        let (folder, network) = (
            TempDir::with_prefix("picklock test ").unwrap(),
            Network::new(None),
        );
        let site = Site {
            data: folder.path(),
            logs: folder.path(),
            network: &network,
            servers: 1,
            lease: Duration::from_secs(1),
        };
        let service = (service(name).unwrap().start)(site).await.unwrap();
        let (wire, steps) = (
            Arc::new(Wire::default()),
            Arc::<Mutex<Vec<String>>>::default(),
        );
        let (heard, linked) = (steps.clone(), service.clone());
        wire.listen(Box::new(move |_, _, label| {
            let way = if label.reply { "<" } else { ">" };
            heard.lock().push(format!("{way}{}", label.name));
        }));
        let dialect = move |server, view: &[_]| linked.dialect(0, server, view);
        let view = network
            .link_client(0, &service.addresses(), &wire, dialect)
            .await;
        let rig = Self {
            service,
            port: view.unwrap()[0].port(),
            steps,
            _network: network,
            _folder: folder,
        };
        rig.await_ready().await;
        rig
    }

    async fn await_ready(&self) {
        while !self.service.is_ready().await {
            self.service.servers()[0].check_alive().unwrap();
            sleep(Duration::from_millis(20)).await;
        }
    }

    async fn crash(&self) {
        self.service.servers()[0].kill().await;
        self.service.servers()[0].revive().await.unwrap();
        self.await_ready().await;
    }

    /// Each of these requests, and then its reply, must be all that has passed.
    #[track_caller]
    fn expect_exchanges(&self, names: &[&str]) {
        let pairs = names
            .iter()
            .flat_map(|name| [format!(">{name}"), format!("<{name}")]);
        assert_eq!(*self.steps.lock(), pairs.collect::<Vec<_>>());
    }

    async fn mysql(&self, user: &str) -> mysql_async::Result<Conn> {
        let options = OptsBuilder::default()
            .ip_or_hostname("127.0.0.1")
            .tcp_port(self.port);
        Conn::new(options.user(Some(user))).await
    }

    async fn postgres(&self, user: &str, database: &str) -> Result<Client, tokio_postgres::Error> {
        let config = format!(
            "host=127.0.0.1 port={} user={user} dbname={database}",
            self.port
        );
        let (client, socket) = tokio_postgres::connect(&config, NoTls).await?;
        tokio::spawn(socket);
        Ok(client)
    }
}

#[tokio::test]
async fn a_mysql_server_is_private_durable_and_understood() {
    let rig = Rig::start("mysql").await;
    let mut sql = rig.mysql("picklock").await.unwrap();
    rig.steps.lock().clear();
    let setup = "USE picklock; CREATE TABLE t (n INT); SELECT 1 UNION SELECT 2";
    sql.query_drop(setup).await.unwrap();
    sql.exec_drop("insert into t values (?)", (7,))
        .await
        .unwrap();
    sql.exec_drop("SELECT GET_LOCK(?, 0), REPEAT('x', 200000)", ("a",))
        .await
        .unwrap();
    sql.query_drop("DELETE FROM missing").await.unwrap_err();
    sql.ping().await.unwrap();
    rig.expect_exchanges(&["USE", "INSERT", "GET_LOCK", "DELETE", "ping"]);

    for forbidden in [
        "SELECT * FROM mysql.user",
        "CREATE DATABASE other",
        "CREATE USER other",
        "SET GLOBAL max_connections = 10",
        "SELECT 1 INTO OUTFILE 'out'",
        "SHUTDOWN",
    ] {
        let error = sql.query_drop(forbidden).await.unwrap_err().to_string();
        assert!(error.contains("denied"), "{forbidden}: {error}");
    }
    for stranger in ["root", "mysql", ""] {
        assert!(rig.mysql(stranger).await.is_err(), "{stranger}");
    }
    let socket: Option<Option<String>> = sql.query_first("SELECT @@socket").await.unwrap();
    assert_eq!(socket.flatten().unwrap_or_default(), "");

    assert!(!rig.service.expire(1).await.unwrap());
    sql.query_drop("UPDATE t SET n = n + 1").await.unwrap();
    rig.crash().await;
    assert!(!rig.service.expire(0).await.unwrap());
    let mut sql = rig.mysql("picklock").await.unwrap();
    assert_eq!(
        sql.query_first("SELECT n FROM picklock.t").await.unwrap(),
        Some(8)
    );
    assert!(rig.service.expire(0).await.unwrap());
    assert!(sql.ping().await.is_err());
    rig.service.servers()[0].kill().await;
}

#[tokio::test]
async fn a_postgres_server_is_private_durable_and_understood() {
    let rig = Rig::start("postgres").await;
    let sql = rig.postgres("picklock", "picklock").await.unwrap();
    sql.batch_execute("CREATE TABLE t (n int); SELECT 1")
        .await
        .unwrap();
    sql.execute("insert into t values ($1)", &[&7])
        .await
        .unwrap();
    let lock = "SELECT pg_try_advisory_lock(1) FROM generate_series(1, $1::int)";
    sql.query(lock, &[&5000]).await.unwrap();
    sql.batch_execute("DELETE FROM missing").await.unwrap_err();
    rig.expect_exchanges(&[
        "connect",
        "CREATE",
        "INSERT",
        "pg_try_advisory_lock",
        "DELETE",
    ]);

    for forbidden in [
        "SELECT * FROM pg_authid",
        "CREATE DATABASE other",
        "CREATE ROLE other",
        "ALTER SYSTEM SET port = 1",
        "SELECT pg_read_file('PG_VERSION')",
        "COPY t TO PROGRAM 'true'",
    ] {
        let error = sql.batch_execute(forbidden).await.unwrap_err();
        assert_eq!(error.code().unwrap().code(), "42501", "{forbidden}");
    }
    for (user, database) in [("postgres", "picklock"), ("picklock", "template1")] {
        assert!(rig.postgres(user, database).await.is_err(), "{user}");
    }

    let mut postmasters = Vec::new();
    let postmaster = || rig.service.servers()[0].process().unwrap().ids()[0].to_string();
    postmasters.push(postmaster());
    assert!(postmasters.iter().all(|id| made_shared_memory(id)));
    assert!(!rig.service.expire(1).await.unwrap());
    sql.batch_execute("UPDATE t SET n = n + 1").await.unwrap();
    rig.crash().await;
    postmasters.push(postmaster());
    assert!(!rig.service.expire(0).await.unwrap());
    let sql = rig.postgres("picklock", "picklock").await.unwrap();
    assert_eq!(
        sql.query_one("SELECT n FROM t", &[])
            .await
            .unwrap()
            .get::<_, i32>(0),
        8
    );
    assert!(rig.service.expire(0).await.unwrap());
    assert!(sql.batch_execute("SELECT pg_sleep(60)").await.is_err());
    rig.service.servers()[0].kill().await;
    assert!(!postmasters.iter().any(|id| made_shared_memory(id)));
}

fn made_shared_memory(process: &str) -> bool {
    let segments = fs::read_to_string("/proc/sysvipc/shm").unwrap();
    segments
        .lines()
        .any(|row| row.split_whitespace().nth(4) == Some(process))
}

#[test]
fn mysql_unique_outlives_its_holder() {
    caught("mysql-unique --locks 4", "kill", "stall");
}

#[test]
fn mysql_row_ends_with_its_connection() {
    caught("mysql-row --locks 4", "reset", "double-holder");
}

#[test]
fn mysql_lease_survives_a_late_grant_a_partition_and_a_dead_holder() {
    let scene = |fault| json!({"parts": [{"client": 0}, {"client": 1}], "faults": [fault]});
    let late = "the reply to the 1st UPDATE of an acquire";
    let scenes = json!([
        scene(json!({"fault": "partition", "target": "holder", "lasts": "2s", "keep": "everyone"})),
        scene(json!({"fault": "delay", "target": {"client": 0}, "at": late, "lasts": "1500ms"})),
        scene(json!({"fault": "kill", "target": "holder"})),
    ]);
    let sandbox = Sandbox::new();
    sandbox.write_schedule("faults.json", "mysql-lease", scenes);
    let result = sandbox.result("run --schedule faults.json", 0);
    assert_eq!(
        result["stats"]["faults"],
        json!({"partition": 1, "delay": 1, "kill": 1})
    );
}
