//! Finding Redis, starting one process of it, and asking it things directly.

use crate::services::Site;
use crate::tools::{self, Tool};
use anyhow::Result;
use picklock_nemesis::process::{Port, Server};
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, FromRedisValue, RedisResult};
use std::fmt::Display;
use std::fs;
use tokio::process::Command;

pub const REDIS: Tool = Tool {
    name: "Redis",
    find: || tools::program("REDIS_SERVER", "redis-server", &[]),
    install: "with `scripts/setup redis`, or put redis-server (7.0 or later) on the PATH or its path in REDIS_SERVER",
};

/// Starts server `number`. It may rewrite its settings, and keeps them across a kill.
pub async fn launch(
    site: Site<'_>,
    number: usize,
    port: &Port,
    settings: &str,
    flags: &'static [&str],
) -> Result<Server> {
    let program = std::path::absolute(REDIS.require()?)?;
    let folder = site.data.join(format!("server-{number}"));
    fs::create_dir_all(&folder)?;
    let settings = format!("bind 127.0.0.1\nport {}\n{settings}", port.number());
    fs::write(folder.join("redis.conf"), settings)?;
    site.launch(number, move || {
        let mut command = Command::new(&program);
        command.current_dir(&folder).arg("./redis.conf").args(flags);
        command
    })
    .await
}

/// A connection that waits as long as its caller does, and sends nothing of its own accord.
pub async fn open(address: impl Display) -> RedisResult<MultiplexedConnection> {
    let client = Client::open(format!("redis://{address}"))?;
    let target = client.get_connection_info().clone();
    let quiet = target.redis_settings().clone().set_skip_set_lib_name();
    let patient = AsyncConnectionConfig::new()
        .set_connection_timeout(None)
        .set_response_timeout(None);
    Client::open(target.set_redis_settings(quiet))?
        .get_multiplexed_async_connection_with_config(&patient)
        .await
}

/// `None` if the server is down or refuses.
pub async fn ask<T: FromRedisValue>(address: impl Display, words: &[&str]) -> Option<T> {
    let mut connection = open(address).await.ok()?;
    let mut command = redis::Cmd::new();
    command.arg(words).query_async(&mut connection).await.ok()
}
