//! Memory must not grow with a history's length.

use picklock_checker::locks::{MAX_LISTED, MAX_UNDECIDED};
use picklock_checker::{Kind, Verdict};
use picklock_histories::Function::{Acquire, Held};
use picklock_histories::Outcome::{Fail, Invoke, Ok};
use picklock_histories::Promise::{self, Fenced, Lease};

use crate::heap;
use crate::story::Story;

/// Rounds of new processes, faults, findings and names, past a silent holder and a frozen waiter.
fn heap_after(promise: Promise, rounds: u64) -> usize {
    let mut story = Story::new(promise);
    story
        .acquires(0)
        .token(0)
        .confirms(0)
        .asks(1)
        .fault(0, "pause", &[1], &[]);
    for round in 1..=rounds {
        let (first, second) = (2 * round, 2 * round + 1);
        story.fault(round, "pause", &[0, first], &[]).stop(round);
        story
            .on("a")
            .acquires(first)
            .token(round.into())
            .finishes(first);
        story
            .on("b")
            .acquires(first)
            .takes_turn(second)
            .finishes(first);
        story
            .acquires(second)
            .fault(round, "kill", &[second], &[])
            .stop(round);
        story
            .on("c")
            .acquires(first)
            .asks(first)
            .fault(round, "pause", &[first], &[]);
        story
            .stop(round)
            .is_granted(first)
            .releases(first)
            .releases(first);
        if promise == Lease {
            story.on(&round.to_string()).takes_turn(first);
        }
    }
    heap::peak(|| story.judge().unwrap())
}

#[test]
fn memory_stays_flat() {
    for promise in [Lease, Fenced] {
        let (short, long) = (heap_after(promise, 2_000), heap_after(promise, 12_000));
        assert!(
            long < short + 40_000,
            "{short} bytes grew to {long} under {promise}"
        );
    }
}

#[test]
fn endless_findings_are_counted_and_crowd_out_no_new_kind() {
    let mut story = Story::new(Lease);
    for _ in 0..MAX_LISTED + 5 {
        story.acquires(0).takes_turn(1).finishes(0);
    }
    let judgement = story.fault(1, "crash", &[0], &[]).judgement();
    assert_eq!(
        (judgement.findings.len(), judgement.stats.unlisted_findings),
        (MAX_LISTED + 1, 5)
    );
    assert_eq!(judgement.findings[MAX_LISTED].kind, Kind::Crash);
}

#[test]
fn endless_excused_overlaps_are_counted() {
    let mut story = Story::new(Lease);
    story.fault(1, "pause", &[0], &[]);
    for _ in 0..MAX_LISTED + 5 {
        story.acquires(0).takes_turn(1).finishes(0);
    }
    let judgement = story.judgement();
    assert_eq!(
        (judgement.excused.len(), judgement.stats.unlisted_excused),
        (MAX_LISTED, 5)
    );
}

#[test]
fn endless_silent_holders_end_as_inconclusive() {
    let mut story = Story::new(Lease);
    for process in 0..3 * MAX_UNDECIDED as u64 {
        story.acquires(process);
    }
    let judgement = story.asks(9999).at(60_000).tick().judgement();
    assert_eq!(judgement.verdict, Verdict::Inconclusive);
    assert!(judgement.reasons[0].contains("lock \"a\" was not judged"));
}

#[test]
fn one_silent_holder_may_see_any_number_of_grants_and_unlike_ones_stay_apart() {
    for is_checking in [false, true] {
        let mut story = Story::new(Lease);
        story.acquires(0).takes_turn(1).fault(1, "pause", &[0], &[]);
        for _ in 0..2 * MAX_UNDECIDED {
            story.takes_turn(1);
        }
        story.line(0, Held, Invoke);
        for _ in 0..if is_checking { 2 * MAX_UNDECIDED } else { 0 } {
            story.takes_turn(1);
        }
        story.line(0, Held, Ok).releases(0);
        assert_eq!(story.outcome(), "double-holder, excused double-holder");
    }
}

#[test]
fn a_stall_learns_its_end_while_many_other_locks_come_and_go() {
    let mut story = Story::new(Lease);
    story.asks(0).at(5000).line(0, Acquire, Fail);
    for name in 0..300 {
        story.on(&name.to_string()).takes_turn(1);
    }
    let judgement = story.on("a").at(8000).takes_turn(0).judgement();
    assert!(
        judgement.findings[0]
            .summary
            .ends_with("came back at 8.001s.")
    );
}

#[test]
fn a_lock_is_remembered_while_many_others_come_and_go() {
    let mut story = Story::new(Lease);
    story
        .on("idle")
        .acquires(0)
        .token(8)
        .takes_turn(1)
        .finishes(0);
    story.on("held").acquires(2).on("wanted").asks(3);
    for name in 0..600 {
        story
            .on(&name.to_string())
            .acquires(4)
            .token(100)
            .finishes(4);
    }
    story
        .on("wanted")
        .is_granted(3)
        .on("new")
        .acquires(4)
        .token(1);
    story
        .on("idle")
        .acquires(0)
        .token(7)
        .on("held")
        .takes_turn(1)
        .finishes(2);
    assert_eq!(story.outcome(), "double-holder, bad-token, double-holder");
    assert_eq!(story.judgement().stats.lost_updates, 2);
}
