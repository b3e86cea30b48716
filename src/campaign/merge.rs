//! Reads a campaign's folder, or adds up those of its shards.

use super::{Doubt, Group, RUNS, Shard, Subject, Summary};
use crate::error::OrMisuse;
use crate::misuse;
use crate::run::folder::{RESULT, read_json};
use anyhow::Result;
use std::fs;
use std::path::{Path, PathBuf};

const MOST_EXCUSED: usize = 10;
/// Reasons can quote a driver, so there is no end to them.
const MOST_DOUBTS: usize = 8;

/// The campaign in `folder`, or the merger of the shards in the folders directly below it.
/// `None` if there is neither.
pub fn load(folder: &Path) -> Result<Option<Summary>> {
    if let Some(summary) = read(folder)? {
        return Ok(Some(summary));
    }
    let mut shards = Vec::new();
    for entry in fs::read_dir(folder).or_misuse(folder.display())? {
        let name = PathBuf::from(entry?.file_name());
        if let Some(summary) = read(&folder.join(&name))? {
            shards.push((name, summary));
        }
    }
    merge(shards)
}

pub(super) fn read(folder: &Path) -> Result<Option<Summary>> {
    let result = folder.join(RESULT);
    let is_campaign = folder.join(RUNS).is_file() && result.is_file();
    is_campaign.then(|| read_json(&result)).transpose()
}

pub(super) fn merge(mut shards: Vec<(PathBuf, Summary)>) -> Result<Option<Summary>> {
    shards.sort_by_key(|(name, summary)| (summary.shard, name.clone()));
    for ((one, first), (other, second)) in shards.iter().zip(shards.iter().skip(1)) {
        let names = format!("{} and {}", one.display(), other.display());
        if let Some(difference) = first.difference(&second.subjects, second.shard.count) {
            misuse!("{names} are not shards of one campaign: {difference}");
        }
        if first.shard == second.shard {
            misuse!("{names} both hold shard {}; keep one", first.shard);
        }
    }
    let found: Vec<Shard> = shards.iter().map(|(_, summary)| summary.shard).collect();
    let parts = shards.into_iter().map(|(name, part)| part.below(&name));
    Ok(parts.reduce(Summary::plus).map(|mut whole| {
        let count = whole.shard.count;
        let all = (0..count).map(|index| Shard { index, count });
        whole.missing_shards = all.filter(|it| found.binary_search(it).is_err()).collect();
        (whole.shard, whole.merged_shards) = (Shard::WHOLE, found);
        whole.judge();
        whole
    }))
}

impl Summary {
    /// What keeps a campaign of these subjects, in this many shards, from being this one.
    pub(super) fn difference(&self, subjects: &[Subject], shards: u64) -> Option<String> {
        let names = |subjects: &[Subject]| {
            Vec::from_iter(subjects.iter().map(|subject| subject.name.as_str())).join(", ")
        };
        if self.shard.count != shards {
            let count = self.shard.count;
            return Some(format!("one has {count} shards, the other {shards}"));
        }
        let (ours, theirs) = (names(&self.subjects), names(subjects));
        if ours != theirs {
            return Some(format!("one tests {ours}, the other {theirs}"));
        }
        let mut pairs = self.subjects.iter().zip(subjects);
        let (ours, theirs) = pairs.find(|(ours, theirs)| ours.options != theirs.options)?;
        Some(format!(
            "one tests {} with {}, the other with {}",
            ours.name, ours.options, theirs.options
        ))
    }

    /// As seen from the folder above.
    fn below(mut self, name: &Path) -> Self {
        let of_groups = self.groups.iter_mut();
        let of_groups = of_groups.flat_map(|group| group.kept.iter_mut().chain(&mut group.shrunk));
        let doubts = self.subjects.iter_mut().flat_map(|it| &mut it.doubts);
        for path in of_groups.chain(doubts.flat_map(|doubt| &mut doubt.kept)) {
            *path = name.join(&path);
        }
        self
    }

    fn plus(mut self, other: Self) -> Self {
        self.seconds = self.seconds.max(other.seconds);
        self.ending = self.ending.max(other.ending);
        self.add_excused(other.judgement.excused);
        for (sum, part) in self.subjects.iter_mut().zip(other.subjects) {
            sum.runs.pass += part.runs.pass;
            sum.runs.fail += part.runs.fail;
            sum.runs.inconclusive += part.runs.inconclusive;
            sum.unplayed += part.unplayed;
            sum.seconds += part.seconds;
            sum.stats.add(&part.stats);
            for doubt in part.doubts {
                let known = sum.doubt(&doubt.reason);
                known.runs += doubt.runs;
                known.kept.extend(doubt.kept);
            }
        }
        for group in other.groups {
            let known = self.group(Group {
                runs: 0,
                kept: Vec::new(),
                ..group.clone()
            });
            known.runs += group.runs;
            known.kept.extend(group.kept);
            if known.shrunk.is_none() && group.shrunk.is_some() {
                (known.shrunk, known.shrink_error) = (group.shrunk, None);
            }
        }
        self
    }

    pub(super) fn add_excused(
        &mut self,
        more: impl IntoIterator<Item = picklock_checker::Finding>,
    ) {
        self.judgement.excused.extend(more);
        self.judgement.excused.truncate(MOST_EXCUSED);
    }

    /// The group with the same cause as `fresh`, which becomes it if there is none.
    pub(super) fn group(&mut self, fresh: Group) -> &mut Group {
        let known = self.groups.iter().position(|group| {
            (&group.subject, group.finding.kind, &group.finding.fault)
                == (&fresh.subject, fresh.finding.kind, &fresh.finding.fault)
        });
        let index = known.unwrap_or_else(|| {
            self.groups.push(fresh);
            self.groups.len() - 1
        });
        &mut self.groups[index]
    }
}

impl Subject {
    /// Reasons that differ only in their numbers, such as ports and seeds, are one.
    pub(super) fn doubt(&mut self, reason: &str) -> &mut Doubt {
        let gist = |text: &str| text.replace(|it: char| it.is_ascii_digit(), "");
        let find = |reason| {
            let mut doubts = self.doubts.iter();
            doubts.position(|doubt| gist(&doubt.reason) == gist(reason))
        };
        let is_listed = find(reason).is_some() || self.doubts.len() < MOST_DOUBTS;
        let reason = if is_listed { reason } else { "other reasons" };
        let index = find(reason).unwrap_or_else(|| {
            self.doubts.push(Doubt {
                reason: reason.to_owned(),
                runs: 0,
                kept: Vec::new(),
            });
            self.doubts.len() - 1
        });
        &mut self.doubts[index]
    }
}
