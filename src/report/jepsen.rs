//! The page of a Jepsen history: the operation that cannot be placed, among its neighbours.

use super::page::Page;
use super::words::{clip, plainly};
use crate::run::folder::{self, read_json};
use crate::terminal::words::inert;
use anyhow::Result;
use maud::{Markup, html};
use picklock_checker::Verdict;
use picklock_checker::jepsen::{Neighbour, Report, Violation};
use std::collections::BTreeSet;
use std::path::Path;

pub fn page(folder: &Path) -> Result<Page> {
    let report: Report = read_json(&folder.join(folder::RESULT))?;
    let headline = match (report.findings.first(), report.verdict) {
        (Some(violation), _) => plainly(violation.kind),
        (None, Verdict::Pass) => "The history is linearizable",
        (None, _) => "The history could not be judged",
    };
    let torn = report
        .torn_line
        .map(|line| format!("The history is cut short at line {line}; the rest was judged."));
    let counts = [
        ("Operations", report.stats.operations),
        ("Failed", report.stats.failed),
        ("Unknown", report.stats.unknown),
        ("Keys", report.stats.keys),
    ];
    Ok(Page {
        kind: "check",
        subject: format!("a Jepsen history, as a {}", report.model),
        verdict: report.verdict,
        headline: headline.into(),
        notes: report.reasons.iter().cloned().chain(torn).collect(),
        facts: counts.map(|(name, count)| (name, count.to_string())).into(),
        body: html! { @for violation in &report.findings { (failure(violation)) } },
    })
}

fn failure(violation: &Violation) -> Markup {
    let operations = &violation.operations;
    // Only the order of events matters, so they are evenly spaced.
    let ends = operations
        .iter()
        .flat_map(|it| [Some(it.invoked), it.completed]);
    let events: BTreeSet<u32> = ends.flatten().collect();
    let place = |event: u32| (events.range(..event).count() as f64 + 0.5) / events.len() as f64;
    let between = |operation: &Neighbour| {
        let (from, to) = (
            place(operation.invoked),
            operation.completed.map_or(1.0, place),
        );
        format!("left:{:.1}%;right:{:.1}%", from * 100.0, (1.0 - to) * 100.0)
    };
    let failing = operations.iter().find(|operation| operation.failing);
    html! {
        section {
            div.findings { article.finding {
                h2 { b { (violation.kind) } @if let Some(key) = &violation.key { " on key " (clip(key)) } }
                p.summary { (inert(&violation.summary)) }
            } }
            div.scrolls { table.operations {
                thead { tr { th { "Process" } th { "Operation" } th.number { "Lines" } th { "Order of events →" } } }
                tbody {
                    @for operation in operations {
                        tr.failing[operation.failing] {
                            td { (clip(&operation.process)) }
                            td { code { (clip(&operation.operation)) } }
                            td.number {
                                (operation.invoked_line) "–"
                                @match operation.completed_line { Some(line) => (line), None => "?" }
                            }
                            td.order {
                                @if let Some(failing) = failing { b style=(between(failing)) {} }
                                i.unknown[operation.completed.is_none()] style=(between(operation)) {}
                            }
                        }
                    }
                }
            } }
            p.about {
                "An operation takes effect at some moment within its bar, and one that fades out at any "
                "later moment, or never. No moment in the red stretch fits the red operation."
            }
        }
    }
}
