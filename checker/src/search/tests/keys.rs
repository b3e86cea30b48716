//! How effort and memory are shared among keys. Each key's answers are given, not searched for.

use std::collections::HashSet;
use std::sync::Mutex;
use std::thread;

use crate::search::*;

fn keys(count: usize, length: u32) -> Vec<Vec<Operation<()>>> {
    let operation = |position| Operation {
        op: (),
        invoked: position,
        completed: Some(position),
    };
    vec![(0..length).map(operation).collect(); count]
}

fn fails(operation: usize) -> Conclusion<()> {
    let states = vec![()];
    Conclusion::Fails(Failure { operation, states })
}

/// Each key needs this much patience for its answer. Also gives the keys as they were tried.
fn play(needs: &[(usize, Conclusion<()>)], limits: &Limits) -> (Conclusion<()>, Vec<usize>) {
    let tried = Mutex::new(Vec::new());
    let (_, conclusion) = each_key(&keys(needs.len(), 9), limits, &|key, limits, strategy| {
        let mut tried = tried.lock().unwrap();
        tried.push(key);
        assert!(tried.len() < 20);
        match strategy.patience >= needs[key].0 && !(limits.stop)() {
            true => needs[key].1.clone(),
            false => Conclusion::Inconclusive(Limit::Time),
        }
    });
    let mut tried = tried.into_inner().unwrap();
    tried.sort_unstable();
    (conclusion, tried)
}

#[test]
fn hard_keys_get_more_effort_only_once_the_easy_ones_have_passed() {
    let (easy, hard, endless) = (0, 100_000_000, usize::MAX);
    let (pass, out_of_time) = (
        Conclusion::Linearizable,
        Conclusion::Inconclusive(Limit::Time),
    );
    let limits = &Limits::default();
    assert_eq!(
        play(&[(hard, fails(0)), (easy, fails(5))], limits),
        (fails(5), vec![0, 1])
    );
    assert_eq!(
        play(
            &[
                (endless, fails(3)),
                (hard, pass.clone()),
                (easy, pass.clone())
            ],
            limits
        ),
        (fails(3), vec![0, 0, 0, 1, 1, 2])
    );
    assert_eq!(
        play(&[(easy, out_of_time.clone())], limits),
        (out_of_time.clone(), vec![0])
    );
    let late = &Limits {
        stop: &|| true,
        ..Limits::default()
    };
    assert_eq!(
        play(&[(hard, pass.clone()), (hard, pass)], late),
        (out_of_time, vec![0, 1])
    );
}

#[test]
fn a_failure_is_the_horizon_of_the_keys_after_it() {
    let horizons = Mutex::new(Vec::new());
    each_key(&keys(2, 9), &Limits::default(), &|_, _, strategy| {
        horizons.lock().unwrap().push((strategy.horizon)());
        fails(5)
    });
    assert_eq!(horizons.into_inner().unwrap(), [u32::MAX, 5]);
}

#[test]
fn only_long_histories_share_the_memory_among_threads() {
    let threads = thread::available_parallelism().unwrap().get().min(3);
    let limits = Limits {
        memory: 6000,
        ..Limits::default()
    };
    for (length, share) in [(600, 6000), (700, 6000 / threads)] {
        let shares = Mutex::new(HashSet::new());
        each_key(&keys(3, length), &limits, &|_, limits, _| {
            shares.lock().unwrap().insert(limits.memory);
            Conclusion::<()>::Linearizable
        });
        assert_eq!(shares.into_inner().unwrap(), [share].into());
    }
}
