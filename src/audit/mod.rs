//! Every fault at every step of one lock, each in a play of its own.

mod auditor;
mod throttle;

use crate::run::{self, Controls, Folder, Outcome, Stage};
use crate::settings::{Proxy, Settings};
use anyhow::Result;
use auditor::Auditor;
use picklock_checker::{Judgement, Kind, Stats};
use picklock_nemesis::plan::Blow;
use picklock_nemesis::step::Step;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// `result.json` of an audit. The findings are the first of each failing cell.
#[derive(Debug, Serialize, Deserialize)]
pub struct Audit {
    #[serde(flatten)]
    pub judgement: Judgement,
    pub subject: String,
    pub service: String,
    pub proxy: Proxy,
    /// The faults that `--attach` ruled out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub faults_left_out: Vec<String>,
    pub seconds: f64,
    pub cells: Vec<Cell>,
}

impl AsMut<Judgement> for Audit {
    fn as_mut(&mut self) -> &mut Judgement {
        &mut self.judgement
    }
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

pub async fn audit(settings: &Settings, folder: &Folder, controls: &Controls) -> Result<Audit> {
    let stage = Stage::start(settings, folder, controls).await?;
    let results = Auditor::new(&stage, folder, controls)
        .try_everything()
        .await;
    let proxy = stage.proxy;
    let cut_short = match controls.interrupt.is_cancelled() {
        true => Some("the audit was interrupted".into()),
        false => stage.check_alive().err().map(|error| format!("{error:#}")),
    };
    stage.close().await;
    let results = results?;
    let audit = Audit {
        judgement: judge(settings, &results, cut_short),
        subject: settings.subject().to_owned(),
        service: settings.service.clone(),
        proxy,
        faults_left_out: settings.left_out(),
        seconds: run::seconds(controls.began.elapsed()),
        cells: results.into_iter().map(|(cell, _)| cell).collect(),
    };
    Ok(folder.save_result(audit))
}

fn judge(settings: &Settings, results: &[(Cell, Outcome)], cut_short: Option<String>) -> Judgement {
    let (mut findings, mut excused, mut stats) = (Vec::new(), Vec::new(), Stats::default());
    for Outcome { judgement, .. } in results.iter().map(|(_, outcome)| outcome) {
        findings.extend(judgement.findings.first().cloned());
        excused.extend(judgement.excused.first().cloned());
        stats.add(&judgement.stats);
    }
    let mut reasons = Vec::from_iter(cut_short);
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
    let idle = settings.faults.iter().filter(|kind| !stats.has_fault(kind));
    reasons.extend(
        idle.filter(|_| findings.is_empty())
            .map(|kind| format!("no {kind} fault took effect")),
    );
    Judgement::new(findings, excused, stats, reasons)
}
