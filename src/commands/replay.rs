use super::live;
use anyhow::Result;
use picklock::options::Options;
use picklock::replay::{Replay, replay, stored_judgement};
use picklock::schedule::Schedule;
use picklock::terminal::words::hint;
use picklock_checker::Verdict;
use std::num::NonZeroUsize;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  picklock replay picklock-runs/zk-poll-seed7 --times 10
  picklock replay picklock-runs/zk-poll-seed7 --lock zk-fenced     # try a fix on the same schedule")]
pub struct Args {
    /// A run's folder, or a schedule's file
    #[arg(value_name = "DIR", required_unless_present = "schedule")]
    run: Option<PathBuf>,
    /// Play this schedule instead of the folder's
    #[arg(long, value_name = "FILE")]
    schedule: Option<PathBuf>,
    /// How many times to play it
    #[arg(long, value_name = "N", default_value = "1")]
    times: NonZeroUsize,
    #[command(flatten)]
    options: Options,
}

pub fn run(args: Args) -> Result<Verdict> {
    let source = args
        .schedule
        .as_ref()
        .or(args.run.as_ref())
        .expect("clap requires one of them");
    let schedule = Schedule::read(source)?.amended(&args.options)?;
    let stored = args
        .run
        .as_deref()
        .map(stored_judgement)
        .transpose()?
        .flatten();
    let sought =
        stored.and_then(|judgement| judgement.findings.first().map(|finding| finding.kind));
    let folder = live::claim_folder(
        &args.options,
        &schedule.settings,
        &format!("seed{}-replay", schedule.settings.seed),
    )?;
    let replay = live::perform(args.options.stop_on_finding, async |controls| {
        live::announce(controls, &schedule.settings);
        replay(&schedule, sought, args.times.get(), &folder, controls).await
    })?;
    live::print(args.options.json, &replay, || describe(&replay))?;
    Ok(replay.outcome.judgement.verdict)
}

pub fn describe(replay: &Replay) -> String {
    let finding = replay
        .sought
        .map_or_else(|| "a finding".into(), |kind| format!("the {kind}"));
    live::describe(&replay.outcome)
        + &hint(
            "Reproduced",
            &format!(
                "{finding}, in {} of {} runs",
                replay.reproduced, replay.runs
            ),
        )
}
