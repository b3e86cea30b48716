//! Independent keys, spread over the cores.

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::thread;

use super::{Conclusion, Limit, Limits, Model, Operation, Strategy, check_with};

/// Fewer operations than this are done before a thread has started.
const OPERATIONS_PER_THREAD: usize = 2000;

/// A few tenths of a second.
const FIRST_PATIENCE: usize = 20_000_000;

/// Checks objects that do not affect each other. The conclusion comes with the index of its key:
/// the one that fails first, or else one that reached a limit.
pub fn check_keys<M>(
    model: &M,
    keys: &[Vec<Operation<M::Op>>],
    limits: &Limits<'_>,
) -> (usize, Conclusion<M::State>)
where
    M: Model<Op: Sync, State: Send> + Sync,
{
    each_key(keys, limits, &|key, limits, strategy| {
        check_with(model, &keys[key], limits, strategy)
    })
}

type CheckKey<'a, State> =
    dyn Fn(usize, &Limits<'_>, Strategy<'_>) -> Conclusion<State> + Sync + 'a;

pub fn each_key<Op: Sync, State: Send>(
    keys: &[Vec<Operation<Op>>],
    limits: &Limits<'_>,
    check: &CheckKey<'_, State>,
) -> (usize, Conclusion<State>) {
    let mut left: Vec<usize> = (0..keys.len()).collect();
    // A hard key must not hide an easy failure, so each gets a little effort before any gets more.
    let mut patience = FIRST_PATIENCE;
    let mut beyond_reach = None;
    while !left.is_empty() {
        if left.len() == 1 {
            patience = usize::MAX;
        }
        let mut conclusions = turn(keys, &left, limits, patience, check);
        conclusions.sort_by_key(|(key, conclusion)| (failed_at(&keys[*key], conclusion), *key));
        left.clear();
        for (key, conclusion) in conclusions {
            match conclusion {
                Conclusion::Fails(_) => return (key, conclusion),
                Conclusion::Inconclusive(Limit::Time)
                    if patience < usize::MAX && !(limits.stop)() =>
                {
                    left.push(key);
                }
                _ => beyond_reach = beyond_reach.or(Some((key, conclusion))),
            }
        }
        patience = patience.saturating_mul(8);
    }
    beyond_reach.unwrap_or((0, Conclusion::Linearizable))
}

fn failed_at<Op, State>(operations: &[Operation<Op>], conclusion: &Conclusion<State>) -> u32 {
    match conclusion {
        Conclusion::Fails(failure) => operations[failure.operation].deadline(),
        _ => u32::MAX,
    }
}

/// Checks each key that is left once, and returns those that did not pass.
fn turn<Op: Sync, State: Send>(
    keys: &[Vec<Operation<Op>>],
    left: &[usize],
    limits: &Limits<'_>,
    patience: usize,
    check: &CheckKey<'_, State>,
) -> Vec<(usize, Conclusion<State>)> {
    let operations: usize = left.iter().map(|&key| keys[key].len()).sum();
    let small = operations < OPERATIONS_PER_THREAD && patience == FIRST_PATIENCE;
    let threads = match small || left.len() == 1 {
        true => 1,
        false => thread::available_parallelism().map_or(1, |cores| left.len().min(cores.get())),
    };
    let limits = Limits {
        memory: limits.memory / threads,
        ..*limits
    };
    let (next, first_failure) = (AtomicUsize::new(0), AtomicU32::new(u32::MAX));
    let work = || {
        let horizon = &|| first_failure.load(Relaxed);
        let strategy = Strategy {
            patience,
            horizon,
            ..Strategy::default()
        };
        let mut conclusions = Vec::new();
        while let Some(&key) = left.get(next.fetch_add(1, Relaxed)) {
            let conclusion = check(key, &limits, strategy);
            first_failure.fetch_min(failed_at(&keys[key], &conclusion), Relaxed);
            if !matches!(conclusion, Conclusion::Linearizable) {
                conclusions.push((key, conclusion));
            }
        }
        conclusions
    };
    thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
        let mut conclusions = work();
        for other in others {
            conclusions.extend(
                other
                    .join()
                    .unwrap_or_else(|p| std::panic::resume_unwind(p)),
            );
        }
        conclusions
    })
}
