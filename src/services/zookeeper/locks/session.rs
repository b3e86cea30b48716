use crate::driver::Init;
use anyhow::Result;
use std::time::Duration;
use tokio::sync::Mutex;
use tokio::time::sleep;
use zookeeper_client::{Client, Error};

/// A session that is opened anew once it has ended.
pub struct Session {
    init: Init,
    current: Mutex<Client>,
}

pub async fn open(init: &Init) -> Result<Client> {
    Ok(Client::connector()
        .with_session_timeout(init.lease())
        .connect(&init.servers.join(","))
        .await?)
}

impl Session {
    pub async fn open(init: Init) -> Result<Self> {
        Ok(Self {
            current: Mutex::new(open(&init).await?),
            init,
        })
    }

    /// Waits for as long as the service is away.
    pub async fn live(&self) -> Client {
        let mut current = self.current.lock().await;
        while current.state().is_terminated() {
            if let Ok(next) = open(&self.init).await {
                *current = next;
            }
        }
        current.clone()
    }
}

/// Repeats a request that is safe to repeat, until it has an answer or the session has ended.
pub async fn insist<T, F: Future<Output = Result<T, Error>>>(
    zk: &Client,
    request: impl Fn() -> F,
) -> Result<T, Error> {
    loop {
        match request().await {
            Err(error) if error != Error::NoNode && !zk.state().is_terminated() => {
                sleep(Duration::from_millis(10)).await
            }
            answer => return answer,
        }
    }
}
