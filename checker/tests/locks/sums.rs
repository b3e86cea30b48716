//! A judgement's figures, and what callers do with them.

use picklock_checker::{Stats, Verdict};
use picklock_histories::Promise::Lease;
use picklock_histories::What;

use crate::story::Story;

#[test]
fn a_doubt_takes_a_pass_away_and_leaves_a_failure() {
    let mut story = Story::new(Lease);
    let passed = story.acquires(0).judgement();
    let failed = story.takes_turn(1).finishes(0).judgement();
    for (mut judgement, verdict) in [(passed, Verdict::Inconclusive), (failed, Verdict::Fail)] {
        judgement.doubt("why");
        assert_eq!(
            (judgement.verdict, judgement.reasons),
            (verdict, vec!["why".into()])
        );
    }
}

#[test]
fn stats_add_up() {
    let times = |factor: u64| Stats {
        grants: 3 * factor,
        confirmed: 4 * factor,
        faults: [("drop".into(), 5 * factor)].into(),
        unplanned: [("pause".into(), 6 * factor)].into(),
        lost_updates: 7 * factor,
        events: 8 * factor,
        ..Stats::default()
    };
    let mut sum = times(1);
    sum.add(&times(2));
    assert_eq!(sum, times(3));
    assert!(sum.has_fault("drop") && !sum.has_fault("pause"));
}

#[test]
fn stats_are_kept_as_the_history_goes() {
    let mut story = Story::new(Lease);
    story.takes_turn(0).fault(1, "expire", &[0], &[]).stop(1);
    story
        .fault(2, "expire", &[0], &[])
        .push(What::Missed { id: 2 });
    let expected = Stats {
        grants: 1,
        confirmed: 1,
        faults: [("expire".into(), 1)].into(),
        events: 10,
        ..Stats::default()
    };
    assert_eq!(story.judge().unwrap().stats(), &expected);
}
