//! Redis servers that the user runs.

use super::dialect::RedisDialect;
use super::launch::{ask, open};
use crate::misuse;
use crate::services::attach::{Attachment, Host};
use anyhow::Result;
use async_trait::async_trait;
use futures::future::join_all;
use picklock_nemesis::link::Dialect;
use redis::cmd;
use std::net::SocketAddr;
use std::time::Duration;

pub static ATTACHMENT: Attachment = Attachment {
    // Knowing whose key is whose would take a change of the server's settings.
    can_expire: |_| false,
    open: |addresses| Box::new(Theirs(addresses)),
};

struct Theirs(Vec<SocketAddr>);

#[async_trait]
impl Host for Theirs {
    fn dialect(&self, _: u64, _: usize) -> Box<dyn Dialect> {
        Box::new(RedisDialect::default())
    }

    async fn is_ready(&self) -> bool {
        let pings = self
            .0
            .iter()
            .map(|address| ask::<String>(address, &["PING"]));
        join_all(pings).await.iter().all(Option::is_some)
    }

    async fn greet(&self, _: Duration) -> Result<()> {
        for address in &self.0 {
            let info: String = cmd("INFO").query_async(&mut open(address).await?).await?;
            let says = |line| info.lines().any(|it| it == line);
            if says("cluster_enabled:1") || !says("role:master") {
                misuse!(
                    "{address} is a replica, a Sentinel or part of a cluster; only a plain primary will do"
                );
            }
        }
        Ok(())
    }

    async fn sweep(&self, namespace: &str) -> Result<usize> {
        let (pattern, mut removed) = (format!("*{namespace}*"), 0);
        for address in &self.0 {
            let (connection, mut cursor) = (&mut open(address).await?, 0);
            loop {
                let mut scan = cmd("SCAN");
                scan.arg((cursor, "MATCH", &pattern, "COUNT", 1000));
                let (next, keys): (u64, Vec<Vec<u8>>) = scan.query_async(connection).await?;
                if !keys.is_empty() {
                    removed += cmd("DEL")
                        .arg(keys)
                        .query_async::<usize>(connection)
                        .await?;
                }
                cursor = next;
                if cursor == 0 {
                    break;
                }
            }
        }
        Ok(removed)
    }
}
