use super::live;
use anyhow::Result;
use picklock::terminal::words::{headline, hint, quote};
use picklock_checker::Verdict;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(
    after_help = "The exit status is 0 once the page is written, whatever it shows.

Examples:
  picklock report picklock-runs/zk-poll-seed7
  picklock report shards --gate     # merge a campaign's shards, and fail if they do"
)]
pub struct Args {
    /// The folder of a run, an audit, a campaign, a campaign's shards, or check --out
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Exit with the status of the verdict that the page shows
    #[arg(long)]
    gate: bool,
    /// Print the verdict and the page's path as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Verdict> {
    let written = picklock::report::write(&args.folder)?;
    live::print(args.json, &written, || {
        let verdict = headline(written.verdict);
        format!("{verdict}: {}\n", written.headline) + &hint("Report", &quote(&written.report))
    })?;
    Ok(if args.gate {
        written.verdict
    } else {
        Verdict::Pass
    })
}
