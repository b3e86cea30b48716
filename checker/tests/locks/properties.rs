//! Holds the stream to the plain rules on random histories. `PROPTEST_CASES` makes it a soak.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use picklock_checker::{Finding, Kind};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestRunner};

use crate::rules::{self, Ruling};
use crate::{random, story::Story};

fn rulings(findings: &[Finding]) -> Vec<Ruling> {
    let ruling = |finding: &Finding| {
        let lock = finding.lock.clone().filter(|_| finding.kind != Kind::Crash);
        (finding.kind, lock.unwrap_or_default(), finding.time)
    };
    findings.iter().map(ruling).collect()
}

/// The stream leaves out repeats of an overlap or bad token, but no kind on any lock, and adds nothing.
fn agree(found: &[Ruling], expected: &[Ruling]) -> TestCaseResult {
    let kinds = |rulings: &[Ruling]| -> BTreeSet<_> {
        rulings
            .iter()
            .map(|(kind, lock, _)| (*kind, lock.clone()))
            .collect()
    };
    let exact = |rulings: &[Ruling]| {
        let mut rulings = rulings.to_vec();
        rulings.retain(|(kind, ..)| matches!(kind, Kind::Stall | Kind::Hang | Kind::Crash));
        rulings.sort();
        rulings
    };
    prop_assert_eq!(kinds(found), kinds(expected));
    prop_assert_eq!(exact(found), exact(expected));
    prop_assert!(
        found.iter().all(|ruling| expected.contains(ruling)),
        "{found:?} beyond {expected:?}"
    );
    Ok(())
}

fn check(story: &Story, seen: &mut BTreeMap<String, u32>) -> TestCaseResult {
    let expected = rules::apply(story);
    let judgement = story.judgement();
    agree(&rulings(&judgement.findings), &expected.findings)?;
    agree(&rulings(&judgement.excused), &expected.excused)?;
    prop_assert_eq!(judgement.stats.lost_updates, expected.lost_updates);
    prop_assert_eq!(judgement.stats.confirmed, expected.confirmed);

    let found = expected.findings.iter().map(|(kind, ..)| kind.to_string());
    let excused = expected
        .excused
        .iter()
        .map(|(kind, ..)| format!("{kind} excused by {}", story.header.promise));
    let outcomes: BTreeSet<String> = found
        .chain(excused)
        .chain([judgement.verdict.to_string()])
        .collect();
    for outcome in outcomes {
        *seen.entry(outcome).or_default() += 1;
    }
    Ok(())
}

#[test]
fn the_stream_agrees_with_the_rules() {
    let usual = Config::default();
    let config = Config {
        cases: usual.cases.max(6000),
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..usual
    };
    let seen = RefCell::new(BTreeMap::new());
    let bytes = prop_oneof![4 => vec(any::<u8>(), 50..600), 1 => vec(any::<u8>(), 600..3000)];
    let result = TestRunner::new(config).run(&bytes, |bytes| {
        check(&random::history(&bytes), &mut seen.borrow_mut())
    });
    if let Err(proptest::test_runner::TestError::Fail(reason, bytes)) = &result {
        let story = random::history(bytes);
        let lines: Vec<String> = story
            .events
            .iter()
            .map(|event| serde_json::to_string(event).unwrap())
            .collect();
        panic!("{reason}\n{:?}\n{}", story.header, lines.join("\n"));
    }
    result.unwrap();

    // Seven kinds, two of them excused by two promises, and three verdicts: a generator that
    // stops reaching one of them would leave its rule untested.
    let seen = seen.into_inner();
    assert!(
        seen.len() == 14 && seen.values().all(|&histories| histories >= 3),
        "{seen:?}"
    );
}
