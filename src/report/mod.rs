//! One HTML page, which needs no network, for any folder that a command leaves.

mod audit;
mod campaign;
mod case;
mod chart;
mod excerpt;
mod jepsen;
mod page;
mod run;
mod times;
mod trace;
mod viewer;
mod words;

use crate::error::OrMisuse;
use crate::misuse;
use crate::run::folder::{self, read_json};
use anyhow::Result;
use page::Page;
use picklock_checker::Verdict;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Path, PathBuf};

pub const FILE_NAME: &str = "report.html";

#[derive(Debug, Serialize)]
pub struct Written {
    pub verdict: Verdict,
    pub headline: String,
    pub report: PathBuf,
}

/// The keys that tell one command's `result.json` from another's.
#[derive(Default, Deserialize)]
struct Shape {
    cells: Option<IgnoredAny>,
    model: Option<IgnoredAny>,
}

/// Writes `report.html` into the folder; for a campaign, `junit.xml` too.
pub fn write(folder: &Path) -> Result<Written> {
    let page = page(folder)?;
    let report = folder.join(FILE_NAME);
    fs::write(&report, page.render())
        .or_misuse(format_args!("cannot write {}", report.display()))?;
    Ok(Written {
        verdict: page.verdict,
        headline: page.headline,
        report,
    })
}

fn page(folder: &Path) -> Result<Page> {
    if folder.join(folder::HISTORY).exists() {
        return run::page(folder);
    }
    if let Some(summary) = crate::campaign::load(folder)? {
        crate::campaign::write_junit(&summary, folder)?;
        return campaign::page(folder, &summary);
    }
    let result = folder.join(folder::RESULT);
    let shape: Option<Shape> = result.exists().then(|| read_json(&result)).transpose()?;
    match shape.unwrap_or_default() {
        Shape { cells: Some(_), .. } => audit::page(folder),
        Shape { model: Some(_), .. } => jepsen::page(folder),
        _ => misuse!(
            "{} holds nothing to report. Name a folder that run, audit, replay, shrink, campaign or check --out has left",
            folder.display()
        ),
    }
}
