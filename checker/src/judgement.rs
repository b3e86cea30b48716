//! What the lock verdicts conclude. These types are the JSON that scripts read.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail,
    Inconclusive,
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
    /// Overlaps that the lock's promise allows.
    pub excused: Vec<Finding>,
    pub stats: Stats,
    /// Why the history cannot earn a pass.
    #[serde(default)]
    pub reasons: Vec<String>,
}

impl Judgement {
    /// A finding fails the lock; short of one, any reason makes the verdict inconclusive.
    pub fn new(
        findings: Vec<Finding>,
        excused: Vec<Finding>,
        stats: Stats,
        reasons: Vec<String>,
    ) -> Self {
        let verdict = match (findings.is_empty(), reasons.is_empty()) {
            (false, _) => Verdict::Fail,
            (true, false) => Verdict::Inconclusive,
            (true, true) => Verdict::Pass,
        };
        Self {
            verdict,
            findings,
            excused,
            stats,
            reasons,
        }
    }

    /// Adds a reason, which takes a pass away and leaves a failure as it is.
    pub fn doubt(&mut self, reason: impl Into<String>) {
        self.reasons.push(reason.into());
        if self.verdict == Verdict::Pass {
            self.verdict = Verdict::Inconclusive;
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// More holders than the lock allows.
    DoubleHolder,
    /// The same, where the last grant was never confirmed.
    StaleGrant,
    /// A fresh, undisturbed hold went to another process.
    Stolen,
    /// A fencing token is missing or did not rise.
    BadToken,
    /// An acquire waited although the lock was free.
    Stall,
    /// An operation that owes an answer gave none.
    Hang,
    /// A driver died by itself.
    Crash,
    /// The service did not come back after healing. Only a live run can tell.
    ServiceDown,
    /// An operation of a Jepsen history cannot be placed.
    NotLinearizable,
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    pub lock: Option<String>,
    pub processes: Vec<u64>,
    /// The lines of the history that prove it.
    pub lines: Vec<u64>,
    pub summary: String,
    /// When it happened, in nanoseconds. For a stall or hang: when the recovery bound ran out.
    #[serde(default)]
    pub time: u64,
    /// The name of the fault that most plausibly led to it.
    #[serde(default)]
    pub fault: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub timeline: Vec<Span>,
}

impl Finding {
    pub fn new(kind: Kind, summary: impl Into<String>) -> Self {
        Self {
            kind,
            lock: None,
            processes: Vec::new(),
            lines: Vec::new(),
            summary: summary.into(),
            time: 0,
            fault: None,
            timeline: Vec::new(),
        }
    }
}

/// One bar of a finding's timeline, in nanoseconds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    /// Who or what it is about, such as `client 2` or `partition`.
    pub lane: String,
    pub activity: Activity,
    pub from: u64,
    pub to: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Activity {
    Waiting,
    Holding,
    Fault,
    /// The stretch that the finding is about.
    Violation,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stats {
    /// Acquires that answered `ok`.
    pub grants: u64,
    /// Holds with a check or re-entry that answered `ok`.
    pub confirmed: u64,
    /// Injected faults that took effect, by name.
    pub faults: BTreeMap<String, u64>,
    /// Faults that happened by themselves, by name.
    pub unplanned: BTreeMap<String, u64>,
    /// Increments that a counter guarded by each lock would have lost. Known only at the end.
    pub lost_updates: u64,
    pub events: u64,
    /// Findings beyond those that are listed.
    pub unlisted_findings: u64,
    /// Excused overlaps beyond those that are listed.
    pub unlisted_excused: u64,
}

impl Stats {
    /// Whether a fault of this kind was injected and took effect.
    pub fn has_fault(&self, kind: impl fmt::Display) -> bool {
        self.faults.contains_key(&kind.to_string())
    }

    /// Counts another history's figures in.
    pub fn add(&mut self, other: &Self) {
        self.grants += other.grants;
        self.confirmed += other.confirmed;
        self.lost_updates += other.lost_updates;
        self.events += other.events;
        for (sums, counts) in [
            (&mut self.faults, &other.faults),
            (&mut self.unplanned, &other.unplanned),
        ] {
            for (name, count) in counts {
                *sums.entry(name.clone()).or_default() += count;
            }
        }
    }
}
