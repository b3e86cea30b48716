//! One PostgreSQL server.

mod advisory;
mod dialect;
mod launch;

use super::sql::{ACCOUNT, Connections, Framed};
use super::{Service, ServiceKind, Site};
use anyhow::Result;
use async_trait::async_trait;
use launch::Cluster;
use picklock_nemesis::fault::Kind;
use picklock_nemesis::link::Dialect;
use picklock_nemesis::process::{Port, Server};
use std::net::SocketAddr;
use std::slice;
use std::sync::Arc;
use tokio_postgres::{Client, Config, NoTls};
use tokio_util::task::AbortOnDropHandle;

pub static KIND: ServiceKind = ServiceKind {
    name: "postgres",
    about: "One PostgreSQL server",
    sizes: &[1],
    clustered: false,
    faults: Kind::ALL,
    tools: &[launch::POSTGRES],
    locks: &[advisory::LOCK],
    start: |site| Box::pin(Postgres::start(site)),
    attach: Err(super::attach::CANNOT_BE_SWEPT),
};

struct Postgres {
    server: Server,
    cluster: Arc<Cluster>,
    port: Port,
    connections: Connections,
}

/// A connection that hangs up when dropped. The library's own would wait for its replies first.
struct Session {
    client: Client,
    _socket: AbortOnDropHandle<Result<(), tokio_postgres::Error>>,
}

impl Session {
    /// `settings` are the session's own, each as `-c name=value`.
    async fn open(address: SocketAddr, settings: &str) -> Result<Self> {
        let mut config = Config::new();
        config.hostaddr(address.ip()).port(address.port());
        config.user(ACCOUNT).dbname(ACCOUNT).options(settings);
        let (client, socket) = config.connect(NoTls).await?;
        Ok(Self {
            client,
            _socket: AbortOnDropHandle::new(tokio::spawn(socket)),
        })
    }
}

impl Postgres {
    async fn start(site: Site<'_>) -> Result<Arc<dyn Service>> {
        let (port, connections) = (Port::reserve()?, Connections::default());
        let cluster = Arc::new(Cluster::create(site.data).await?);
        let (address, launched, ended) = (port.address(), cluster.clone(), connections.clone());
        let command = move || {
            ended.forget_all();
            launched.server(address)
        };
        Ok(Arc::new(Self {
            server: site.launch(0, command).await?,
            cluster,
            port,
            connections,
        }))
    }
}

#[async_trait]
impl Service for Postgres {
    fn servers(&self) -> &[Server] {
        slice::from_ref(&self.server)
    }

    fn addresses(&self) -> Vec<SocketAddr> {
        vec![self.port.address()]
    }

    fn dialect(&self, client: u64, _: usize, _: &[SocketAddr]) -> Box<dyn Dialect> {
        let connection = self.connections.open(client);
        Box::new(Framed::new(dialect::Exchange::new(connection)))
    }

    async fn is_ready(&self) -> bool {
        let is_ready = Session::open(self.port.address(), "").await.is_ok();
        self.cluster.disown_shared_memory();
        is_ready
    }

    async fn leader(&self) -> Option<usize> {
        Some(0)
    }

    /// A role may end its own sessions, so this takes no superuser.
    async fn expire(&self, client: u64) -> Result<bool> {
        let Ok(own) = Session::open(self.port.address(), "").await else {
            return Ok(false);
        };
        let ids: Vec<i64> = self
            .connections
            .ids(client)
            .into_iter()
            .map(i64::from)
            .collect();
        let end =
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = ANY($1::int8[])";
        let ended = own.client.query(end, &[&ids]).await?;
        Ok(ended.iter().any(|row| row.get(0)))
    }
}
