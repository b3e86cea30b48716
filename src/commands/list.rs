use super::live;
use anyhow::Result;
use console::style;
use picklock::services::{self, SERVICES};
use picklock_checker::Verdict;
use picklock_nemesis::fault::Kind;
use serde_json::{Value, json};

#[derive(clap::Args)]
#[command(after_help = "Example:
  picklock list --json")]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Verdict> {
    live::print(args.json, &listing(), text)?;
    Ok(Verdict::Pass)
}

fn listing() -> Value {
    let locks = services::locks().map(|(service, lock)| {
        json!({
            "name": lock.name, "service": service.name, "about": lock.about, "promise": lock.promise,
            "expect": if lock.flaw.is_some() { Verdict::Fail } else { Verdict::Pass },
            "breaks": lock.flaw.as_ref().map(|flaw| flaw.breaks), "fix": lock.flaw.as_ref().map(|flaw| flaw.fix),
        })
    });
    let services = SERVICES.iter().map(|service| {
        json!({"name": service.name, "about": service.about, "servers": service.sizes, "faults": service.faults})
    });
    let faults = Kind::ALL
        .iter()
        .map(|kind| json!({"name": kind, "about": kind.about()}));
    json!({"locks": Value::from_iter(locks), "services": Value::from_iter(services), "faults": Value::from_iter(faults)})
}

fn text() -> String {
    let mut lines = vec![style("Locks").bold().to_string()];
    for (_, lock) in services::locks() {
        let verdict = if lock.flaw.is_some() {
            style("flawed").red()
        } else {
            style("right").green()
        };
        lines.push(format!("  {:19} {verdict:7} {}", lock.name, lock.about));
    }
    lines.push(format!("\n{}", style("Services").bold()));
    for service in SERVICES {
        let lacking: Vec<String> = Kind::ALL
            .iter()
            .filter(|kind| !service.faults.contains(kind))
            .map(Kind::to_string)
            .collect();
        let lacking = if lacking.is_empty() {
            String::new()
        } else {
            format!(" (cannot have: {})", lacking.join(", "))
        };
        lines.push(format!("  {:19} {}{lacking}", service.name, service.about));
    }
    lines.push(format!("\n{}", style("Faults").bold()));
    lines.extend(
        Kind::ALL
            .iter()
            .map(|kind| format!("  {kind:19} {}", kind.about())),
    );
    lines.join("\n")
}
