//! The findings in words, and the frame that the script draws their timelines in.

use super::case::Case;
use super::excerpt::excerpt;
use super::words::{clip, command, plainly};
use crate::run::folder;
use crate::schedule;
use crate::terminal::words::inert;
use maud::{Markup, html};
use picklock_checker::Finding;
use serde_json::Value;

/// Cells or groups past these are listed, and have no timeline.
pub const MOST_CASES: usize = 200;
const LINES_SHOWN: usize = 12;

/// Findings are numbered from 1 across all cases, and `#finding=N` opens one.
#[derive(Default)]
pub struct Viewer {
    data: Vec<Value>,
    labels: Vec<String>,
    cards: Vec<Markup>,
}

pub struct Shown<'a> {
    pub finding: &'a Finding,
    pub excused: bool,
    /// Tells it from the others of its kind, such as "at 2.1 s".
    pub place: String,
}

impl Viewer {
    /// Adds one of `cases` cases. Gives the link to its first finding.
    pub fn add(&mut self, case: &Case, shown: &[Shown], cases: usize) -> String {
        let link = format!("#finding={}", self.cards.len() + 1);
        let findings: Vec<&Finding> = shown.iter().map(|shown| shown.finding).collect();
        self.data.push(excerpt(case, &findings, cases));
        for shown in shown {
            let excused = if shown.excused { "excused " } else { "" };
            let (kind, place) = (shown.finding.kind, clip(&shown.place));
            self.labels.push(format!("{excused}{kind} {place}"));
            self.cards.push(card(case, shown, self.cards.is_empty()));
        }
        link
    }

    pub fn render(self) -> Markup {
        if self.data.is_empty() {
            return html! {};
        }
        html! {
            section #viewer data-cases=(Value::from(self.data)) {
                div.findings hidden[self.cards.is_empty()] {
                    div.pager hidden[self.cards.len() < 2] {
                        select #finding aria-label="Finding" {
                            @for (index, label) in self.labels.iter().enumerate() {
                                option { (index + 1) " of " (self.labels.len()) ": " (label) }
                            }
                        }
                        button #previous aria-label="Previous finding" { "‹" }
                        button #next aria-label="Next finding" { "›" }
                    }
                    @for card in &self.cards { (card) }
                }
                (timeline())
            }
        }
    }
}

/// Such as "after pause".
pub fn cause(finding: &Finding) -> String {
    let fault = finding.fault.as_deref();
    fault.map_or("with no fault".into(), |fault| format!("after {fault}"))
}

fn card(case: &Case, shown: &Shown, is_first: bool) -> Markup {
    let Finding { kind, lines, .. } = shown.finding;
    let listed: Vec<String> = lines.iter().take(LINES_SHOWN).map(u64::to_string).collect();
    let again = if case.folder.join(schedule::FILE_NAME).exists() {
        command("replay", &case.folder)
    } else {
        command("check", &case.folder.join(folder::HISTORY))
    };
    html! {
        article.finding.excused[shown.excused] hidden[!is_first] {
            h2 title=(plainly(*kind)) {
                b { @if shown.excused { "excused " } (kind) } " " (clip(&shown.place))
            }
            p.summary { (inert(&shown.finding.summary)) }
            p.proof {
                code { (again) }
                @if !lines.is_empty() {
                    span {
                        "History lines: " (listed.join(", "))
                        @if lines.len() > LINES_SHOWN { ", …" }
                    }
                }
            }
        }
    }
}

fn timeline() -> Markup {
    let legend = [
        ("wait", "waits"),
        ("hold", "holds"),
        ("shared", "holds, shared"),
        ("tail", "not checked again"),
        ("release", "releases"),
        ("fault", "fault"),
        ("message", "message"),
    ];
    html! {
        div.toolbar {
            label { "Lock " select #lock {} }
            ul.legend { @for (class, meaning) in legend { li { i.(class) {} (meaning) } } }
            div.zoom {
                button #zoom-out aria-label="Zoom out" { "−" }
                button #zoom-in aria-label="Zoom in" { "+" }
                button #home { "Reset" }
                button #whole { "Whole run" }
            }
        }
        svg #lanes tabindex="0" role="img" aria-label="Timeline of the chosen lock" {}
        noscript { p.about { "The timeline needs JavaScript." } }
        p.about #left-out {}
        div.panes {
            div {
                h3 { "Events and messages" span #log-about {} }
                div #log { table { tbody #log-rows {} } }
            }
            div {
                h3 { "The whole run" span { "grants by lock; click to go there" } }
                div.locks { svg #overview role="img" aria-label="Overview of all locks" {} }
                p.about {
                    "On the timeline, drag to move, and double-click or scroll with Ctrl to zoom. "
                    "Click to list the events there. Keys: ← → + −"
                }
            }
        }
        div #tip hidden {}
    }
}
