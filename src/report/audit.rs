//! An audit's page: the matrix of step against fault, and the timeline of each failing cell.

use super::case::Case;
use super::page::{Page, section};
use super::viewer::{MOST_CASES, Shown, Viewer};
use super::words::clip;
use crate::audit::{Audit, Cell, Status};
use crate::run::folder::{self, read_json};
use anyhow::Result;
use maud::{Markup, html};
use picklock_nemesis::plan::Blow;
use std::collections::BTreeSet;
use std::path::Path;

/// A cell, and the link to its finding.
type Linked<'a> = (&'a Cell, Option<String>);

pub fn page(folder: &Path) -> Result<Page> {
    let audit: Audit = read_json(&folder.join(folder::RESULT))?;
    let failing = |cell: &&Cell| cell.status == Status::Fail;
    let failed = audit.cells.iter().filter(failing).count();
    let (mut viewer, mut room) = (Viewer::default(), MOST_CASES);
    let mut cells: Vec<Linked> = Vec::new();
    for cell in &audit.cells {
        let kept = cell.folder.as_ref().map(|name| folder.join(name));
        let mut link = None;
        if let Some(kept) = kept.filter(|kept| failing(&cell) && room > 0 && kept.exists()) {
            let case = Case::read(&kept)?;
            let shown = case.judgement.findings.first().map(|finding| Shown {
                finding,
                excused: false,
                place: place(cell),
            });
            link = Some(viewer.add(&case, shown.as_slice(), failed.min(MOST_CASES)));
            room -= 1;
        }
        cells.push((cell, link));
    }
    let body = html! { (viewer.render()) (matrix(&cells)) };
    let subject = format!("{} on {}", audit.subject, audit.service);
    let mut page = Page::new("audit", subject, &audit.judgement, body);
    page.facts[0] = ("Cells failed", format!("{failed} of {}", cells.len()));
    page.note_left_out(&audit.faults_left_out);
    Ok(page)
}

fn place(cell: &Cell) -> String {
    match (cell.fault, &cell.step) {
        (Some(fault), Some(step)) => format!("after {fault} at {step} ({})", cell.situation),
        (Some(fault), None) => format!("after {fault} ({})", cell.situation),
        (None, _) => format!("with no fault ({})", cell.situation),
    }
}

fn matrix(cells: &[Linked]) -> Markup {
    let having = |step: bool, fault: bool| -> Vec<&Linked> {
        let fits = |cell: &Cell| (cell.step.is_some(), cell.fault.is_some()) == (step, fault);
        cells.iter().filter(|(cell, _)| fits(cell)).collect()
    };
    let statuses = [Status::Pass, Status::Fail, Status::Missed, Status::Void];
    let content = html! {
        ul.legend {
            @for (class, sign, meaning) in statuses.map(look) {
                li { span.cell.(class) { (sign) } (meaning) }
            }
        }
        (table("At each message", &having(true, true)))
        (table("Between messages", &having(false, true)))
        h3 { "Without faults" }
        ul.scenes {
            @for linked in having(false, false) { li { (mark(linked)) (clip(&linked.0.situation)) } }
        }
    };
    let about = "Each cell is a play of its own: one fault, at one step. Click a failed cell for its timeline.";
    section("matrix", "Every fault at every step", about, content)
}

fn table(title: &str, cells: &[&Linked]) -> Markup {
    let blows: BTreeSet<Blow> = cells.iter().filter_map(|(cell, _)| cell.fault).collect();
    let marks = |row: &[&Linked]| {
        html! {
            @for &blow in &blows {
                td { @for linked in row { @if linked.0.fault == Some(blow) { (mark(linked)) } } }
            }
        }
    };
    html! {
        @if !cells.is_empty() {
            table.matrix {
                thead { tr { th { (title) } @for blow in &blows { th { (blow) } } } }
                @for group in cells.chunk_by(|one, other| one.0.situation == other.0.situation) {
                    @let situation = clip(&group[0].0.situation);
                    tbody {
                        @if group[0].0.step.is_some() {
                            tr.situation { th colspan=(blows.len() + 1) { (situation) } }
                        }
                        @for row in group.chunk_by(|one, other| one.0.step == other.0.step) {
                            @let step = row[0].0.step.as_ref().map(|step| clip(&step.to_string()));
                            tr { th { (step.as_ref().unwrap_or(&situation)) } (marks(row)) }
                        }
                    }
                }
            }
        }
    }
}

fn look(status: Status) -> (&'static str, &'static str, &'static str) {
    match status {
        Status::Pass => ("pass", "✓", "passed"),
        Status::Fail => ("fail", "✕", "failed"),
        Status::Missed => ("inconclusive", "?", "did not land"),
        Status::Void => ("void", "–", "nothing to hit"),
    }
}

fn mark((cell, link): &Linked) -> Markup {
    let (class, sign, meaning) = look(cell.status);
    let kind = cell.findings.first().map(ToString::to_string);
    html! {
        a.cell.(class) href=[link] title=(meaning) { (kind.as_deref().unwrap_or(sign)) }
    }
}
