//! A ZooKeeper ensemble.

mod attach;
mod dialect;
mod launch;
pub mod locks;
mod session;

use super::{Service, ServiceKind, Site};
use anyhow::Result;
use async_trait::async_trait;
use futures::future::{join_all, try_join_all};
use launch::{Installation, Ports};
use picklock_nemesis::fault::Kind;
use picklock_nemesis::link::Dialect;
use picklock_nemesis::process::Server;
use session::Sessions;
use std::net::SocketAddr;
use std::sync::Arc;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

pub static KIND: ServiceKind = ServiceKind {
    name: "zookeeper",
    about: "An ensemble of three or five",
    sizes: &[3, 5],
    clustered: true,
    faults: Kind::ALL,
    tools: &[launch::JAVA, launch::ZOOKEEPER],
    locks: locks::ALL,
    start: |site| Box::pin(Ensemble::start(site)),
    attach: Ok(&attach::ATTACHMENT),
};

struct Ensemble {
    servers: Vec<Server>,
    ports: Vec<Ports>,
    sessions: Sessions,
}

impl Ensemble {
    async fn start(site: Site<'_>) -> Result<Arc<dyn Service>> {
        let installation = Installation::find()?;
        let ports = (0..site.servers)
            .map(|_| Ports::reserve())
            .collect::<Result<Vec<_>>>()?;
        let servers =
            try_join_all((0..site.servers).map(|number| installation.launch(site, number, &ports)))
                .await?;
        Ok(Arc::new(Self {
            servers,
            ports,
            sessions: Sessions::default(),
        }))
    }
}

/// What each server says it is: `leader`, `follower`, or nothing while it is not serving.
async fn modes(addresses: &[SocketAddr]) -> Vec<Option<String>> {
    let mode = async |address| {
        let mut stream = TcpStream::connect(address).await.ok()?;
        stream.write_all(b"srvr").await.ok()?;
        let mut answer = String::new();
        stream.read_to_string(&mut answer).await.ok()?;
        answer
            .lines()
            .find_map(|line| line.strip_prefix("Mode: "))
            .map(str::to_owned)
    };
    join_all(addresses.iter().copied().map(mode)).await
}

#[async_trait]
impl Service for Ensemble {
    fn servers(&self) -> &[Server] {
        &self.servers
    }

    fn addresses(&self) -> Vec<SocketAddr> {
        self.ports
            .iter()
            .map(|ports| ports.client.address())
            .collect()
    }

    fn dialect(&self, client: u64, server: usize, _: &[SocketAddr]) -> Box<dyn Dialect> {
        Box::new(dialect::ClientDialect::new(
            self.sessions.clone(),
            client,
            server,
        ))
    }

    async fn is_ready(&self) -> bool {
        let modes = modes(&self.addresses()).await;
        let count = |wanted| {
            modes
                .iter()
                .filter(|mode| mode.as_deref() == Some(wanted))
                .count()
        };
        count("leader") == 1 && count("follower") == modes.len() - 1
    }

    async fn leader(&self) -> Option<usize> {
        modes(&self.addresses())
            .await
            .iter()
            .position(|mode| mode.as_deref() == Some("leader"))
    }

    async fn expire(&self, client: u64) -> Result<bool> {
        Ok(self.sessions.expire(client, &self.addresses()).await)
    }
}
