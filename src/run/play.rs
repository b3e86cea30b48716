//! One schedule on one stage: one history, one verdict.

use super::client::Client;
use super::folder::{self, Folder};
use super::lane::Lane;
use super::outcome::{Outcome, Played, Seconds};
use super::pulse::BEAT;
use super::recorder::Recorder;
use super::stage::{SERVICE_PATIENCE, Stage};
use super::{Controls, acts, vigil};
use crate::schedule::Schedule;
use crate::settings::Settings;
use anyhow::{Result, anyhow};
use futures::future::join_all;
use parking_lot::Mutex;
use picklock_checker::{Finding, Judgement, Kind as FindingKind, Verdict};

use picklock_nemesis::fault::Kind;
use picklock_nemesis::scene::Scene;
use std::fs::File;
use std::io::Write;
use std::sync::Arc;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

const MOST_LANES: usize = 12;
/// A machine that stands still for more of a run than this has tested too little.
const MOST_STALLED: f64 = 0.25;

#[derive(Debug, thiserror::Error)]
#[error("The service did not come back within {SERVICE_PATIENCE:?} of healing.")]
struct ServiceDown;

pub struct Play<'a> {
    pub stage: &'a Stage,
    pub settings: &'a Settings,
    pub recorder: Arc<Recorder>,
    pub controls: &'a Controls,
    deadline: Option<Instant>,
    /// Each receiver is a scene that asks for a stretch without faults.
    hushes: watch::Sender<()>,
    scenes: Mutex<File>,
    notes: Mutex<Notes>,
}

#[derive(Default)]
struct Notes {
    seconds: Seconds,
    used_links: bool,
    missed: Vec<Kind>,
}

/// An error is returned only if the folder cannot be written; all else is in the verdict.
pub async fn play(
    stage: &Stage,
    schedule: &Schedule,
    folder: &Folder,
    controls: &Controls,
) -> Result<Outcome> {
    let settings = &schedule.settings;
    folder.write_schedule(schedule)?;
    let play = Play {
        stage,
        settings,
        recorder: stage.recorder(folder, settings.header())?,
        controls,
        deadline: settings.duration.map(|duration| Instant::now() + duration),
        hushes: watch::Sender::default(),
        scenes: Mutex::new(folder.create(folder::SCENES)?),
        notes: Mutex::default(),
    };
    let mut lanes = deal_lanes(stage, schedule);
    let fresh = Lane::new(
        lanes.iter().flat_map(|lane| lane.locks.clone()).collect(),
        1,
    );
    let script = async {
        let steps = acts::play_acts(&play, &schedule.acts, &lanes).await?;
        acts::probe(&play, &fresh).await.map(|()| steps)
    };
    let ended = tokio::select! {
        biased;
        stopped = vigil::supervise(&play) => stopped.map(|()| Vec::new()),
        error = vigil::watch_service(&play) => Err(error),
        never = vigil::record_incidents(&play) => never,
        ended = script => ended,
    };

    lanes.push(fresh);
    let clients: Vec<Arc<Client>> = join_all(lanes.iter().map(Lane::take_clients))
        .await
        .concat();
    clients.iter().for_each(|client| client.leave_play());
    let judgement = play.judge(schedule, ended.as_ref().err());
    let passed = judgement.verdict == Verdict::Pass;
    join_all(
        clients
            .into_iter()
            .map(|client| stage.give_back(client, passed)),
    )
    .await;

    let mut seconds = play.notes.lock().seconds;
    seconds.total = play.seconds();
    seconds.first_finding = seconds
        .first_finding
        .or((!judgement.findings.is_empty()).then_some(seconds.total));
    let outcome = Outcome {
        judgement,
        subject: settings.subject().to_owned(),
        service: settings.service.clone(),
        seed: settings.seed,
        proxy: stage.proxy,
        faults_left_out: settings.left_out(),
        folder: folder.path().to_owned(),
        seconds,
        steps: ended.unwrap_or_default(),
        hit_nothing: play.recorder.has_missed(),
    };
    Ok(folder.save_result(outcome))
}

fn deal_lanes(stage: &Stage, schedule: &Schedule) -> Vec<Lane> {
    let layout = schedule.settings.layout();
    let lanes = if schedule.explores() {
        layout
            .lanes
            .unwrap_or_else(|| stage.affordable_lanes(MOST_LANES))
    } else {
        1
    };
    let locks: Vec<String> = (0..layout.locks.unwrap_or(lanes))
        .map(|_| stage.new_lock())
        .collect();
    let seats = schedule
        .scenes()
        .map(Scene::clients)
        .fold(layout.clients_per_lane, usize::max);
    (0..lanes)
        .map(|lane| {
            Lane::new(
                locks.iter().skip(lane).step_by(lanes).cloned().collect(),
                seats,
            )
        })
        .collect()
}

impl Play<'_> {
    pub fn is_out_of_time(&self) -> bool {
        self.deadline
            .is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// No new fault starts until this is dropped.
    pub fn hush(&self) -> watch::Receiver<()> {
        self.hushes.subscribe()
    }

    pub fn is_hushed(&self) -> bool {
        !self.hushes.is_closed()
    }

    pub async fn await_unhushed(&self) {
        self.hushes.closed().await;
    }

    pub async fn await_service(&self) -> Result<()> {
        if self.stage.await_service().await? {
            Ok(())
        } else {
            Err(ServiceDown.into())
        }
    }

    /// Waits out an election, if there is one.
    pub async fn leader(&self) -> Option<usize> {
        let elected = async {
            loop {
                match self.stage.service.leader().await {
                    Some(leader) => return leader,
                    None => sleep(BEAT).await,
                }
            }
        };
        timeout(self.settings.recovery, elected).await.ok()
    }

    pub fn note_grant(&self, client: &Client) {
        let mut notes = self.notes.lock();
        notes
            .seconds
            .first_grant
            .get_or_insert_with(|| self.seconds());
        notes.used_links = notes.used_links || client.wire.is_used();
    }

    pub fn note_finding(&self, kind: FindingKind) {
        let now = self.seconds();
        self.notes.lock().seconds.first_finding.get_or_insert(now);
        self.controls.notice(format!("{now:.1} s: found a {kind}"));
    }

    pub fn note_miss(&self, kind: Kind) {
        self.notes.lock().missed.push(kind);
    }

    /// The kinds that have missed since the last call, and have never taken effect.
    pub fn take_owed_kinds(&self) -> Vec<Kind> {
        let mut missed = std::mem::take(&mut self.notes.lock().missed);
        missed.retain(|kind| !self.recorder.ask(|judge| judge.stats().has_fault(kind)));
        missed
    }

    pub fn log_scenes(&self, lane: &Lane, scenes: &[Scene]) -> Result<()> {
        let played = Played {
            time: self.recorder.time(),
            locks: lane.locks.clone(),
            scenes: scenes.to_vec(),
        };
        let line = serde_json::to_string(&played)? + "\n";
        self.scenes
            .lock()
            .write_all(line.as_bytes())
            .map_err(|error| anyhow!("cannot write {}: {error}", folder::SCENES))
    }

    fn seconds(&self) -> f64 {
        super::seconds(self.controls.began.elapsed())
    }

    /// Adds what only a live run knows to the history's verdict.
    fn judge(&self, schedule: &Schedule, cut_short: Option<&anyhow::Error>) -> Judgement {
        let Judgement {
            mut findings,
            excused,
            stats,
            mut reasons,
            ..
        } = self.recorder.finish();
        match cut_short {
            Some(error) if error.is::<ServiceDown>() => {
                findings.push(Finding {
                    time: self.recorder.time(),
                    ..Finding::new(FindingKind::ServiceDown, error.to_string())
                });
            }
            Some(error) => reasons.insert(0, format!("{error:#}")),
            None => reasons.extend(self.recorder.trouble()),
        }
        if findings.is_empty() && cut_short.is_none() {
            if stats.grants > 0 && !self.notes.lock().used_links {
                reasons.push("the driver granted locks without a message on its links; it must use the servers given in init".into());
            }
            if stats.grants > 0 && stats.confirmed == 0 {
                reasons.push("no held check ever answered ok, so no hold was shown".into());
            }
            for kind in schedule
                .promised_faults()
                .iter()
                .filter(|kind| !stats.has_fault(kind))
            {
                reasons.push(format!("no {kind} fault took effect"));
            }
            if self.recorder.stalled_share() > MOST_STALLED {
                reasons.push("the machine stood still for over a quarter of the run".into());
            }
        }
        Judgement::new(findings, excused, stats, reasons)
    }
}
