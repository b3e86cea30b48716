//! A Toxiproxy server of our own.
//!
//! Its `timeout` toxic throws bytes away, and deleting a toxic that holds data blocks. So each
//! proxy has one permanent `latency` toxic a direction, and a partition is a very long latency.
//! `toxiproxy_rust` creates proxies and reads them back; it cannot update a toxic and ignores
//! HTTP statuses, so those calls are made directly.

use super::{Direction, Flow};
use crate::process::{Port, Server};
use anyhow::{Context, Error, Result, ensure};
use serde_json::{Value, json};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;
use tokio::process::Command;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};
use toxiproxy_rust::{client::Client, proxy::ProxyPack};

const FOR_EVER: Duration = Duration::from_secs(24 * 3600);
/// Toxiproxy closes an unused connection after 15 s, which would race with a call on it.
const IDLE: Duration = Duration::from_secs(5);
const PATIENCE: Duration = Duration::from_secs(20);

pub struct Toxiproxy {
    pub(super) server: Server,
    api: Port,
    client: Client,
    http: reqwest::Client,
}

impl Toxiproxy {
    pub async fn start(program: PathBuf, log: PathBuf) -> Result<Self> {
        let api = Port::reserve()?;
        let address = api.address();
        let server = Server::start("Toxiproxy".into(), log, move || {
            let mut command = Command::new(&program);
            command.args(["-host", "127.0.0.1", "-port", &address.port().to_string()]);
            // A message passes through several goroutines, and waking threads for them takes longest.
            command.env("LOG_LEVEL", "fatal").env("GOMAXPROCS", "1");
            command
        })
        .await?;
        // Both load the system's certificates, which takes a while.
        let client = spawn_blocking(move || Client::new(address));
        let http = spawn_blocking(|| {
            reqwest::Client::builder()
                .no_proxy()
                .pool_idle_timeout(IDLE)
                .timeout(PATIENCE)
                .build()
        });
        let (client, http) = (client.await?, http.await??);
        let deadline = Instant::now() + PATIENCE;
        while !client.is_running() {
            server.check_alive()?;
            ensure!(
                Instant::now() < deadline,
                "Toxiproxy did not start listening on {address}"
            );
            sleep(Duration::from_millis(5)).await;
        }
        Ok(Self {
            server,
            api,
            client,
            http,
        })
    }

    /// Makes a proxy to `upstream`, and says where it listens.
    pub(super) async fn create(&self, name: &str, upstream: SocketAddr) -> Result<SocketAddr> {
        let pack = ProxyPack::new(name.to_owned(), "127.0.0.1:0".into(), upstream.to_string());
        self.call(move |client| client.populate(vec![pack])).await?;
        for stream in [Direction::ToServer, Direction::ToClient].map(stream) {
            let toxic =
                json!({"name": stream, "type": "latency", "stream": stream, "attributes": {}});
            self.post(&format!("{name}/toxics"), &toxic).await?;
        }
        let wanted = name.to_owned();
        let made = self
            .call(move |client| client.find_proxy(&wanted))
            .await?
            .proxy_pack;
        ensure!(
            made.enabled && made.toxics.len() == 2,
            "Toxiproxy did not set up the link {name}"
        );
        Ok(made.listen.parse()?)
    }

    /// Call only on a change: an update lets the chunk through that the toxic holds.
    pub(super) async fn set(&self, name: &str, direction: Direction, flow: Flow) -> Result<()> {
        let latency = match flow {
            Flow::Free => Duration::ZERO,
            Flow::Slow(latency) => latency,
            Flow::Stopped => FOR_EVER,
        };
        let change = json!({"attributes": {"latency": latency.as_millis() as u64}});
        self.post(&format!("{name}/toxics/{}", stream(direction)), &change)
            .await
    }

    pub(super) async fn delete(&self, name: &str) -> Result<()> {
        send(self.http.delete(self.url(name))).await
    }

    async fn post(&self, path: &str, body: &Value) -> Result<()> {
        send(self.http.post(self.url(path)).json(body)).await
    }

    fn url(&self, path: &str) -> String {
        format!("http://{}/proxies/{path}", self.api.address())
    }

    async fn call<T: Send + 'static>(
        &self,
        call: impl FnOnce(Client) -> Result<T, String> + Send + 'static,
    ) -> Result<T> {
        let client = self.client.clone();
        spawn_blocking(move || call(client))
            .await?
            .map_err(Error::msg)
            .context("a call to Toxiproxy failed")
    }
}

async fn send(request: reqwest::RequestBuilder) -> Result<()> {
    let answered = async { request.send().await?.error_for_status()?.bytes().await };
    answered
        .await
        .map(drop)
        .context("a call to Toxiproxy failed")
}

fn stream(direction: Direction) -> &'static str {
    match direction {
        Direction::ToServer => "upstream",
        Direction::ToClient => "downstream",
    }
}
