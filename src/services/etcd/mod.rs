//! An etcd ensemble.

mod dialect;
mod gateway;
mod launch;
mod leases;
mod lock;
mod peers;

pub use gateway::Gateway;

use super::{Service, ServiceKind, Site};
use crate::misuse;
use anyhow::Result;
use async_trait::async_trait;
use futures::future::{join_all, try_join_all};
use launch::Ports;
use leases::Leases;
use peers::Peers;
use picklock_nemesis::fault::Kind;
use picklock_nemesis::link::Dialect;
use picklock_nemesis::process::Server;
use serde_json::json;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

const PROBE_PATIENCE: Duration = Duration::from_millis(500);

pub static KIND: ServiceKind = ServiceKind {
    name: "etcd",
    about: "An ensemble of three or five",
    sizes: &[3, 5],
    clustered: true,
    faults: Kind::ALL,
    tools: &[launch::ETCD],
    locks: &[lock::LOCK],
    start: |site| Box::pin(Ensemble::start(site)),
    attach: Err(super::attach::NAMES_ITS_SERVERS),
};

struct Ensemble {
    servers: Vec<Server>,
    ports: Vec<Ports>,
    /// One for each server.
    probes: Vec<Gateway>,
    leases: Leases,
    _peers: Peers,
}

impl Ensemble {
    async fn start(site: Site<'_>) -> Result<Arc<dyn Service>> {
        if site.lease.subsec_nanos() != 0 {
            misuse!(
                "etcd counts leases in whole seconds, so it cannot grant {:?}; try --lease {}s",
                site.lease,
                site.lease.as_secs() + 1
            );
        }
        let program = launch::ETCD.require()?;
        let ports = (0..site.servers)
            .map(|_| Ports::reserve())
            .collect::<Result<Vec<_>>>()?;
        let peers = Peers::link(site, &ports).await?;
        let launch = |(number, ports)| launch::launch(&program, site, number, ports);
        let probe =
            |ports: &Ports| Gateway::new(vec![ports.client.address().to_string()], PROBE_PATIENCE);
        Ok(Arc::new(Self {
            servers: try_join_all(ports.iter().enumerate().map(launch)).await?,
            probes: ports.iter().map(probe).collect(),
            ports,
            leases: Leases::default(),
            _peers: peers,
        }))
    }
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

    fn dialect(&self, client: u64, _: usize, view: &[SocketAddr]) -> Box<dyn Dialect> {
        Box::new(dialect::ClientDialect::new(self.leases.of(client), view))
    }

    /// A read is answered only by a server that has caught up with a leader that has a quorum.
    async fn is_ready(&self) -> bool {
        let read = json!({"key": gateway::encode("ready")});
        let answers = join_all(
            self.probes
                .iter()
                .map(|probe| probe.call("kv/range", &read)),
        );
        answers.await.iter().all(Result::is_ok)
    }

    async fn leader(&self) -> Option<usize> {
        let request = json!({});
        let probes = self.probes.iter();
        let statuses = join_all(probes.map(|probe| probe.call("maintenance/status", &request)));
        let claims = statuses.await.into_iter().enumerate();
        let claims = claims.filter_map(|(number, status)| {
            let status = status.ok()??;
            let leads = status["leader"].as_str()? == status["header"]["member_id"];
            leads.then_some((gateway::number(&status["raftTerm"]), number))
        });
        Some(claims.max()?.1)
    }

    async fn expire(&self, client: u64) -> Result<bool> {
        Ok(self.leases.of(client).revoke(&self.addresses()).await)
    }
}
