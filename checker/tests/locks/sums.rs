//! What callers do with a judgement once they have it.

use picklock_checker::{Stats, Verdict};
use picklock_histories::Promise::Lease;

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
