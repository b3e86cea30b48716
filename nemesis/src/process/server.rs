use super::Process;
use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use tokio::process::Command;

/// A process with a log, which can be started again after a kill.
pub struct Server {
    name: String,
    log: PathBuf,
    command: Box<dyn Fn() -> Command + Send + Sync>,
    running: Mutex<Option<Arc<Process>>>,
}

impl Server {
    pub async fn start(
        name: String,
        log: PathBuf,
        command: impl Fn() -> Command + Send + Sync + 'static,
    ) -> Result<Self> {
        let server = Self {
            name,
            log,
            command: Box::new(command),
            running: Mutex::default(),
        };
        server.revive().await?;
        Ok(server)
    }

    pub async fn kill(&self) {
        let process = self.running.lock().take();
        if let Some(process) = process {
            process.kill().await;
        }
    }

    pub async fn revive(&self) -> Result<()> {
        let log = File::options().create(true).append(true).open(&self.log);
        let log = log.with_context(|| format!("cannot write {}", self.log.display()))?;
        let mut command = (self.command)();
        command
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log);
        let process = Process::spawn(command).await?;
        *self.running.lock() = Some(Arc::new(process));
        Ok(())
    }

    /// `None` between a kill and the revival.
    pub fn process(&self) -> Option<Arc<Process>> {
        self.running.lock().clone()
    }

    /// Fails if the server ended without being killed.
    pub fn check_alive(&self) -> Result<()> {
        let Some(code) = self.process().and_then(|process| process.exit_code()) else {
            return Ok(());
        };
        let log = fs::read(&self.log).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        bail!(
            "{} ended by itself with status {code}. Its log, {}, ends: {}",
            self.name,
            self.log.display(),
            log.lines().last().unwrap_or_default(),
        )
    }
}
