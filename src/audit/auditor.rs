//! Learns the steps, and plays the cells.

use super::throttle::Throttle;
use super::{Cell, Status};
use crate::run::{Controls, Folder, Outcome, Stage, Stop, play, was_starved};
use crate::schedule::Schedule;
use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use picklock_checker::Verdict;
use picklock_nemesis::plan::{Lesson, Situation, Terrain, Trial, drills};
use picklock_nemesis::scene::Scene;
use picklock_nemesis::step::Step;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

const MOST_LANES: usize = 28;
/// A step is aimed at only if it shows each time that its situation is watched.
const SIGHTINGS: usize = 3;
/// A fault can miss by chance, as when a poll falls on the other side of a release.
const ATTEMPTS: usize = 4;

struct Job {
    situation: String,
    trial: Option<Trial>,
    scenes: Vec<Scene>,
}

pub struct Auditor<'a> {
    stage: &'a Stage,
    folder: &'a Folder,
    controls: &'a Controls,
    lanes: usize,
    throttle: Throttle,
    played: AtomicUsize,
}

impl<'a> Auditor<'a> {
    pub fn new(stage: &'a Stage, folder: &'a Folder, controls: &'a Controls) -> Self {
        let lanes = stage
            .settings
            .layout()
            .lanes
            .unwrap_or_else(|| stage.affordable_lanes(MOST_LANES));
        Self {
            stage,
            folder,
            controls,
            lanes,
            throttle: Throttle::new(lanes),
            played: AtomicUsize::new(0),
        }
    }

    pub async fn try_everything(&self) -> Result<Vec<(Cell, Outcome)>> {
        let terrain = self.stage.settings.terrain()?;
        let situations = Situation::possible(&terrain, self.stage.can());
        let watch = |(situation, sighting): (&Situation, usize)| Job {
            situation: situation.to_string(),
            trial: None,
            scenes: situation.watching(&terrain, sighting).into(),
        };
        let watches = situations
            .iter()
            .flat_map(|situation| (0..SIGHTINGS).map(move |sighting| (situation, sighting)))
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
            .buffer_unordered(self.lanes)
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
            let playing = play(self.stage, &schedule, &folder, &controls);
            let outcome = self
                .throttle
                .admit(playing, |played| played.as_ref().is_ok_and(stalled))
                .await?;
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
            // A stall of the machine excuses much, so a pass that met one is worth another try.
            let is_doubtful =
                status == Status::Missed || (status == Status::Pass && stalled(&outcome));
            if !is_doubtful || attempts == ATTEMPTS || controls.interrupt.is_cancelled() {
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

fn stalled(outcome: &Outcome) -> bool {
    was_starved(&outcome.judgement.stats)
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
