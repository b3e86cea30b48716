//! A verdict on your own [`Lock`], inside `cargo test`.
//!
//! ```no_run
//! # fn with<MyLock: picklock::driver::Lock>() {
//! use picklock::testing::Test;
//!
//! Test::of::<MyLock>("zookeeper").run().assert_pass();
//! # }
//! ```
//!
//! Clients must be processes, so that they can be frozen and killed. Each is the test binary,
//! started again to run just this test, in which [`Test::of`] serves the lock and never returns.

pub use picklock_checker::{Finding, Judgement, Kind, Verdict};
pub use picklock_histories::Promise;

use crate::driver::{Lock, serve_to};
use crate::options::Options;
use crate::run::{Controls, Folder, Stage, Stop, folder};
use crate::schedule::Schedule;
use crate::services::connect;
use crate::settings::Proxy;
use crate::terminal::finding::render;
use crate::terminal::words::inert;
use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{any, env, fs, panic, process, thread};

/// Set in a client, to the type of the lock that it serves.
const SERVES: &str = "PICKLOCK_SERVES";
/// A client's standard output is libtest's and the lock's own, so it replies here.
const REPLIES: &str = "/dev/fd/3";

/// Runs side by side would spoil each other's timing.
static TURN: Mutex<()> = Mutex::new(());

/// The settings of one test. The defaults are those of `picklock run`, except that it ends at its
/// first finding and uses the built-in links.
#[must_use = "a test does nothing until it is run"]
pub struct Test {
    lock: &'static str,
    options: Options,
}

/// What a test found.
#[must_use = "call assert_pass, or look at the judgement"]
#[derive(Debug)]
pub struct Tested {
    pub judgement: Judgement,
    /// The history, the logs and `report.html`. Nothing is kept of a pass, unless `out` was set.
    pub folder: Option<PathBuf>,
}

impl Test {
    /// Tests `L` on a service that `picklock list` names. Call it on the test's own thread, and
    /// first: what comes before it also runs in every client.
    pub fn of<L: Lock>(service: &str) -> Self {
        let lock = any::type_name::<L>();
        if env::var(SERVES).is_ok_and(|served| served == lock) {
            let replies = fs::File::options().write(true).open(REPLIES);
            if let Err(error) = apart(|| serve_to(connect::<L>, replies?)) {
                eprintln!("{error:#}");
                process::exit(1);
            }
            process::exit(0);
        }
        let options = Options {
            service: Some(service.to_owned()),
            proxy: Some(Proxy::Builtin),
            stop_on_finding: true,
            ..Options::default()
        };
        Self { lock, options }
    }

    pub fn seed(self, seed: u64) -> Self {
        self.with(|options| options.seed = Some(seed))
    }

    pub fn lease(self, lease: Duration) -> Self {
        self.with(|options| options.lease = Some(lease))
    }

    /// For how long new faults start.
    pub fn duration(self, duration: Duration) -> Self {
        self.with(|options| options.duration = Some(duration))
    }

    pub fn promise(self, promise: Promise) -> Self {
        self.with(|options| options.promise = Some(promise))
    }

    /// Such as `"pause,kill"`, or `"none"`.
    pub fn faults(self, faults: &str) -> Self {
        self.with(|options| options.faults = Some(faults.into()))
    }

    /// Sets anything else that the command has a flag for.
    pub fn with(mut self, change: impl FnOnce(&mut Options)) -> Self {
        change(&mut self.options);
        self
    }

    /// One seeded run.
    ///
    /// # Panics
    /// If the settings are wrong, a server is not installed, or the lock cannot connect.
    #[track_caller]
    pub fn run(self) -> Tested {
        self.perform(|options| Schedule::plan(options.settings()?), play)
    }

    /// Plays a saved schedule, such as a shrunk one, against this lock. Panics as [`Self::run`] does.
    #[track_caller]
    pub fn replay(self, schedule: impl AsRef<Path>) -> Tested {
        self.perform(
            |options| Schedule::read(schedule.as_ref())?.amended(options),
            play,
        )
    }

    /// Every fault at every step. Panics as [`Self::run`] does.
    #[track_caller]
    pub fn audit(self) -> Tested {
        self.perform(|options| Schedule::plan(options.settings()?), audit)
    }

    #[track_caller]
    fn perform(self, plan: impl FnOnce(&Options) -> Result<Schedule>, job: impl Job) -> Tested {
        match self.try_perform(plan, job) {
            Ok(tested) => tested,
            Err(error) => panic!("picklock could not test the lock: {error:#}"),
        }
    }

    fn try_perform(
        mut self,
        plan: impl FnOnce(&Options) -> Result<Schedule>,
        job: impl Job,
    ) -> Result<Tested> {
        ensure!(
            env::var_os(SERVES).is_none(),
            "one test function can test only one type of lock; give each its own"
        );
        let thread = thread::current();
        let test = thread.name().filter(|&name| name != "main");
        let test = test.context("call it on the thread of a #[test] function")?;
        let binary = env::current_exe()?;
        let serves = format!("{SERVES}={}", self.lock);
        let words = [
            &binary.to_string_lossy(),
            "--exact",
            test,
            "--include-ignored",
            "--nocapture",
        ];
        self.options.driver = Some(format!(
            "export {}; exec {} 3>&1 1>&2",
            shlex::try_quote(&serves)?,
            shlex::try_join(words)?
        ));
        let schedule = plan(&self.options)?;
        Stage::check_tools(&schedule.settings)?;
        let path = match &self.options.out {
            Some(chosen) => chosen.clone(),
            None => fresh_folder(&binary, test)?,
        };
        let folder = Folder::claim(Some(&path), test)?;
        let stop = Stop::on_finding(self.options.stop_on_finding);

        let _turn = TURN.lock();
        let judgement = apart(|| {
            let runtime = crate::run::runtime()?;
            let controls = Controls {
                stop,
                ..Controls::default()
            };
            let judgement = runtime.block_on(job(&schedule, &folder, &controls));
            runtime.shutdown_background();
            judgement
        })?;
        let is_kept = judgement.verdict != Verdict::Pass || self.options.out.is_some();
        if is_kept {
            crate::report::write(&path)?;
        } else {
            folder.remove()?;
        }
        let folder = is_kept.then_some(path);
        Ok(Tested { judgement, folder })
    }
}

impl Tested {
    /// # Panics
    /// With the findings in words, unless the lock passed. An inconclusive run is no pass.
    #[track_caller]
    pub fn assert_pass(&self) {
        if let (Verdict::Fail | Verdict::Inconclusive, Some(path)) =
            (self.judgement.verdict, &self.folder)
        {
            let history = Some(path.join(folder::HISTORY)).filter(|history| history.exists());
            let report = path.join(crate::report::FILE_NAME);
            panic!(
                "\n{}Report: {}",
                render(&self.judgement, history.as_deref()),
                inert(&report.to_string_lossy())
            );
        }
        assert_eq!(self.judgement.verdict, Verdict::Pass);
    }

    pub fn found(&self, kind: Kind) -> bool {
        self.judgement
            .findings
            .iter()
            .any(|finding| finding.kind == kind)
    }
}

trait Job: AsyncFnOnce(&Schedule, &Folder, &Controls) -> Result<Judgement> + Send {}
impl<F: AsyncFnOnce(&Schedule, &Folder, &Controls) -> Result<Judgement> + Send> Job for F {}

async fn play(schedule: &Schedule, folder: &Folder, controls: &Controls) -> Result<Judgement> {
    Ok(crate::run::run(schedule, folder, controls).await?.judgement)
}

async fn audit(schedule: &Schedule, folder: &Folder, controls: &Controls) -> Result<Judgement> {
    Ok(crate::audit::audit(&schedule.settings, folder, controls)
        .await?
        .judgement)
}

/// Beside the test binary, and so under Cargo's `target`.
fn fresh_folder(binary: &Path, test: &str) -> Result<PathBuf> {
    let parent = binary.with_file_name("picklock-runs");
    fs::create_dir_all(&parent).with_context(|| format!("cannot make {}", parent.display()))?;
    let prefix = format!("{}-", test.replace("::", "-"));
    Ok(tempfile::TempDir::with_prefix_in(prefix, parent)?.keep())
}

/// On a thread of its own, since the test's may already be inside a runtime.
fn apart<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let ended = thread::scope(|scope| scope.spawn(work).join());
    ended.unwrap_or_else(|cause| panic::resume_unwind(cause))
}
