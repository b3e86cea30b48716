//! Each run and each shrink is a process of its own, so that its memory and its stalls are its own.

use crate::run::{self, Seconds};
use anyhow::Result;
use picklock_checker::{Judgement, Stats};
use picklock_nemesis::process::Process;
use serde::Deserialize;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Seek};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;
use tokio::process::Command;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

const COMPLAINT: &str = "error: ";
const LAST_LINES: usize = 4;

/// How to start children, and when to end them.
pub struct Launcher {
    pub program: PathBuf,
    pub cut: CancellationToken,
    /// After the cut, for a child to save what it has found.
    pub grace: Duration,
}

#[derive(Deserialize)]
pub struct Answer {
    #[serde(flatten)]
    pub judgement: Judgement,
    #[serde(default)]
    pub seconds: Seconds,
}

impl Launcher {
    /// Runs `picklock ARGUMENTS --json`. A child that gives no verdict is inconclusive.
    pub async fn ask(&self, arguments: Vec<OsString>) -> Result<Answer> {
        let (output, errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let mut command = Command::new(&self.program);
        command
            .args(arguments)
            .arg("--json")
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(errors.try_clone()?);
        let began = Instant::now();
        let process = Process::spawn(command).await?;
        if self
            .cut
            .run_until_cancelled(process.ended())
            .await
            .is_none()
        {
            process.terminate();
            if timeout(self.grace, process.ended()).await.is_err() {
                process.kill().await;
            }
        }
        let mut answer = match serde_json::from_str(&contents(output)?) {
            Ok(answer) => answer,
            Err(_) => no_verdict(process.ended().await, &contents(errors)?),
        };
        answer.seconds.total = run::seconds(began.elapsed());
        Ok(answer)
    }
}

fn contents(mut file: File) -> io::Result<String> {
    file.rewind()?;
    io::read_to_string(file)
}

fn no_verdict(status: i32, errors: &str) -> Answer {
    let lines = Vec::from_iter(errors.lines());
    let reason = match lines.iter().position(|line| line.starts_with(COMPLAINT)) {
        Some(first) => lines[first..].join(" ").replacen(COMPLAINT, "", 1),
        None => format!(
            "picklock ended with status {status} and no verdict, after: {}",
            lines[lines.len().saturating_sub(LAST_LINES)..].join(" ")
        ),
    };
    Answer {
        judgement: Judgement::new(Vec::new(), Vec::new(), Stats::default(), vec![reason]),
        seconds: Seconds::default(),
    }
}
