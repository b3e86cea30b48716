//! Campaigns: what they keep, how they end, and how their shards add up.

use crate::lifecycle::signal;
use crate::processes::{Family, eventually};
use crate::support::{Ran, Sandbox, kinds};
use picklock_checker::Verdict;
use serde_json::{Value, json};
use std::fs;

const QUICK: &str = "--lock redis-lease --faults none --lease 1s --locks 1 --duration 1s";

fn seeds(sandbox: &Sandbox, out: &str) -> Vec<u64> {
    let runs = sandbox.lines(&format!("{out}/runs.jsonl"));
    runs.iter()
        .map(|run| run["seed"].as_u64().unwrap())
        .collect()
}

fn entries(sandbox: &Sandbox, folder: &str) -> usize {
    fs::read_dir(sandbox.path(folder)).map_or(0, Iterator::count)
}

#[test]
fn a_killed_campaign_leaves_no_process_and_resumes() {
    let sandbox = Sandbox::new();
    let arguments = format!("campaign {QUICK} --seeds 1-2 --jobs 1 --out night");
    let campaign = sandbox.command(&arguments).spawn().unwrap();
    eventually("the second run is under way", || {
        sandbox
            .path("night/runs/redis-lease-seed2/history.jsonl")
            .exists()
    });
    let mut family = Family::default();
    assert!(family.look(campaign.id()).len() > 4);
    signal(campaign.id(), "KILL");
    campaign.wait_with_output().unwrap();
    eventually("every child is gone", || family.survivors().is_empty());
    assert_eq!(sandbox.json("night/result.json")["verdict"], "inconclusive");

    sandbox
        .run(&arguments)
        .expect(0, "Resuming night after run 1");
    assert_eq!(seeds(&sandbox, "night"), [1, 2]);
    assert_eq!(entries(&sandbox, "night/runs"), 0);
    sandbox.run(&arguments).expect(2, "is over");
}

#[test]
fn the_budget_ends_a_run_that_would_outlast_it() {
    let sandbox = Sandbox::new();
    let result = sandbox.result(
        "campaign --lock redis-lease --faults none --locks 1 --duration 20h --jobs 1 --budget 3s --out night",
        3,
    );
    assert_eq!(
        result["reasons"],
        json!(["redis-lease: no run was played to its end"])
    );
    assert_eq!(result, sandbox.json("night/result.json"));
    assert_eq!(entries(&sandbox, "night/runs"), 0);
}

#[test]
fn shards_play_regressions_first_and_add_up() {
    let sandbox = Sandbox::new();
    let kill = json!({"fault": "kill", "target": "holder", "after": "100ms", "lasts": "100ms"});
    let parts = json!([{"client": 0, "hold": "3s"}, {"client": 1}]);
    fs::create_dir(sandbox.path("known")).unwrap();
    sandbox.write_schedule(
        "known/kill.json",
        "redis-setnx",
        json!([{"parts": parts, "faults": [kill]}]),
    );
    sandbox.write(
        "picklock.toml",
        "\u{feff}stop-on-finding = true\r\n[campaign]\r\nseeds = '0-1'\r\njobs = 1\r\n\
         regressions = ['known']\r\nexpect = ['known/kill.json:stall']\r\n",
    );
    let shard = |index| {
        sandbox.result(
            &format!("campaign {QUICK} --shard {index}/2 --out all/{index}"),
            0,
        )
    };
    let merged = || {
        picklock::campaign::load(&sandbox.path("all"))
            .unwrap()
            .unwrap()
    };

    assert_eq!(shard(1)["subjects"][0]["status"], "fails-as-expected");
    assert_eq!(
        sandbox.lines("all/1/runs.jsonl")[0]["subject"],
        "known/kill.json"
    );
    assert_eq!(merged().judgement.reasons, ["shard 0/2 is missing"]);
    assert_eq!(shard(0)["subjects"][0]["status"], "elsewhere");
    let merged = merged();
    assert_eq!((merged.judgement.verdict, merged.runs), (Verdict::Pass, 3));
    let history = merged.groups[0].kept[0].join("history.jsonl");
    sandbox
        .run(&format!("check all/{}", history.display()))
        .expect(1, "stall");
}

#[test]
fn a_finding_is_kept_and_shrunk() {
    let sandbox = Sandbox::new();
    let result = sandbox.result(
        "campaign --lock redis-setnx --faults kill --locks 2 --lease 500ms --duration 90s --seeds 1 --stop-on-finding --out night",
        1,
    );
    let group = &result["groups"][0];
    let stored =
        |folder: &Value| sandbox.json(&format!("night/{}/result.json", folder.as_str().unwrap()));
    assert_eq!(
        stored(&group["kept"][0])["findings"][0],
        result["findings"][0]
    );
    assert!(group["shrunk"].is_string(), "{group}");
    let shrunk = stored(&group["shrunk"]);
    assert!(kinds(&shrunk).contains(&kinds(&result)[0]));
    let junit = fs::read_to_string(sandbox.path("night/junit.xml")).unwrap();
    assert!(
        junit.contains("failures=\"1\"") && junit.contains("picklock replay shrunk/redis-setnx-")
    );
}

#[test]
fn a_broken_driver_is_given_up_and_its_words_stay_text() {
    let sandbox = Sandbox::new();
    let reply = r#"{"id":0,"result":"fail","error":"<b>\u001b[2J&"}"#;
    sandbox.write(
        "broken.sh",
        format!("read -r line; printf '%s\\n' '{reply}'; read -r line"),
    );
    let ran: Ran = sandbox.run(
        "campaign --driver 'sh broken.sh #\u{1b}[2J<i>' --service redis --budget 8h --jobs 1 --keep 1 --out night",
    );
    ran.expect(3, "3 of 3 runs were inconclusive");
    let junit = fs::read_to_string(sandbox.path("night/junit.xml")).unwrap();
    assert!(
        junit.contains("&lt;b&gt;") && junit.contains("&lt;i&gt;"),
        "{junit}"
    );
    assert!(![junit, ran.stdout, ran.stderr].concat().contains('\u{1b}'));
    assert_eq!(entries(&sandbox, "night/runs"), 1);
}

#[test]
fn each_command_has_an_example_and_completes() {
    let sandbox = Sandbox::new();
    let help = sandbox.run("--help").stdout;
    let listed = help.lines().skip_while(|&line| line != "Commands:").skip(1);
    let commands = Vec::from_iter(listed.map_while(|line| line.split_whitespace().next()));
    assert!(commands.contains(&"campaign"));
    for command in commands.into_iter().filter(|&command| command != "help") {
        let help = sandbox.run(&format!("{command} --help")).stdout;
        let examples = help.split_once("Example").map_or("", |parts| parts.1);
        assert!(examples.contains(&format!("picklock {command}")), "{help}");
    }
    sandbox.write("picklock.bash", sandbox.run("completions bash").stdout);
    let script = "source picklock.bash; COMP_WORDS=(picklock campaign --lock zk-f); COMP_CWORD=3; \
                  _picklock picklock zk-f --lock; echo \"${COMPREPLY[@]}\"";
    let mut bash = std::process::Command::new("bash");
    bash.args(["-c", script]).current_dir(sandbox.path("."));
    Ran::from(bash.output().unwrap()).expect(0, "zk-fenced");
}
