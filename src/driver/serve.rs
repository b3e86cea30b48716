use super::protocol::{Answer, Op, Reply, Request};
use super::{Can, Lock, Wait};
use crate::services::{Connect, connect};
use anyhow::{Context, Result, bail};
use std::collections::HashMap;
use std::io::Write;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};
use tokio::net::unix::pipe;
use tokio::task::JoinSet;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

/// Is the whole `main` of a driver: answers requests on standard input until it ends.
pub fn serve<L: Lock>() -> Result<()> {
    serve_with(connect::<L>)
}

pub fn serve_with(connect: Connect) -> Result<()> {
    serve_to(connect, std::io::stdout())
}

pub(crate) fn serve_to(connect: Connect, replies: impl Write) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let ended = runtime.block_on(answer_requests(connect, replies));
    runtime.shutdown_background();
    ended
}

/// Tokio reads a terminal or a file on another thread, which would delay every request.
fn requests() -> Result<Box<dyn AsyncRead + Unpin>> {
    let input = std::io::stdin().as_fd().try_clone_to_owned()?;
    Ok(match pipe::Receiver::from_owned_fd(input) {
        Ok(pipe) => Box::new(pipe),
        Err(_) => Box::new(tokio::io::stdin()),
    })
}

async fn answer_requests(connect: Connect, mut replies: impl Write) -> Result<()> {
    let mut send = |reply: &Reply| -> Result<()> {
        Ok(replies.write_all((serde_json::to_string(reply)? + "\n").as_bytes())?)
    };
    let mut lines = BufReader::new(requests()?).lines();
    let Some(first) = lines.next_line().await? else {
        return Ok(());
    };
    let Request {
        id,
        op: Op::Init(init),
    } = serde_json::from_str(&first)?
    else {
        bail!("the first request must be init");
    };
    let lock = match connect(init).await {
        Ok(lock) => lock,
        Err(error) => return send(&Reply::unknown(id, format!("{error:#}"))),
    };
    let can = lock.can().iter().map(Can::to_string).collect();
    send(&Reply {
        can: Some(can),
        ..Reply::new(id, Answer::Ok)
    })?;

    let mut open = JoinSet::new();
    let mut cancels: HashMap<u64, CancellationToken> = HashMap::new();
    loop {
        tokio::select! {
            line = lines.next_line() => {
                let Some(line) = line? else { return Ok(()) };
                let Request { id, op } = serde_json::from_str(&line)?;
                if let Op::Cancel { of } = op {
                    cancels.get(&of).inspect(|cancel| cancel.cancel());
                }
                open.spawn(answer(lock.clone(), id, op, cancels.entry(id).or_default().clone()));
            }
            Some(reply) = open.join_next() => {
                let reply = reply.context("the lock panicked")?;
                cancels.remove(&reply.id);
                send(&reply)?;
            }
        }
    }
}

async fn answer(lock: Arc<dyn Lock>, id: u64, op: Op, cancel: CancellationToken) -> Reply {
    let reply = |happened| Reply::new(id, if happened { Answer::Ok } else { Answer::Fail });
    let answered = match op {
        Op::Acquire { claim, timeout_ms } => {
            let deadline =
                timeout_ms.map(|timeout| Instant::now() + Duration::from_millis(timeout));
            lock.acquire(&claim, &Wait { deadline, cancel })
                .await
                .map(|grant| Reply {
                    token: grant.and_then(|grant| grant.token).map(i128::from),
                    ..reply(grant.is_some())
                })
        }
        Op::Held(claim) => lock.held(&claim).await.map(reply),
        Op::Release(claim) => lock.release(&claim).await.map(|()| reply(true)),
        Op::Cancel { .. } => Ok(reply(true)),
        Op::Init(_) => Ok(reply(false)),
    };
    answered.unwrap_or_else(|error| Reply::unknown(id, format!("{error:#}")))
}
