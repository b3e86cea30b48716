//! Finding etcd, and starting one server with timers that suit the lease.

use super::{dialect, peers};
use crate::services::Site;
use crate::tools::{self, Tool};
use anyhow::Result;
use picklock_nemesis::process::{Port, Server};
use std::path::{Path, PathBuf};
use tokio::process::Command;

const HEARTBEATS_PER_ELECTION: u128 = 8;

pub const ETCD: Tool = Tool {
    name: "etcd",
    find: || tools::program("ETCD", "etcd", &[]),
    install: "with `scripts/setup etcd`, or put etcd (3.4.23 or later) on the PATH or its path in ETCD",
};

pub struct Ports {
    pub client: Port,
    pub peer: Port,
}

impl Ports {
    pub fn reserve() -> Result<Self> {
        Ok(Self {
            client: Port::reserve()?,
            peer: Port::reserve()?,
        })
    }
}

/// A server's working directory.
pub fn folder(site: Site<'_>, number: usize) -> PathBuf {
    site.data.join(format!("server-{number}"))
}

pub async fn launch(
    program: &Path,
    site: Site<'_>,
    number: usize,
    ports: &Ports,
) -> Result<Server> {
    // etcd grants no lease under one and a half election timeouts, and a new leader adds one to
    // every lease.
    let election = (site.lease.as_millis() * 2 / 5).min(1000);
    let members: Vec<String> = (0..site.servers)
        .map(|peer| format!("server-{peer}={}", peers::url(peer)))
        .collect();
    let arguments = [
        format!("--name=server-{number}"),
        "--data-dir=data".into(),
        format!("--listen-client-urls=http://{}", ports.client.address()),
        format!("--advertise-client-urls=http://{}", dialect::alias(number)),
        format!("--listen-peer-urls=http://{}", ports.peer.address()),
        format!("--initial-advertise-peer-urls={}", peers::url(number)),
        format!("--initial-cluster={}", members.join(",")),
        format!("--election-timeout={election}"),
        format!(
            "--heartbeat-interval={}",
            election / HEARTBEATS_PER_ELECTION
        ),
        // The default since 3.5. Without it a server that comes back unseats the leader.
        "--pre-vote=true".into(),
        // A killed process loses nothing that it has written, so the disk need not be synced.
        "--unsafe-no-fsync".into(),
        "--logger=zap".into(),
    ];
    let (program, folder) = (std::path::absolute(program)?, folder(site, number));
    site.launch(number, move || {
        let mut command = Command::new(&program);
        command.current_dir(&folder).args(&arguments);
        // It would take settings from the user's ETCD_ variables, and dial peers through a proxy.
        for (name, _) in std::env::vars_os() {
            let upper = name.to_string_lossy().to_uppercase();
            if upper.starts_with("ETCD_") || upper.ends_with("_PROXY") {
                command.env_remove(name);
            }
        }
        command
    })
    .await
}
