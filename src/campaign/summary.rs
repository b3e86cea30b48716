//! A campaign's `result.json`. Its size does not grow with the number of runs.

use super::Shard;
use picklock_checker::{Finding, Judgement, Kind, Stats};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// Every folder that it names is relative to the one that it was loaded from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    /// The findings are the first of each group that was not expected.
    #[serde(flatten)]
    pub judgement: Judgement,
    /// Runs that were played to a verdict.
    pub runs: u64,
    /// The time spent; after a merge, by the slowest shard.
    pub seconds: f64,
    pub ending: Ending,
    /// `0/1` for a campaign in one piece, and after a merge.
    pub shard: Shard,
    /// After a merge: the shards that were found, and those that were not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub merged_shards: Vec<Shard>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing_shards: Vec<Shard>,
    /// Where the seeds start, unless they were listed.
    pub first_seed: u64,
    pub subjects: Vec<Subject>,
    pub groups: Vec<Group>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// Every listed seed was played.
    Done,
    BudgetSpent,
    /// It was interrupted, or is still running.
    Unfinished,
}

/// A lock, a driver or a regression schedule.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subject {
    pub name: String,
    pub service: String,
    pub regression: bool,
    /// The options that were given for it. Only results under equal options are added up.
    pub options: serde_json::Value,
    pub expect: Expectation,
    pub status: Status,
    /// Why the status is `inconclusive` or `no-longer-fails`.
    pub reasons: Vec<String>,
    pub runs: Runs,
    /// Listed seeds that are still to be played. Without a list, 1 until it has had a run.
    pub unplayed: u64,
    /// The time that its runs took, added up.
    pub seconds: f64,
    pub stats: Stats,
    /// Its inconclusive runs, by reason.
    pub doubts: Vec<Doubt>,
}

/// The findings that are known, and so do not fail the campaign.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Expectation {
    #[default]
    Pass,
    /// Any finding.
    Fail,
    /// Each of these kinds, and no other.
    Findings(Vec<Kind>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Pass,
    Fail,
    FailsAsExpected,
    /// An expected finding did not show.
    NoLongerFails,
    Inconclusive,
    /// Its runs fell to other shards.
    Elsewhere,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Runs {
    pub pass: u64,
    pub fail: u64,
    pub inconclusive: u64,
}

/// The findings of one subject that have the same kind and followed the same kind of fault.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Group {
    /// A [`Subject::name`].
    pub subject: String,
    /// The first one, from the first of `kept`. Its `kind` and `fault` are the group's.
    pub finding: Finding,
    /// The seed of that first run.
    pub seed: u64,
    /// How many runs showed it.
    pub runs: u64,
    pub expected: bool,
    pub kept: Vec<PathBuf>,
    pub shrunk: Option<PathBuf>,
    /// Why an attempt to shrink it came to nothing.
    pub shrink_error: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Doubt {
    pub reason: String,
    pub runs: u64,
    pub kept: Vec<PathBuf>,
}

impl Summary {
    pub fn groups_of<'a>(&'a self, subject: &'a Subject) -> impl Iterator<Item = &'a Group> {
        self.groups
            .iter()
            .filter(|group| group.subject == subject.name)
    }
}

impl Expectation {
    pub fn covers(&self, kind: Kind) -> bool {
        match self {
            Self::Pass => false,
            Self::Fail => true,
            Self::Findings(kinds) => kinds.contains(&kind),
        }
    }
}

impl Status {
    pub fn label(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::FailsAsExpected => "fails as expected",
            Self::NoLongerFails => "no longer fails",
            Self::Inconclusive => "inconclusive",
            Self::Elsewhere => "in other shards",
        }
    }
}

impl Runs {
    pub fn total(self) -> u64 {
        self.pass + self.fail + self.inconclusive
    }
}

impl Group {
    /// Such as `stall after drop`.
    pub fn cause(&self) -> String {
        match &self.finding.fault {
            Some(fault) => format!("{} after {fault}", self.finding.kind),
            None => self.finding.kind.to_string(),
        }
    }

    /// The smallest run that shows it.
    pub fn example(&self) -> Option<&PathBuf> {
        self.shrunk.as_ref().or(self.kept.first())
    }
}
