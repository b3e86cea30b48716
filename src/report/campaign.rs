//! A campaign's page: how each lock fared, and one timeline for each cause.

use super::case::Case;
use super::page::{Page, section};
use super::viewer::{MOST_CASES, Shown, Viewer, cause};
use super::words::clip;
use crate::campaign::{Group, Status, Subject, Summary};
use crate::run::folder;
use crate::terminal::words::{count, inert};
use anyhow::Result;
use maud::{Markup, html};
use picklock_checker::Verdict;
use std::path::Path;
use std::time::Duration;

/// A group, and the link to its finding.
type Linked<'a> = (&'a Group, Option<String>);

pub fn page(folder: &Path, summary: &Summary) -> Result<Page> {
    let mut groups: Vec<Linked> = summary.groups.iter().map(|group| (group, None)).collect();
    groups.sort_by_key(|(group, _)| group.expected);
    let (mut viewer, cases) = (Viewer::default(), groups.len().min(MOST_CASES));
    for (group, link) in &mut groups[..cases] {
        let example = group.example().map(|name| folder.join(name));
        if let Some(example) = example.filter(|it| it.join(folder::HISTORY).exists()) {
            let case = Case::read(&example)?;
            *link = shown(group, &case).map(|shown| viewer.add(&case, &[shown], cases));
        }
    }
    let overview = overview(summary, &groups);
    let body = match summary.judgement.verdict {
        Verdict::Fail => html! { (viewer.render()) (overview) },
        _ => html! { (overview) (viewer.render()) },
    };

    let subject = count(summary.subjects.len() as u64, "subject");
    let mut page = Page::new("campaign", subject, &summary.judgement, body);
    let failed = summary
        .subjects
        .iter()
        .filter(|it| it.status == Status::Fail);
    match (failed.count(), groups.first()) {
        (0, _) if page.verdict == Verdict::Pass => {
            page.headline = "Nothing unexpected was found".into()
        }
        (1, Some((group, _))) => page.headline += &format!(" ({})", clip(&group.subject)),
        (0 | 1, _) => {}
        (failed, _) => page.headline = format!("{failed} of {} failed", page.subject),
    }
    let spent = humantime::format_duration(Duration::from_secs(summary.seconds as u64));
    page.facts[0] = ("Runs", summary.runs.to_string());
    page.facts.push(("Time", spent.to_string()));
    if let Some(shard) = summary.merged_shards.first() {
        let found = summary.merged_shards.len();
        page.facts
            .push(("Shards", format!("{found} of {}", shard.count)));
    } else if summary.shard.count > 1 {
        page.facts.push(("Shard", summary.shard.to_string()));
    }
    Ok(page)
}

/// A shrunk run has the group's kind of finding, though perhaps after another fault.
fn shown<'a>(group: &Group, case: &'a Case) -> Option<Shown<'a>> {
    let findings = case.judgement.findings.iter();
    let finding = findings
        .filter(|finding| finding.kind == group.finding.kind)
        .min_by_key(|finding| finding.fault != group.finding.fault)?;
    let shrunk = if group.shrunk.is_some() {
        ", shrunk"
    } else {
        ""
    };
    let expected = if group.expected { ", expected" } else { "" };
    Some(Shown {
        finding,
        excused: false,
        place: format!("in {} {}{shrunk}{expected}", group.subject, cause(finding)),
    })
}

fn overview(summary: &Summary, groups: &[Linked]) -> Markup {
    let mut subjects: Vec<&Subject> = summary.subjects.iter().collect();
    subjects.sort_by_key(|subject| look(subject.status).0);
    let titles = ["Passed", "Failed", "Inconclusive", "Grants", "Faults"];
    let table = html! {
        table.subjects {
            thead { tr {
                th { "Subject" } th { "Result" }
                @for title in titles { th.number { (title) } }
                th { "Findings, with the number of runs" }
            } }
            tbody { @for subject in subjects { (row(subject, groups)) } }
        }
    };
    let about = "Findings are grouped by kind and by the fault that they followed. Click one for its timeline.";
    section("campaign", "Overview", about, table)
}

fn row(subject: &Subject, groups: &[Linked]) -> Markup {
    let Subject { runs, stats, .. } = subject;
    let faults = stats.faults.values().sum();
    html! {
        tr {
            th { (clip(&subject.name)) span.about { (clip(&subject.service)) } }
            td { span.badge.(look(subject.status).1) { (subject.status.label()) } }
            @for figure in [runs.pass, runs.fail, runs.inconclusive, stats.grants, faults] {
                td.number { (figure) }
            }
            td {
                @for (group, link) in groups.iter().filter(|it| it.0.subject == subject.name) {
                    a.cell.(if group.expected { "void" } else { "fail" })
                        href=[link] title=(inert(&group.finding.summary)) {
                        (clip(&group.cause())) " ×" (group.runs)
                    }
                }
                @for doubt in &subject.doubts {
                    p.about { (count(doubt.runs, "inconclusive run")) ": " (clip(&doubt.reason)) }
                }
            }
        }
    }
}

/// Its place in the table, and its colour.
fn look(status: Status) -> (u8, &'static str) {
    match status {
        Status::Fail => (0, "fail"),
        Status::NoLongerFails | Status::Inconclusive => (1, "inconclusive"),
        Status::Pass => (2, "pass"),
        Status::FailsAsExpected | Status::Elsewhere => (3, "void"),
    }
}
