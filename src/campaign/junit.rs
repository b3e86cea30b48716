//! `junit.xml`: one test case a subject, so that a CI server can follow each from night to night.

use super::{Group, Status, Subject, Summary};
use crate::terminal::words::inert;
use anyhow::{Context, Result};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use std::fs;
use std::path::Path;
use std::time::Duration;

pub const JUNIT: &str = "junit.xml";

/// Writes `junit.xml` into `folder`.
pub fn write_junit(summary: &Summary, folder: &Path) -> Result<()> {
    let path = folder.join(JUNIT);
    fs::write(&path, render(summary)?).with_context(|| format!("cannot write {}", path.display()))
}

pub(super) fn render(summary: &Summary) -> Result<String> {
    let mut suite = TestSuite::new("picklock");
    suite.add_test_cases(summary.subjects.iter().map(|it| case(summary, it)));
    let gaps = summary.gaps();
    if !gaps.is_empty() {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status
            .set_type("inconclusive")
            .set_message(text(&gaps.join("; ")));
        let mut case = TestCase::new("the campaign is complete", status);
        case.set_classname("picklock");
        suite.add_test_case(case);
    }
    let time = Duration::try_from_secs_f64(summary.seconds)?;
    suite.set_time(time);
    let mut report = Report::new("picklock");
    report.set_time(time).add_test_suite(suite);
    Ok(report.to_string()?)
}

fn case(summary: &Summary, subject: &Subject) -> TestCase {
    let mut groups: Vec<&Group> = summary.groups_of(subject).collect();
    groups.sort_by_key(|group| group.expected);
    let mut status = match subject.status {
        Status::Pass => TestCaseStatus::success(),
        Status::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Status::NoLongerFails if summary.shard.count > 1 => TestCaseStatus::skipped(),
        Status::Inconclusive | Status::NoLongerFails => {
            TestCaseStatus::non_success(NonSuccessKind::Error)
        }
        Status::FailsAsExpected | Status::Elsewhere => TestCaseStatus::skipped(),
    };
    let label = subject.status.label();
    let (kind, message) = match (groups.first(), subject.reasons.first()) {
        (Some(Group { finding, .. }), _) if subject.status == Status::Fail => (
            finding.kind.to_string(),
            format!("{}: {}", finding.kind, finding.summary),
        ),
        (_, Some(reason)) => (label.to_owned(), reason.clone()),
        _ => (label.to_owned(), label.to_owned()),
    };
    let details: Vec<String> = groups.into_iter().map(describe).collect();
    status
        .set_type(kind)
        .set_message(text(&message))
        .set_description(details.join("\n"));

    let runs = subject.runs;
    let mut counts = format!(
        "Runs: {} passed, {} failed, {} inconclusive. Grants: {}.\n",
        runs.pass, runs.fail, runs.inconclusive, subject.stats.grants
    );
    for doubt in &subject.doubts {
        counts += &format!("Inconclusive ({}): {}\n", doubt.runs, text(&doubt.reason));
    }
    let mut case = TestCase::new(text(&subject.name), status);
    case.set_classname(format!("picklock.{}", text(&subject.service)))
        .set_time(Duration::try_from_secs_f64(subject.seconds).unwrap_or_default())
        .set_system_out(counts);
    case
}

fn describe(group: &Group) -> String {
    let known = if group.expected { ", expected" } else { "" };
    let mut lines = vec![
        format!("{} (runs: {}{known})", group.cause(), group.runs),
        group.finding.summary.clone(),
    ];
    lines.extend(group.example().map(|folder| {
        let folder = folder.to_string_lossy();
        let folder = shlex::try_quote(&folder).unwrap_or_default();
        format!("From this file's folder: picklock replay {folder}")
    }));
    lines.iter().map(|line| text(line) + "\n").collect()
}

/// XML can carry neither control characters nor these two, even as references.
fn text(raw: &str) -> String {
    inert(raw).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
