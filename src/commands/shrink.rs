use super::{live, replay};
use anyhow::Result;
use picklock::misuse;
use picklock::options::Options;
use picklock::replay::stored_judgement;
use picklock::schedule::{self, Schedule};
use picklock::shrink::shrink;
use picklock::terminal::words::{hint, quote};
use picklock_checker::{Kind, Verdict};
use std::path::PathBuf;
use std::time::Duration;

#[derive(clap::Args)]
#[command(after_help = "Example:
  picklock shrink picklock-runs/zk-poll-seed7 --out regressions/cut-off-holder")]
pub struct Args {
    /// A failing run's folder
    #[arg(value_name = "DIR")]
    run: PathBuf,
    /// The kind of finding to keep [default: the first one's]
    #[arg(long, value_name = "KIND", value_parser = live::parse_kind)]
    finding: Option<Kind>,
    /// Keep a finding that followed this kind of fault, or `none`
    #[arg(long, value_name = "FAULT")]
    after: Option<String>,
    /// About how long to take at most
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration, default_value = "2m")]
    budget: Duration,
    #[command(flatten)]
    options: Options,
}

pub fn run(args: Args) -> Result<Verdict> {
    let schedule = Schedule::read(&args.run)?.amended(&args.options)?;
    let findings = stored_judgement(&args.run)?
        .map(|judgement| judgement.findings)
        .unwrap_or_default();

    let follows = |fault: &str| args.after.as_ref().is_none_or(|wanted| wanted == fault);
    let Some(finding) = findings
        .iter()
        .filter(|finding| follows(finding.fault.as_deref().unwrap_or("none")))
        .find(|finding| args.finding.is_none_or(|wanted| wanted == finding.kind))
    else {
        misuse!(
            "{} holds no {}{} to shrink",
            args.run.display(),
            args.finding
                .map_or("finding".into(), |kind| kind.to_string()),
            args.after
                .map(|fault| format!(" after {fault}"))
                .unwrap_or_default()
        );
    };
    let folder = live::claim_folder(
        &args.options,
        &schedule.settings,
        &format!("seed{}-shrunk", schedule.settings.seed),
    )?;
    let shrunk = live::perform(false, async |controls| {
        live::announce(controls, &schedule.settings);
        shrink(
            &args.run,
            &schedule,
            finding,
            args.budget,
            &folder,
            controls,
        )
        .await
    })?;
    live::print(args.options.json, &shrunk, || {
        replay::describe(&shrunk)
            + &hint(
                "To commit",
                &quote(&folder.path().join(schedule::FILE_NAME)),
            )
    })?;
    Ok(shrunk.outcome.judgement.verdict)
}
