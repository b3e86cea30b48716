//! Cuts a failing run down to a small schedule that shows the same kind of finding reliably.

mod candidates;

use crate::error::OrMisuse;
use crate::replay::{Replay, shows};
use crate::run::{self, Controls, Folder, Outcome, Played, Stage, Stop, folder, play};
use crate::schedule::Schedule;
use crate::terminal::words::count;
use anyhow::{Result, bail};
use candidates::{Candidate, cuts, size, suspects};
use futures::future::try_join_all;
use picklock_checker::{Finding, Kind};
use picklock_nemesis::scene::Act;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use tokio::sync::Semaphore;

const MOST_LANES: usize = 30;
/// A play that hits servers needs its own, which cost as much as this many lanes.
const LANES_PER_SERVICE: usize = 8;
/// A cut is kept if it shows the finding this many times out of as many,
const TRIES: usize = 3;
/// and the result is then held to this many.
const PROOFS: usize = 10;

struct Shrinker<'a> {
    stage: &'a Stage,
    kind: Kind,
    work: Folder,
    controls: &'a Controls,
    lanes: usize,
    free_lanes: Semaphore,
    plays: AtomicUsize,
}

/// `source` is the failing run's folder. No new cut is tried once half of `budget` is spent.
pub async fn shrink(
    source: &Path,
    schedule: &Schedule,
    finding: &Finding,
    budget: Duration,
    folder: &Folder,
    controls: &Controls,
) -> Result<Replay> {
    let played = read_played(source)?;
    let stage = Stage::start(&schedule.settings, folder, controls).await?;
    let lanes = stage.affordable_lanes(MOST_LANES);
    let shrinker = Shrinker {
        stage: &stage,
        kind: finding.kind,
        work: folder.inner("attempts")?,
        controls,
        lanes,
        free_lanes: Semaphore::new(lanes),
        plays: AtomicUsize::new(0),
    };
    let shrunk = shrinker
        .shrink(schedule, &played, finding, budget, folder)
        .await;
    let removed = shrinker.work.remove();
    stage.close().await;
    removed.and(shrunk)
}

fn read_played(run: &Path) -> Result<Vec<Played>> {
    let path = run.join(folder::SCENES);
    let file = BufReader::new(File::open(&path).or_misuse(path.display())?);
    serde_json::Deserializer::from_reader(file)
        .into_iter()
        .collect::<Result<_, _>>()
        .or_misuse(path.display())
}

impl Shrinker<'_> {
    async fn shrink(
        &self,
        schedule: &Schedule,
        played: &[Played],
        finding: &Finding,
        budget: Duration,
        folder: &Folder,
    ) -> Result<Replay> {
        let mut trail = vec![self.starting_point(schedule, played, finding).await?];
        while let Some(scenes) = trail
            .last()
            .filter(|_| self.controls.began.elapsed() < budget / 2)
        {
            let (faults, clients, ..) = size(scenes);
            self.controls.status(format!(
                "cutting; down to {} and {}",
                count(faults as u64, "fault"),
                count(clients as u64, "client")
            ));
            match self.first_reliable(cuts(scenes)).await? {
                Some(smaller) => trail.push(smaller),
                None => break,
            }
        }
        // A cut may have got through by luck, so go back until one holds every time.
        let mut best: Vec<(Outcome, Folder)> = Vec::new();
        for scenes in trail.iter().rev() {
            self.controls
                .status(format!("replaying the result {PROOFS} times"));
            let shown = self.showings(scenes, PROOFS).await?;
            if shown.len() > best.len() {
                best = shown;
            }
            if best.len() == PROOFS || self.controls.began.elapsed() > budget * 3 / 4 {
                break;
            }
        }
        let reproduced = best.len();
        let Some((outcome, proof)) = best.pop() else {
            bail!("the {} did not come back", self.kind)
        };
        folder.adopt(&proof)?;
        let outcome = Outcome {
            folder: folder.path().to_owned(),
            ..outcome
        };
        let shrunk = Replay {
            outcome,
            runs: PROOFS,
            reproduced,
            sought: Some(self.kind),
        };
        Ok(folder.save_result(shrunk))
    }

    async fn starting_point(
        &self,
        schedule: &Schedule,
        played: &[Played],
        finding: &Finding,
    ) -> Result<Candidate> {
        self.controls.status("looking for the scenes that matter");
        let whole: Candidate = schedule.scenes().cloned().collect();
        let is_scripted = schedule.settings.duration.is_none() && !schedule.explores();
        if is_scripted && let Some(whole) = self.first_reliable(vec![whole]).await? {
            return Ok(whole);
        }
        if let Some(found) = self.first_suspect(played, finding).await? {
            return Ok(found);
        }
        // The run met the bug by luck. Aim the same kinds of fault, to meet it on purpose.
        self.controls
            .status("looking for a surer way to the same finding");
        let mut search = Schedule {
            acts: vec![Act::Explore(schedule.settings.lease * 12)],
            ..schedule.clone()
        };
        (
            search.settings.clients,
            search.settings.locks,
            search.settings.duration,
        ) = (None, None, None);
        search.settings.nemesis = crate::settings::Nemesis::Aimed;
        let (outcome, folder) = self.attempt(&search).await?;
        if let Some(finding) = outcome
            .judgement
            .findings
            .iter()
            .find(|finding| finding.kind == self.kind)
            && let Some(found) = self
                .first_suspect(&read_played(folder.path())?, finding)
                .await?
        {
            return Ok(found);
        }
        bail!(
            "no small schedule brought the {} back {TRIES} times in a row; `picklock replay --times 10` shows how rare it is",
            self.kind
        )
    }

    async fn first_suspect(
        &self,
        played: &[Played],
        finding: &Finding,
    ) -> Result<Option<Candidate>> {
        for round in suspects(played, finding, &self.stage.settings.terrain()?) {
            if let Some(found) = self.first_reliable(round).await? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    async fn first_reliable(&self, mut candidates: Vec<Candidate>) -> Result<Option<Candidate>> {
        candidates.retain(|scenes| !scenes.is_empty());
        for batch in candidates.chunks((self.lanes / TRIES).max(1)) {
            let shown =
                try_join_all(batch.iter().map(|scenes| self.showings(scenes, TRIES))).await?;
            if let Some(index) = shown.iter().position(|shown| shown.len() == TRIES) {
                return Ok(Some(batch[index].clone()));
            }
        }
        Ok(None)
    }

    /// The plays, out of `times`, that showed the finding.
    async fn showings(&self, scenes: &Candidate, times: usize) -> Result<Vec<(Outcome, Folder)>> {
        let schedule = Schedule::of_scenes(&self.stage.settings, scenes.clone());
        let mut plays = try_join_all((0..times).map(|_| self.attempt(&schedule))).await?;
        plays.retain(|(outcome, _)| shows(outcome, Some(self.kind)));
        Ok(plays)
    }

    async fn attempt(&self, schedule: &Schedule) -> Result<(Outcome, Folder)> {
        let hits_servers = schedule.faults().any(|fault| !fault.target.is_client());
        let _lanes = self
            .free_lanes
            .acquire_many(if hits_servers {
                LANES_PER_SERVICE.min(self.lanes)
            } else {
                1
            } as u32)
            .await?;
        if self.controls.interrupt.is_cancelled() {
            bail!("the shrink was interrupted");
        }
        let folder = self
            .work
            .inner(self.plays.fetch_add(1, Ordering::Relaxed).to_string())?;
        let controls = self.controls.silent(Stop::On(self.kind));
        let outcome = match hits_servers {
            true => run::run(schedule, &folder, &controls).await?,
            false => play(self.stage, schedule, &folder, &controls).await?,
        };
        Ok((outcome, folder))
    }
}
