mod commands;

use std::process::ExitCode;

use clap::Parser;
use picklock_checker::Verdict;

#[derive(Parser)]
enum Command {
    /// Judge a recorded history
    Check(commands::check::Args),
}

fn main() -> ExitCode {
    let Command::Check(args) = Command::parse();
    ExitCode::from(match commands::check::run(args) {
        Ok(Verdict::Pass) => 0,
        Ok(Verdict::Fail) => 1,
        Ok(Verdict::Inconclusive) => 3,
        Err(error) => {
            eprintln!("error: {error:#}");
            2
        }
    })
}
