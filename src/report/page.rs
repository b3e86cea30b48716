//! What every page has: the frame, the verdict and the figures.

use super::words::{clip, plainly};
use crate::terminal::words::inert;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use picklock_checker::{Judgement, Verdict};

const STYLES: [&str; 3] = [
    include_str!("assets/page.css"),
    include_str!("assets/timeline.css"),
    include_str!("assets/tables.css"),
];
const SCRIPTS: [&str; 6] = [
    include_str!("assets/data.js"),
    include_str!("assets/drawing.js"),
    include_str!("assets/lanes.js"),
    include_str!("assets/overview.js"),
    include_str!("assets/log.js"),
    include_str!("assets/viewer.js"),
];
const NO_NETWORK: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

pub type Facts = Vec<(&'static str, String)>;

pub struct Page {
    /// Such as `audit`.
    pub kind: &'static str,
    /// What was tested.
    pub subject: String,
    pub verdict: Verdict,
    pub headline: String,
    /// What keeps it from a pass, or else what the reader should know first.
    pub notes: Vec<String>,
    pub facts: Facts,
    pub body: Markup,
}

impl Page {
    /// A page that opens on this judgement.
    pub fn new(kind: &'static str, subject: String, judgement: &Judgement, body: Markup) -> Self {
        let stats = &judgement.stats;
        let headline = match (judgement.findings.first(), judgement.verdict) {
            (Some(finding), _) => plainly(finding.kind),
            (None, Verdict::Pass) => "The lock kept its promise",
            (None, _) => "Nothing was found, but this does not earn a pass",
        };
        let findings = judgement.findings.len() as u64 + stats.unlisted_findings;
        let excused = judgement.excused.len() as u64 + stats.unlisted_excused;
        let counts = [
            ("Findings", findings),
            ("Lost updates", stats.lost_updates),
            ("Excused overlaps", excused),
            ("Grants", stats.grants),
            ("Faults", stats.faults.values().sum()),
        ];
        Self {
            kind,
            subject,
            verdict: judgement.verdict,
            headline: headline.into(),
            notes: judgement.reasons.clone(),
            facts: counts.map(|(name, count)| (name, count.to_string())).into(),
            body,
        }
    }

    pub fn note_left_out(&mut self, faults: &[String]) {
        if !faults.is_empty() {
            let faults = faults.join(", ");
            self.notes.push(format!(
                "The service was attached, so these faults were left out: {faults}."
            ));
        }
    }

    pub fn render(&self) -> String {
        let subject = clip(&self.subject);
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content=(NO_NETWORK);
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.verdict) ": " (subject) " · picklock " (self.kind) }
                    style { @for style in STYLES { (PreEscaped(style)) } }
                }
                body {
                    header {
                        p.crumbs { b { "picklock " (self.kind) } span { (subject) } }
                        h1 { (badge(self.verdict)) span { (self.headline) } }
                        @for note in &self.notes { p.note { (inert(note)) } }
                        dl.facts {
                            @for (name, value) in &self.facts {
                                div { dt { (name) } dd { (clip(value)) } }
                            }
                        }
                    }
                    main { (self.body) }
                    footer { "picklock " (env!("CARGO_PKG_VERSION")) }
                    script type="module" { @for script in SCRIPTS { (PreEscaped(script)) } }
                }
            }
        };
        page.into_string()
    }
}

pub fn badge(verdict: Verdict) -> Markup {
    html! { span.badge.(verdict) { (verdict) } }
}

pub fn section(id: &str, title: &str, about: &str, content: Markup) -> Markup {
    html! {
        section #(id) {
            h2 { (title) }
            p.about { (about) }
            div.scrolls { (content) }
        }
    }
}
