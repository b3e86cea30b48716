//! One suite for both kinds of link, over real sockets.

use bytes::BytesMut;
use picklock_nemesis::link::*;
use picklock_nemesis::step::Phase;
use rand::{Rng, SeedableRng};
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, sleep, timeout};

const OUT: Route = (Party::Client(0), Party::Server(0));
const IN: Route = (Party::Server(0), Party::Client(0));

/// Each line is a message, named by its text.
struct Lines;

impl Dialect for Lines {
    fn take(&mut self, direction: Direction, pending: &mut BytesMut) -> Option<Message> {
        let line = pending.split_to(pending.iter().position(|&byte| byte == b'\n')? + 1);
        let label = Label::new(String::from_utf8_lossy(&line).trim());
        Some(Message::new(
            line,
            if direction == Direction::ToClient {
                label.into_reply()
            } else {
                label
            },
        ))
    }
}

struct Rig {
    network: Network,
    wire: Arc<Wire>,
    client: TcpStream,
    server: TcpStream,
    _logs: tempfile::TempDir,
}

fn toxiproxy() -> PathBuf {
    let installed = dirs::data_dir()
        .unwrap()
        .join("picklock/bin/toxiproxy-server");
    let chosen = std::env::var_os("TOXIPROXY").map(PathBuf::from);
    chosen
        .or(installed.exists().then_some(installed))
        .unwrap_or("toxiproxy-server".into())
}

async fn on_both(test: impl AsyncFn(Rig)) {
    for with_toxiproxy in [false, true] {
        let logs = tempfile::tempdir().unwrap();
        let network = Network::new(match with_toxiproxy {
            true => Some(
                Toxiproxy::start(toxiproxy(), logs.path().join("log"))
                    .await
                    .unwrap(),
            ),
            false => None,
        });
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (wire, servers) = (Arc::new(Wire::default()), [listener.local_addr().unwrap()]);
        let view = network
            .link_client(0, &servers, &wire, |_, _| Box::new(Lines))
            .await
            .unwrap();
        let mut client = TcpStream::connect(view[0]).await.unwrap();
        let mut server = listener.accept().await.unwrap().0;
        passes(&mut client, &mut server, "hello\n").await;
        wire.enter(Some(Phase::Acquire));
        println!("with Toxiproxy: {with_toxiproxy}");
        timeout(
            Duration::from_secs(60),
            test(Rig {
                network,
                wire,
                client,
                server,
                _logs: logs,
            }),
        )
        .await
        .unwrap();
    }
}

async fn hears(stream: &mut TcpStream, expected: &str) {
    let mut heard = vec![0; expected.len()];
    stream.read_exact(&mut heard).await.unwrap();
    assert_eq!(String::from_utf8_lossy(&heard), expected);
}

async fn passes(from: &mut TcpStream, to: &mut TcpStream, text: &str) {
    from.write_all(text.as_bytes()).await.unwrap();
    hears(to, text).await;
}

async fn is_silent(stream: &mut TcpStream) -> bool {
    timeout(Duration::from_millis(150), stream.read_u8())
        .await
        .is_err()
}

async fn ending(stream: &mut TcpStream) -> ErrorKind {
    stream.read_u8().await.unwrap_err().kind()
}

#[tokio::test]
async fn no_byte_passes_a_partition_and_none_is_lost() {
    on_both(async |mut rig| {
        let cut = rig
            .network
            .impair(vec![OUT, IN], Flow::Stopped)
            .await
            .unwrap();
        rig.client.write_all(b"up\n").await.unwrap();
        rig.server.write_all(b"down\n").await.unwrap();
        // A second fault that comes and goes must not let anything slip.
        let slow = rig
            .network
            .impair(vec![OUT, IN], Flow::Slow(Duration::from_millis(1)))
            .await
            .unwrap();
        rig.network.repair(slow).await.unwrap();
        assert!(is_silent(&mut rig.server).await && is_silent(&mut rig.client).await);
        rig.network.repair(cut).await.unwrap();
        hears(&mut rig.server, "up\n").await;
        hears(&mut rig.client, "down\n").await;
    })
    .await;
}

#[tokio::test]
async fn a_one_way_partition_leaves_the_other_way_open() {
    on_both(async |mut rig| {
        let _cut = rig.network.impair(vec![IN], Flow::Stopped).await.unwrap();
        rig.server.write_all(b"down\n").await.unwrap();
        passes(&mut rig.client, &mut rig.server, "up\n").await;
        assert!(is_silent(&mut rig.client).await);
    })
    .await;
}

#[tokio::test]
async fn a_partition_holds_back_the_end_of_a_stream() {
    on_both(async |mut rig| {
        let cut = rig
            .network
            .impair(vec![OUT, IN], Flow::Stopped)
            .await
            .unwrap();
        drop(rig.server);
        assert!(is_silent(&mut rig.client).await);
        rig.network.repair(cut).await.unwrap();
        assert_eq!(ending(&mut rig.client).await, ErrorKind::UnexpectedEof);
    })
    .await;
}

#[tokio::test]
async fn a_stream_is_whole_after_any_series_of_faults() {
    on_both(async |mut rig| {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let mut sent = String::new();
        for round in 0..40 {
            let flow = if rng.random() {
                Flow::Stopped
            } else {
                Flow::Slow(Duration::from_millis(5))
            };
            let fault = rig.network.impair(vec![OUT], flow).await.unwrap();
            for line in 0..rng.random_range(0..20) {
                let text = format!("{round} {line} {}\n", "x".repeat(rng.random_range(0..100)));
                rig.client.write_all(text.as_bytes()).await.unwrap();
                sent += &text;
            }
            sleep(Duration::from_millis(rng.random_range(0..4))).await;
            rig.network.repair(fault).await.unwrap();
        }
        hears(&mut rig.server, &sent).await;
    })
    .await;
}

#[tokio::test]
async fn latency_holds_each_message_for_its_time() {
    on_both(async |mut rig| {
        let latency = Duration::from_millis(200);
        let _slow = rig
            .network
            .impair(vec![OUT], Flow::Slow(latency))
            .await
            .unwrap();
        let sent = Instant::now();
        passes(&mut rig.client, &mut rig.server, "up\n").await;
        assert!(sent.elapsed() >= latency);
    })
    .await;
}

#[tokio::test]
async fn a_reset_reaches_both_ends() {
    on_both(async |mut rig| {
        assert_eq!(
            rig.network
                .reset(&[(Party::Client(1), Party::Server(0))])
                .await,
            0
        );
        assert_eq!(rig.network.reset(&[OUT]).await, 1);
        assert_eq!(ending(&mut rig.client).await, ErrorKind::ConnectionReset);
        assert_eq!(ending(&mut rig.server).await, ErrorKind::UnexpectedEof);
    })
    .await;
}

#[tokio::test]
async fn a_delayed_request_arrives_even_after_its_sender_has_gone() {
    on_both(async |mut rig| {
        let trap = rig.wire.trap("the 2nd get of an acquire".parse().unwrap());
        rig.client
            .write_all(b"get\nset\nget\nlast\n")
            .await
            .unwrap();
        let caught = trap.await.unwrap();
        hears(&mut rig.server, "get\nset\n").await;
        drop(rig.client);
        assert!(is_silent(&mut rig.server).await);
        drop(caught);
        hears(&mut rig.server, "get\nlast\n").await;
    })
    .await;
}

async fn lose_a_reply(rig: &mut Rig, how: Loss) {
    let trap = rig
        .wire
        .trap("the reply to the 1st set of an acquire".parse().unwrap());
    passes(&mut rig.client, &mut rig.server, "set\n").await;
    rig.server.write_all(b"set\n").await.unwrap();
    assert!(trap.await.unwrap().lose(how));
}

#[tokio::test]
async fn a_reply_is_lost_by_rst_fin_or_silence() {
    on_both(async |mut rig| {
        lose_a_reply(&mut rig, Loss::Reset).await;
        assert_eq!(ending(&mut rig.client).await, ErrorKind::ConnectionReset);
    })
    .await;
    on_both(async |mut rig| {
        lose_a_reply(&mut rig, Loss::Close).await;
        assert_eq!(ending(&mut rig.client).await, ErrorKind::UnexpectedEof);
    })
    .await;
    on_both(async |mut rig| {
        let (silence, end) = tokio::sync::oneshot::channel();
        lose_a_reply(&mut rig, Loss::Silence(end)).await;
        assert!(is_silent(&mut rig.client).await);
        rig.client.write_all(b"anyone?\n").await.unwrap();
        assert!(is_silent(&mut rig.server).await);
        drop(silence);
        assert_eq!(ending(&mut rig.client).await, ErrorKind::ConnectionReset);
    })
    .await;
}

#[tokio::test]
async fn a_reply_from_before_a_cancel_is_no_step_of_it() {
    on_both(async |mut rig| {
        passes(&mut rig.client, &mut rig.server, "get\n").await;
        rig.wire.enter(Some(Phase::Cancel));
        passes(&mut rig.server, &mut rig.client, "get\n").await;
        assert_eq!(
            rig.wire.take_steps(),
            ["the 1st get of an acquire".parse().unwrap()]
        );
    })
    .await;
}
