use super::{blank, count, plan};
use crate::campaign::agenda::{Agenda, Task};
use crate::campaign::pace::Pace;
use proptest::prelude::*;
use std::collections::HashSet;
use std::time::Duration;

const AGES: Duration = Duration::from_secs(1 << 30);
const THREE: &str = "--lock zk-poll --lock zk-watch --lock zk-fenced";

fn run(place: usize, seed: u64) -> Option<Task> {
    Some(Task::Run { place, seed })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: prop::test_runner::RngSeed::Fixed(8), ..ProptestConfig::default() })]

    #[test]
    fn shards_play_each_run_once_and_about_as_many(shards in 1..7u64, first in 0..u64::MAX - 40, more in 0..40u64) {
        let (mut all, mut sizes, none) = (Vec::new(), Vec::new(), HashSet::new());
        for index in 0..shards {
            let plan = plan(&format!("{THREE} --seeds {first}-{} --shard {index}/{shards}", first + more));
            let mut summary = blank(&plan);
            let mut agenda = Agenda::new(&plan, &mut summary, &none);
            let tasks = Vec::from_iter(std::iter::from_fn(|| agenda.next(&summary, AGES)));
            assert_eq!(summary.subjects.iter().map(|it| it.unplayed).sum::<u64>(), tasks.len() as u64);
            sizes.push(tasks.len());
            all.extend(tasks);
        }
        assert_eq!(all.len() as u64, 3 * (more + 1));
        for (place, seed) in (0..3).flat_map(|place| (first..=first + more).map(move |seed| (place, seed))) {
            assert!(all.contains(&Task::Run { place, seed }));
        }
        assert!(sizes.iter().max().unwrap() - sizes.iter().min().unwrap() <= 3);
    }
}

#[test]
fn subjects_take_turns_and_skip_what_was_played() {
    let plan = plan("--lock zk-poll --lock zk-fenced --seed 5");
    let (mut summary, played) = (blank(&plan), [("zk-poll".into(), 6)].into());
    count(&mut summary, 0, 6, "pass");
    let mut agenda = Agenda::new(&plan, &mut summary, &played);
    for expected in [run(1, 5), run(0, 5), run(1, 6), run(0, 7)] {
        assert_eq!(agenda.next(&summary, AGES), expected);
    }
}

#[test]
fn no_run_starts_that_would_outlast_the_budget() {
    let (plan, none) = (plan("--lock zk-poll --seed 1"), HashSet::new());
    let mut summary = blank(&plan);
    let mut agenda = Agenda::new(&plan, &mut summary, &none);
    assert_eq!(agenda.next(&summary, Duration::from_secs(1)), run(0, 1));
    count(&mut summary, 0, 1, "pass");
    assert_eq!(agenda.next(&summary, Duration::from_secs(11)), None);
    assert_eq!(agenda.next(&summary, Duration::from_secs(12)), run(0, 2));
}

#[test]
fn new_kinds_are_shrunk_first_and_expected_ones_never() {
    let none = HashSet::new();
    let plan = plan("--lock zk-poll --lock zk-fenced --seed 1 --expect zk-poll:crash");
    let mut summary = blank(&plan);
    let mut agenda = Agenda::new(&plan, &mut summary, &none);
    assert_eq!(agenda.next(&summary, AGES), run(0, 1));
    count(&mut summary, 0, 1, "crash stall/drop stall/kill hang");
    assert_eq!(agenda.next(&summary, AGES), run(1, 1));
    for (seed, group) in [(2, 1), (3, 3), (4, 2)] {
        assert_eq!(agenda.next(&summary, AGES), Some(Task::Shrink { group }));
        assert_eq!(agenda.next(&summary, AGES), run(0, seed));
        assert_eq!(agenda.next(&summary, AGES), run(1, seed));
        summary.groups[group].shrunk = Some("small".into());
        agenda.shrink_ended(1.0);
    }
    assert_eq!(agenda.next(&summary, AGES), run(0, 5));

    count(&mut summary, 1, 1, "stall");
    agenda.shrink_ended(60.0);
    assert_eq!(agenda.next(&summary, AGES), run(1, 5));
}

#[test]
fn the_pace_settles_just_below_what_the_machine_bears() {
    let (mut pace, bearable, mut limits) = (Pace::new(None, 8), 14, Vec::new());
    while limits.len() < 200 {
        let (era, limit) = (pace.era(), pace.limit());
        (0..limit).for_each(|_| pace.observe(era, limit > bearable));
        limits.push(limit);
    }
    assert!(limits.iter().filter(|&&it| it > bearable).count() < 15);
    assert!(limits.iter().sum::<usize>() > 200 * 10, "{limits:?}");

    let mut fixed = Pace::new(3.try_into().ok(), 8);
    for stalled in [true, false, false, false, false] {
        fixed.observe(fixed.era(), stalled);
        assert_eq!(fixed.limit(), 3);
    }
}
