//! A service that the user already runs. Its servers are never touched, only our own links and names.

use super::Service;
use crate::error::OrMisuse;
use crate::misuse;
use crate::run::Controls;
use anyhow::{Context, Result};
use async_trait::async_trait;
use picklock_nemesis::link::Dialect;
use picklock_nemesis::process::Server;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;
use tokio::time::timeout;

const MOST_ADDRESSES: usize = 9;
const GREETING_PATIENCE: Duration = Duration::from_secs(20);
const SWEEP_PATIENCE: Duration = Duration::from_secs(60);

/// The reasons that a service cannot be attached to.
pub const NAMES_ITS_SERVERS: &str =
    "it tells clients its servers' real addresses, which would lead them around their links";
pub const CANNOT_BE_SWEPT: &str =
    "picklock cannot tell what a driver made there from your own data, so it could not clean up";

/// How to attach to one kind of service.
pub struct Attachment {
    /// Whether, given this many addresses, `expire` can end our own clients' sessions and no others.
    pub can_expire: fn(usize) -> bool,
    pub open: fn(Vec<SocketAddr>) -> Box<dyn Host>,
}

/// What is particular to one attached service. The first three are as in [`Service`].
#[async_trait]
pub trait Host: Send + Sync {
    fn dialect(&self, client: u64, server: usize) -> Box<dyn Dialect>;

    async fn is_ready(&self) -> bool;

    async fn expire(&self, _client: u64) -> bool {
        false
    }

    /// Fails if the service is away, or set up in a way that would make a verdict unfair.
    async fn greet(&self, lease: Duration) -> Result<()>;

    /// Removes what has the namespace in its name, and counts it.
    async fn sweep(&self, namespace: &str) -> Result<usize>;
}

pub fn attachment(service: &str) -> Result<&'static Attachment> {
    let cause = match super::service(service)?.attach {
        Ok(attachment) => return Ok(attachment),
        Err(cause) => cause,
    };
    misuse!(
        "--attach does not work with {service}: {cause}. Leave it out, and picklock starts its own"
    )
}

/// `host:port`, separated by commas.
pub fn parse_addresses(text: &str) -> Result<Vec<SocketAddr>> {
    let mut addresses = Vec::new();
    for name in text.split(',').map(str::trim) {
        let advice = format!("--attach takes host:port, separated by commas, not {name:?}");
        let resolved = name.to_socket_addrs().or_misuse(&advice)?;
        let address = resolved
            .min_by_key(SocketAddr::is_ipv6)
            .context("no address");
        let address = address.or_misuse(&advice)?;
        if addresses.contains(&address) {
            misuse!("--attach names {address} twice");
        }
        if addresses.len() == MOST_ADDRESSES {
            misuse!("--attach takes at most {MOST_ADDRESSES} addresses");
        }
        addresses.push(address);
    }
    Ok(addresses)
}

pub struct Attached {
    host: Box<dyn Host>,
    addresses: Vec<SocketAddr>,
    namespace: String,
    controls: Controls,
}

impl Attached {
    pub async fn open(
        service: &str,
        addresses: &[SocketAddr],
        lease: Duration,
        controls: &Controls,
    ) -> Result<Arc<dyn Service>> {
        let host = (attachment(service)?.open)(addresses.to_vec());
        let listed = Vec::from_iter(addresses.iter().map(SocketAddr::to_string)).join(", ");
        let greeted = timeout(GREETING_PATIENCE, host.greet(lease)).await;
        greeted
            .context("it did not answer")
            .flatten()
            .with_context(|| format!("cannot attach to {service} at {listed}"))?;
        let namespace = format!("picklock-{:012x}-", rand::random::<u64>() >> 16);
        controls.notice(format!(
            "Attached to {listed}. Every lock's name starts with {namespace}"
        ));
        Ok(Arc::new(Self {
            host,
            addresses: addresses.to_vec(),
            namespace,
            controls: controls.clone(),
        }))
    }
}

#[async_trait]
impl Service for Attached {
    fn servers(&self) -> &[Server] {
        &[]
    }

    fn addresses(&self) -> Vec<SocketAddr> {
        self.addresses.clone()
    }

    fn dialect(&self, client: u64, server: usize, _: &[SocketAddr]) -> Box<dyn Dialect> {
        self.host.dialect(client, server)
    }

    async fn is_ready(&self) -> bool {
        self.host.is_ready().await
    }

    /// With no leader, no fault can be aimed at a server.
    async fn leader(&self) -> Option<usize> {
        None
    }

    async fn expire(&self, client: u64) -> Result<bool> {
        Ok(self.host.expire(client).await)
    }

    fn namespace(&self) -> &str {
        &self.namespace
    }

    async fn clean_up(&self) {
        let swept = timeout(SWEEP_PATIENCE, self.host.sweep(&self.namespace)).await;
        let swept = swept.context("the service did not answer").flatten();
        self.controls.notice(match swept {
            Ok(count) => format!(
                "Removed what was left under {}: {count} in all",
                self.namespace
            ),
            Err(error) => format!(
                "Could not clean up ({error:#}). Remove whatever is named {}* yourself",
                self.namespace
            ),
        });
    }
}
