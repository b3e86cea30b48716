//! Plays a saved schedule again, and counts how often its finding comes back.

use crate::run::{self, Controls, Folder, Outcome, Stop, folder};
use crate::schedule::Schedule;
use anyhow::{Context, Result};
use picklock_checker::{Judgement, Kind, Verdict};
use serde::Serialize;
use std::path::Path;

/// `result.json` of a replay: the most telling run's, and the counts.
#[derive(Debug, Serialize)]
pub struct Replay {
    #[serde(flatten)]
    pub outcome: Outcome,
    pub runs: usize,
    pub reproduced: usize,
    /// The kind of finding that was looked for; without it, any counts.
    pub sought: Option<Kind>,
}

impl AsMut<Judgement> for Replay {
    fn as_mut(&mut self) -> &mut Judgement {
        &mut self.outcome.judgement
    }
}

/// The judgement stored in a run's folder, if there is one.
pub fn stored_judgement(run: &Path) -> Result<Option<Judgement>> {
    let path = run.join(folder::RESULT);
    path.exists().then(|| folder::read_json(&path)).transpose()
}

pub fn shows(outcome: &Outcome, sought: Option<Kind>) -> bool {
    outcome
        .judgement
        .findings
        .iter()
        .any(|finding| sought.is_none_or(|kind| kind == finding.kind))
}

/// Each run has a service of its own, and ends when the finding is back.
pub async fn replay(
    schedule: &Schedule,
    sought: Option<Kind>,
    times: usize,
    folder: &Folder,
    controls: &Controls,
) -> Result<Replay> {
    let stop = sought
        .filter(|_| controls.stop == Stop::AtTheEnd)
        .map_or(controls.stop, Stop::On);
    let mut played = Vec::new();
    for number in 1..=times {
        let inner = if times == 1 {
            folder.clone()
        } else {
            folder.inner(format!("run-{number}"))?
        };
        let controls = Controls {
            stop,
            began: tokio::time::Instant::now(),
            ..controls.clone()
        };
        let outcome = run::run(schedule, &inner, &controls).await?;
        controls.notice(format!(
            "run {number} of {times}: {}",
            outcome.judgement.verdict
        ));
        played.push((outcome, inner));
        if controls.interrupt.is_cancelled() {
            break;
        }
    }
    let (runs, reproduced) = (
        played.len(),
        played
            .iter()
            .filter(|(outcome, _)| shows(outcome, sought))
            .count(),
    );
    let dullness = |(outcome, _): &(Outcome, Folder)| {
        let verdict = outcome.judgement.verdict;
        (
            !shows(outcome, sought),
            verdict != Verdict::Fail,
            verdict == Verdict::Pass,
        )
    };
    let (outcome, inner) = played
        .into_iter()
        .min_by_key(dullness)
        .context("nothing was played")?;
    if times > 1 {
        folder.adopt(&inner)?;
    }
    let replay = Replay {
        outcome: Outcome {
            folder: folder.path().to_owned(),
            ..outcome
        },
        runs,
        reproduced,
        sought,
    };
    Ok(folder.save_result(replay))
}
