//! One MySQL or MariaDB server.

mod dialect;
mod launch;
mod locks;
mod reply;

use super::sql::{ACCOUNT, Connections, Framed};
use super::{Service, ServiceKind, Site};
use anyhow::Result;
use async_trait::async_trait;
use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Error, Opts, OptsBuilder};
use picklock_nemesis::fault::Kind;
use picklock_nemesis::link::Dialect;
use picklock_nemesis::process::{Port, Server};
use std::net::SocketAddr;
use std::slice;
use std::sync::Arc;

/// The errors of a `KILL` whose connection has ended, or has not logged in yet.
const NOTHING_TO_KILL: [u16; 2] = [1094, 1095];

pub static KIND: ServiceKind = ServiceKind {
    name: "mysql",
    about: "One MySQL or MariaDB server",
    sizes: &[1],
    clustered: false,
    faults: Kind::ALL,
    tools: &[launch::MYSQLD],
    locks: locks::ALL,
    start: |site| Box::pin(Mysql::start(site)),
    attach: Err(super::attach::CANNOT_BE_SWEPT),
};

struct Mysql {
    server: Server,
    port: Port,
    connections: Connections,
}

fn options(address: SocketAddr) -> Opts {
    OptsBuilder::default()
        .ip_or_hostname(address.ip().to_string())
        .tcp_port(address.port())
        .user(Some(ACCOUNT))
        .db_name(Some(ACCOUNT))
        // Without these three, the library asks the server for them on every connection.
        .prefer_socket(false)
        .max_allowed_packet(Some(1 << 20))
        .wait_timeout(Some(28800))
        .into()
}

impl Mysql {
    async fn start(site: Site<'_>) -> Result<Arc<dyn Service>> {
        let (port, connections) = (Port::reserve()?, Connections::default());
        Ok(Arc::new(Self {
            server: launch::launch(site, port.address(), connections.clone()).await?,
            port,
            connections,
        }))
    }

    async fn connect(&self) -> Option<Conn> {
        Conn::new(options(self.port.address())).await.ok()
    }
}

#[async_trait]
impl Service for Mysql {
    fn servers(&self) -> &[Server] {
        slice::from_ref(&self.server)
    }

    fn addresses(&self) -> Vec<SocketAddr> {
        vec![self.port.address()]
    }

    fn dialect(&self, client: u64, _: usize, _: &[SocketAddr]) -> Box<dyn Dialect> {
        let connection = self.connections.open(client);
        Box::new(Framed::new(dialect::Packets::new(connection)))
    }

    async fn is_ready(&self) -> bool {
        self.connect().await.is_some()
    }

    async fn leader(&self) -> Option<usize> {
        Some(0)
    }

    /// An account may end its own connections, so this takes no administrator.
    async fn expire(&self, client: u64) -> Result<bool> {
        let Some(mut own) = self.connect().await else {
            return Ok(false);
        };
        let mut ended = false;
        for id in self.connections.ids(client) {
            match own.query_drop(format!("KILL CONNECTION {id}")).await {
                Ok(()) => ended = true,
                Err(Error::Server(error)) if NOTHING_TO_KILL.contains(&error.code) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(ended)
    }
}
