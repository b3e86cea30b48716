//! Every fault at every step of one lock, each in a play of its own.

use crate::run::{Controls, Folder, Outcome, Stage, Stop, folder, play};
use crate::schedule::Schedule;
use crate::settings::{Proxy, Settings};
use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use picklock_checker::{Judgement, Kind, Stats, Verdict};
use picklock_nemesis::plan::{Blow, Lesson, Situation, Terrain, Trial, drills};
use picklock_nemesis::scene::Scene;
use picklock_nemesis::step::Step;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

const MOST_LANES: usize = 28;
/// A step is aimed at only if it shows each time that its situation is watched.
const SIGHTINGS: usize = 3;
/// A fault can miss by chance, as when a poll falls on the other side of a release.
const ATTEMPTS: usize = 4;

/// `result.json` of an audit. The findings are the first of each failing cell.
#[derive(Debug, Serialize, Deserialize)]
pub struct Audit {
    #[serde(flatten)]
    pub judgement: Judgement,
    pub subject: String,
    pub service: String,
    pub proxy: Proxy,
    pub seconds: f64,
    pub cells: Vec<Cell>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cell {
    /// Where the subject stood, or the name of a scene without faults.
    pub situation: String,
    /// `None` is between messages.
    pub step: Option<Step>,
    pub fault: Option<Blow>,
    pub status: Status,
    pub findings: Vec<Kind>,
    /// A run that replays, inside the audit's folder. Kept unless the cell passed or was void.
    pub folder: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    Fail,
    /// The fault did not land, or the play could not be judged.
    Missed,
    /// At this step there is nothing for the fault to hit, such as a lease to expire.
    Void,
}

struct Job {
    situation: String,
    trial: Option<Trial>,
    scenes: Vec<Scene>,
}

struct Auditor<'a> {
    stage: &'a Stage,
    folder: &'a Folder,
    controls: &'a Controls,
    played: AtomicUsize,
}

pub async fn audit(settings: &Settings, folder: &Folder, controls: &Controls) -> Result<Audit> {
    let stage = Stage::start(settings, folder, controls).await?;
    let results = Auditor {
        stage: &stage,
        folder,
        controls,
        played: AtomicUsize::new(0),
    }
    .try_everything()
    .await;
    let proxy = stage.proxy;
    stage.close().await;
    let results = results?;
    let audit = Audit {
        judgement: judge(settings, &results, controls.interrupt.is_cancelled()),
        subject: settings.subject().to_owned(),
        service: settings.service.clone(),
        proxy,
        seconds: controls.began.elapsed().as_millis() as f64 / 1000.0,
        cells: results.into_iter().map(|(cell, _)| cell).collect(),
    };
    folder.write_json(folder::RESULT, &audit)?;
    Ok(audit)
}

impl Auditor<'_> {
    async fn try_everything(&self) -> Result<Vec<(Cell, Outcome)>> {
        let terrain = self.stage.settings.terrain()?;
        let situations = Situation::possible(&terrain, self.stage.can());
        let watch = |situation: &Situation| Job {
            situation: situation.to_string(),
            trial: None,
            scenes: situation.watching(&terrain).into(),
        };
        let watches = situations
            .iter()
            .flat_map(|situation| (0..SIGHTINGS).map(move |_| situation))
            .map(watch);
        let watched = self.play_all("watching", watches.collect()).await?;
        if watched.len() < situations.len() * SIGHTINGS {
            return Ok(watched);
        }

        let mut results = Vec::new();
        let mut lessons = Vec::new();
        for (&situation, sightings) in situations.iter().zip(watched.chunks(SIGHTINGS)) {
            let passed = sightings
                .iter()
                .filter(|(cell, _)| cell.status == Status::Pass);
            lessons.push(Lesson::new(
                situation,
                &passed
                    .map(|(_, outcome)| outcome.steps.clone())
                    .collect::<Vec<_>>(),
            ));
            let worst = sightings
                .iter()
                .min_by_key(|(cell, _)| (cell.status != Status::Fail, cell.status == Status::Pass));
            results.extend(worst.cloned());
        }
        let trials = trials(&terrain, &lessons).into_iter().map(|trial| Job {
            situation: trial.situation.to_string(),
            scenes: trial.scenes(&terrain),
            trial: Some(trial),
        });
        let drills = drills(&terrain, self.stage.can()).into_iter();
        let drills = drills.map(|drill| Job {
            situation: drill.name,
            trial: None,
            scenes: drill.scenes,
        });
        results.extend(
            self.play_all("trying faults", trials.chain(drills).collect())
                .await?,
        );
        Ok(results)
    }

    /// In the order of the jobs; short of some if the audit is ended early.
    async fn play_all(&self, doing: &str, jobs: Vec<Job>) -> Result<Vec<(Cell, Outcome)>> {
        let layout = self.stage.settings.layout();
        let lanes = layout
            .lanes
            .unwrap_or_else(|| self.stage.affordable_lanes(MOST_LANES));
        let (done, failed) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let goes_on = || {
            let has_enough =
                self.controls.stop == Stop::OnAnyFinding && failed.load(Ordering::Relaxed) > 0;
            !has_enough
                && !self.controls.interrupt.is_cancelled()
                && self.stage.check_alive().is_ok()
        };
        let plays = jobs
            .iter()
            .enumerate()
            .take_while(|_| goes_on())
            .map(async |(index, job)| {
                let (cell, outcome) = self.play_cell(job).await?;
                failed.fetch_add(usize::from(cell.status == Status::Fail), Ordering::Relaxed);
                let (done, failed) = (
                    done.fetch_add(1, Ordering::Relaxed) + 1,
                    failed.load(Ordering::Relaxed),
                );
                self.controls.status(format!(
                    "{doing}: {done} of {}, {failed} failed",
                    jobs.len()
                ));
                anyhow::Ok((index, (cell, outcome)))
            });
        let mut results: Vec<_> = stream::iter(plays)
            .buffer_unordered(lanes)
            .try_collect()
            .await?;
        results.sort_unstable_by_key(|&(index, _)| index);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }

    async fn play_cell(&self, job: &Job) -> Result<(Cell, Outcome)> {
        let schedule = Schedule::of_scenes(&self.stage.settings, job.scenes.clone());
        let fault = job.trial.as_ref().map(|trial| trial.blow);
        let number = self.played.fetch_add(1, Ordering::Relaxed) + 1;
        let name = PathBuf::from(format!(
            "cells/{number:03}-{}",
            fault.map_or("no-fault".into(), |blow| blow.to_string())
        ));
        let folder = self.folder.inner(&name)?;
        let controls = self.controls.silent(Stop::OnAnyFinding);
        let mut attempts = 0;
        let (status, outcome) = loop {
            let outcome = play(self.stage, &schedule, &folder, &controls).await?;
            let status = match outcome.judgement.verdict {
                Verdict::Pass => Status::Pass,
                Verdict::Fail => Status::Fail,
                Verdict::Inconclusive
                    if outcome.hit_nothing && outcome.judgement.reasons.len() == 1 =>
                {
                    Status::Void
                }
                Verdict::Inconclusive => Status::Missed,
            };
            attempts += 1;
            if status != Status::Missed || attempts == ATTEMPTS || controls.interrupt.is_cancelled()
            {
                break (status, outcome);
            }
        };
        let is_kept = matches!(status, Status::Fail | Status::Missed);
        if !is_kept {
            folder.remove()?;
        }
        let cell = Cell {
            situation: job.situation.clone(),
            step: job.trial.as_ref().and_then(|trial| trial.step.clone()),
            fault,
            status,
            findings: outcome
                .judgement
                .findings
                .iter()
                .map(|finding| finding.kind)
                .collect(),
            folder: is_kept.then_some(name),
        };
        Ok((cell, outcome))
    }
}

fn trials(terrain: &Terrain, lessons: &[Lesson]) -> Vec<Trial> {
    let waiters = lessons
        .iter()
        .filter(|lesson| lesson.situation == Situation::FirstWaiter);
    let repeated: Vec<&Step> = waiters.flat_map(|lesson| &lesson.steps).collect();
    let mut trials = Trial::at_rest(terrain);
    for lesson in lessons {
        let steps = lesson
            .steps
            .iter()
            .filter(|step| !lesson.is_variant() || !repeated.contains(step));
        trials.extend(steps.flat_map(|step| Trial::at_step(terrain, lesson.situation, step)));
    }
    trials
}

fn judge(settings: &Settings, results: &[(Cell, Outcome)], interrupted: bool) -> Judgement {
    let (mut findings, mut excused, mut stats) = (Vec::new(), Vec::new(), Stats::default());
    for Outcome { judgement, .. } in results.iter().map(|(_, outcome)| outcome) {
        findings.extend(judgement.findings.first().cloned());
        excused.extend(judgement.excused.first().cloned());
        stats.add(&judgement.stats);
    }
    let mut reasons: Vec<String> = interrupted
        .then(|| "the audit was interrupted".into())
        .into_iter()
        .collect();
    let missed: Vec<&Outcome> = results
        .iter()
        .filter(|(cell, _)| cell.status == Status::Missed)
        .map(|(_, outcome)| outcome)
        .collect();
    if let Some(first) = missed.first() {
        reasons.push(format!(
            "{} cells were not tested; in the first, {}",
            missed.len(),
            first.judgement.reasons.join("; ")
        ));
    }
    let idle = settings
        .faults
        .iter()
        .filter(|kind| !stats.faults.contains_key(&kind.to_string()));
    reasons.extend(
        idle.filter(|_| findings.is_empty())
            .map(|kind| format!("no {kind} fault took effect")),
    );
    Judgement::new(findings, excused, stats, reasons)
}
