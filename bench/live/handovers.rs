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
use tempfile::TempDir;
use tokio::task::spawn_blocking;

const CLIENTS: usize = 4;
const ROUNDS: usize = 3;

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
        runtime()?.block_on(print_rows(&name))?;
    }
    Ok(())
}

/// The three ways take turns, since a shared machine is slow in spells.
async fn print_rows(name: &str) -> Result<()> {
    let toxiproxy = Harness::start(name, Proxy::Toxiproxy).await?;
    let builtin = Harness::start(name, Proxy::Builtin).await?;
    for hold in HOLDS {
        let mut samples = [[0.0; ROUNDS]; 3];
        let [unharnessed, through_toxiproxy, through_builtin] = &mut samples;
        for round in 0..ROUNDS {
            unharnessed[round] = bare(&builtin.stage, hold).await?;
            through_toxiproxy[round] = toxiproxy.rate(hold).await?;
            through_builtin[round] = builtin.rate(hold).await?;
        }
        let [bare, harnessed @ ..] = samples.map(|mut rates| {
            rates.sort_by(f64::total_cmp);
            rates[ROUNDS / 2]
        });
        let [toxiproxy, builtin] =
            harnessed.map(|rate| format!("{rate:.0} ({:.0}%)", 100.0 * rate / bare));
        let hold = hold.as_millis();
        println!("| `{name}` | {hold} ms | {bare:.0} | {toxiproxy} | {builtin} |");
    }
    toxiproxy.stage.close().await;
    builtin.stage.close().await;
    Ok(())
}

/// Long enough for some 200 random holds.
fn stretch(hold: Duration) -> Duration {
    (hold * 100).max(Duration::from_secs(2))
}

struct Harness {
    stage: Stage,
    folder: Folder,
    _scratch: TempDir,
}

impl Harness {
    async fn start(name: &str, proxy: Proxy) -> Result<Self> {
        let options = Options {
            lock: Some(name.into()),
            proxy: Some(proxy),
            ..Options::default()
        };
        let scratch = tempfile::tempdir()?;
        let folder = Folder::claim(Some(scratch.path()), "")?;
        let harness = Self {
            stage: Stage::start(&options.settings()?, &folder, &Controls::default()).await?,
            folder,
            _scratch: scratch,
        };
        // Starts the clients and warms the servers.
        harness.rate(Duration::ZERO).await?;
        Ok(harness)
    }

    async fn rate(&self, hold: Duration) -> Result<f64> {
        let scene = Scene {
            busy: Some(stretch(hold)),
            ..Scene::of((0..CLIENTS).map(|client| Part::new(client, hold)).collect())
        };
        let mut schedule = Schedule::of_scenes(&self.stage.settings, vec![scene]);
        schedule.settings.seed = rand::random::<u32>().into();
        let began = Instant::now();
        let outcome = play(&self.stage, &schedule, &self.folder, &Controls::default()).await?;
        let judgement = outcome.judgement;
        ensure!(judgement.findings.is_empty(), "{:?}", judgement.findings);
        Ok(judgement.stats.grants as f64 / began.elapsed().as_secs_f64())
    }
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
    let began = Instant::now();
    let clients = futures::future::try_join_all((1000..).take(CLIENTS).map(client)).await?;
    let grants = clients.into_iter().sum::<Result<u32>>()?;
    Ok(f64::from(grants) / began.elapsed().as_secs_f64())
}

async fn take_turns(connect: Connect, init: Init, hold: Duration) -> Result<u32> {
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
    Ok(grants)
}
