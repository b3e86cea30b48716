//! A campaign's folder, kept so that it can be resumed however the campaign ends.
//!
//! A run is added to `runs.jsonl` and then counted in `result.json`, which is replaced whole.
//! Lines beyond that count are dropped on resuming, and their runs are played again.

use super::{Ending, Group, Plan, RUNS, Subject, Summary, merge, write_junit};
use crate::error::OrMisuse;
use crate::misuse;
use crate::run::folder::{LOGS, RESULT};
use crate::run::{Folder, Seconds};
use anyhow::{Context, Result};
use picklock_checker::{Judgement, Kind, Stats, Verdict};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File, TryLockError};
use std::io::{BufReader, Write};
use std::path::{Path, PathBuf};

pub const KEPT: &str = "runs";
pub const SHRUNK: &str = "shrunk";

/// A line of `runs.jsonl`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Record {
    pub subject: String,
    pub seed: u64,
    pub verdict: Verdict,
    pub findings: BTreeSet<Kind>,
    pub reasons: Vec<String>,
    pub stats: Stats,
    pub seconds: Seconds,
    /// Inside the campaign's, if the run was kept.
    pub folder: Option<PathBuf>,
}

pub struct Ledger {
    pub path: PathBuf,
    pub summary: Summary,
    /// The subjects and seeds that were played before this start.
    pub played: HashSet<(String, u64)>,
    journal: File,
    keep: usize,
}

impl Ledger {
    /// Begins a campaign in the plan's folder, or takes up the one that is there.
    pub fn open(plan: &Plan) -> Result<Self> {
        let path = match &plan.out {
            Some(path) if path.join(RUNS).is_file() => path.clone(),
            chosen => claim(chosen.as_deref())?,
        };
        let runs = path.join(RUNS);
        let journal = File::options().append(true).create(true).open(&runs);
        let journal = journal.or_misuse(runs.display())?;
        match journal.try_lock() {
            Err(TryLockError::WouldBlock) => {
                misuse!("another campaign is running in {}", path.display())
            }
            locked => locked.with_context(|| format!("cannot lock {}", runs.display()))?,
        }
        let subjects: Vec<Subject> = plan.entries.iter().map(|it| it.subject()).collect();
        let summary = match merge::read(&path)? {
            Some(earlier) => take_up(earlier, plan, subjects, &path)?,
            None if journal.metadata()?.len() > 0 => {
                misuse!(
                    "{} has lost its {RESULT}; choose another --out",
                    path.display()
                )
            }
            None => Summary::new(subjects, plan),
        };
        let (played, length) = read_played(&runs, summary.runs)?;
        journal.set_len(length)?;
        let mut ledger = Self {
            path,
            summary,
            played,
            journal,
            keep: plan.keep,
        };
        if !ledger.path.join(RESULT).exists() {
            ledger.save()?;
            // From here on the result is what claims the folder, and each run has its own logs.
            let _ = fs::remove_dir(ledger.path.join(LOGS));
        }
        Ok(ledger)
    }

    /// Counts a run of the subject at `place`, and removes its `folder` unless it is one to keep.
    pub fn add_run(
        &mut self,
        place: usize,
        seed: u64,
        folder: PathBuf,
        judgement: Judgement,
        seconds: Seconds,
    ) -> Result<Record> {
        let room = if self.path.join(&folder).is_dir() {
            self.keep
        } else {
            0
        };
        let is_kept = self.summary.add_run(place, seed, &judgement, &folder, room);
        let subject = &mut self.summary.subjects[place];
        subject.seconds += seconds.total;
        if !is_kept {
            self.discard(&folder)?;
        }
        let record = Record {
            subject: self.summary.subjects[place].name.clone(),
            seed,
            verdict: judgement.verdict,
            findings: judgement.findings.iter().map(|it| it.kind).collect(),
            reasons: judgement.reasons,
            stats: judgement.stats,
            seconds,
            folder: is_kept.then_some(folder),
        };
        let line = serde_json::to_string(&record)? + "\n";
        let written = self.journal.write_all(line.as_bytes());
        written
            .and_then(|()| self.journal.sync_data())
            .with_context(|| format!("cannot write {}", self.path.join(RUNS).display()))?;
        Ok(record)
    }

    pub fn discard(&self, folder: &Path) -> Result<()> {
        let path = self.path.join(folder);
        if path.exists() {
            fs::remove_dir_all(&path)
                .with_context(|| format!("cannot remove {}", path.display()))?;
        }
        Ok(())
    }

    pub fn save(&mut self) -> Result<()> {
        self.summary.judge();
        let text = serde_json::to_string_pretty(&self.summary)? + "\n";
        let (draft, result) = (self.path.join(".result.json"), self.path.join(RESULT));
        let replace = || {
            let mut file = File::create(&draft)?;
            file.write_all(text.as_bytes())?;
            file.sync_data()?;
            fs::rename(&draft, &result)
        };
        replace().with_context(|| format!("cannot write {}", result.display()))?;
        write_junit(&self.summary, &self.path)
    }
}

fn claim(chosen: Option<&Path>) -> Result<PathBuf> {
    // A campaign removes folders below these two, so they must be its own.
    for name in [KEPT, SHRUNK] {
        if let Some(path) = chosen.map(|it| it.join(name)).filter(|it| it.exists()) {
            misuse!("{} is in the way; choose another --out", path.display());
        }
    }
    let path = Folder::claim(chosen, "campaign")?.path().to_owned();
    fs::write(path.join(RUNS), "").or_misuse(path.display())?;
    Ok(path)
}

fn take_up(mut earlier: Summary, plan: &Plan, now: Vec<Subject>, path: &Path) -> Result<Summary> {
    let other_shard = (earlier.shard != plan.shard)
        .then(|| format!("it is shard {}, not {}", earlier.shard, plan.shard));
    if let Some(difference) = other_shard.or(earlier.difference(&now, plan.shard.count)) {
        misuse!(
            "{} holds another campaign ({difference}); choose another --out",
            path.display()
        );
    }
    for (subject, now) in earlier.subjects.iter_mut().zip(now) {
        subject.expect = now.expect;
    }
    earlier.first_seed = plan.first_seed.unwrap_or(earlier.first_seed);
    Ok(earlier)
}

/// The first `count` lines, and their length in bytes.
fn read_played(path: &Path, count: u64) -> Result<(HashSet<(String, u64)>, u64)> {
    let file = BufReader::new(File::open(path).or_misuse(path.display())?);
    let mut records = serde_json::Deserializer::from_reader(file).into_iter::<Record>();
    let mut played = HashSet::new();
    for _ in 0..count {
        let record = records.next().context("some runs are missing from it");
        let record = record
            .or_misuse(path.display())?
            .or_misuse(path.display())?;
        played.insert((record.subject, record.seed));
    }
    let newline = u64::from(count > 0);
    Ok((played, records.byte_offset() as u64 + newline))
}

impl Summary {
    pub(super) fn new(subjects: Vec<Subject>, plan: &Plan) -> Self {
        let fresh = || rand::random_range(0..1_000_000_000);
        Self {
            judgement: Judgement::new(Vec::new(), Vec::new(), Stats::default(), Vec::new()),
            runs: 0,
            seconds: 0.0,
            ending: Ending::Unfinished,
            shard: plan.shard,
            merged_shards: Vec::new(),
            missing_shards: Vec::new(),
            first_seed: plan.first_seed.unwrap_or_else(fresh),
            subjects,
            groups: Vec::new(),
        }
    }

    /// True if the run is among the first `room` of some group or doubt, which then names `folder`.
    pub(super) fn add_run(
        &mut self,
        place: usize,
        seed: u64,
        judgement: &Judgement,
        folder: &Path,
        room: usize,
    ) -> bool {
        let mut is_kept = false;
        let mut count = |runs: &mut u64, kept: &mut Vec<PathBuf>| {
            *runs += 1;
            if kept.len() < room {
                kept.push(folder.to_owned());
                is_kept = true;
            }
        };
        let subject = &mut self.subjects[place];
        subject.stats.add(&judgement.stats);
        subject.unplayed = subject.unplayed.saturating_sub(1);
        match judgement.verdict {
            Verdict::Pass => subject.runs.pass += 1,
            Verdict::Fail => subject.runs.fail += 1,
            Verdict::Inconclusive => {
                subject.runs.inconclusive += 1;
                let doubt = subject.doubt(judgement.reasons.first().map_or("", String::as_str));
                count(&mut doubt.runs, &mut doubt.kept);
            }
        }
        let (name, mut causes) = (subject.name.clone(), HashSet::new());
        for finding in &judgement.findings {
            if causes.insert((finding.kind, &finding.fault)) {
                let group = self.group(Group {
                    subject: name.clone(),
                    finding: finding.clone(),
                    seed,
                    runs: 0,
                    expected: false,
                    kept: Vec::new(),
                    shrunk: None,
                    shrink_error: None,
                });
                count(&mut group.runs, &mut group.kept);
            }
        }
        self.add_excused(judgement.excused.first().cloned());
        is_kept
    }
}
