//! Child processes that can be frozen and killed whole, and that never outlive the harness.

mod keeper;
mod port;
mod server;

pub use port::Port;
pub use server::Server;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use std::{fs, io, os::fd::AsRawFd, time::Duration};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::watch;

/// A process and all that it starts. Dropping it kills them.
pub struct Process {
    keeper: u32,
    lifeline: Mutex<Option<io::PipeWriter>>,
    exit_code: watch::Receiver<Option<i32>>,
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
}

impl Process {
    pub async fn spawn(mut command: Command) -> Result<Self> {
        let program = command.as_std().get_program().to_owned();
        let (keepers_end, lifeline) = io::pipe()?;
        // SAFETY: `interpose` makes only calls that are allowed between fork and exec.
        unsafe { command.pre_exec(move || keeper::interpose(keepers_end.as_raw_fd())) };
        let mut child = tokio::task::spawn_blocking(move || command.spawn())
            .await?
            .with_context(|| format!("cannot start {}", program.display()))?;
        let (ended, exit_code) = watch::channel(None);
        let process = Self {
            keeper: child.id().context("the process was gone at once")?,
            lifeline: Mutex::new(Some(lifeline)),
            exit_code,
            stdin: child.stdin.take(),
            stdout: child.stdout.take(),
            stderr: child.stderr.take(),
        };
        tokio::spawn(async move {
            let code = child.wait().await.ok().and_then(|status| status.code());
            ended.send_replace(Some(code.unwrap_or(-1)));
        });
        Ok(process)
    }

    pub fn pause(&self) {
        // A process may fork while its relatives are being stopped.
        let mut stopped = Vec::new();
        loop {
            let running: Vec<u32> = self
                .ids()
                .into_iter()
                .filter(|id| !stopped.contains(id))
                .collect();
            if running.is_empty() {
                return;
            }
            signal(&running, libc::SIGSTOP);
            stopped.extend(running);
        }
    }

    pub fn resume(&self) {
        signal(&self.ids(), libc::SIGCONT);
    }

    /// Asks the process itself to end, which leaves it to end what it started.
    pub fn terminate(&self) {
        if let Some(&id) = self.ids().first() {
            signal(&[id], libc::SIGTERM);
        }
    }

    /// Returns once the whole tree is gone.
    pub async fn kill(&self) {
        self.lifeline.lock().take();
        self.ended().await;
    }

    /// The exit code; 128 plus the number of the signal, if one ended it.
    pub async fn ended(&self) -> i32 {
        let mut exit_code = self.exit_code.clone();
        exit_code
            .wait_for(Option::is_some)
            .await
            .ok()
            .and_then(|code| *code)
            .unwrap_or(-1)
    }

    pub fn exit_code(&self) -> Option<i32> {
        *self.exit_code.borrow()
    }

    /// The processor time that the tree's live threads have used.
    pub fn cpu_time(&self) -> Duration {
        let statistics = self
            .ids()
            .into_iter()
            .flat_map(|id| thread_files(id, "schedstat"));
        let nanoseconds = statistics.filter_map(|line| line.split(' ').next()?.parse::<u64>().ok());
        Duration::from_nanos(nanoseconds.sum())
    }

    /// Whether a thread of the tree is on a processor or waits for one.
    pub fn is_running(&self) -> bool {
        let ids = self.ids().into_iter();
        // The state follows the program's name, which is in brackets and may hold anything.
        ids.flat_map(|id| thread_files(id, "stat")).any(|line| {
            line.rsplit_once(") ")
                .is_some_and(|(_, rest)| rest.starts_with('R'))
        })
    }

    /// The ids of the process and its descendants.
    pub fn ids(&self) -> Vec<u32> {
        if self.exit_code().is_some() {
            Vec::new()
        } else {
            descendants(self.keeper)
        }
    }
}

/// Every process below `id`, parents first.
pub fn descendants(id: u32) -> Vec<u32> {
    let mut tree = vec![id];
    let mut next = 0;
    while let Some(&parent) = tree.get(next) {
        for children in thread_files(parent, "children") {
            tree.extend(
                children
                    .split_whitespace()
                    .filter_map(|id| id.parse::<u32>().ok()),
            );
        }
        next += 1;
    }
    tree.split_off(1)
}

fn thread_files(id: u32, name: &'static str) -> impl Iterator<Item = String> {
    let threads = fs::read_dir(format!("/proc/{id}/task"))
        .into_iter()
        .flatten()
        .flatten();
    threads.filter_map(move |thread| fs::read_to_string(thread.path().join(name)).ok())
}

fn signal(ids: &[u32], signal: i32) {
    for &id in ids {
        // SAFETY: a plain system call. It fails only for a process that has just ended.
        unsafe { libc::kill(id as libc::pid_t, signal) };
    }
}
