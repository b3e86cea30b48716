//! What a driver is asked, in order.

use super::exam::{Exam, doubtful, wrong};
use anyhow::Result;
use futures::future::LocalBoxFuture;
use picklock_histories::Function::{Acquire, Held};
use picklock_histories::{Mode, Outcome};
use picklock_nemesis::scene::Can;
use std::time::Duration;
use tokio::time::Instant;

const FREE: &str = "Nobody else held this lock, so it must be granted.";
const HELD: &str = "Answer ok for as long as the application would believe that it holds the lock.";
const RELEASED: &str =
    "The lock had been released. Check that release really frees it, and that a waiter wakes.";

pub struct Question {
    pub name: &'static str,
    pub about: &'static str,
    pub needs: Option<Can>,
    /// Whether every later check would fail with it.
    pub is_vital: bool,
    pub ask: for<'a> fn(&'a Exam<'a>) -> LocalBoxFuture<'a, Result<()>>,
}

macro_rules! question {
    ($ask:ident, $needs:expr, $about:literal) => {
        Question {
            name: stringify!($ask),
            about: $about,
            needs: $needs,
            is_vital: false,
            ask: |exam| Box::pin($ask(exam)),
        }
    };
}

pub static CHECKS: &[Question] = &[
    question!(can, None, "It offers only what the protocol knows"),
    Question {
        is_vital: true,
        ..question!(
            turn,
            None,
            "It acquires, holds and releases a free lock, twice"
        )
    },
    question!(
        links,
        None,
        "It reaches the service through the servers in init"
    ),
    question!(
        blocking,
        None,
        "An acquire waits for the holder, and is then granted"
    ),
    Question {
        is_vital: true,
        ..question!(names, None, "Locks of different names are independent")
    },
    question!(
        timeout,
        Some(Can::Timeout),
        "An acquire gives up after timeout_ms"
    ),
    question!(
        workers,
        Some(Can::Workers),
        "Workers of one client wait for each other"
    ),
    question!(
        cancel,
        Some(Can::Cancel),
        "A cancel ends an acquire, and both are answered"
    ),
    question!(
        reenter,
        Some(Can::Reenter),
        "A lock taken twice is free after two releases"
    ),
    question!(
        shared,
        Some(Can::Shared),
        "Readers share the lock, and keep a writer out"
    ),
    question!(
        downgrade,
        Some(Can::Downgrade),
        "A writer becomes a reader without letting go"
    ),
    question!(
        permits,
        Some(Can::Permits),
        "Two permits admit two holders, and no third"
    ),
    question!(
        released,
        None,
        "held answers fail for a lock that was released"
    ),
    question!(exit, None, "It exits when its input ends"),
];

async fn can(exam: &Exam<'_>) -> Result<()> {
    let [one, ..] = exam.workers();
    match one.client.unknown_can.first() {
        None => Ok(()),
        Some(name) => wrong(format!(
            "can lists {name:?}, which would never be tested. Choose from timeout, workers, cancel, reenter, shared, downgrade and permits."
        )),
    }
}

async fn turn(exam: &Exam<'_>) -> Result<()> {
    let [one, ..] = exam.workers();
    for advice in [FREE, RELEASED] {
        one.acquire(advice).await?;
        one.holds(HELD).await?;
        one.release().await?;
    }
    Ok(())
}

async fn links(exam: &Exam<'_>) -> Result<()> {
    for worker in exam.workers() {
        let worker = worker.with(|claim| claim.lock = exam.stage.new_lock());
        worker.acquire(FREE).await?;
        if !worker.client.wire.is_used() {
            return wrong(
                "It granted a lock without a message on its links, so no network fault could reach it. Connect to the servers in init, which differ for each client, and turn off any discovery of other addresses.",
            );
        }
        worker.release().await?;
    }
    Ok(())
}

async fn blocking(exam: &Exam<'_>) -> Result<()> {
    let [holder, rival, _] = exam.workers();
    holder.acquire(FREE).await?;
    let advice = "All clients must map a lock's name to the same key, and be different owners.";
    let mut waiting = rival.wait(advice).await?;
    holder.release().await?;
    waiting.is_ok(RELEASED).await?;
    rival.holds(HELD).await?;
    rival.release().await
}

async fn names(exam: &Exam<'_>) -> Result<()> {
    let [holder, other, _] = exam.workers();
    let other = other.with(|claim| claim.lock = exam.stage.new_lock());
    let advice =
        "Another client held a lock of another name. Make the key from the request's lock.";
    holder.acquire(FREE).await?;
    other.acquire(advice).await?;
    // One key for all names would also be granted, once the holder's lease had run out.
    exam.check_lease(advice)?;
    holder.release().await?;
    other.release().await
}

async fn timeout(exam: &Exam<'_>) -> Result<()> {
    let [holder, rival, _] = exam.workers();
    let advice = "timeout_ms is in milliseconds, and 0 means one try, not no limit.";
    let mut first = holder.ask(Acquire, Some(exam.stage.settings.lease));
    first.is_ok(FREE).await?;
    for limit in [Duration::ZERO, exam.short_wait()] {
        let asked = Instant::now();
        rival.ask(Acquire, Some(limit)).is_refused(advice).await?;
        if asked.elapsed() < limit / 4 {
            let waited = asked.elapsed();
            holder.release().await?;
            return doubtful(format!(
                "acquire gave up after {waited:.0?} of its {limit:?}. {advice}"
            ));
        }
    }
    holder.release().await
}

async fn workers(exam: &Exam<'_>) -> Result<()> {
    let [holder, ..] = exam.workers();
    let sibling = holder.with(|claim| claim.worker = exam.stage.new_id());
    holder.acquire(FREE).await?;
    let advice = "Each worker is an owner of its own: give it its own thread or lock object.";
    let mut waiting = sibling.wait(advice).await?;
    let advice = "Another worker's acquire was open. Go on reading requests while one blocks.";
    holder.holds(advice).await?;
    holder.release().await?;
    waiting.is_ok(RELEASED).await?;
    sibling.release().await
}

async fn cancel(exam: &Exam<'_>) -> Result<()> {
    let [holder, rival, _] = exam.workers();
    let advice = "A cancel ends the acquire whose id is in \"of\", which then answers fail.";
    holder.acquire(FREE).await?;
    let mut waiting = rival.wait(advice).await?;
    rival.client.cancel(waiting.pending.id);
    waiting.is_refused(advice).await?;
    let settled = async {
        while !rival.client.is_pristine() {
            tokio::time::sleep(crate::run::BEAT).await;
        }
    };
    if exam.patiently(settled).await.is_none() {
        return wrong(
            "The acquire was answered, but not the cancel. It needs a reply with its own id.",
        );
    }
    holder.release().await
}

async fn reenter(exam: &Exam<'_>) -> Result<()> {
    let [holder, rival, _] = exam.workers();
    let advice =
        "The worker held the lock already. Keep one lock object and thread for each worker.";
    holder.acquire(FREE).await?;
    holder.acquire(advice).await?;
    holder.release().await?;
    let advice = "It was taken twice and released once, so it is still held.";
    holder.holds(advice).await?;
    let mut waiting = rival.wait(advice).await?;
    holder.release().await?;
    waiting.is_ok(RELEASED).await?;
    rival.release().await
}

async fn shared(exam: &Exam<'_>) -> Result<()> {
    let [one, other, writer] = exam.workers();
    let readers = [one, other].map(|reader| reader.with(|claim| claim.mode = Mode::Shared));
    for reader in &readers {
        let advice = "Only readers held the lock. Take the read lock when mode is \"shared\".";
        reader.acquire(advice).await?;
        reader.holds(HELD).await?;
    }
    let mut waiting = writer
        .wait("Without a mode, take the write lock of the same name.")
        .await?;
    readers[0].release().await?;
    waiting
        .stays_open("One of two readers still held it.")
        .await?;
    readers[1].release().await?;
    waiting.is_ok(RELEASED).await?;
    writer.release().await
}

async fn downgrade(exam: &Exam<'_>) -> Result<()> {
    let [writer, rival, _] = exam.workers();
    let reader = writer.with(|claim| claim.mode = Mode::Shared);
    writer.acquire(FREE).await?;
    let advice = "The worker held the exclusive mode. Take both modes from one lock object.";
    reader.acquire(advice).await?;
    writer.release().await?;
    let advice = "Only the exclusive mode was released, so the shared one is still held.";
    reader.holds(advice).await?;
    let mut waiting = rival.wait(advice).await?;
    reader.release().await?;
    waiting.is_ok(RELEASED).await?;
    rival.release().await
}

async fn permits(exam: &Exam<'_>) -> Result<()> {
    let [one, other, third] = exam.workers();
    let advice = "init gave 2 permits. Make a semaphore of that size.";
    one.acquire(FREE).await?;
    other.acquire(advice).await?;
    let mut waiting = third.wait(advice).await?;
    one.release().await?;
    waiting.is_ok(RELEASED).await?;
    other.release().await?;
    third.release().await
}

/// A run never asks this, so no answer is wrong.
async fn released(exam: &Exam<'_>) -> Result<()> {
    let [one, ..] = exam.workers();
    one.acquire(FREE).await?;
    one.release().await?;
    match one.ask(Held, None).answer("").await {
        Ok(Outcome::Fail) => Ok(()),
        Ok(Outcome::Ok) => doubtful(
            "held answered ok after the release. A run never asks then, but make sure that held answers fail once the application would know of a loss; otherwise every loss shows as a double-holder.",
        ),
        _ => doubtful("held did not answer fail after the release. A run never asks then."),
    }
}

async fn exit(exam: &Exam<'_>) -> Result<()> {
    let [one, ..] = exam.workers();
    one.client.end_input();
    match exam.patiently(one.client.process.ended()).await {
        Some(_) => Ok(()),
        None => wrong(format!(
            "It was still running {:?} after its input ended. Exit then, without waiting for threads or children.",
            exam.stage.settings.recovery
        )),
    }
}
