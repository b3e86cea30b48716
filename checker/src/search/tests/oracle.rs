//! Histories made from a script, and the brute force that judges them.

use std::collections::HashSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::search::rounds::refute;
use crate::search::sweep::Sweep;
use crate::search::timeline::Timeline;
use crate::search::{self, Conclusion, Effect, Limits, Model, Operation};

/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make a soak of these tests.
pub fn config() -> ProptestConfig {
    let mut config = ProptestConfig::default();
    if std::env::var_os("PROPTEST_CASES").is_none() {
        (config.cases, config.rng_seed) = (1000, RngSeed::Fixed(4));
    }
    config
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// For the test to pick an operation with.
    pub dice: [u32; 3],
    /// It reports something at random, whatever the state.
    pub lies: bool,
    /// How long before and after it takes effect it is open.
    open: (u32, u32),
    unknown: bool,
    lost: bool,
}

/// Short and crowded, or long enough that the search goes back and proves failures locally.
pub fn script() -> impl Strategy<Value = Vec<Step>> {
    let steps = |length, spread: u32, unknown, lies| {
        let chance = prop::bool::weighted;
        let parts = (
            [0..60_u32, 0..60, 0..60],
            chance(lies),
            (0..spread, 0..spread),
            chance(unknown),
            chance(0.5),
        );
        let step = parts.prop_map(|(dice, lies, open, unknown, lost)| Step {
            dice,
            lies,
            open,
            unknown,
            lost,
        });
        prop::collection::vec(step, length)
    };
    prop_oneof![
        steps(0..10, 12, 0.25, 0.3),
        steps(6..16, 9, 0.15, 0.15),
        steps(20..70, 7, 0.05, 0.04),
    ]
}

/// A long script with about `open` operations open at once, and `unknown` in a hundred of unknown
/// outcome. If it `lies`, it does so for a few steps, nine tenths in.
pub fn crowd(length: usize, open: u32, unknown: u32, lies: bool) -> Vec<Step> {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let step = |index| Step {
        dice: [60, 60, 60].map(|sides| rng.random_range(0..sides)),
        lies: lies && (length * 9 / 10..).take(8).any(|liar| liar == index),
        open: [(); 2].map(|()| rng.random_range(0..2 * open)).into(),
        unknown: rng.random_ratio(unknown, 100),
        lost: rng.random(),
    };
    (0..length).map(step).collect()
}

/// Runs the script on the model. `pick` gives an operation for the state at that moment.
pub fn history<M: Model>(
    model: &M,
    script: &[Step],
    mut pick: impl FnMut(&M::State, Step) -> M::Op,
) -> Vec<Operation<M::Op>> {
    let mut state = model.initial();
    let mut operations = Vec::new();
    for (&step, moment) in script.iter().zip((200..).step_by(2)) {
        let op = pick(&state, step);
        match model.step(&state, &op) {
            _ if step.unknown && step.lost => {}
            Some(next) => state = next,
            None if step.lies || step.unknown => {}
            None => continue,
        }
        operations.push(Operation {
            op,
            invoked: moment - step.open.0,
            completed: (!step.unknown).then_some(moment + step.open.1),
        });
    }
    operations
}

/// Tries every order, with nothing but `initial` and `step`. Returns the earliest completion that
/// no order gets past.
pub fn brute_force<M: Model>(model: &M, operations: &[Operation<M::Op>]) -> Option<u32> {
    let mut stack = vec![(0_u128, model.initial())];
    let mut seen = HashSet::new();
    let mut furthest = 0;
    while let Some((placed, state)) = stack.pop() {
        let left = || (0..operations.len()).filter(|index| placed >> index & 1 == 0);
        let due = left()
            .filter_map(|index| operations[index].completed)
            .min()?;
        furthest = furthest.max(due);
        for index in left().filter(|&index| operations[index].invoked <= due) {
            if let Some(next) = honest_step(model, &state, &operations[index].op) {
                let next = (placed | 1 << index, next);
                if seen.insert(next.clone()) {
                    stack.push(next);
                }
            }
        }
    }
    Some(furthest)
}

/// A step, held to what the model says of its operation.
fn honest_step<M: Model>(model: &M, state: &M::State, op: &M::Op) -> Option<M::State> {
    let (next, said) = (model.step(state, op), model.state_after(op));
    assert!(said.is_none() || next.is_none() || said == next);
    assert!(match model.effect(op) {
        Effect::Read => next.as_ref().is_none_or(|next| next == state),
        Effect::Update => true,
        Effect::Blind => next.is_some(),
        Effect::Overwrite => next.is_some() && next == said,
    });
    next
}

pub fn failing_completion<Op, State>(
    operations: &[Operation<Op>],
    conclusion: Conclusion<State>,
) -> Option<u32> {
    match conclusion {
        Conclusion::Linearizable => None,
        Conclusion::Fails(failure) => {
            assert!(!failure.states.is_empty());
            Some(operations[failure.operation].completed.unwrap())
        }
        Conclusion::Inconclusive(limit) => panic!("{limit:?}"),
    }
}

/// What the search says, which must not depend on how widely it starts.
pub fn searched<M: Model>(model: &M, operations: &[Operation<M::Op>]) -> Option<u32> {
    let timeline = Timeline::new(model, operations, search::events(operations));
    let [narrow, usual, wide] = [1, search::Strategy::default().width, 1 << 20].map(|width| {
        let strategy = search::Strategy {
            width,
            ..Default::default()
        };
        failing_completion(
            operations,
            search::search(&timeline, &Limits::default(), strategy),
        )
    });
    assert_eq!((narrow, wide), (usual, usual));
    usual
}

/// A model without anything that speeds the search up.
pub struct Plain<'a, M>(pub &'a M);

impl<M: Model> Model for Plain<'_, M> {
    type State = M::State;
    type Op = M::Op;

    fn initial(&self) -> M::State {
        self.0.initial()
    }

    fn step(&self, state: &M::State, op: &M::Op) -> Option<M::State> {
        self.0.step(state, op)
    }
}

/// Holds the plain search to brute force, and the model's shortcuts to the plain search.
pub fn assert_all_agree<M: Model>(model: &M, operations: &[Operation<M::Op>]) {
    let plain = searched(&Plain(model), operations);
    let timeline = Timeline::new(model, operations, search::events(operations));
    assert!(!model.certain_pass(operations, &timeline.events) || plain.is_none());
    if let Some(certain) = model.certain_failure(operations, &timeline.events) {
        assert!(plain.is_some_and(|first| first <= operations[certain as usize].deadline()));
    }
    assert_eq!(
        plain,
        brute_force(model, operations),
        "plain search against brute force"
    );
    assert_eq!(
        searched(model, operations),
        plain,
        "shortcuts against plain search"
    );
    if operations.len() < 16 {
        assert_nothing_is_refuted_before(&timeline, plain.unwrap_or(u32::MAX));
    }
}

/// The search seldom needs a proof from nearby on a short history, so one is tried everywhere.
fn assert_nothing_is_refuted_before<M: Model>(timeline: &Timeline<'_, M>, failure: u32) {
    let limits = Limits::default();
    let mut sweep = Sweep::<M, 1>::new(timeline, &limits);
    let events = timeline.events.iter().enumerate();
    for (barrier, _) in events.filter(|(_, event)| event.completes && event.position < failure) {
        for distance in [None, Some(0), Some(2)] {
            assert_eq!(
                refute(&mut sweep, timeline, barrier, distance, 64),
                Ok(false)
            );
        }
    }
}
