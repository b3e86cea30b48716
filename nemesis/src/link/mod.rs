//! The links of one run, and what is wrong with them.
//!
//! A client's link is `client → tap → Toxiproxy → server`. Between servers the tap comes last, so
//! that it can wait for a port that is about to open. Without Toxiproxy the tap does its part.

mod dialect;
mod tap;
mod toxiproxy;
mod wire;

pub use dialect::{Dialect, Direction, Label, Message, Opaque};
pub use tap::{Dialects, Flow};
pub use toxiproxy::Toxiproxy;
pub use wire::{Caught, Listener, Loss, Wire};

use anyhow::{Context, Result, bail};
use futures::future::try_join_all;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tap::Tap;
use tokio::net::TcpListener;
use tokio::sync::{Mutex, watch};
use tokio::task::AbortHandle;

/// One end of a link, or a set of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Party {
    Client(u64),
    /// Those to come too.
    EveryClient,
    Server(usize),
}

impl Party {
    fn includes(self, end: Self) -> bool {
        self == end || matches!((self, end), (Self::EveryClient, Self::Client(_)))
    }
}

/// The bytes that go from the first party to the second, whoever dialled.
pub type Route = (Party, Party);

/// A stop or a slowing of some routes, to be passed to [`Network::repair`].
#[must_use]
pub struct Impairment(u64);

pub struct Network {
    toxiproxy: Option<Toxiproxy>,
    state: Mutex<State>,
    next_id: AtomicU64,
    broken: Arc<OnceLock<String>>,
}

#[derive(Default)]
struct State {
    links: Vec<Link>,
    impairments: Vec<(u64, Vec<Route>, Flow)>,
}

struct Link {
    name: String,
    dialler: Party,
    server: Party,
    tap: Arc<Tap>,
    serving: AbortHandle,
}

impl Link {
    fn carries(&self, direction: Direction, routes: &[Route]) -> bool {
        let (from, to) = match direction {
            Direction::ToServer => (self.dialler, self.server),
            Direction::ToClient => (self.server, self.dialler),
        };
        routes
            .iter()
            .any(|(source, sink)| source.includes(from) && sink.includes(to))
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.serving.abort();
    }
}

const DIRECTIONS: [Direction; 2] = [Direction::ToServer, Direction::ToClient];

impl Network {
    pub fn new(toxiproxy: Option<Toxiproxy>) -> Self {
        Self {
            toxiproxy,
            state: Mutex::default(),
            next_id: AtomicU64::new(0),
            broken: Arc::default(),
        }
    }

    /// Gives a client an address of its own for each server. `dialect` gets the server's number
    /// and those addresses, for services whose answers name servers.
    pub async fn link_client(
        &self,
        client: u64,
        servers: &[SocketAddr],
        wire: &Arc<Wire>,
        dialect: impl Fn(usize, &[SocketAddr]) -> Box<dyn Dialect> + Clone + Send + Sync + 'static,
    ) -> Result<Vec<SocketAddr>> {
        let (listeners, view): (Vec<_>, Vec<_>) = try_join_all(servers.iter().map(|_| listen()))
            .await?
            .into_iter()
            .unzip();
        for (server, listener) in listeners.into_iter().enumerate() {
            let name = format!("client{client}-server{server}");
            let upstream = self.proxy(&name, servers[server]).await?;
            let (dialect, view) = (dialect.clone(), view.clone());
            let tap = Tap {
                wire: Some((wire.clone(), server)),
                ..self.tap(upstream, Box::new(move || dialect(server, &view)))
            };
            self.add(
                name,
                (Party::Client(client), Party::Server(server)),
                tap,
                listener,
            )
            .await?;
        }
        Ok(view)
    }

    /// Gives server `from` an address for `upstream`, a port of server `to`. A proxy accepts what
    /// the port itself would refuse, which defeats the caller's retry, so the link retries in its
    /// place for as long as `patience`.
    pub async fn link_servers(
        &self,
        (from, to): (usize, usize),
        upstream: SocketAddr,
        patience: Duration,
        dialects: Dialects,
    ) -> Result<SocketAddr> {
        let name = format!("server{from}-server{to}-{}", upstream.port());
        let (listener, address) = listen().await?;
        let address = self.proxy(&name, address).await?;
        let tap = Tap {
            patience,
            ..self.tap(upstream, dialects)
        };
        self.add(
            name,
            (Party::Server(from), Party::Server(to)),
            tap,
            listener,
        )
        .await?;
        Ok(address)
    }

    pub async fn unlink_client(&self, client: u64) -> Result<()> {
        let gone: Vec<Link> = self
            .state
            .lock()
            .await
            .links
            .extract_if(.., |link| link.dialler == Party::Client(client))
            .collect();
        if let Some(toxiproxy) = &self.toxiproxy {
            try_join_all(gone.iter().map(|link| toxiproxy.delete(&link.name))).await?;
        }
        Ok(())
    }

    /// Whether any link carries one of these routes.
    pub async fn has(&self, routes: &[Route]) -> bool {
        let state = self.state.lock().await;
        state
            .links
            .iter()
            .any(|link| DIRECTIONS.iter().any(|&way| link.carries(way, routes)))
    }

    pub async fn impair(&self, routes: Vec<Route>, flow: Flow) -> Result<Impairment> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let mut state = self.state.lock().await;
        state.impairments.push((id, routes, flow));
        self.apply(&state).await?;
        Ok(Impairment(id))
    }

    pub async fn repair(&self, impairment: Impairment) -> Result<()> {
        let mut state = self.state.lock().await;
        state.impairments.retain(|(id, ..)| *id != impairment.0);
        self.apply(&state).await
    }

    /// Resets the connections on these routes, and counts them.
    pub async fn reset(&self, routes: &[Route]) -> usize {
        let state = self.state.lock().await;
        let hit = state
            .links
            .iter()
            .filter(|link| DIRECTIONS.iter().any(|&way| link.carries(way, routes)));
        hit.map(|link| {
            link.tap.resets.send_replace(());
            link.tap.resets.receiver_count()
        })
        .sum()
    }

    /// Fails if a link has stopped working by itself.
    pub fn check_alive(&self) -> Result<()> {
        if let Some(cause) = self.broken.get() {
            bail!("{cause}");
        }
        self.toxiproxy
            .as_ref()
            .map_or(Ok(()), |toxiproxy| toxiproxy.server.check_alive())
    }

    pub async fn close(&self) {
        self.state.lock().await.links.clear();
        if let Some(toxiproxy) = &self.toxiproxy {
            toxiproxy.server.kill().await;
        }
    }

    async fn proxy(&self, name: &str, upstream: SocketAddr) -> Result<SocketAddr> {
        match &self.toxiproxy {
            Some(toxiproxy) => toxiproxy.create(name, upstream).await,
            None => Ok(upstream),
        }
    }

    fn tap(&self, upstream: SocketAddr, dialects: Dialects) -> Tap {
        Tap {
            upstream,
            dialects,
            wire: None,
            patience: Duration::ZERO,
            shapes: self.toxiproxy.is_none(),
            flows: Default::default(),
            resets: watch::Sender::default(),
        }
    }

    async fn add(
        &self,
        name: String,
        (dialler, server): Route,
        tap: Tap,
        listener: TcpListener,
    ) -> Result<()> {
        let tap = Arc::new(tap);
        let (serving, broken, link) = (
            tap.clone().serve(listener),
            self.broken.clone(),
            name.clone(),
        );
        let serving = tokio::spawn(async move {
            let error = serving.await;
            broken.get_or_init(|| format!("the link {link} stopped working: {error}"));
        });
        let mut state = self.state.lock().await;
        state.links.push(Link {
            name,
            dialler,
            server,
            tap,
            serving: serving.abort_handle(),
        });
        self.apply(&state).await
    }

    /// Brings each link to the worst flow that an impairment asks of it.
    async fn apply(&self, state: &State) -> Result<()> {
        let mut calls = Vec::new();
        for link in &state.links {
            for direction in DIRECTIONS {
                let asked = state
                    .impairments
                    .iter()
                    .filter(|(_, routes, _)| link.carries(direction, routes));
                let flow = asked.map(|&(.., flow)| flow).max().unwrap_or_default();
                let changed = link.tap.flows[direction as usize]
                    .send_if_modified(|now| std::mem::replace(now, flow) != flow);
                if let Some(toxiproxy) = self.toxiproxy.as_ref().filter(|_| changed) {
                    calls.push(toxiproxy.set(&link.name, direction, flow));
                }
            }
        }
        try_join_all(calls).await.map(drop)
    }
}

async fn listen() -> Result<(TcpListener, SocketAddr)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
        .await
        .context("cannot open a link")?;
    let address = listener.local_addr()?;
    Ok((listener, address))
}
