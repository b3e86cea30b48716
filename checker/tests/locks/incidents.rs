//! Each rule at its edge.

use picklock_histories::Function::{Acquire, Held, Release};
use picklock_histories::Outcome::{Fail, Info, Invoke, Ok};
use picklock_histories::Promise::{self, Fenced, Lease, Strict};
use picklock_histories::{Mode, What};

use crate::story::Story;

/// Client 0 holds through a fault that ends at 2000 ms, and last claims the lock at `last_claim`.
fn overtaken(
    promise: Promise,
    fault: &str,
    clients: &[u64],
    servers: &[u64],
    last_claim: u64,
) -> String {
    let mut story = Story::new(promise);
    story.acquires(0).token(1).fault(1, fault, clients, servers);
    story.at(1500).acquires(1).token(2).finishes(1);
    story.at(2000).stop(1).at(last_claim).finishes(0).outcome()
}

#[test]
fn the_promise_says_which_faults_excuse_an_overlap() {
    let (excused, blamed) = ("excused double-holder", "double-holder");
    assert_eq!(overtaken(Strict, "pause", &[0], &[], 2001), blamed);
    assert_eq!(overtaken(Lease, "pause", &[0], &[], 3000), excused);
    assert_eq!(overtaken(Lease, "pause", &[0], &[], 3001), blamed);
    assert_eq!(overtaken(Lease, "expire", &[0], &[], 2001), excused);
    assert_eq!(overtaken(Lease, "partition", &[0], &[], 2001), blamed);
    assert_eq!(overtaken(Lease, "pause", &[7], &[0], 2001), blamed);
    assert_eq!(overtaken(Fenced, "partition", &[0], &[], 9000), excused);
    assert_eq!(overtaken(Fenced, "kill", &[], &[2], 9000), excused);
    assert_eq!(overtaken(Fenced, "partition", &[7], &[], 2001), blamed);
}

#[test]
fn a_late_reply_proves_nothing() {
    let mut story = Story::new(Strict);
    story.acquires(0).line(0, Held, Invoke).takes_turn(1);
    assert_eq!(story.line(0, Held, Ok).releases(0).outcome(), "pass");
}

#[test]
fn an_overlap_is_found_on_the_line_that_proves_it() {
    let mut story = Story::new(Lease);
    story
        .acquires(0)
        .acquires(1)
        .confirms(1)
        .line(0, Held, Invoke);
    assert!(story.judge().unwrap().findings().is_empty());
    assert_eq!(
        story.line(0, Held, Ok).judge().unwrap().findings()[0].lines,
        [3, 5, 6, 8]
    );
}

#[test]
fn a_grant_that_is_never_confirmed_is_stale() {
    let mut story = Story::new(Lease);
    story.acquires(0).acquires(1).notices_loss(1).releases(1);
    assert_eq!(story.finishes(0).outcome(), "stale-grant");
}

#[test]
fn one_stale_holder_is_one_finding_and_costs_every_update_since() {
    let mut story = Story::new(Lease);
    story.acquires(0).confirms(0);
    for _ in 0..500 {
        story.takes_turn(1);
    }
    assert_eq!(story.judgement().stats.lost_updates, 0);
    assert_eq!(story.finishes(0).outcome(), "double-holder");
    assert_eq!(story.judgement().stats.lost_updates, 500);
}

#[test]
fn readers_and_permits_overlap_by_right() {
    let mut story = Story::new(Strict);
    story
        .acquires(0)
        .mode(Mode::Shared)
        .acquires(0)
        .mode(Mode::Exclusive)
        .finishes(0);
    story.mode(Mode::Shared).takes_turn(1).confirms(0);
    assert_eq!(
        (&*story.outcome(), story.judgement().stats.lost_updates),
        ("pass", 0)
    );
    story
        .mode(Mode::Exclusive)
        .takes_turn(2)
        .mode(Mode::Shared)
        .finishes(0);
    assert_eq!(story.outcome(), "double-holder");

    let mut story = Story::new(Strict);
    story.header.permits = 2;
    assert_eq!(
        story
            .acquires(0)
            .acquires(1)
            .confirms(0)
            .confirms(1)
            .outcome(),
        "pass"
    );
    assert_eq!(
        story.takes_turn(2).finishes(0).finishes(1).outcome(),
        "double-holder"
    );
}

#[test]
fn a_repeated_release_leaves_the_outer_hold_standing() {
    let mut story = Story::new(Strict);
    story
        .acquires(0)
        .token(1)
        .acquires(0)
        .token(1)
        .call(0, Release, Info)
        .releases(0);
    assert_eq!(story.takes_turn(1).finishes(0).outcome(), "double-holder");
}

#[test]
fn a_reentry_proves_a_hold_that_has_entries_left() {
    let mut once_left = Story::new(Lease);
    once_left.acquires(0).acquires(0).releases(0);
    let mut checked_since = Story::new(Lease);
    checked_since
        .acquires(0)
        .acquires(0)
        .call(0, Release, Info)
        .releases(0)
        .confirms(0);
    for mut story in [once_left, checked_since] {
        assert_eq!(story.takes_turn(1).acquires(0).outcome(), "double-holder");
    }
}

#[test]
fn an_acquire_that_may_follow_the_last_release_is_no_reentry() {
    let mut story = Story::new(Strict);
    story
        .acquires(0)
        .acquires(0)
        .call(0, Release, Info)
        .releases(0);
    assert_eq!(story.takes_turn(1).takes_turn(0).outcome(), "pass");

    let mut story = Story::new(Strict);
    story
        .acquires(0)
        .acquires(0)
        .at(900)
        .notices_loss(0)
        .releases(0);
    assert_eq!(story.takes_turn(1).takes_turn(0).outcome(), "pass");
}

fn robbed(story: &mut Story, noticed_at: u64) -> String {
    story
        .acquires(0)
        .takes_turn(1)
        .at(noticed_at - 1)
        .notices_loss(0)
        .outcome()
}

#[test]
fn only_a_fresh_undisturbed_hold_can_be_stolen() {
    assert_eq!(robbed(&mut Story::new(Lease), 500), "stolen");
    assert_eq!(robbed(&mut Story::new(Lease), 501), "pass");
    assert_eq!(
        robbed(Story::new(Lease).fault(1, "latency", &[], &[0]), 100),
        "pass"
    );
    assert_eq!(
        robbed(Story::new(Lease).fault(1, "delay", &[1], &[]), 100),
        "stolen"
    );
}

#[test]
fn a_session_that_a_fault_has_run_down_is_not_robbed() {
    let paused_until = |stop: u64, acquire: u64| {
        let mut story = Story::new(Lease);
        robbed(
            story
                .fault(1, "pause", &[0], &[])
                .at(stop)
                .stop(1)
                .at(acquire),
            acquire + 60,
        )
    };
    assert_eq!(paused_until(950, 960), "pass");
    assert_eq!(paused_until(950, 1450), "stolen");
    assert_eq!(paused_until(10, 20), "stolen");
}

#[test]
fn tokens_must_rise() {
    let second_token = |token: i128| {
        let mut story = Story::new(Lease);
        story
            .acquires(0)
            .token(-5)
            .finishes(0)
            .acquires(1)
            .token(token)
            .outcome()
    };
    assert_eq!(
        [-6, -5, u64::MAX.into()].map(second_token),
        ["bad-token", "bad-token", "pass"]
    );
    assert_eq!(
        Story::new(Fenced).takes_turn(0).takes_turn(1).outcome(),
        "bad-token"
    );
}

#[test]
fn a_grant_that_was_held_up_may_be_lower_but_not_equal() {
    let woken = |promise: Promise, token: i128, last_claim: u64| {
        let mut story = Story::new(promise);
        story
            .acquires(1)
            .token(10)
            .finishes(1)
            .asks(0)
            .fault(1, "pause", &[0], &[]);
        story
            .acquires(1)
            .token(12)
            .finishes(1)
            .acquires(1)
            .token(13)
            .finishes(1);
        story
            .at(2000)
            .stop(1)
            .is_granted(0)
            .token(token)
            .at(last_claim)
            .finishes(0)
            .outcome()
    };
    assert_eq!(woken(Lease, 11, 3000), "pass");
    assert_eq!(woken(Lease, 11, 3001), "bad-token");
    assert_eq!(woken(Fenced, 11, 3001), "pass");
    assert_eq!(woken(Fenced, 12, 3000), "bad-token");
    assert_eq!(woken(Fenced, 9, 3000), "bad-token");
}

#[test]
fn a_grant_that_may_be_a_reentry_can_repeat_its_token_but_not_go_lower() {
    for (token, outcome) in [(5, "pass"), (4, "bad-token")] {
        let mut story = Story::new(Fenced);
        story.acquires(0).token(5).acquires(0).token(5);
        story.call(0, Release, Info).releases(0);
        assert_eq!(story.acquires(0).token(token).outcome(), outcome);
    }
}

#[test]
fn a_stall_is_one_finding_from_the_first_line_past_the_bound() {
    let mut story = Story::new(Lease);
    story
        .acquires(0)
        .asks(1)
        .asks(2)
        .fault(1, "kill", &[0], &[])
        .at(1000)
        .stop(1);
    assert!(story.at(5000).tick().judge().unwrap().findings().is_empty());
    let judge = story.tick().judge().unwrap();
    assert!(judge.is_stuck("a") && !judge.is_stuck("b"));
    assert_eq!(judge.findings()[0].processes, [1, 2]);
    assert!(story.is_granted(1).judge().unwrap().is_stuck("a"));
    assert!(!story.line(2, Acquire, Fail).judge().unwrap().is_stuck("a"));
    assert_eq!(story.outcome(), "stall");
}

#[test]
fn no_progress_is_owed_behind_a_holder_or_during_a_fault() {
    let waited = |story: &mut Story| story.asks(1).at(9000).tick().outcome();
    assert_eq!(waited(Story::new(Lease).acquires(0)), "pass");
    assert_eq!(
        waited(
            Story::new(Lease)
                .takes_turn(0)
                .fault(1, "latency", &[5], &[])
        ),
        "pass"
    );
    assert_eq!(
        waited(Story::new(Lease).acquires(0).call(0, Held, Info)),
        "stall"
    );
    let mut spared = Story::new(Lease);
    spared
        .acquires(0)
        .fault(1, "kill", &[0], &[])
        .push(What::Missed { id: 1 });
    assert_eq!(waited(&mut spared), "pass");
}

#[test]
fn a_grant_read_after_its_client_died_hides_no_stall() {
    let mut story = Story::new(Lease);
    story
        .asks(0)
        .asks(1)
        .fault(1, "kill", &[0], &[])
        .stop(1)
        .is_granted(0);
    assert_eq!(story.at(9000).tick().outcome(), "stall");
}

#[test]
fn a_hang_counts_from_the_timeout() {
    let answered_at = |time: u64| {
        let mut story = Story::new(Lease);
        story
            .acquires(0)
            .at(100)
            .asks(1)
            .timeout(300)
            .at(time)
            .line(1, Acquire, Fail)
            .outcome()
    };
    assert_eq!([4400, 4401].map(answered_at), ["pass", "hang"]);
    assert_eq!(
        Story::new(Lease)
            .acquires(0)
            .line(0, Release, Invoke)
            .at(5000)
            .tick()
            .outcome(),
        "hang"
    );
}

#[test]
fn a_crash_fails_and_an_empty_run_earns_no_pass() {
    assert_eq!(
        Story::new(Lease).fault(1, "crash", &[0], &[]).outcome(),
        "crash"
    );
    assert_eq!(
        Story::new(Lease).call(0, Acquire, Fail).outcome(),
        "inconclusive"
    );
}

#[test]
fn lines_that_cannot_follow_each_other_are_refused() {
    let refusal = |story: &mut Story| story.judge().err().unwrap().to_string();
    let story = || Story::new(Lease);
    assert_eq!(
        refusal(story().at(2).tick().at(1).tick()),
        "line 3: time falls from 2000000 on line 2 to 1000000"
    );
    assert_eq!(
        refusal(story().is_granted(4)),
        "line 2: process 4 completes acquire with no invocation"
    );
    assert_eq!(
        refusal(story().asks(4).confirms(4)),
        "line 3: process 4 invokes held while its acquire on line 2 is still open"
    );
    assert_eq!(
        refusal(story().asks(4).on("b").is_granted(4)),
        "line 3: process 4 completes acquire of \"b\", but on line 2 it invoked acquire of \"a\""
    );
    assert_eq!(
        refusal(story().stop(3)),
        "line 2: fault 3 stops but is not open"
    );
    assert_eq!(
        refusal(story().fault(3, "x", &[], &[]).fault(3, "x", &[], &[])),
        "line 3: fault 3 starts while it is already open"
    );
}

#[test]
fn under_lease_a_later_window_excuses_no_earlier_token() {
    let woken = |promise: Promise| {
        let mut story = Story::new(promise);
        story
            .asks(0)
            .fault(1, "pause", &[0], &[])
            .acquires(1)
            .token(2)
            .finishes(1)
            .stop(1);
        story
            .at(2000)
            .fault(2, "pause", &[0], &[])
            .stop(2)
            .is_granted(0)
            .token(1)
            .outcome()
    };
    assert_eq!([Lease, Fenced].map(woken), ["bad-token", "pass"]);
}

#[test]
fn one_grant_between_two_windows_is_found_among_many_inside_them() {
    let mut story = Story::new(Fenced);
    story.acquires(0).token(0).fault(1, "partition", &[0], &[]);
    for token in 1..100 {
        match token {
            50 => story.stop(1).at(5000),
            51 => story.fault(2, "partition", &[0], &[]),
            _ => &mut story,
        }
        .acquires(1)
        .token(token)
        .finishes(1);
    }
    assert_eq!(
        story.finishes(0).outcome(),
        "double-holder, excused double-holder"
    );
}

#[test]
fn a_fault_that_takes_no_time_starts_the_whole_count_again() {
    let mut story = Story::new(Lease);
    story.on("b").takes_turn(1).on("a").asks(0);
    story.at(4002).fault(1, "reset", &[1], &[]).at(4002).stop(1);
    assert_eq!(story.at(8002).tick().outcome(), "pass");
    assert_eq!(story.tick().outcome(), "stall");
}
