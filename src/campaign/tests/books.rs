use super::{blank, count, judgement, plan};
use crate::campaign::ledger::Ledger;
use crate::campaign::merge::merge;
use crate::campaign::{RUNS, Status, Summary, junit};
use crate::run::Seconds;
use picklock_checker::Verdict;
use proptest::prelude::*;
use quick_junit::Report;
use std::fs;
use std::io::Write;
use std::path::PathBuf;

fn after(flags: &str, runs: &[&str]) -> Summary {
    let mut summary = blank(&plan(&format!("--lock zk-poll {flags}")));
    for (seed, run) in (1..).zip(runs) {
        count(&mut summary, 0, seed, run);
    }
    summary.judge();
    summary
}

fn merged(shards: Vec<Summary>) -> anyhow::Result<Summary> {
    let named = (0..).map(|number| format!("s{number}").into()).zip(shards);
    merge(named.collect()).map(Option::unwrap)
}

#[test]
fn a_pass_is_earned() {
    use {Status as S, Verdict as V};
    let both = "--expect zk-poll:stall --expect zk-poll:hang";
    for (flags, runs, status, verdict) in [
        ("", &["pass"][..], S::Pass, V::Pass),
        ("", &[], S::Inconclusive, V::Inconclusive),
        ("", &["pass", "?slow"], S::Inconclusive, V::Inconclusive),
        ("", &["pass", "?slow", "pass"], S::Pass, V::Pass),
        ("", &["pass", "stall", "pass"], S::Fail, V::Fail),
        (
            "--expect zk-poll",
            &["pass", "hang"],
            S::FailsAsExpected,
            V::Pass,
        ),
        (
            "--expect zk-poll",
            &["pass"],
            S::NoLongerFails,
            V::Inconclusive,
        ),
        (both, &["stall", "hang"], S::FailsAsExpected, V::Pass),
        (both, &["stall"], S::NoLongerFails, V::Inconclusive),
        (both, &["stall hang crash"], S::Fail, V::Fail),
        (
            "--expect zk-poll --shard 0/2",
            &["pass"],
            S::NoLongerFails,
            V::Pass,
        ),
        ("--shard 0/2", &[], S::Elsewhere, V::Inconclusive),
    ] {
        let summary = after(flags, runs);
        let got = (summary.subjects[0].status, summary.judgement.verdict);
        assert_eq!(got, (status, verdict), "{flags} {runs:?}");
    }
}

#[test]
fn a_shard_that_got_no_run_of_a_subject_done_does_not_pass() {
    let plan = plan("--lock zk-poll --lock zk-fenced --shard 0/2");
    let (mut summary, none) = (blank(&plan), Default::default());
    crate::campaign::agenda::Agenda::new(&plan, &mut summary, &none);
    count(&mut summary, 0, 1, "pass");
    assert_eq!(
        summary.judgement.reasons,
        ["zk-fenced: no run was played to its end"]
    );
}

#[test]
fn a_night_keeps_a_bounded_number_of_runs() {
    let mut summary = after("", &[]);
    let mut keeps = |run: &str| count(&mut summary, 0, 1, run);
    let runs = [
        "pass",
        "stall stall",
        "stall",
        "stall",
        "stall stall/drop",
        "?port 1",
        "?port 22",
        "?port 3",
    ];
    assert_eq!(
        runs.map(&mut keeps),
        [false, true, true, false, true, true, true, false]
    );
    let kept = (1..200).filter(|&length| keeps(&"?".repeat(length + 1)));
    assert_eq!(kept.count(), 7 + 2);
    assert_eq!(
        Vec::from_iter(summary.groups.iter().map(|it| it.runs)),
        [4, 1]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(8), ..ProptestConfig::default() })]

    #[test]
    fn merged_shards_come_to_what_one_campaign_would(
        runs in prop::collection::vec((0..3usize, prop::sample::select(&["pass", "pass", "?a", "?b", "stall", "stall/drop hang"][..])), 0..12),
    ) {
        let flags = "--expect zk-poll:stall";
        let shards = (0..3).map(|index| {
            let own = runs.iter().filter(|run| run.0 == index).map(|run| run.1);
            after(&format!("{flags} --shard {index}/3"), &Vec::from_iter(own))
        });
        let gist = |summary: Summary| {
            let mut groups = Vec::from_iter(summary.groups.iter().map(|it| (it.cause(), it.runs)));
            groups.sort();
            let subject = &summary.subjects[0];
            (summary.judgement.verdict, subject.status, subject.runs, groups, summary.judgement.stats)
        };
        let whole = after(flags, &Vec::from_iter(runs.iter().map(|run| run.1)));
        assert_eq!(gist(merged(shards.collect()).unwrap()), gist(whole));
    }
}

#[test]
fn a_missing_shard_is_named_and_strangers_are_refused() {
    let shard = |flags: &str| after(&format!("--shard {flags}"), &["pass"]);
    let gap = merged(vec![shard("2/3"), shard("0/3")]).unwrap();
    assert_eq!(gap.judgement.verdict, Verdict::Inconclusive);
    assert_eq!(gap.judgement.reasons, ["shard 1/3 is missing"]);
    assert!(
        junit::render(&gap)
            .unwrap()
            .contains("shard 1/3 is missing")
    );
    for (other, words) in [
        ("0/2", "both hold shard 0/2"),
        ("1/3", "one has 2 shards, the other 3"),
        ("1/2 --lease 1s", "\"lease\":\"1s\""),
        ("1/2 --lock zk-watch", "the other zk-poll, zk-watch"),
    ] {
        let error = merged(vec![shard("0/2"), shard(other)]).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
    let failed = merged(vec![shard("0/2"), after("--shard 1/2", &["stall"])]).unwrap();
    assert_eq!(failed.groups[0].kept, [PathBuf::from("s1/runs/0-1")]);
}

#[test]
fn markup_and_control_characters_stay_text_in_junit() {
    let nasty = "</failure><b a=\"&amp;\">]]>\u{1b}[2J\u{0}\u{ffff}";
    let mut summary = after("", &[&format!("?{nasty}"), "crash"]);
    summary.subjects[0].name = nasty.into();
    summary.groups[0].subject = nasty.into();
    summary.groups[0].finding.summary = nasty.into();
    let xml = junit::render(&summary).unwrap();
    assert!(!xml.contains(['\u{1b}', '\u{0}', '\u{ffff}']) && !xml.contains("<b"));
    let report = Report::deserialize_from_str(&xml).unwrap();
    assert_eq!((report.tests, report.failures), (1, 1));
    assert_eq!(
        report.test_suites[0].test_cases[0].name.as_str(),
        "</failure><b a=\"&amp;\">]]>\\u{1b}[2J\\u{0}\u{fffd}"
    );
}

#[test]
fn a_killed_campaign_resumes_from_its_last_whole_run() {
    let folder = tempfile::tempdir().unwrap();
    let open = |flags: &str| {
        Ledger::open(&plan(&format!(
            "--lock zk-poll --out '{}' {flags}",
            folder.path().display()
        )))
    };
    let add = |ledger: &mut Ledger, seed| {
        ledger
            .add_run(
                0,
                seed,
                "runs/x".into(),
                judgement("pass"),
                Seconds::default(),
            )
            .unwrap();
    };
    let mut ledger = open("").unwrap();
    assert!(
        open("")
            .err()
            .unwrap()
            .to_string()
            .contains("another campaign is running")
    );
    add(&mut ledger, 1);
    ledger.save().unwrap();
    add(&mut ledger, 2);
    let first_seed = ledger.summary.first_seed;
    drop(ledger);
    let journal = folder.path().join(RUNS);
    let mut file = fs::File::options().append(true).open(&journal).unwrap();
    file.write_all(b"{\"subject\":\"zk").unwrap();

    assert!(
        open("--lease 1s")
            .err()
            .unwrap()
            .to_string()
            .contains("holds another campaign")
    );
    let mut ledger = open("--budget 2h").unwrap();
    assert_eq!(ledger.played, [("zk-poll".into(), 1)].into());
    assert_eq!(ledger.summary.first_seed, first_seed);
    add(&mut ledger, 3);
    let seed = |line| {
        serde_json::from_str::<crate::campaign::Record>(line)
            .unwrap()
            .seed
    };
    let text = fs::read_to_string(journal).unwrap();
    assert_eq!(Vec::from_iter(text.lines().map(seed)), [1, 3]);
}

#[test]
fn a_folder_with_runs_of_its_own_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("runs")).unwrap();
    let plan = plan(&format!(
        "--lock zk-poll --out '{}'",
        folder.path().display()
    ));
    assert!(
        Ledger::open(&plan)
            .err()
            .unwrap()
            .to_string()
            .contains("is in the way")
    );
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}
