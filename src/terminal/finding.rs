//! A judgement in plain sentences.

use std::collections::BTreeMap;
use std::path::Path;

use console::style;
use picklock_checker::{Finding, Judgement, Stats};

use super::timeline;
use super::words::{WIDTH, count, headline, inert, wrap};

const INDENT: &str = "  ";

/// How many groups of findings are shown in full.
const GROUPS_SHOWN: usize = 5;

/// How many of a finding's lines are listed.
const LINES_SHOWN: usize = 12;

/// The findings, grouped by kind and fault, then the verdict. Ends with a line end.
pub fn render(judgement: &Judgement, history: Option<&Path>) -> String {
    let groups = group(&judgement.findings);
    let (shown, rest) = groups.split_at(groups.len().min(GROUPS_SHOWN));
    let mut blocks: Vec<String> = shown.iter().map(|group| describe(group, history)).collect();

    let stats = &judgement.stats;
    let mut others: Vec<String> = rest.iter().map(|group| heading(group)).collect();
    if stats.unlisted_findings > 0 {
        others.push(format!(
            "  and {} that were only counted\n",
            stats.unlisted_findings
        ));
    }
    let excused = judgement.excused.len() as u64 + stats.unlisted_excused;
    let mut notes: Vec<String> = judgement
        .reasons
        .iter()
        .map(|reason| wrap(reason, ""))
        .collect();
    if excused > 0 {
        notes.insert(
            0,
            format!(
                "The lock's promise excuses {}.\n",
                count(excused, "overlap")
            ),
        );
    }
    blocks.extend([others.concat(), notes.concat() + &closing(judgement)]);
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

/// In order of appearance, except that each kind gets one group in before any gets a second.
fn group(findings: &[Finding]) -> Vec<Vec<&Finding>> {
    let mut groups: Vec<(usize, Vec<&Finding>)> = Vec::new();
    for finding in findings {
        let mut of_kind = groups
            .iter_mut()
            .filter(|(_, group)| group[0].kind == finding.kind);
        if let Some((_, group)) = of_kind.find(|(_, group)| group[0].fault == finding.fault) {
            group.push(finding);
        } else {
            let rank = groups
                .iter()
                .filter(|(_, group)| group[0].kind == finding.kind)
                .count();
            groups.push((rank, vec![finding]));
        }
    }
    groups.sort_by_key(|(rank, _)| *rank);
    groups.into_iter().map(|(_, group)| group).collect()
}

fn heading(group: &[&Finding]) -> String {
    let first = group[0];
    let after = first
        .fault
        .as_ref()
        .map_or(String::new(), |fault| format!(" after {}", inert(fault)));
    let times = match group.len() {
        1 => String::new(),
        times => format!(", {times} times"),
    };
    format!(
        "{}{after}{times}\n",
        style(format!("✗ {}", first.kind)).red().bold()
    )
}

fn describe(group: &[&Finding], history: Option<&Path>) -> String {
    let first = group[0];
    let mut text = heading(group) + &wrap(&first.summary, INDENT);
    let rows = timeline::draw(&first.timeline, WIDTH - 2 * INDENT.len());
    if !rows.is_empty() {
        text += "\n";
        text.extend(rows.iter().map(|row| format!("{INDENT}{INDENT}{row}\n")));
    }
    if !first.lines.is_empty() {
        let mut lines: Vec<String> = first
            .lines
            .iter()
            .take(LINES_SHOWN)
            .map(u64::to_string)
            .collect();
        lines.extend((first.lines.len() > LINES_SHOWN).then(|| "…".to_owned()));
        let noun = if lines.len() == 1 { "Line" } else { "Lines" };
        let file = history.map_or("the history".to_owned(), |path| {
            inert(&path.to_string_lossy())
        });
        let gap = if rows.is_empty() { "" } else { "\n" };
        let source = style(format!("{noun} {} of {file}", lines.join(", "))).dim();
        text += &format!("{gap}{INDENT}{source}\n");
    }
    text
}

fn closing(judgement: &Judgement) -> String {
    let Stats {
        grants,
        lost_updates,
        faults,
        unplanned,
        unlisted_findings,
        ..
    } = &judgement.stats;
    let verdict = headline(judgement.verdict);
    let findings = judgement.findings.len() as u64 + unlisted_findings;
    let totals = [
        count(findings, "finding"),
        count(*grants, "grant"),
        count(faults.values().sum(), "fault"),
        count(*lost_updates, "lost update"),
    ];
    format!(
        "{}{}{verdict}: {}\n",
        tally("Faults", faults),
        tally("Unplanned", unplanned),
        totals.join(", ")
    )
}

fn tally(title: &str, faults: &BTreeMap<String, u64>) -> String {
    if faults.is_empty() {
        return String::new();
    }
    let counts: Vec<String> = faults
        .iter()
        .map(|(name, count)| format!("{name} {count}"))
        .collect();
    wrap(&format!("{title}: {}.", counts.join(", ")), "")
}

#[cfg(test)]
mod tests {
    use picklock_checker::{Activity, Kind, Span};

    use super::*;

    fn finding(kind: Kind, fault: &str) -> Finding {
        Finding {
            fault: Some(fault.to_owned()),
            ..Finding::new(kind, format!("About {kind} and {fault}."))
        }
    }

    fn plain(findings: Vec<Finding>, stats: Stats, reasons: &[&str]) -> String {
        let reasons = reasons.iter().map(|reason| reason.to_string()).collect();
        let judgement = Judgement::new(findings, Vec::new(), stats, reasons);
        console::strip_ansi_codes(&render(&judgement, Some(Path::new("run/history.jsonl"))))
            .into_owned()
    }

    #[test]
    fn a_group_shows_its_first_finding_and_counts_the_rest() {
        let first = Finding {
            lines: vec![4, 9],
            ..finding(Kind::Stall, "drop")
        };
        let stats = Stats {
            grants: 7,
            faults: [("drop".to_owned(), 2)].into(),
            unlisted_excused: 3,
            ..Stats::default()
        };
        assert_eq!(
            plain(vec![first, finding(Kind::Stall, "drop")], stats, &[]),
            "✗ stall after drop, 2 times\n  About stall and drop.\n  Lines 4, 9 of run/history.jsonl\n\n\
             The lock's promise excuses 3 overlaps.\nFaults: drop 2.\n\
             FAIL: 2 findings, 7 grants, 2 faults, no lost updates\n"
        );
    }

    #[test]
    fn many_groups_of_one_kind_do_not_hide_another() {
        let mut findings: Vec<_> = (0..9)
            .map(|n| finding(Kind::Stall, &format!("f{n}")))
            .collect();
        findings.push(finding(Kind::BadToken, "kill"));
        let text = plain(findings, Stats::default(), &[]);
        assert!(text.contains("About bad-token and kill."));
        assert_eq!(text.matches("About").count(), GROUPS_SHOWN);
        assert!(text.contains("✗ stall after f8\n"));
    }

    #[test]
    fn an_inconclusive_verdict_gives_its_reasons() {
        assert_eq!(
            plain(Vec::new(), Stats::default(), &["Nothing happened."]),
            "Nothing happened.\nINCONCLUSIVE: no findings, no grants, no faults, no lost updates\n"
        );
    }

    #[test]
    fn control_characters_from_a_history_are_spelled_out() {
        let hostile = "\u{1b}[2J\r\u{9b}\u{202e}";
        let span = Span {
            lane: "\u{7}".to_owned(),
            activity: Activity::Fault,
            from: 0,
            to: 1,
        };
        let found = Finding {
            timeline: vec![span],
            ..finding(Kind::Hang, hostile)
        };
        let stats = Stats {
            faults: [(hostile.to_owned(), 1)].into(),
            ..Stats::default()
        };
        let text = plain(vec![found], stats, &[hostile]);
        assert_eq!(
            text.matches(r"\u{1b}[2J\r\u{9b}\u{202e}").count(),
            4,
            "{text}"
        );
        assert!(
            text.chars()
                .all(|character| character == '\n' || !character.is_control())
        );
    }
}
