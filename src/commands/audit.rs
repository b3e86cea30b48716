use super::live;
use anyhow::Result;
use picklock::audit::{Audit, Status, audit};
use picklock::options::Options;
use picklock::run::Folder;
use picklock::settings::Nemesis;
use picklock::terminal::words::{hint, quote};
use picklock::terminal::{finding, matrix};
use picklock_checker::Verdict;
use std::collections::BTreeMap;

#[derive(clap::Args)]
#[command(after_help = "Example:
  picklock audit --lock zk-queue-checked --lease 1s")]
pub struct Args {
    #[command(flatten)]
    options: Options,
}

pub fn run(args: Args) -> Result<Verdict> {
    let options = Options {
        nemesis: Some(Nemesis::Aimed),
        ..args.options.over_file()?
    };
    let settings = options.settings()?;
    let folder = live::claim_folder(&options, &settings, "audit")?;
    let audit = live::perform(options.stop_on_finding, async |controls| {
        live::announce(controls, &settings);
        audit(&settings, &folder, controls).await
    })?;
    live::print(options.json, &audit, || describe(&audit, &folder))?;
    Ok(audit.judgement.verdict)
}

fn describe(audit: &Audit, folder: &Folder) -> String {
    let mut text = format!(
        "\n{}\n{}\n",
        matrix::render(&audit.cells),
        finding::render(&audit.judgement, None).trim()
    );
    text += &hint("Results and logs", &quote(folder.path()));
    let failing = audit
        .cells
        .iter()
        .rev()
        .filter(|cell| cell.status == Status::Fail);
    let first_of_each_kind: BTreeMap<_, _> = failing
        .filter_map(|cell| cell.findings.first().zip(cell.folder.as_ref()))
        .collect();
    for (kind, cell) in first_of_each_kind {
        text += &hint(
            &kind.to_string(),
            &format!("picklock replay {}", quote(&folder.path().join(cell))),
        );
    }
    text
}
