//! The limits cover the reading of a history, and not only its search.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use picklock_checker::Verdict;
use picklock_checker::jepsen::{Options, Report};
use picklock_checker::search::Limits;

use crate::{heap, history};

fn long_history(operations: usize, operation: impl Fn(usize) -> String) -> String {
    history(&Vec::from_iter((0..operations).map(operation)).join(";"))
}

/// Transactions at once, each order of which must be tried before a read is known to fail.
fn hard_history(writers: u32) -> String {
    let at_once = |kind: &str| {
        let write = |n| format!("{n} :{kind} :txn [[:w {n} 1] [:w 0 {n}]]\n");
        (1..=writers).map(write).collect::<String>()
    };
    at_once("invoke") + &history("0 ok txn [[:r 0 :never]]") + &at_once("ok")
}

fn check(model: &str, text: &str, limits: Limits) -> Report {
    let options = Options::new(model.parse().unwrap());
    crate::check(text.as_bytes(), &options, &limits).unwrap()
}

fn memory(memory: usize) -> Limits<'static> {
    Limits {
        memory,
        ..Limits::default()
    }
}

#[test]
fn the_memory_limit_is_met_within_a_small_factor_whatever_takes_the_room() {
    let long = "x".repeat(1000);
    let steps = "[:w 1 1]".repeat(60);
    let cases = [
        ("register", long_history(4000, |_| "0 ok write 1".into())),
        (
            "register",
            long_history(500, |n| format!("0 ok write [{n} 1]")),
        ),
        (
            "register",
            long_history(400, |n| format!("0 ok write :{long}{n}")),
        ),
        (
            "kv",
            long_history(400, |n| format!("0 ok put \"{long}{n}\"")),
        ),
        (
            "multi-register",
            long_history(200, |_| format!("0 ok txn [{steps}]")),
        ),
        (
            "multi-register",
            long_history(400, |n| format!("0 ok txn [[:w :{long}{n} 1]]")),
        ),
        (
            "multi-register",
            long_history(400, |n| format!("0 ok txn [[:w 1 :{long}{n}]]")),
        ),
        (
            "owner-aware-mutex",
            long_history(800, |n| {
                let f = ["acquire", "release"][n % 2];
                format!("0 ok {f} {{:client :{long}{}}}", n / 2)
            }),
        ),
    ];
    for (case, (model, text)) in cases.iter().enumerate() {
        let used = heap::peak(|| check(model, text, Limits::default()));
        let (ample, short) = (
            check(model, text, memory(used * 3)),
            check(model, text, memory(used / 3)),
        );
        assert_eq!(ample.verdict, Verdict::Pass, "case {case}");
        assert_eq!(
            short.reasons,
            ["The memory limit was reached."],
            "case {case}"
        );
        assert!(short.stats.operations < ample.stats.operations);
    }
}

#[test]
fn the_search_has_only_the_memory_that_the_history_leaves() {
    let long = "x".repeat(10_000);
    let easy = long_history(200, |n| format!("0 ok txn [[:w :easy :{long}{n}]]"));
    let hard = hard_history(10);
    let verdict = |text: &str| check("multi-register", text, memory(2_200_000)).verdict;
    assert_eq!(
        [&easy, &hard, &(easy.clone() + &hard)].map(|text| verdict(text)),
        [Verdict::Pass, Verdict::Fail, Verdict::Inconclusive]
    );
}

#[test]
fn a_hard_search_uses_much_of_its_memory_and_no_more() {
    const LIMIT: usize = 8 << 20;
    let used = heap::peak(|| {
        let report = check("multi-register", &hard_history(20), memory(LIMIT));
        assert_eq!(report.reasons, ["The memory limit was reached."]);
    });
    assert!((LIMIT / 3..LIMIT * 3 / 2).contains(&used), "{used}");
}

#[test]
fn the_clock_is_read_now_and_then_while_reading() {
    let text = long_history(5000, |_| "0 fail write 1".into());
    let readings = AtomicUsize::new(0);
    let stop = &|| readings.fetch_add(1, Relaxed) == 2;
    let report = check(
        "register",
        &text,
        Limits {
            stop,
            ..Limits::default()
        },
    );
    assert_eq!(report.reasons, ["The time limit was reached."]);
    assert!((3000..3100).contains(&report.stats.operations));
}
