//! What a campaign is to do, checked in full before the first run starts.

use super::sources::{regressions, subjects};
use super::{CampaignOptions, Expectation, RunFlags, Runs, Seeds, Shard, Status, Subject};
use crate::error::OrMisuse;
use crate::options::{FILE_NAME, Options};
use crate::schedule::Schedule;
use crate::settings::Settings;
use crate::{misuse, services};
use anyhow::Result;
use picklock_checker::{Kind, Stats};
use serde::Deserialize;
use serde_json::Value;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

const DEFAULT_BUDGET: Duration = Duration::from_secs(600);
const LONGEST_BUDGET: Duration = Duration::from_secs(366 * 24 * 3600);
const DEFAULT_KEEP: usize = 3;
/// A small budget makes runs shorter, but not so short that some kind of fault gets no turn.
const SHORTEST_RUN_IN_LEASES: u32 = 15;

#[derive(Debug)]
pub struct Plan {
    /// The regression schedules come first.
    pub entries: Vec<Entry>,
    /// Without a list, seeds count up from `first_seed`, or else from a fresh one.
    pub seeds: Option<Seeds>,
    pub first_seed: Option<u64>,
    pub budget: Option<Duration>,
    pub shard: Shard,
    pub jobs: Option<NonZeroUsize>,
    pub keep: usize,
    pub shrinks: bool,
    pub out: Option<PathBuf>,
    pub json: bool,
}

#[derive(Debug)]
pub struct Entry {
    pub name: String,
    pub settings: Settings,
    /// Played once, in the place of seeds.
    pub regression: Option<Schedule>,
    pub options: Options,
    pub expect: Expectation,
}

impl Plan {
    /// Flags go over a subject's table in `file`, and that over the file's top level.
    pub fn new(flags: RunFlags, own: CampaignOptions, mut file: toml::Table) -> Result<Self> {
        check_places(&file)?;
        let section = file.remove("campaign").map(toml::Value::try_into);
        let section = section.transpose();
        let mut section: CampaignOptions = section
            .or_misuse(format_args!("{FILE_NAME}, [campaign]"))?
            .unwrap_or_default();
        let top: Options = file.try_into().or_misuse(FILE_NAME)?;
        let picks_subjects = own.all_locks || !flags.locks.is_empty() || !flags.drivers.is_empty();
        section.all_locks &= !picks_subjects;
        section.seeds.take_if(|_| flags.options.seed.is_some());
        // The file may expect things of subjects that the flags leave out.
        let binding_expectations = own.expect.len();
        let own = own.over(section);
        let common = flags.options.clone().over(top.clone())?;

        let mut entries = regressions(&own.regressions, &common)?;
        for (name, options) in subjects(&flags, &own, &top, picks_subjects)? {
            let entry = Entry::seeded(name, options, &flags.options, &top)?;
            match entries.iter().find(|other| other.name == entry.name) {
                Some(twin) if twin.identity() == entry.identity() => {}
                Some(_) => misuse!(
                    "two subjects are named {}; give each [[campaign.subject]] a name of its own",
                    entry.name
                ),
                None => entries.push(entry),
            }
        }
        if entries.is_empty() {
            misuse!(
                "say what to test: --lock NAME, --all-locks, --driver 'COMMAND' --service NAME, or a [campaign] in {FILE_NAME}"
            );
        }
        for (index, text) in own.expect.iter().enumerate() {
            if !expect(&mut entries, text) && (index < binding_expectations || !picks_subjects) {
                misuse!(
                    "the expectation {text:?} fits nothing in this campaign; write NAME or NAME:KIND, such as {}:double-holder",
                    entries[0].name
                );
            }
        }
        for entry in &mut entries {
            let lock = entry.settings.lock.as_deref().map(services::lock);
            let is_flawed = lock.transpose()?.is_some_and(|it| it.1.flaw.is_some());
            if own.all_locks && is_flawed && entry.expect == Expectation::Pass {
                entry.expect = Expectation::Fail;
            }
        }

        let budget = own.budget.or(own.seeds.is_none().then_some(DEFAULT_BUDGET));
        if budget.is_some_and(|budget| budget < Duration::from_secs(1) || budget > LONGEST_BUDGET) {
            misuse!("the budget must be from 1s to a year");
        }
        if let Some(budget) = budget.filter(|_| own.seeds.is_none()) {
            let share = Duration::from_secs(budget.as_secs() / (3 * entries.len() as u64));
            entries.iter_mut().for_each(|entry| entry.fit_into(share));
        }
        Ok(Self {
            entries,
            seeds: own.seeds,
            first_seed: common.seed,
            budget,
            shard: own.shard.unwrap_or(Shard::WHOLE),
            jobs: own.jobs,
            keep: own.keep.map_or(DEFAULT_KEEP, usize::from),
            shrinks: !own.no_shrink,
            out: common.out,
            json: common.json,
        })
    }
}

/// Tells a key in the wrong part of the file from a misspelt one.
fn check_places(file: &toml::Table) -> Result<()> {
    fn is_flag<A: clap::Args>(key: &str) -> bool {
        let command = A::augment_args(clap::Command::default());
        command
            .get_arguments()
            .any(|arg| arg.get_long() == Some(key))
    }
    if let Some(key) = file.keys().find(|key| is_flag::<CampaignOptions>(key)) {
        misuse!("{FILE_NAME}: `{key}` belongs under [campaign]");
    }
    let section = file.get("campaign").and_then(toml::Value::as_table);
    let mut keys = section.into_iter().flat_map(toml::Table::keys);
    if let Some(key) = keys.find(|key| *key != "lock" && is_flag::<Options>(key)) {
        misuse!("{FILE_NAME}: `{key}` belongs above [campaign], or in a [[campaign.subject]]");
    }
    Ok(())
}

/// Applies `NAME` or `NAME:KIND`. False if nothing has that name.
fn expect(entries: &mut [Entry], text: &str) -> bool {
    let split = text
        .rsplit_once(':')
        .and_then(|(name, kind)| Some((name, Some(Kind::deserialize(Value::from(kind)).ok()?))));
    let (name, kind) = split.unwrap_or((text, None));
    let mut fits = false;
    for entry in entries.iter_mut().filter(|entry| entry.name == name) {
        fits = true;
        entry.expect = match (std::mem::take(&mut entry.expect), kind) {
            (Expectation::Fail, _) | (_, None) => Expectation::Fail,
            (Expectation::Pass, Some(kind)) => Expectation::Findings(vec![kind]),
            (Expectation::Findings(mut kinds), Some(kind)) => {
                kinds.extend((!kinds.contains(&kind)).then_some(kind));
                Expectation::Findings(kinds)
            }
        };
    }
    fits
}

impl Entry {
    fn seeded(name: String, own: Options, flags: &Options, top: &Options) -> Result<Self> {
        let mut flags = flags.clone();
        // --service is for the drivers that name none.
        flags
            .service
            .take_if(|_| own.lock.is_some() || own.service.is_some());
        let mut options = flags.over(own.over(top.clone())?)?;
        (options.seed, options.out, options.json) = (None, None, false);
        Ok(Self {
            settings: options.settings().or_misuse(&name)?,
            name,
            regression: None,
            options,
            expect: Expectation::Pass,
        })
    }

    /// Cuts a duration that was left to the default.
    fn fit_into(&mut self, share: Duration) {
        if self.regression.is_none() && self.options.duration.is_none() {
            let share = share.max(self.settings.lease * SHORTEST_RUN_IN_LEASES);
            self.settings.duration = self.settings.duration.min(Some(share));
        }
    }

    pub fn schedule(&self, seed: u64) -> Result<Schedule> {
        match &self.regression {
            Some(schedule) => Ok(schedule.clone()),
            None => Schedule::plan(Settings {
                seed,
                ..self.settings.clone()
            }),
        }
    }

    fn identity(&self) -> Value {
        let mut options = serde_json::json!(self.options);
        if let Value::Object(options) = &mut options {
            options.retain(|_, value| !value.is_null() && *value != false);
        }
        options
    }

    /// Its results before the first run.
    pub(super) fn subject(&self) -> Subject {
        Subject {
            name: self.name.clone(),
            service: self.settings.service.clone(),
            regression: self.regression.is_some(),
            options: self.identity(),
            expect: self.expect.clone(),
            status: Status::Inconclusive,
            reasons: Vec::new(),
            runs: Runs::default(),
            unplayed: 0,
            seconds: 0.0,
            stats: Stats::default(),
            doubts: Vec::new(),
        }
    }
}
