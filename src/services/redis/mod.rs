//! One Redis server, and what every service made of Redis servers shares.

pub(super) mod attach;
pub(super) mod dialect;
pub(super) mod launch;
pub mod locks;
mod owners;
pub(super) mod resp;
pub(super) mod store;

use super::{Service, ServiceKind, Site};
use anyhow::Result;
use async_trait::async_trait;
use dialect::RedisDialect;
use futures::future::join_all;
use picklock_nemesis::fault::Kind;
use picklock_nemesis::link::Dialect;
use picklock_nemesis::process::{Port, Server};
use std::net::SocketAddr;
use std::sync::Arc;
use store::Store;

pub static KIND: ServiceKind = ServiceKind {
    name: "redis",
    about: "One server that syncs every write to disk",
    sizes: &[1],
    clustered: false,
    faults: Kind::ALL,
    tools: &[launch::REDIS],
    locks: locks::ALL,
    start: |site| Box::pin(Standalone::start(site)),
    attach: Ok(&attach::ATTACHMENT),
};

/// Servers that know nothing of each other.
#[derive(Default)]
pub(super) struct Standalone {
    servers: Vec<Server>,
    stores: Vec<Store>,
    ports: Vec<Port>,
}

impl Standalone {
    pub async fn start(site: Site<'_>) -> Result<Arc<dyn Service>> {
        let (mut all, settings) = (Self::default(), store::settings(site.servers));
        for number in 0..site.servers {
            let port = Port::reserve()?;
            let server = launch::launch(site, number, &port, &settings, &[]).await?;
            all.servers.push(server);
            all.stores.push(Store::new(port.address(), site.lease));
            all.ports.push(port);
        }
        Ok(Arc::new(all))
    }
}

#[async_trait]
impl Service for Standalone {
    fn servers(&self) -> &[Server] {
        &self.servers
    }

    fn addresses(&self) -> Vec<SocketAddr> {
        self.ports.iter().map(Port::address).collect()
    }

    fn dialect(&self, client: u64, server: usize, _: &[SocketAddr]) -> Box<dyn Dialect> {
        Box::new(RedisDialect::default().wearing(Some(self.stores[server].badge(client))))
    }

    async fn is_ready(&self) -> bool {
        let ready = join_all(self.stores.iter().map(Store::is_ready)).await;
        !ready.contains(&false)
    }

    async fn leader(&self) -> Option<usize> {
        Some(0)
    }

    async fn expire(&self, client: u64) -> Result<bool> {
        Ok(Store::expire_on_all(&self.stores, client).await)
    }
}
