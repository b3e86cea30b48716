use super::live;
use anyhow::Result;
use picklock::options::Options;
use picklock::run::{Controls, Stop};
use picklock::schedule::Schedule;
use picklock::terminal::words::{hint, quote};
use picklock_checker::{Kind, Verdict};
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  picklock run --lock zk-poll --stop-on-finding
  picklock run --driver 'python3 my_lock.py' --service zookeeper --seed 7 --duration 2m")]
pub struct Args {
    #[command(flatten)]
    options: Options,
    /// Play this schedule instead of the seed's; other flags change its settings
    #[arg(long, value_name = "FILE")]
    schedule: Option<PathBuf>,
    /// End at the first finding of this kind, such as stall
    #[arg(long, value_name = "KIND", value_parser = live::parse_kind, conflicts_with = "stop_on_finding")]
    stop_on: Option<Kind>,
}

pub fn run(args: Args) -> Result<Verdict> {
    let (options, schedule) = match &args.schedule {
        Some(path) => (
            args.options.clone(),
            Schedule::read(path)?.amended(&args.options)?,
        ),
        None => {
            let options = args.options.over_file()?;
            (options.clone(), Schedule::plan(options.settings()?)?)
        }
    };
    let folder = live::claim_folder(
        &options,
        &schedule.settings,
        &format!("seed{}", schedule.settings.seed),
    )?;
    let outcome = live::perform(options.stop_on_finding, async |controls| {
        live::announce(controls, &schedule.settings);
        let stop = args.stop_on.map_or(controls.stop, Stop::On);
        picklock::run::run(
            &schedule,
            &folder,
            &Controls {
                stop,
                ..controls.clone()
            },
        )
        .await
    })?;
    live::print(options.json, &outcome, || {
        let mut text = live::describe(&outcome);
        if outcome.judgement.verdict == Verdict::Fail {
            text += &hint(
                "Make it small",
                &format!("picklock shrink {}", quote(folder.path())),
            );
        }
        text
    })?;
    Ok(outcome.judgement.verdict)
}
