use anyhow::Result;
use clap::builder::PossibleValuesParser;
use clap::{Arg, Command};
use clap_complete::Shell;
use picklock::services::{self, SERVICES};
use picklock_checker::Verdict;
use std::io::{self, ErrorKind, Write};

pub fn run(shell: Shell, mut command: Command) -> Result<Verdict> {
    command.build();
    let mut command = command.mut_subcommands(|inner| inner.mut_args(with_names));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "picklock", &mut script);
    match io::stdout().write_all(&script) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(Verdict::Pass),
    }
}

/// The parser takes any name, so that an unknown one gets a better error than its own.
fn with_names(arg: Arg) -> Arg {
    let names: Vec<&str> = match arg.get_long() {
        Some("lock") => services::locks().map(|(_, lock)| lock.name).collect(),
        Some("service") => SERVICES.iter().map(|service| service.name).collect(),
        _ => return arg,
    };
    arg.value_parser(PossibleValuesParser::new(names))
}
