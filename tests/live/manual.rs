//! Runs the `picklock` commands of the README and the manual, as they are written there.

use crate::lifecycle::signal;
use crate::processes::eventually;
use crate::support::{ROOT, Ran, Sandbox, install};
use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The fenced blocks of one language.
fn blocks(page: &Path, language: &str) -> Vec<String> {
    let text = fs::read_to_string(Path::new(ROOT).join(page)).unwrap();
    let fenced = text.split("```").skip(1).step_by(2);
    fenced
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .map(str::to_owned)
        .collect()
}

/// What follows `picklock` on each line that starts with it, or with a choice of server.
fn commands(page: &Path) -> Vec<String> {
    let arguments = |line: &str| {
        let line = line.strip_prefix("ETCD=etcd-3.6 ").unwrap_or(line);
        line.strip_prefix("picklock ").map(str::to_owned)
    };
    let shell = blocks(page, "sh").concat();
    shell.lines().filter_map(arguments).collect()
}

/// A reader's folder, with the manual's own driver and settings that keep every run short.
fn readers_folder() -> Sandbox {
    let (sandbox, root) = (Sandbox::new(), Path::new(ROOT));
    install("redis-py 8.2.1");
    symlink(root.join("drivers"), sandbox.path("drivers")).unwrap();
    let protocol = root.join("drivers/python/protocol.py");
    fs::copy(protocol, sandbox.path("protocol.py")).unwrap();
    sandbox.write(
        "my_lock.py",
        &blocks("docs/drivers.md".as_ref(), "python")[0],
    );
    sandbox.write(
        "picklock.toml",
        "locks = 2\nstop-on-finding = true\n[campaign]\nlock = [\"redis-lease\"]\n",
    );
    sandbox
}

fn command(sandbox: &Sandbox, arguments: &str) -> Command {
    let python = format!("{ROOT}/drivers/.build/redis-py-8.2.1/bin");
    let mut command = sandbox.command(arguments);
    command.env(
        "PATH",
        format!("{python}:{}", std::env::var("PATH").unwrap()),
    );
    command
}

fn histories_with_a_grant(sandbox: &Sandbox) -> HashSet<String> {
    let mut grep = Command::new("grep");
    grep.args(["-rls", "--include=history.jsonl", r#""type":"ok""#]);
    let listing = grep.arg(sandbox.path("")).output().unwrap().stdout;
    let listing = String::from_utf8(listing).unwrap();
    listing.lines().map(str::to_owned).collect()
}

/// Some commands take hours, so each is interrupted once it has had a lock granted.
fn start_and_interrupt(sandbox: &Sandbox, arguments: &str) {
    let before = histories_with_a_grant(sandbox);
    let mut child = command(sandbox, arguments).spawn().unwrap();
    let mut granted = false;
    eventually(arguments, || {
        granted = !histories_with_a_grant(sandbox).is_subset(&before);
        if granted {
            signal(child.id(), "INT");
        }
        granted || child.try_wait().unwrap().is_some()
    });
    let Ran {
        status,
        stdout,
        stderr,
    } = child.wait_with_output().unwrap().into();
    // What was interrupted is inconclusive, and so is a gate on its results.
    let may_be_inconclusive = granted || arguments.contains("--gate");
    assert!(
        [0, 1].contains(&status) || (status == 3 && may_be_inconclusive),
        "picklock {arguments}: status {status}\n{stdout}{stderr}"
    );
}

#[test]
fn the_readme_takes_a_driver_from_vetting_to_a_report() {
    let sandbox = readers_folder();
    let commands = commands("README.md".as_ref());
    let expected = [
        (0, "PASS"),
        (1, "double-holder"),
        (1, "FAIL"),
        (1, "regressions/first/schedule.json"),
        (0, "found/report.html"),
    ];
    assert_eq!(commands.len(), expected.len());
    for (arguments, (status, words)) in commands.iter().zip(expected) {
        Ran::from(command(&sandbox, arguments).output().unwrap()).expect(status, words);
    }
}

#[test]
fn every_command_of_the_manual_gets_to_work() {
    let sandbox = readers_folder();
    let pages = ["docs", "docs/services"].map(|folder| Path::new(ROOT).join(folder).read_dir());
    let pages = pages.into_iter().flatten().flatten().flatten();
    let mut pages: Vec<PathBuf> = pages.map(|entry| entry.path()).collect();
    pages.retain(|page| page.extension().is_some_and(|ending| ending == "md"));
    pages.sort();

    // Other pages go on with the folder that this run leaves.
    let first = &commands("docs/running.md".as_ref())[0];
    sandbox.run(first).expect(1, "picklock-runs/zk-poll-seed7");
    let all: Vec<String> = pages.iter().flat_map(|page| commands(page)).collect();
    assert!(all.len() > 20, "{all:?}");
    for arguments in all.iter().filter(|&arguments| arguments != first) {
        // Those addresses are the reader's, and those drivers need a newer Go than Debian's.
        if arguments.contains("--attach") || arguments.contains("drivers/run etcd") {
            let (arguments, _) = arguments.split_once(" #").unwrap_or((arguments, ""));
            sandbox
                .run(&format!("{arguments} --help"))
                .expect(0, "Usage");
            continue;
        }
        let words = shlex::split(arguments).unwrap();
        let drivers = words
            .iter()
            .filter_map(|word| word.strip_prefix("drivers/run "));
        drivers.for_each(install);
        start_and_interrupt(&sandbox, arguments);
    }
}
