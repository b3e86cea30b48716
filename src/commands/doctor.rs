use super::live;
use anyhow::Result;
use console::style;
use picklock::services::{self, SERVICES};
use picklock::terminal::words::quote;
use picklock::tools::{TOXIPROXY, Tool};
use picklock_checker::Verdict;
use serde::Serialize;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(
    after_help = "Exits with 0 if the chosen service can run, or without a choice if any can; else with 3.

Example:
  picklock doctor --lock zk-fenced"
)]
pub struct Args {
    /// Check only what this built-in lock needs
    #[arg(long, value_name = "NAME", conflicts_with = "service")]
    lock: Option<String>,
    /// Check only what this service needs
    #[arg(long, value_name = "NAME")]
    service: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Diagnosis {
    services: Vec<Readiness>,
    toxiproxy: Found,
}

#[derive(Serialize)]
struct Readiness {
    name: &'static str,
    ready: bool,
    tools: Vec<Found>,
}

#[derive(Serialize)]
struct Found {
    name: &'static str,
    path: Option<PathBuf>,
    install: &'static str,
}

pub fn run(args: Args) -> Result<Verdict> {
    let chosen = match (&args.lock, &args.service) {
        (Some(lock), _) => vec![services::lock(lock)?.0],
        (_, Some(service)) => vec![services::service(service)?],
        _ => SERVICES.to_vec(),
    };
    let services = chosen.into_iter().map(|service| {
        let tools: Vec<Found> = service.tools.iter().map(find).collect();
        Readiness {
            name: service.name,
            ready: tools.iter().all(|tool| tool.path.is_some()),
            tools,
        }
    });
    let diagnosis = Diagnosis {
        services: services.collect(),
        toxiproxy: find(&TOXIPROXY),
    };
    live::print(args.json, &diagnosis, || describe(&diagnosis))?;
    Ok(if diagnosis.services.iter().any(|service| service.ready) {
        Verdict::Pass
    } else {
        Verdict::Inconclusive
    })
}

fn find(tool: &Tool) -> Found {
    Found {
        name: tool.name,
        path: (tool.find)(),
        install: tool.install,
    }
}

fn describe(diagnosis: &Diagnosis) -> String {
    let line = |tool: &Found| match &tool.path {
        Some(path) => format!(
            "  {} {}: {}\n",
            style("ok     ").green(),
            tool.name,
            quote(path)
        ),
        None => format!(
            "  {} {}: install it {}\n",
            style("missing").red(),
            tool.name,
            tool.install
        ),
    };
    let services = diagnosis.services.iter();
    let services = services.map(|service| {
        format!(
            "{}\n{}",
            style(service.name).bold(),
            service.tools.iter().map(line).collect::<String>()
        )
    });
    format!(
        "{}{} (without Toxiproxy the built-in ones serve)\n{}",
        services.collect::<String>(),
        style("links").bold(),
        line(&diagnosis.toxiproxy)
    )
}
