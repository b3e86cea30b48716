use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::models::register::{Op, Register};
use crate::search::*;

/// Keeps every order apart, so that no search can merge any.
struct Log;

impl Model for Log {
    type State = Vec<u32>;
    /// 0 can never happen.
    type Op = u32;

    fn initial(&self) -> Vec<u32> {
        Vec::new()
    }

    fn step(&self, log: &Vec<u32>, &op: &u32) -> Option<Vec<u32>> {
        (op > 0).then(|| [log, &[op][..]].concat())
    }
}

/// The same, and sure that operation 20 fails.
struct Doomed;
impl Model for Doomed {
    type State = Vec<u32>;
    type Op = u32;

    fn initial(&self) -> Vec<u32> {
        Log.initial()
    }

    fn step(&self, log: &Vec<u32>, op: &u32) -> Option<Vec<u32>> {
        Log.step(log, op)
    }

    fn certain_failure(&self, _: &[Operation<u32>], _: &[Event]) -> Option<u32> {
        Some(20)
    }
}

fn at_once<T>(ops: impl IntoIterator<Item = T>, from: u32) -> Vec<Operation<T>> {
    let operation = |op| Operation {
        op,
        invoked: from,
        completed: Some(from + 1),
    };
    ops.into_iter().map(operation).collect()
}

#[test]
fn a_limit_gives_no_verdict() {
    let hard = at_once(0..20, 0);
    let memory = Limits {
        memory: 1 << 20,
        ..Limits::default()
    };
    assert_eq!(
        check(&Log, &hard, &memory),
        Conclusion::Inconclusive(Limit::Memory)
    );
    let time = Limits {
        stop: &|| true,
        ..Limits::default()
    };
    assert_eq!(
        check(&Log, &hard, &time),
        Conclusion::Inconclusive(Limit::Time)
    );
}

#[test]
fn a_hard_key_hides_no_failure_and_the_earliest_is_told() {
    let limits = Limits {
        memory: 1 << 20,
        ..Limits::default()
    };
    let keys = [
        at_once(0..20, 0),
        at_once([1], 2),
        at_once([0], 6),
        at_once([0], 4),
    ];
    assert!(matches!(
        check_keys(&Log, &keys, &limits),
        (3, Conclusion::Fails(_))
    ));
    assert_eq!(
        check_keys(&Log, &keys[..2], &limits),
        (0, Conclusion::Inconclusive(Limit::Memory))
    );
}

#[test]
fn concurrency_is_judged_up_to_its_limit() {
    for open in [64, 65, 256, 257, MAX_CONCURRENCY as u32] {
        for (last, passes) in [(1, true), (2, false)] {
            let reads = (1..open).map(|n| Op::Read(if n + 1 == open { last } else { n % 2 }));
            let operations = at_once(reads.chain([Op::Cas(0, 1)]), 0);
            match check(&Register::new(&operations), &operations, &Limits::default()) {
                Conclusion::Fails(failure) if !passes => {
                    assert_eq!(failure.operation as u32, open - 2)
                }
                conclusion => assert!(passes && conclusion == Conclusion::Linearizable),
            }
        }
    }
    let crowd = at_once(vec![1; MAX_CONCURRENCY + 1], 0);
    assert_eq!(
        check(&Log, &crowd, &Limits::default()),
        Conclusion::Inconclusive(Limit::Concurrency)
    );
}

#[test]
fn what_a_state_holds_on_the_heap_counts() {
    struct Heavy;
    impl Model for Heavy {
        type State = ();
        type Op = ();

        fn initial(&self) {}

        fn step(&self, (): &(), (): &()) -> Option<()> {
            Some(())
        }

        fn heap_bytes(&self, (): &()) -> usize {
            1 << 20
        }
    }
    let within = |memory| {
        let limits = Limits {
            memory,
            ..Limits::default()
        };
        check(&Heavy, &at_once([(); 2], 0), &limits)
    };
    assert_eq!(within(1 << 20), Conclusion::Inconclusive(Limit::Memory));
    assert_eq!(within(1 << 24), Conclusion::Linearizable);
}

#[test]
fn a_certain_failure_outlasts_a_limit() {
    let operations = [at_once(0..20, 0), at_once([0], 2)].concat();
    let failure = Failure {
        operation: 20,
        states: Vec::new(),
    };
    let limits = Limits {
        memory: 1 << 20,
        ..Limits::default()
    };
    assert_eq!(
        check(&Doomed, &operations, &limits),
        Conclusion::Fails(failure)
    );
}

#[test]
fn a_certain_failure_ends_a_search_that_would_take_for_ever() {
    // The dead end lies before the certain one. The bystanders make the search's work add up sooner.
    let bystander = Operation {
        op: 0,
        invoked: 0,
        completed: Some(9),
    };
    let operations = [
        at_once(1..20, 0),
        at_once([0], 2),
        at_once([0], 4),
        vec![bystander; 44],
    ]
    .concat();
    let polls = AtomicUsize::new(0);
    let limits = Limits {
        stop: &|| polls.fetch_add(1, Relaxed) > 400,
        ..Limits::default()
    };
    let conclusion = check(&Doomed, &operations, &limits);
    assert!(matches!(
        conclusion,
        Conclusion::Fails(Failure { operation: 20, .. })
    ));
    assert!(polls.into_inner() < 400);
}

#[test]
fn patience_is_for_one_dead_end_and_a_horizon_ends_the_search() {
    let search = |operations: &[Operation<u32>], strategy| {
        let limits = Limits {
            memory: 1 << 24,
            ..Limits::default()
        };
        check_with(&Log, operations, &limits, strategy)
    };
    let impatient = Strategy {
        patience: 1000,
        ..Strategy::default()
    };
    let out_of_time = Conclusion::Inconclusive(Limit::Time);
    assert_eq!(search(&at_once(0..20, 0), impatient), out_of_time);

    let mut long: Vec<_> = (0..300).flat_map(|n| at_once([1, 2], 2 * n)).collect();
    assert_eq!(search(&long, impatient), Conclusion::Linearizable);
    long.extend(at_once([0], 600));
    let near = Strategy {
        horizon: &|| 101,
        ..impatient
    };
    assert_eq!(search(&long, near), Conclusion::Linearizable);
    assert_eq!(search(&long, impatient), out_of_time);
}

#[test]
fn a_failure_tells_up_to_ten_states_that_open_writes_could_have_left() {
    for completed in [None, Some(9)] {
        for (values, told) in [(vec![2, 2, 3], 3), (Vec::from_iter(2..30), 10)] {
            let open = values.into_iter().map(|value| Operation {
                op: Op::Write(value),
                invoked: 2,
                completed,
            });
            let operations = [
                at_once([Op::Write(1)], 0),
                open.collect(),
                at_once([Op::Read(0)], 3),
            ]
            .concat();
            match check(&Register::new(&operations), &operations, &Limits::default()) {
                Conclusion::Fails(failure) => assert_eq!(failure.states.len(), told),
                other => panic!("{other:?}"),
            }
        }
    }
}
