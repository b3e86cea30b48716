//! Grants a second of each right lock, with and without the harness.
//!
//!     cargo run --release --example handovers [LOCK...]

use anyhow::{Context, Result, ensure};
use picklock::driver::{Claim, Init, Mode, Wait, serve_with};
use picklock::options::Options;
use picklock::run::{Controls, Folder, Stage, play, runtime};
use picklock::schedule::Schedule;
use picklock::services::{self, Connect};
use picklock::settings::Proxy;
use picklock_nemesis::plan::SHORT_HOLD;
use picklock_nemesis::scene::{Part, Scene};
use std::time::{Duration, Instant};
use tokio::task::spawn_blocking;

const CLIENTS: usize = 4;

/// The longest hold of a run's traffic, a shorter one, and none.
const HOLDS: [Duration; 3] = [SHORT_HOLD, Duration::from_millis(10), Duration::ZERO];

fn main() -> Result<()> {
    let mut names: Vec<String> = std::env::args().skip(1).collect();
    // The harness starts its own program as the driver of a built-in lock.
    if let [verb, lock] = &names[..]
        && verb == "driver"
    {
        return serve_with(services::lock(lock)?.1.connect);
    }
    if names.is_empty() {
        let right = services::locks().filter(|(_, lock)| lock.flaw.is_none());
        names.extend(right.map(|(_, lock)| lock.name.to_owned()));
    }
    println!("| Lock | Holds up to | Bare | Toxiproxy | Built-in links |\n|---|--:|--:|--:|--:|");
    for name in names {
        let builtin = runtime()?.block_on(measure(&name, Proxy::Builtin))?;
        let toxiproxy = runtime()?.block_on(measure(&name, Proxy::Toxiproxy))?;
        for (row, hold) in HOLDS.iter().enumerate() {
            let bare = builtin.bare[row];
            let [toxiproxy, builtin] = [toxiproxy.harnessed[row], builtin.harnessed[row]]
                .map(|rate| format!("{rate:.0} ({:.0}%)", 100.0 * rate / bare));
            let hold = hold.as_millis();
            println!("| `{name}` | {hold} ms | {bare:.0} | {toxiproxy} | {builtin} |");
        }
    }
    Ok(())
}

/// Long enough for some 600 random holds, whose mean is then within a few percent.
fn stretch(hold: Duration) -> Duration {
    (hold * 300).max(Duration::from_secs(3))
}

/// By hold.
#[derive(Default)]
struct Rates {
    bare: Vec<f64>,
    harnessed: Vec<f64>,
}

async fn measure(name: &str, proxy: Proxy) -> Result<Rates> {
    let options = Options {
        lock: Some(name.into()),
        proxy: Some(proxy),
        ..Options::default()
    };
    let (settings, scratch) = (options.settings()?, tempfile::tempdir()?);
    let (folder, controls) = (
        Folder::claim(Some(scratch.path()), "")?,
        Controls::default(),
    );
    let stage = Stage::start(&settings, &folder, &controls).await?;
    let harnessed = async |hold| {
        let scene = Scene {
            busy: Some(stretch(hold)),
            ..Scene::of((0..CLIENTS).map(|client| Part::new(client, hold)).collect())
        };
        let schedule = Schedule::of_scenes(&settings, vec![scene]);
        let began = Instant::now();
        let judgement = play(&stage, &schedule, &folder, &controls).await?.judgement;
        ensure!(judgement.findings.is_empty(), "{:?}", judgement.findings);
        Ok(judgement.stats.grants as f64 / began.elapsed().as_secs_f64())
    };
    // Starts the clients and warms the servers.
    harnessed(Duration::ZERO).await?;
    let mut rates = Rates::default();
    for hold in HOLDS {
        rates.harnessed.push(harnessed(hold).await?);
        if proxy == Proxy::Builtin {
            rates.bare.push(bare(&stage, hold).await?);
        }
    }
    stage.close().await;
    Ok(rates)
}

/// Each client is a thread that calls the lock and talks straight to the servers.
async fn bare(stage: &Stage, hold: Duration) -> Result<f64> {
    let connect = services::lock(stage.settings.subject())?.1.connect;
    let servers = stage.service.addresses();
    let client = |number| {
        let init = Init {
            client: number,
            servers: servers.iter().map(ToString::to_string).collect(),
            lease_ms: stage.settings.header().lease_ms,
            permits: 1,
        };
        spawn_blocking(move || runtime()?.block_on(take_turns(connect, init, hold)))
    };
    let clients = (1000..).take(CLIENTS).map(client);
    futures::future::try_join_all(clients)
        .await?
        .into_iter()
        .sum()
}

async fn take_turns(connect: Connect, init: Init, hold: Duration) -> Result<f64> {
    let claim = Claim {
        worker: init.client,
        lock: "bare".into(),
        mode: Mode::Exclusive,
    };
    let lock = connect(init).await?;
    let (began, mut grants) = (Instant::now(), 0);
    while began.elapsed() < stretch(hold) {
        let grant = lock.acquire(&claim, &Wait::default()).await?;
        grant.context("an acquire with no timeout was refused")?;
        grants += 1;
        if !hold.is_zero() {
            tokio::time::sleep(hold.mul_f64(rand::random())).await;
        }
        ensure!(lock.held(&claim).await?, "the lock was lost");
        lock.release(&claim).await?;
    }
    Ok(f64::from(grants) / began.elapsed().as_secs_f64())
}
