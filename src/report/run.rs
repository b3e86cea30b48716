//! The page of one history: a run's, a replay's, a shrink's, or one that `check` saved.

use super::case::Case;
use super::chart;
use super::page::{Facts, Page};
use super::viewer::{Shown, Viewer, cause};
use crate::run::folder::{self, read_json};
use crate::schedule;
use crate::settings::Settings;
use anyhow::Result;
use humantime::format_duration;
use maud::html;
use picklock_checker::{Finding, Kind};
use serde::Deserialize;
use std::collections::BTreeSet;
use std::path::Path;

/// Beyond these, only the first of each further kind is shown.
const MOST_FINDINGS: usize = 100;
const MOST_EXCUSED: usize = 20;

#[derive(Deserialize)]
struct Scheduled {
    settings: Settings,
}

/// What only some results have.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Extras {
    faults_left_out: Vec<String>,
    runs: Option<usize>,
    reproduced: Option<usize>,
}

pub fn page(folder: &Path) -> Result<Page> {
    let case = Case::read(folder)?;
    let judgement = &case.judgement;
    let shown: Vec<Shown> = select(&judgement.findings, MOST_FINDINGS, false)
        .chain(select(&judgement.excused, MOST_EXCUSED, true))
        .collect();
    let mut viewer = Viewer::default();
    viewer.add(&case, &shown, 1);
    let body = html! { (viewer.render()) (chart::render(case.times)) };

    let mut page = Page::new("check", folder.display().to_string(), judgement, body);
    let schedule = folder.join(schedule::FILE_NAME);
    if schedule.exists() {
        let Scheduled { settings } = read_json(&schedule)?;
        page.kind = "run";
        page.subject = format!("{} on {}", settings.subject(), settings.service);
        page.facts.extend(terms(&settings));
    }
    let result = folder.join(folder::RESULT);
    let extras: Option<Extras> = result.exists().then(|| read_json(&result)).transpose()?;
    let extras = extras.unwrap_or_default();
    if let Some((reproduced, runs)) = extras.reproduced.zip(extras.runs) {
        page.kind = "replay";
        page.facts
            .push(("Reproduced", format!("{reproduced} of {runs}")));
    }
    page.note_left_out(&extras.faults_left_out);
    Ok(page)
}

fn terms(settings: &Settings) -> Facts {
    vec![
        ("Promise", settings.promise.to_string()),
        ("Lease", format_duration(settings.lease).to_string()),
        ("Recovery", format_duration(settings.recovery).to_string()),
        ("Seed", settings.seed.to_string()),
    ]
}

fn select(findings: &[Finding], most: usize, excused: bool) -> impl Iterator<Item = Shown<'_>> {
    let mut kinds: BTreeSet<Kind> = BTreeSet::new();
    let chosen = findings.iter().enumerate();
    let chosen = chosen.filter(move |(index, finding)| kinds.insert(finding.kind) || *index < most);
    chosen.map(move |(_, finding)| Shown {
        finding,
        excused,
        place: format!("{}, at {:.1} s", cause(finding), finding.time as f64 / 1e9),
    })
}
