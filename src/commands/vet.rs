use super::live;
use anyhow::Result;
use console::style;
use humantime::parse_duration;
use picklock::options::Options;
use picklock::terminal::words::{count, headline, hint, quote, wrap};
use picklock::vet::{Check, Status, Vetting, vet};
use picklock_checker::Verdict;
use std::path::PathBuf;
use std::time::Duration;

/// Long enough that no check outlasts a lease, and no one waits for it.
const LEASE: Duration = Duration::from_secs(4);

#[derive(clap::Args)]
#[command(after_help = "Example:
  picklock vet --driver 'python3 my_lock.py' --service zookeeper")]
pub struct Args {
    /// A shell command that speaks the driver protocol
    #[arg(long, value_name = "COMMAND")]
    driver: Option<String>,
    /// The service to start for it
    #[arg(long, value_name = "NAME")]
    service: Option<String>,
    /// A built-in lock instead
    #[arg(long, value_name = "NAME", conflicts_with = "driver")]
    lock: Option<String>,
    /// The lease or session timeout [default: 4s]
    #[arg(long, value_parser = parse_duration, value_name = "TIME")]
    lease: Option<Duration>,
    /// How long to wait for an answer [default: two leases plus 2s]
    #[arg(long, value_parser = parse_duration, value_name = "TIME")]
    recovery: Option<Duration>,
    /// How long the driver may take to answer `init` [default: 30s]
    #[arg(long, value_parser = parse_duration, value_name = "TIME")]
    start_timeout: Option<Duration>,
    /// The folder for the results [default: a new one in picklock-runs]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Verdict> {
    let given = Options {
        driver: args.driver,
        service: args.service,
        lock: args.lock,
        lease: args.lease,
        recovery: args.recovery,
        start_timeout: args.start_timeout,
        out: args.out,
        json: args.json,
        permits: Some(1),
        ..Options::default()
    };
    let mut options = given.over_file()?;
    if options.recovery.is_none() {
        options.lease.get_or_insert(LEASE);
    }
    let settings = options.settings()?;
    let folder = live::claim_folder(&options, &settings, "vet")?;
    let vetting = live::perform(false, async |controls| {
        live::announce(controls, &settings);
        vet(&settings, &folder, controls).await
    })?;
    live::print(options.json, &vetting, || {
        describe(&vetting) + &hint("Logs", &quote(folder.path()))
    })?;
    Ok(vetting.verdict)
}

fn describe(vetting: &Vetting) -> String {
    let checks = &vetting.checks;
    let having = |status| checks.iter().filter(|it| it.status == status).count() as u64;
    format!(
        "\n{}\n{}: {} of {} failed, {}\n",
        checks.iter().map(line).collect::<String>(),
        headline(vetting.verdict),
        having(Status::Fail),
        count(checks.len() as u64, "check"),
        count(having(Status::Warning), "warning"),
    )
}

fn line(check: &Check) -> String {
    let mark = match check.status {
        Status::Pass => style("✓").green(),
        Status::Warning => style("!").yellow().bold(),
        Status::Fail => style("✗").red().bold(),
        Status::Inconclusive => style("?").yellow().bold(),
    };
    let advice = check.advice.iter().flat_map(|advice| advice.lines());
    let advice: String = advice.map(|line| wrap(line, "    ")).collect();
    format!("{mark} {:10} {}\n{advice}", check.name, check.about)
}
