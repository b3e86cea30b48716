//! Our own relay on every link: it frames messages, holds or loses one, and cuts connections.

use super::{Dialect, Direction, Loss, Message, Wire};
use bytes::BytesMut;
use parking_lot::Mutex;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

/// Beyond this, a "message" is passed on in pieces.
const LARGEST_MESSAGE: usize = 16 << 20;
const MESSAGES_IN_FLIGHT: usize = 1024;
const REDIAL_PAUSE: Duration = Duration::from_millis(10);

/// How bytes fare in one direction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flow {
    #[default]
    Free,
    Slow(Duration),
    Stopped,
}

pub type Dialects = Box<dyn Fn() -> Box<dyn Dialect> + Send + Sync>;

pub(super) struct Tap {
    pub upstream: SocketAddr,
    pub dialects: Dialects,
    /// The client's wire and the server's number, on a client's link.
    pub wire: Option<(Arc<Wire>, usize)>,
    /// How long to go on dialling an upstream that refuses.
    pub patience: Duration,
    /// Whether the tap slows and stops bytes itself. The end of a stream is always the tap's to hold.
    pub shapes: bool,
    /// By [`Direction`].
    pub flows: [watch::Sender<Flow>; 2],
    /// Each connection subscribes, and is reset on a change.
    pub resets: watch::Sender<()>,
}

impl Tap {
    pub async fn serve(self: Arc<Self>, listener: TcpListener) -> std::io::Error {
        let mut connections = JoinSet::new();
        loop {
            match listener.accept().await {
                Ok((client, _)) => connections.spawn(self.clone().carry(client)),
                Err(error) if error.kind() == std::io::ErrorKind::ConnectionAborted => continue,
                Err(error) => return error,
            };
            while connections.try_join_next().is_some() {}
        }
    }

    async fn carry(self: Arc<Self>, mut client: TcpStream) {
        let Some(mut server) = self.dial().await else {
            self.flowing(Direction::ToClient).await;
            return;
        };
        let _ = (client.set_nodelay(true), server.set_nodelay(true));
        let mut resets = self.resets.subscribe();
        let dialect = Mutex::new((self.dialects)());
        let (from_client, to_client) = client.split();
        let (from_server, to_server) = server.split();
        let both = futures::future::try_join(
            self.pump(Direction::ToServer, &dialect, from_client, to_server),
            self.pump(Direction::ToClient, &dialect, from_server, to_client),
        );
        let loss = tokio::select! {
            ended = both => ended.err().unwrap_or(Loss::Close),
            _ = resets.changed() => Loss::Reset,
        };
        match loss {
            Loss::Close => drop(client.shutdown().await),
            Loss::Reset => drop(client.set_zero_linger()),
            Loss::Silence(end) => {
                let mut void = tokio::io::sink();
                tokio::select! {
                    _ = end => {}
                    _ = tokio::io::copy(&mut client, &mut void) => {}
                }
                let _ = client.set_zero_linger();
            }
        }
    }

    async fn dial(&self) -> Option<TcpStream> {
        let deadline = Instant::now() + self.patience;
        loop {
            match TcpStream::connect(self.upstream).await {
                Ok(server) => return Some(server),
                Err(_) if Instant::now() >= deadline => return None,
                Err(_) => sleep(REDIAL_PAUSE).await,
            }
        }
    }

    /// Reads ahead of the writing, so that each message is slowed from its own arrival.
    async fn pump(
        &self,
        direction: Direction,
        dialect: &Mutex<Box<dyn Dialect>>,
        source: ReadHalf<'_>,
        sink: WriteHalf<'_>,
    ) -> Result<(), Loss> {
        let (queue, queued) = mpsc::channel(MESSAGES_IN_FLIGHT);
        let reading = async {
            read_messages(direction, dialect, source, queue).await;
            std::future::pending().await
        };
        tokio::select! {
            biased;
            never = reading => never,
            ended = self.write_messages(direction, queued, sink) => ended,
        }
    }

    async fn write_messages(
        &self,
        direction: Direction,
        mut queued: mpsc::Receiver<(Instant, Message)>,
        mut sink: WriteHalf<'_>,
    ) -> Result<(), Loss> {
        while let Some((arrived, message)) = queued.recv().await {
            if self.shapes {
                self.due(direction, arrived).await;
            }
            if let (Some((wire, server)), Some(label)) = (&self.wire, message.label)
                && let Some(fate) = wire.see(*server, direction, label)
                && let Ok(loss) = fate.await
            {
                return Err(loss);
            }
            if sink.write_all(&message.bytes).await.is_err() {
                return Ok(());
            }
        }
        self.flowing(direction).await;
        let _ = sink.shutdown().await;
        Ok(())
    }

    async fn due(&self, direction: Direction, arrived: Instant) {
        let mut flow = self.flows[direction as usize].subscribe();
        loop {
            let now = *flow.borrow_and_update();
            match now {
                Flow::Free => return,
                Flow::Stopped => drop(flow.changed().await),
                Flow::Slow(latency) => tokio::select! {
                    () = sleep_until(arrived + latency) => return,
                    _ = flow.changed() => {}
                },
            }
        }
    }

    async fn flowing(&self, direction: Direction) {
        let _ = self.flows[direction as usize]
            .subscribe()
            .wait_for(|&flow| flow != Flow::Stopped)
            .await;
    }
}

async fn read_messages(
    direction: Direction,
    dialect: &Mutex<Box<dyn Dialect>>,
    mut source: ReadHalf<'_>,
    queue: mpsc::Sender<(Instant, Message)>,
) -> Option<()> {
    let mut pending = BytesMut::new();
    loop {
        pending.reserve(4096);
        let open = source
            .read_buf(&mut pending)
            .await
            .is_ok_and(|length| length > 0);
        while !pending.is_empty() {
            let taken = dialect.lock().take(direction, &mut pending);
            let message = match taken {
                Some(message) => message,
                None if open && pending.len() <= LARGEST_MESSAGE => break,
                None => Message::unnamed(pending.split()),
            };
            queue.send((Instant::now(), message)).await.ok()?;
        }
        open.then_some(())?;
    }
}
