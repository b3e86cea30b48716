//! A small client of etcd's JSON gateway.

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::body::HttpBody;
use hyper::client::HttpConnector;
use hyper::{Body, Client, Request};
use serde_json::Value;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use tokio::time::{sleep, timeout};

/// gRPC's status code, which etcd gives for a lease that has ended.
const NOT_FOUND: u64 = 5;
const RETRY_PAUSE: Duration = Duration::from_millis(20);

/// Talks to one server, and moves to the next when that one fails.
pub struct Gateway {
    http: Client<HttpConnector>,
    servers: Vec<String>,
    current: AtomicUsize,
    patience: Duration,
}

impl Gateway {
    pub fn new(servers: Vec<String>, patience: Duration) -> Self {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        Self {
            http: Client::builder().build(connector),
            servers,
            current: AtomicUsize::new(0),
            patience,
        }
    }

    /// One try. `None` says that the lease in the request does not exist.
    pub async fn call(&self, path: &str, request: &Value) -> Result<Option<Value>> {
        let server = self.current.load(Ordering::Relaxed);
        let exchange = async {
            let body = hyper::body::to_bytes(self.send(server, path, request).await?).await?;
            let answer: Value = serde_json::from_slice(&body)?;
            match answer.get("message").or(answer.get("error")) {
                None => Ok(Some(answer)),
                Some(_) if answer["code"] == NOT_FOUND => Ok(None),
                Some(error) => bail!("etcd refused {path}: {error}"),
            }
        };
        let answer = timeout(self.patience, exchange).await;
        let answer = answer.context("etcd did not answer").flatten();
        if answer.is_err() {
            self.current.fetch_max(server + 1, Ordering::Relaxed);
        }
        answer
    }

    /// Repeats a request that is safe to repeat, until it has an answer.
    pub async fn insist(&self, path: &str, request: &Value) -> Option<Value> {
        loop {
            match self.call(path, request).await {
                Ok(answer) => return answer,
                Err(_) => sleep(RETRY_PAUSE).await,
            }
        }
    }

    /// Opens a watch, and returns when it has anything to say beyond that it stands, or breaks.
    pub async fn watch(&self, request: &Value) {
        let server = self.current.load(Ordering::Relaxed);
        if let Ok(mut stream) = self.send(server, "watch", request).await {
            let mut lines = 0;
            while let Some(Ok(bytes)) = stream.data().await {
                lines += bytes.iter().filter(|&&byte| byte == b'\n').count();
                if lines > 1 {
                    return;
                }
            }
        }
        sleep(RETRY_PAUSE).await;
    }

    async fn send(&self, server: usize, path: &str, request: &Value) -> Result<Body> {
        let server = &self.servers[server % self.servers.len()];
        let request = Request::post(format!("http://{server}/v3/{path}"))
            // A server without a leader then refuses at once.
            .header("Grpc-Metadata-hasleader", "true")
            .body(request.to_string().into())?;
        Ok(self.http.request(request).await?.into_body())
    }
}

/// A key, as the gateway writes it.
pub fn encode(key: &str) -> String {
    BASE64_STANDARD.encode(key)
}

/// The gateway writes a 64-bit number as a string, reads either form, and leaves out a zero.
pub fn number(value: &Value) -> i64 {
    let parsed = value.as_i64().or_else(|| value.as_str()?.parse().ok());
    parsed.unwrap_or(0)
}
