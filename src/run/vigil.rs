//! What is watched for the whole of a play: the time, the findings, and the service.

use super::Stop;
use super::play::Play;
use super::pulse::BEAT;
use anyhow::{Result, anyhow, bail};
use picklock_checker::locks::Judge;
use picklock_histories::{Fault, What};
use std::time::Duration;
use tokio::time::{sleep, timeout};

const BEATS_PER_STATUS: u64 = 8;
const SERVICE_PROBE_PAUSE: Duration = Duration::from_millis(250);

/// Returns when the caller has the finding it wants, and fails when the play cannot go on.
pub async fn supervise(play: &Play<'_>) -> Result<()> {
    let (recorder, controls) = (&play.recorder, play.controls);
    let mut told = Vec::new();
    for beat in 0u64.. {
        play.stage.check_alive()?;
        recorder.beat();
        if let Some(trouble) = recorder.trouble() {
            bail!(trouble);
        }
        if controls.interrupt.is_cancelled() {
            bail!("the run was interrupted");
        }
        if recorder.is_overwhelmed() {
            bail!("the machine is too busy to keep time; use fewer --locks or a longer --lease");
        }
        let news = |judge: &Judge| {
            let mut kinds = judge.findings().iter().map(|finding| finding.kind);
            kinds.find(|kind| !told.contains(kind))
        };
        if let Some(kind) = recorder.ask(news) {
            told.push(kind);
            play.note_finding(kind);
            if [Stop::OnAnyFinding, Stop::On(kind)].contains(&controls.stop) {
                break;
            }
        }
        if beat.is_multiple_of(BEATS_PER_STATUS) {
            controls.status(status(play));
        }
        sleep(BEAT).await;
    }
    Ok(())
}

fn status(play: &Play<'_>) -> String {
    let doing = match (play.is_hushed(), play.is_out_of_time()) {
        (true, _) => "a lock has stopped; holding faults back to see if it recovers",
        (_, true) => "draining",
        _ => "testing",
    };
    play.recorder.ask(|judge| {
        let (stats, findings) = (judge.stats(), judge.findings().len());
        format!(
            "{} grants, {} faults, {findings} findings; {doing}",
            stats.grants,
            stats.faults.values().sum::<u64>()
        )
    })
}

/// While a lock rests, makes sure that the service is not to blame: one that is away by itself,
/// or too slow to keep a lease alive, is recorded as a fault.
pub async fn watch_service(play: &Play<'_>) -> anyhow::Error {
    let (recorder, service) = (&play.recorder, &play.stage.service);
    let is_prompt = async || timeout(play.settings.lease / 4, service.is_ready()).await == Ok(true);
    loop {
        sleep(SERVICE_PROBE_PAUSE).await;
        if play.is_hushed() && !is_prompt().await {
            let id = recorder.start(recorder.outage("the service was away or slow by itself"));
            if play.await_service().await.is_err() {
                return anyhow!("the service stopped answering by itself, and did not come back");
            }
            recorder.record(What::Stop { id });
        }
    }
}

pub async fn record_incidents<T>(play: &Play<'_>) -> T {
    loop {
        let incident = play.stage.service.incident().await;
        let servers = incident.servers.into_iter();
        play.recorder.flash(Fault {
            fault: incident.name.into(),
            servers: servers.map(|server| server as u64).collect(),
            detail: Some(incident.detail),
            unplanned: true,
            ..Fault::default()
        });
    }
}
