//! A driver's command and its three pipes.

use crate::driver::protocol::{Answer, Reply, Request};
use crate::settings::Settings;
use anyhow::{Result, anyhow, bail};
use futures::StreamExt;
use picklock_nemesis::process::Process;
use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::codec::{FramedRead, LinesCodec, LinesCodecError};

const LONGEST_LOG: u64 = 8 << 20;
pub const LONGEST_REPLY: usize = 64 << 10;
const MOST_BLANK_LINES: usize = 10_000;
/// For a driver to tidy up once its input has ended.
pub const FAREWELL: Duration = Duration::from_millis(200);
pub const PROTOCOL_HINT: &str = "A driver answers each request once, with a line such as \
    {\"id\":0,\"result\":\"ok\"} on standard output, and logs to standard error";

pub type Requests = mpsc::UnboundedSender<Request>;
pub type Replies = FramedRead<ChildStdout, LinesCodec>;

pub fn command(settings: &Settings) -> Result<Command> {
    let (program, arguments) = match &settings.driver {
        Some(line) => ("/bin/sh".into(), ["-c", line]),
        None => (std::env::current_exe()?, ["driver", settings.subject()]),
    };
    let mut command = Command::new(program);
    command.args(arguments);
    Ok(command)
}

/// Waits for the reply to `init`, and gives its `can`. An error is a phrase about the driver.
pub async fn greet(
    replies: &mut Replies,
    requests: Requests,
    process: &Process,
    patience: Duration,
) -> Result<(Vec<String>, Requests)> {
    let Ok(reply) = timeout(patience, next_reply(replies)).await else {
        drop(requests);
        if let Ok(Ok(Some(_))) = timeout(FAREWELL, next_reply(replies)).await {
            bail!(
                "answered init only once its input had ended. It must act on each line as it comes and flush each reply, and so must every stage of a pipeline"
            );
        }
        bail!(
            "did not answer init within {patience:?}. It must flush each reply; if it is just slow, raise --start-timeout"
        );
    };
    let Some(reply) = reply? else {
        let status = timeout(FAREWELL, process.ended()).await.map_or_else(
            |_| "closed its output".into(),
            |code| format!("ended with status {code}"),
        );
        bail!(
            "{status} before it answered init. Check that the command runs in a shell from this folder"
        );
    };
    if reply.id != 0 {
        bail!(
            "answered init with id {} instead of 0. {PROTOCOL_HINT}",
            reply.id
        );
    }
    if reply.result != Answer::Ok {
        bail!(
            "could not connect: {}",
            reply.error.unwrap_or_else(|| "it gave no cause".into())
        );
    }
    Ok((reply.can.unwrap_or_default(), requests))
}

/// `None` at the end of the output.
pub async fn next_reply(replies: &mut Replies) -> Result<Option<Reply>> {
    for _ in 0..=MOST_BLANK_LINES {
        let line = match replies.next().await {
            None => return Ok(None),
            Some(Ok(line)) if line.trim().is_empty() => continue,
            Some(Ok(line)) => line,
            Some(Err(LinesCodecError::MaxLineLengthExceeded)) => {
                bail!("wrote a line of over 64 KiB. {PROTOCOL_HINT}")
            }
            Some(Err(LinesCodecError::Io(error))) => {
                bail!("wrote what is not text ({error}). {PROTOCOL_HINT}")
            }
        };
        let excerpt = || line.chars().take(200).collect::<String>();
        let reply = serde_json::from_str(&line);
        return reply.map(Some).map_err(|error| {
            anyhow!(
                "wrote {:?}, which is not a reply ({error}). {PROTOCOL_HINT}",
                excerpt()
            )
        });
    }
    bail!("wrote over {MOST_BLANK_LINES} blank lines in a row. {PROTOCOL_HINT}")
}

pub async fn write_requests(
    mut queue: mpsc::UnboundedReceiver<Request>,
    mut stdin: ChildStdin,
) -> Result<()> {
    while let Some(request) = queue.recv().await {
        stdin
            .write_all((serde_json::to_string(&request)? + "\n").as_bytes())
            .await?;
    }
    Ok(())
}

/// A driver that floods its log must not fill the disk, nor block.
pub async fn write_log(stderr: Option<ChildStderr>, log: File) -> Option<u64> {
    let mut kept = stderr?.take(LONGEST_LOG);
    let _ = tokio::io::copy(&mut kept, &mut tokio::fs::File::from_std(log)).await;
    tokio::io::copy(&mut kept.into_inner(), &mut tokio::io::sink())
        .await
        .ok()
}

pub fn last_words(log: &Path) -> String {
    let text = fs::read(log).unwrap_or_default();
    let text = String::from_utf8_lossy(&text[text.len().saturating_sub(500)..]);
    if text.trim().is_empty() {
        String::new()
    } else {
        format!(" Its log, {}, ends:\n{}", log.display(), text.trim_end())
    }
}
