use super::live;
use anyhow::Result;
use console::style;
use picklock::campaign::{CampaignOptions, Plan, RunFlags, Status, Subject, Summary, conduct};
use picklock::options::read_file;
use picklock::terminal::words::{headline, hint, inert, quote};
use picklock_checker::Verdict;
use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  picklock campaign --driver 'python3 my_lock.py' --service zookeeper --budget 8h --out nightly
  picklock campaign --lock zk-poll --lock zk-fenced --seeds 1-30 --expect zk-poll
  picklock campaign --all-locks --budget 30m --shard 0/4 --out nightly/0")]
pub struct Args {
    #[command(flatten)]
    campaign: CampaignOptions,
    #[command(flatten)]
    flags: RunFlags,
}

pub fn run(args: Args) -> Result<Verdict> {
    let plan = Plan::new(args.flags, args.campaign, read_file()?)?;
    let program = std::env::current_exe()?;
    let (folder, summary) = live::perform(false, async |controls| {
        conduct(&plan, &program, controls).await
    })?;
    live::print(plan.json, &summary, || describe(&summary, &folder))?;
    Ok(summary.judgement.verdict)
}

fn describe(summary: &Summary, folder: &Path) -> String {
    let mut text = String::from("\n");
    for subject in &summary.subjects {
        text += &describe_subject(summary, subject, folder);
    }
    text += &format!(
        "\n{}  runs: {}, grants: {}, time: {}\n",
        headline(summary.judgement.verdict),
        summary.runs,
        summary.judgement.stats.grants,
        humantime::format_duration(Duration::from_secs(summary.seconds as u64))
    );
    for gap in summary.gaps() {
        text += &format!("  {}\n", inert(&gap));
    }
    let folder = quote(folder);
    text + &hint("Results", &folder) + &hint("As a page", &format!("picklock report {folder}"))
}

fn describe_subject(summary: &Summary, subject: &Subject, folder: &Path) -> String {
    let status = style(format!("{:17}", subject.status.label()));
    let status = match subject.status {
        Status::Pass | Status::FailsAsExpected => status.green(),
        Status::Fail => status.red(),
        Status::NoLongerFails | Status::Inconclusive => status.yellow(),
        Status::Elsewhere => status.dim(),
    };
    let runs = subject.runs;
    let mut lines = vec![format!(
        "{status}  {:20}  {} passed, {} failed, {} inconclusive",
        inert(&subject.name),
        runs.pass,
        runs.fail,
        runs.inconclusive
    )];
    let wrap = |text: &str| textwrap::indent(&textwrap::fill(&inert(text), 90), "      ");
    lines.extend(subject.reasons.iter().map(|reason| wrap(reason)));
    let mut groups = Vec::from_iter(summary.groups_of(subject).filter(|group| !group.expected));
    groups.sort_by_key(|group| group.finding.kind);
    let mut told = HashSet::new();
    for group in groups {
        let cause = style(inert(&group.cause())).bold();
        lines.push(format!(
            "    {cause}, in {} of {} runs",
            group.runs,
            runs.total()
        ));
        lines.extend(
            told.insert(group.finding.kind)
                .then(|| wrap(&group.finding.summary)),
        );
        lines.extend(
            group
                .example()
                .map(|example| format!("      picklock replay {}", quote(&folder.join(example)))),
        );
    }
    lines.join("\n") + "\n"
}
