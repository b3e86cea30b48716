mod books;
mod planning;
mod scheduling;

use super::{CampaignOptions, Ending, Plan, RunFlags, Summary};
use clap::Parser;
use picklock_checker::{Finding, Judgement, Kind, Stats};
use std::path::Path;

#[derive(Parser)]
struct Line {
    #[command(flatten)]
    own: CampaignOptions,
    #[command(flatten)]
    flags: RunFlags,
}

fn try_plan(flags: &str, file: &str) -> anyhow::Result<Plan> {
    let line = Line::try_parse_from(shlex::split(&format!("campaign {flags}")).unwrap())?;
    Plan::new(line.flags, line.own, file.parse()?)
}

fn plan(flags: &str) -> Plan {
    try_plan(flags, "").unwrap()
}

fn blank(plan: &Plan) -> Summary {
    Summary {
        ending: Ending::Done,
        ..Summary::new(plan.entries.iter().map(|it| it.subject()).collect(), plan)
    }
}

/// `pass`, `?REASON`, or findings such as `stall/drop crash`.
fn judgement(text: &str) -> Judgement {
    let stats = Stats {
        grants: 5,
        ..Stats::default()
    };
    if let Some(reason) = text.strip_prefix('?') {
        return Judgement::new(vec![], vec![], Stats::default(), vec![reason.into()]);
    }
    let findings = text.split(' ').filter(|&word| word != "pass").map(|word| {
        let mut parts = word.split('/');
        let kind: Kind = serde_json::from_value(parts.next().into()).unwrap();
        Finding {
            fault: parts.next().map(String::from),
            ..Finding::new(kind, word)
        }
    });
    Judgement::new(findings.collect(), vec![], stats, vec![])
}

/// Counts a run of 10 s, and says whether it is to be kept.
fn count(summary: &mut Summary, place: usize, seed: u64, text: &str) -> bool {
    let folder = format!("runs/{place}-{seed}");
    let is_kept = summary.add_run(place, seed, &judgement(text), Path::new(&folder), 2);
    summary.subjects[place].seconds += 10.0;
    summary.judge();
    is_kept
}
