//! A Redis primary and its replica (servers 0 and 1), and three Sentinels.

mod atlas;
mod failover;
mod settings;

use super::redis::dialect::RedisDialect;
use super::redis::launch::{self, ask};
use super::redis::store::Store;
use super::{Incident, Service, ServiceKind, Site};
use anyhow::Result;
use async_trait::async_trait;
use atlas::Atlas;
use futures::future::join_all;
use picklock_nemesis::fault::Kind;
use picklock_nemesis::link::{Dialect, Dialects, Direction, Opaque};
use picklock_nemesis::process::{Port, Server};
use redis::InfoDict;
use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tokio::sync::watch;

pub static KIND: ServiceKind = ServiceKind {
    name: "redis-sentinel",
    about: "A primary, a replica and three Sentinels",
    sizes: &[5],
    clustered: true,
    faults: Kind::ALL,
    tools: &[launch::REDIS],
    locks: &[failover::LOCK],
    start: |site| Box::pin(Group::start(site)),
    attach: Err(super::attach::NAMES_ITS_SERVERS),
};

/// What the Sentinels call the primary.
const NAME: &str = "picklock";
/// The servers that hold data come first.
const STORES: usize = 2;

struct Group {
    servers: Vec<Server>,
    stores: Vec<Store>,
    ports: Vec<Port>,
    shared: Arc<Shared>,
}

/// What the links need.
#[derive(Default)]
struct Shared {
    /// Set once all links between servers exist, before any server does.
    atlas: OnceLock<Atlas>,
    /// The server that was last told to become the primary.
    promoted: watch::Sender<usize>,
}

impl Group {
    async fn start(site: Site<'_>) -> Result<Arc<dyn Service>> {
        let ports = (0..site.servers).map(|_| Port::reserve());
        let ports: Vec<Port> = ports.collect::<Result<_, _>>()?;
        let shared = Arc::<Shared>::default();
        let mut views = vec![ports.iter().map(Port::number).collect::<Vec<_>>(); ports.len()];
        for (from, view) in views.iter_mut().enumerate() {
            // A store never dials a Sentinel.
            let dialled = if from < STORES { STORES } else { ports.len() };
            for to in (0..dialled).filter(|&to| to != from) {
                let (address, dialects) = (ports[to].address(), shared.between(from, to));
                let network = site.network;
                let link = network.link_servers((from, to), address, Duration::ZERO, dialects);
                view[to] = link.await?.port();
            }
        }
        let atlas = shared.atlas.get_or_init(|| Atlas::new(views));
        let mut servers = Vec::new();
        for (number, view) in atlas.views.iter().enumerate() {
            let (settings, flags): (_, &[&str]) = if number < STORES {
                (settings::of_store(number, view), &[])
            } else {
                let settings = settings::of_sentinel(number, view, site.lease);
                (settings, &["--sentinel"])
            };
            servers.push(launch::launch(site, number, &ports[number], &settings, flags).await?);
        }
        let store = |port: &Port| Store::new(port.address(), site.lease);
        Ok(Arc::new(Self {
            servers,
            stores: ports[..STORES].iter().map(store).collect(),
            ports,
            shared,
        }))
    }

    /// The primary, if the other store is its replica and has caught up with it.
    async fn primary(&self) -> Option<usize> {
        let mut primaries = Vec::new();
        for (number, store) in self.stores.iter().enumerate() {
            let info: InfoDict = ask(store.address, &["INFO", "replication"]).await?;
            if info.get::<String>("role")? == "master" {
                primaries.push(number);
            } else if info.get::<String>("master_link_status")? != "up" {
                return None;
            }
        }
        (primaries.len() == 1).then(|| primaries[0])
    }

    /// The primary in this Sentinel's eyes, if it finds all well and could fail over.
    async fn opinion(&self, sentinel: &Port) -> Option<usize> {
        type Fields = HashMap<String, String>;
        let address = sentinel.address();
        // No file can hold the timers, so a Sentinel that was killed must be told them again.
        let debug = ["SENTINEL", "DEBUG"].into_iter();
        let debug: Vec<&str> = debug.chain(settings::TIMERS.split(' ')).collect();
        ask::<()>(address, &debug).await?;
        let primary: Fields = ask(address, &["SENTINEL", "MASTER", NAME]).await?;
        let replicas: Vec<Fields> = ask(address, &["SENTINEL", "REPLICAS", NAME]).await?;
        let replica = replicas.first()?;
        let is_well = primary.get("flags")? == "master"
            && replica.get("flags")? == "slave"
            && replica.get("master-link-status")? == "ok";
        let named = self.shared.atlas.get()?.server(primary.get("port")?);
        named.filter(|_| is_well)
    }
}

impl Shared {
    fn between(self: &Arc<Self>, from: usize, to: usize) -> Dialects {
        // Replication is counted in bytes. The hello messages in it are translated on delivery.
        if from < STORES {
            return Box::new(|| Box::new(Opaque));
        }
        let shared = self.clone();
        Box::new(move || {
            let shared = shared.clone();
            let dialect = RedisDialect::rewriting(Box::new(move |direction, name, frame| {
                let is_request = direction == Direction::ToServer;
                if is_request
                    && matches!(name, "SLAVEOF" | "REPLICAOF")
                    && frame.word(1).eq_ignore_ascii_case(b"no")
                {
                    shared.promoted.send_replace(to);
                }
                let atlas = shared.atlas.wait();
                atlas.translate(frame, &atlas.views[if is_request { to } else { from }])
            }));
            Box::new(dialect)
        })
    }
}

#[async_trait]
impl Service for Group {
    fn servers(&self) -> &[Server] {
        &self.servers
    }

    fn addresses(&self) -> Vec<SocketAddr> {
        self.ports.iter().map(Port::address).collect()
    }

    fn advertised<'a>(&self, view: &'a [SocketAddr]) -> &'a [SocketAddr] {
        &view[STORES..]
    }

    fn dialect(&self, client: u64, server: usize, view: &[SocketAddr]) -> Box<dyn Dialect> {
        let shared = self.shared.clone();
        let view: Vec<u16> = view.iter().map(SocketAddr::port).collect();
        let dialect = RedisDialect::rewriting(Box::new(move |direction, name, frame| {
            let names_servers = server >= STORES || matches!(name, "INFO" | "ROLE");
            if direction == Direction::ToClient && names_servers {
                shared.atlas.wait().translate(frame, &view)
            } else {
                frame.bytes.clone()
            }
        }));
        Box::new(dialect.wearing(self.stores.get(server).map(|store| store.badge(client))))
    }

    async fn is_ready(&self) -> bool {
        let opinions = join_all(self.ports[STORES..].iter().map(|port| self.opinion(port))).await;
        let stores = join_all(self.stores.iter().map(Store::is_ready)).await;
        let primary = self.primary().await;
        primary.is_some()
            && !stores.contains(&false)
            && opinions.iter().all(|&opinion| opinion == primary)
    }

    async fn leader(&self) -> Option<usize> {
        self.primary().await
    }

    /// Nobody owns a key on a replica, which follows its primary in this too.
    async fn expire(&self, client: u64) -> Result<bool> {
        Ok(Store::expire_on_all(&self.stores, client).await)
    }

    /// Reported as the order passes, so before the new primary can grant anything.
    async fn incident(&self) -> Incident {
        let mut promoted = self.shared.promoted.subscribe();
        let _ = promoted.changed().await;
        let server = *promoted.borrow();
        Incident {
            name: "failover",
            servers: (0..STORES).collect(),
            detail: format!("the Sentinels made server {server} the primary"),
        }
    }
}
