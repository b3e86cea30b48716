use super::{plan, try_plan};
use crate::campaign::{Expectation, Plan};
use crate::services;
use picklock_checker::Kind;
use std::time::Duration;

const FILE: &str = r#"
lease = "1s"
clients = 5

[campaign]
budget = "8h"
seeds = "3-4, 9,3"
lock = ["zk-poll"]
expect = ["zk-poll", "orders:stall", "orders:crash"]

[[campaign.subject]]
name = "orders"
driver = "./orders --url zk://x:1"
service = "zookeeper"
lease = "5s"
"#;

fn names(plan: &Plan) -> Vec<&str> {
    plan.entries.iter().map(|it| it.name.as_str()).collect()
}

#[test]
fn flags_go_over_a_subject_and_that_over_the_top_level() {
    let leases = |plan: &Plan| Vec::from_iter(plan.entries.iter().map(|it| it.settings.lease));
    let plan = try_plan("", FILE).unwrap();
    assert_eq!(names(&plan), ["zk-poll", "orders"]);
    assert_eq!(leases(&plan), [1, 5].map(Duration::from_secs));
    assert_eq!(plan.entries[1].settings.clients, Some(5));
    assert_eq!(plan.entries[0].expect, Expectation::Fail);
    assert_eq!(
        plan.entries[1].expect,
        Expectation::Findings(vec![Kind::Stall, Kind::Crash])
    );
    assert_eq!(Vec::from_iter(plan.seeds.unwrap().iter()), [3, 4, 9]);

    let plan = try_plan("--lock orders --lease 3s --seed 7 --budget 1h", FILE).unwrap();
    assert_eq!(names(&plan), ["orders"]);
    assert_eq!(leases(&plan), [Duration::from_secs(3)]);
    assert_eq!((plan.seeds, plan.first_seed), (None, Some(7)));
    assert_eq!(plan.budget, Some(Duration::from_secs(3600)));
}

#[test]
fn locks_and_drivers_mix() {
    let plan = plan(
        "--lock zk-poll --driver a:b --lock zk-poll --driver c --service zookeeper --expect a:b",
    );
    assert_eq!(names(&plan), ["zk-poll", "a:b", "c"]);
    assert_eq!(plan.entries[1].expect, Expectation::Fail);
    assert_eq!(
        names(&try_plan("", "lock = 'zk-watch'").unwrap()),
        ["zk-watch"]
    );
}

#[test]
fn only_all_locks_expects_the_recipes_to_fail() {
    assert_eq!(plan("--lock zk-poll").entries[0].expect, Expectation::Pass);
    let all = plan("--all-locks");
    assert_eq!(all.entries.len(), services::locks().count());
    for (entry, (_, lock)) in all.entries.iter().zip(services::locks()) {
        assert_eq!(entry.expect == Expectation::Fail, lock.flaw.is_some());
    }
    let some = plan("--all-locks --service zookeeper");
    assert!(names(&some).iter().all(|name| name.starts_with("zk-")));
}

#[test]
fn a_small_budget_shortens_only_runs_of_no_set_length() {
    let seconds = |flags: &str| {
        let plan = plan(&format!("--lock zk-poll --lease 1s {flags}"));
        plan.entries[0].settings.duration.unwrap().as_secs()
    };
    assert_eq!(seconds("--budget 8h"), 30);
    assert_eq!(seconds("--budget 1m"), 20);
    assert_eq!(seconds("--budget 20s"), 15);
    assert_eq!(seconds("--budget 20s --duration 1m"), 60);
    assert_eq!(seconds("--budget 20s --seeds 1"), 30);
}

#[test]
fn mistakes_are_named() {
    let subject = |keys: &str| format!("[[campaign.subject]]\n{keys}");
    let twins = subject("lock = 'zk-poll'\n") + &subject("lock = 'zk-poll'\nlease = '1s'");
    for (flags, file, words) in [
        ("", "", "say what to test"),
        ("--lock zk-pol", "", "no built-in lock named \"zk-pol\""),
        ("--driver x", "", "needs --service"),
        ("--all-locks --service zoo", "", "no service named \"zoo\""),
        ("--lock zk-poll --shard 2/2", "", "the last of 2 is 1/2"),
        ("--lock zk-poll --shard 0/0", "", "1 to 10000 shards"),
        ("--lock zk-poll --shard 1", "", "K/N"),
        ("--lock zk-poll --seeds 9-1", "", "runs backwards"),
        ("--lock zk-poll --seeds 1,x", "", "\"x\" is neither"),
        (
            "--lock zk-poll --seeds 0-18446744073709551615",
            "",
            "at most 100000",
        ),
        ("--lock zk-poll --budget 0s", "", "from 1s to a year"),
        (
            "--lock zk-poll --expect zk-poll:stal",
            "",
            "\"zk-poll:stal\" fits nothing",
        ),
        ("--regressions /nowhere.json", "", "/nowhere.json"),
        ("--lock zk-poll", "leese = '1s'", "`leese`"),
        ("--lock zk-poll", "budget = '1h'", "under [campaign]"),
        (
            "--lock zk-poll",
            "[campaign]\nlease = '1s'",
            "above [campaign]",
        ),
        ("--lock zk-poll", "[campaign]\nbugdet = '1h'", "`bugdet`"),
        (
            "",
            "[campaign]\nlock = ['zk-poll']\nexpect = ['zk']",
            "\"zk\" fits nothing",
        ),
        (
            "",
            &subject("lock = 'zk-poll'\nleese = '1s'"),
            "subject 1: unknown field `leese`",
        ),
        ("", &subject("lease = '1s'"), "either `lock` or `driver`"),
        (
            "",
            &subject("lock = 'zk-poll'\nseed = 1"),
            "`seed` is the whole campaign's",
        ),
        ("", &twins, "two subjects are named zk-poll"),
    ] {
        let error = format!("{:#}", try_plan(flags, file).unwrap_err());
        assert!(error.contains(words), "{flags} {file}: {error}");
    }
}
