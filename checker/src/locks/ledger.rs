//! The findings so far, kept within bounds.

use crate::{Activity, Finding, Judgement, Kind, Stats};

/// Findings past this many are only counted, except the first of each kind.
pub const MAX_LISTED: usize = 1000;

#[derive(Default)]
pub(super) struct Ledger {
    pub findings: Vec<Finding>,
    pub excused: Vec<Finding>,
    pub stats: Stats,
    pub reasons: Vec<String>,
    listed_kinds: Vec<Kind>,
}

/// A listed stall or hang whose last sentence the rest of the history may change.
#[derive(Clone, Copy)]
pub(super) struct Unfinished {
    index: usize,
    summary_bytes: usize,
}

impl Ledger {
    /// Says whether a finding of this kind is worth writing; if not, counts it.
    pub fn admits(&mut self, kind: Kind) -> bool {
        let is_new = !self.listed_kinds.contains(&kind);
        if is_new {
            self.listed_kinds.push(kind);
        }
        let admitted = is_new || self.findings.len() < MAX_LISTED;
        self.stats.unlisted_findings += u64::from(!admitted);
        admitted
    }

    pub fn admits_excused(&mut self) -> bool {
        let admitted = self.excused.len() < MAX_LISTED;
        self.stats.unlisted_excused += u64::from(!admitted);
        admitted
    }

    pub fn begin(&mut self, mut finding: Finding, ending_for_now: &str) -> Unfinished {
        let unfinished = Unfinished {
            index: self.findings.len(),
            summary_bytes: finding.summary.len(),
        };
        finding.summary = format!("{} {ending_for_now}", finding.summary);
        self.findings.push(finding);
        unfinished
    }

    pub fn get_mut(&mut self, unfinished: Unfinished) -> &mut Finding {
        &mut self.findings[unfinished.index]
    }

    /// Replaces the last sentence, and draws the wait on to `time`.
    pub fn conclude(&mut self, unfinished: Unfinished, ending: &str, time: u64) {
        let finding = self.get_mut(unfinished);
        finding.summary = format!("{} {ending}", &finding.summary[..unfinished.summary_bytes]);
        for span in &mut finding.timeline {
            if span.activity != Activity::Fault && span.to == finding.time {
                span.to = time;
            }
        }
    }

    pub fn into_judgement(mut self) -> Judgement {
        if self.stats.grants == 0 && self.findings.is_empty() {
            self.reasons
                .push("No acquire was ever granted, so nothing was tested.".to_owned());
        }
        Judgement::new(self.findings, self.excused, self.stats, self.reasons)
    }
}
