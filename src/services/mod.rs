//! The services that a run can start, and their built-in locks. Each service is one folder.

pub mod attach;
pub mod etcd;
pub mod mysql;
pub mod postgres;
pub mod redis;
pub mod redis_quorum;
pub mod redis_sentinel;
mod sql;
pub mod zookeeper;

use crate::driver::Init;
use crate::driver::Lock;
use crate::misuse;
use crate::tools::Tool;
use anyhow::Result;
use async_trait::async_trait;
use futures::future::BoxFuture;
use picklock_histories::Promise;
use picklock_nemesis::fault::Kind;
use picklock_nemesis::link::{Dialect, Network};
use picklock_nemesis::process::Server;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use tokio::process::Command;

pub static SERVICES: &[&ServiceKind] = &[
    &zookeeper::KIND,
    &redis::KIND,
    &redis_sentinel::KIND,
    &redis_quorum::KIND,
    &etcd::KIND,
    &mysql::KIND,
    &postgres::KIND,
];

pub struct ServiceKind {
    pub name: &'static str,
    pub about: &'static str,
    /// The numbers of servers that it comes in; the first is the default.
    pub sizes: &'static [usize],
    /// Whether the servers talk to each other.
    pub clustered: bool,
    pub faults: &'static [Kind],
    pub tools: &'static [Tool],
    pub locks: &'static [BuiltinLock],
    /// Launches the servers. The caller waits for [`Service::is_ready`].
    pub start: Start,
    /// How `--attach` uses it, or why it cannot.
    pub attach: Result<&'static attach::Attachment, &'static str>,
}

pub type Start = for<'a> fn(Site<'a>) -> BoxFuture<'a, Result<Arc<dyn Service>>>;

/// What a service is given to start with.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    /// An empty folder, removed after the run.
    pub data: &'a Path,
    pub logs: &'a Path,
    pub network: &'a Network,
    pub servers: usize,
    pub lease: Duration,
}

impl Site<'_> {
    pub async fn launch(
        &self,
        number: usize,
        command: impl Fn() -> Command + Send + Sync + 'static,
    ) -> Result<Server> {
        Server::start(
            format!("server {number}"),
            self.logs.join(format!("server-{number}.log")),
            command,
        )
        .await
    }
}

/// A running service. Its own probes go straight to the servers, not through links.
#[async_trait]
pub trait Service: Send + Sync {
    fn servers(&self) -> &[Server];

    /// Where each server really listens for clients.
    fn addresses(&self) -> Vec<SocketAddr>;

    /// Which of a client's addresses, one a server, its driver is told.
    fn advertised<'a>(&self, view: &'a [SocketAddr]) -> &'a [SocketAddr] {
        view
    }

    /// For one connection of `client` to `server`. `view` is the client's address for each server.
    fn dialect(&self, client: u64, server: usize, view: &[SocketAddr]) -> Box<dyn Dialect>;

    /// Whether every server is serving. The caller polls, and gives up on a call that hangs.
    async fn is_ready(&self) -> bool;

    async fn leader(&self) -> Option<usize>;

    /// Ends the client's session, lease or connection. False if it had none.
    async fn expire(&self, client: u64) -> Result<bool>;

    /// Returns when the service next does something by itself that can cost a lock. It is polled
    /// for the whole run, and recorded as an unplanned fault.
    async fn incident(&self) -> Incident {
        std::future::pending().await
    }

    /// What every lock's name starts with, on a service that others use too.
    fn namespace(&self) -> &str {
        ""
    }

    /// Called once the clients are gone, for a service that outlives the run.
    async fn clean_up(&self) {}
}

pub struct Incident {
    pub name: &'static str,
    pub servers: Vec<usize>,
    pub detail: String,
}

pub struct BuiltinLock {
    pub name: &'static str,
    pub about: &'static str,
    pub promise: Promise,
    /// `None` for a lock that keeps its promise.
    pub flaw: Option<Flaw>,
    pub connect: Connect,
}

pub type Connect = fn(Init) -> BoxFuture<'static, Result<Arc<dyn Lock>>>;

pub struct Flaw {
    pub breaks: &'static str,
    pub fix: &'static str,
}

/// For [`BuiltinLock::connect`].
pub fn connect<L: Lock>(init: Init) -> BoxFuture<'static, Result<Arc<dyn Lock>>> {
    Box::pin(async { Ok(Arc::new(L::connect(init).await?) as Arc<dyn Lock>) })
}

pub fn service(name: &str) -> Result<&'static ServiceKind> {
    match SERVICES.iter().find(|service| service.name == name) {
        Some(service) => Ok(service),
        None => {
            let known: Vec<&str> = SERVICES.iter().map(|service| service.name).collect();
            misuse!(
                "there is no service named {name:?}; choose from {}",
                known.join(", ")
            )
        }
    }
}

pub fn locks() -> impl Iterator<Item = (&'static ServiceKind, &'static BuiltinLock)> {
    SERVICES
        .iter()
        .flat_map(|&service| service.locks.iter().map(move |lock| (service, lock)))
}

pub fn lock(name: &str) -> Result<(&'static ServiceKind, &'static BuiltinLock)> {
    match locks().find(|(_, lock)| lock.name == name) {
        Some(found) => Ok(found),
        None => {
            let known: Vec<&str> = locks().map(|(_, lock)| lock.name).collect();
            misuse!(
                "there is no built-in lock named {name:?}; choose from {}",
                known.join(", ")
            )
        }
    }
}
