//! A ZooKeeper that the user runs.

use super::dialect::ClientDialect;
use super::session::Sessions;
use crate::misuse;
use crate::services::attach::{Attachment, Host};
use anyhow::{Result, ensure};
use async_trait::async_trait;
use humantime::format_duration;
use picklock_nemesis::link::Dialect;
use std::net::SocketAddr;
use std::time::Duration;
use zookeeper_client::{Client, Error};

pub static ATTACHMENT: Attachment = Attachment {
    // A session is closed with its own password, through a server that its client is not on.
    can_expire: |addresses| addresses > 1,
    open: |addresses| {
        let sessions = Sessions::default();
        Box::new(Theirs {
            addresses,
            sessions,
        })
    },
};

struct Theirs {
    addresses: Vec<SocketAddr>,
    sessions: Sessions,
}

#[async_trait]
impl Host for Theirs {
    fn dialect(&self, client: u64, server: usize) -> Box<dyn Dialect> {
        Box::new(ClientDialect::new(self.sessions.clone(), client, server))
    }

    async fn is_ready(&self) -> bool {
        let modes = super::modes(&self.addresses).await;
        modes
            .iter()
            .all(|mode| mode.as_ref().is_some_and(|mode| mode != "read-only"))
    }

    async fn expire(&self, client: u64) -> bool {
        self.sessions.expire(client, &self.addresses).await
    }

    async fn greet(&self, lease: Duration) -> Result<()> {
        ensure!(
            self.is_ready().await,
            "not every server answers `srvr` with its mode"
        );
        for address in &self.addresses {
            let connector = Client::connector().with_session_timeout(lease);
            let granted = connector
                .connect(&address.to_string())
                .await?
                .session_timeout();
            if granted != lease {
                let (granted, lease) = (format_duration(granted), format_duration(lease));
                misuse!(
                    "it grants sessions of {granted} when asked for {lease}; use --lease '{granted}'"
                );
            }
        }
        Ok(())
    }

    async fn sweep(&self, namespace: &str) -> Result<usize> {
        let cluster = Vec::from_iter(self.addresses.iter().map(SocketAddr::to_string));
        let zk = Client::connect(&cluster.join(",")).await?;
        zk.sync("/").await?;
        let tops = zk.list_children("/").await?.into_iter();
        let ours = tops.filter(|name| name.contains(namespace));
        let mut nodes: Vec<String> = ours.map(|name| format!("/{name}")).collect();
        let mut next = 0;
        // Ephemeral nodes and containers go by themselves meanwhile.
        while let Some(parent) = nodes.get(next).cloned() {
            match zk.list_children(&parent).await {
                Err(Error::NoNode) => {}
                children => nodes.extend(children?.iter().map(|name| format!("{parent}/{name}"))),
            }
            next += 1;
        }
        for node in nodes.iter().rev() {
            match zk.delete(node, None).await {
                Err(Error::NoNode) => {}
                deleted => deleted?,
            }
        }
        Ok(nodes.len())
    }
}
