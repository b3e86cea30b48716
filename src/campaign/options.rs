//! A campaign's own options, by flag or under `[campaign]` in `picklock.toml`.

use super::{Seeds, Shard};
use crate::options::Options;
use clap::builder::Resettable;
use clap::{ArgAction, ArgMatches, Command};
use serde::Deserialize;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, Debug, Default, clap::Args, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[command(next_help_heading = "The campaign")]
pub struct CampaignOptions {
    /// Every built-in lock, or those of --service; the flawed ones are expected to fail
    #[arg(long)]
    pub all_locks: bool,
    /// When to be done, shrinking included [default: 10m; with --seeds, no limit]
    #[arg(long, value_parser = humantime::parse_duration, value_name = "TIME")]
    #[serde(with = "humantime_serde")]
    pub budget: Option<Duration>,
    /// Play just these seeds on each lock, such as 1-30,77 [default: fresh ones]
    #[arg(long, value_name = "LIST", conflicts_with = "seed")]
    pub seeds: Option<Seeds>,
    /// Play one part in N of the campaign; K counts from 0
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
    /// Runs at once [default: as many as go without stalls]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// A saved schedule to play first, or a folder of them; may be repeated
    #[arg(long, value_name = "PATH")]
    pub regressions: Vec<PathBuf>,
    /// A known failure, such as zk-poll or zk-poll:stall; may be repeated
    #[arg(long, value_name = "NAME[:KIND]")]
    pub expect: Vec<String>,
    /// Runs to keep whole for each cause of failure or doubt [default: 3]
    #[arg(long, value_name = "N")]
    pub keep: Option<NonZeroUsize>,
    /// Leave findings as they were found
    #[arg(long)]
    pub no_shrink: bool,
    /// Built-in locks.
    #[arg(skip)]
    pub lock: Vec<String>,
    /// Each is a `name` and any of the keys of [`Options`].
    #[arg(skip)]
    pub subject: Vec<toml::Table>,
}

impl CampaignOptions {
    /// These options, with the gaps filled from `base`. Expectations add up.
    pub(super) fn over(self, base: Self) -> Self {
        Self {
            all_locks: self.all_locks || base.all_locks,
            budget: self.budget.or(base.budget),
            seeds: self.seeds.or(base.seeds),
            shard: self.shard.or(base.shard),
            jobs: self.jobs.or(base.jobs),
            regressions: if self.regressions.is_empty() {
                base.regressions
            } else {
                self.regressions
            },
            expect: [self.expect, base.expect].concat(),
            keep: self.keep.or(base.keep),
            no_shrink: self.no_shrink || base.no_shrink,
            lock: base.lock,
            subject: base.subject,
        }
    }
}

/// The flags of a run, except that `--lock` and `--driver` may be repeated and mixed.
#[derive(Clone, Debug, Default)]
pub struct RunFlags {
    pub locks: Vec<String>,
    pub drivers: Vec<String>,
    /// Without a lock or a driver.
    pub options: Options,
}

impl clap::Args for RunFlags {
    fn augment_args(command: Command) -> Command {
        Options::augment_args(command.next_help_heading("Each run"))
            .mut_arg("lock", |arg| {
                arg.action(ArgAction::Append)
                    .conflicts_with(Resettable::Reset)
                    .help("A built-in lock, or a subject of picklock.toml; may be repeated")
            })
            .mut_arg("driver", |arg| {
                arg.action(ArgAction::Append).help(
                    "A shell command that speaks the driver protocol; needs --service; may be repeated",
                )
            })
            .mut_arg("attach", |arg| arg.hide(true).value_parser(refuse_attach))
            .mut_arg("seed", |arg| {
                arg.help("Count seeds up from this one [default: a fresh one]")
            })
            .mut_arg("stop_on_finding", |arg| {
                arg.help("End each run at its first finding")
            })
            .mut_arg("out", |arg| {
                arg.help("The folder for the results; an unfinished campaign there is resumed [default: a new one in picklock-runs]")
            })
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

fn refuse_attach(_: &str) -> Result<String, &'static str> {
    Err("a campaign starts its own services; attach with run or audit")
}

impl clap::FromArgMatches for RunFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut matches = matches.clone();
        let mut take = |id| Vec::from_iter(matches.remove_many(id).into_iter().flatten());
        Ok(Self {
            locks: take("lock"),
            drivers: take("driver"),
            options: Options::from_arg_matches(&matches)?,
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}
