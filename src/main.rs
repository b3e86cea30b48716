mod commands;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use picklock::error::Misuse;
use picklock::terminal::words::inert;
use picklock_checker::{Judgement, Stats, Verdict};
use std::io::Write;
use std::process::ExitCode;

/// Tests distributed locks on real servers under aimed faults
#[derive(Parser)]
#[command(
    version,
    defer = true,
    after_help = "Exit status: 0 pass, 1 fail, 2 bad usage or input, 3 inconclusive.

Example:
  picklock run --lock zk-poll --stop-on-finding"
)]
enum Command {
    /// One seeded chaos run against one lock
    Run(commands::run::Args),
    /// Every fault at every step of one lock's exchange with its service
    Audit(commands::audit::Args),
    /// Check a new driver against the protocol, with no faults
    Vet(commands::vet::Args),
    /// Judge a recorded history
    Check(commands::check::Args),
    /// Play a saved schedule again, and say how often the finding came back
    Replay(commands::replay::Args),
    /// Cut a failing run down to the faults that matter
    Shrink(commands::shrink::Args),
    /// Many seeds and locks within a time budget: the nightly job
    Campaign(commands::campaign::Args),
    /// One self-contained HTML page for a run, an audit or a campaign
    Report(commands::report::Args),
    /// The built-in locks, the services and the faults
    List(commands::list::Args),
    /// What is missing on this machine, and how to get it
    Doctor(commands::doctor::Args),
    /// Print a script that completes picklock's commands and flags
    #[command(after_help = "Example:
  picklock completions bash > ~/.local/share/bash-completion/completions/picklock")]
    Completions { shell: clap_complete::Shell },
    /// Speak the driver protocol for a built-in lock
    #[command(hide = true)]
    Driver { lock: String },
}

fn main() -> ExitCode {
    ExitCode::from(match perform(Command::parse()) {
        Ok(Verdict::Pass) => 0,
        Ok(Verdict::Fail) => 1,
        Ok(Verdict::Inconclusive) => 3,
        Err(error) => complain(&error),
    })
}

fn perform(command: Command) -> Result<Verdict> {
    match command {
        Command::Run(args) => commands::run::run(args),
        Command::Audit(args) => commands::audit::run(args),
        Command::Check(args) => {
            commands::check::run(args).map_err(|error| Misuse(format!("{error:#}")).into())
        }
        Command::Replay(args) => commands::replay::run(args),
        Command::Shrink(args) => commands::shrink::run(args),
        Command::Campaign(args) => commands::campaign::run(args),
        Command::Completions { shell } => commands::completions::run(shell, Command::command()),
        Command::Vet(args) => commands::vet::run(args),
        Command::Report(args) => commands::report::run(args),
        Command::List(args) => commands::list::run(args),
        Command::Doctor(args) => commands::doctor::run(args),
        Command::Driver { lock } => {
            picklock::driver::serve_with(picklock::services::lock(&lock)?.1.connect)
                .map(|()| Verdict::Pass)
        }
    }
}

/// Gives the exit status.
fn complain(error: &anyhow::Error) -> u8 {
    let message = format!("{error:#}");
    let lines: Vec<String> = message.lines().map(inert).collect();
    let _ = writeln!(std::io::stderr(), "error: {}", lines.join("\n"));
    if error.is::<Misuse>() {
        return 2;
    }
    // Status 3 is a verdict, and a script that asked for JSON is owed one.
    if std::env::args_os().any(|argument| argument == "--json") {
        let judgement = Judgement::new(Vec::new(), Vec::new(), Stats::default(), vec![message]);
        let _ = writeln!(std::io::stdout(), "{}", serde_json::json!(judgement));
    }
    3
}
