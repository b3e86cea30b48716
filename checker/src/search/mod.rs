//! The linearizability search, for any [`Model`].
//!
//! A model of your own needs a first state and a step:
//!
//! ```
//! use picklock_checker::search::{Conclusion, Limits, Model, Operation, check};
//!
//! struct Counter;
//!
//! #[derive(PartialEq, Eq, Hash)]
//! enum Op {
//!     Add(i64),
//!     Read(i64),
//! }
//!
//! impl Model for Counter {
//!     type State = i64;
//!     type Op = Op;
//!
//!     fn initial(&self) -> i64 {
//!         0
//!     }
//!
//!     fn step(&self, total: &i64, op: &Op) -> Option<i64> {
//!         match op {
//!             Op::Add(amount) => Some(total + amount),
//!             Op::Read(seen) => (seen == total).then_some(*total),
//!         }
//!     }
//! }
//!
//! let history = [
//!     Operation { op: Op::Add(2), invoked: 0, completed: None }, // It timed out.
//!     Operation { op: Op::Read(2), invoked: 1, completed: Some(2) },
//!     Operation { op: Op::Read(0), invoked: 3, completed: Some(4) },
//! ];
//! let Conclusion::Fails(failure) = check(&Counter, &history, &Limits::default()) else {
//!     panic!("the counter went back");
//! };
//! assert_eq!((failure.operation, failure.states), (2, vec![2]));
//! ```

mod branch;
mod front;
mod keys;
mod model;
mod rounds;
mod slots;
mod sweep;
#[cfg(test)]
mod tests;
mod timeline;

pub use keys::check_keys;
pub use model::{Effect, Event, Hint, Model, Operation};
pub(crate) use {keys::each_key, rounds::Strategy, timeline::events};

use timeline::Timeline;

/// The most operations of known outcome that may be open at once on one key.
pub const MAX_CONCURRENCY: usize = 2048;

#[derive(Clone, Copy)]
pub struct Limits<'a> {
    /// Roughly the most bytes that the search may hold, beside the history itself.
    pub memory: usize,
    /// Asked many times a second. True once the time is up.
    pub stop: &'a (dyn Fn() -> bool + Sync),
}

impl Default for Limits<'_> {
    fn default() -> Self {
        Self {
            memory: 1 << 30,
            stop: &|| false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Time,
    Memory,
    /// See [`MAX_CONCURRENCY`].
    Concurrency,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Conclusion<State> {
    Linearizable,
    Fails(Failure<State>),
    Inconclusive(Limit),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure<State> {
    /// The index of the first operation, by completion, that cannot be placed.
    pub operation: usize,
    /// Some of the states that the object could have been in just then. There are none if the
    /// search gave up and this is the model's [`Model::certain_failure`], which may not be the first.
    pub states: Vec<State>,
}

/// Decides whether the operations can be put in one order that the model allows, each between its
/// invocation and its completion. Leave out those that definitely did not happen.
///
/// # Panics
/// If an operation completes before it is invoked.
pub fn check<M: Model>(
    model: &M,
    operations: &[Operation<M::Op>],
    limits: &Limits<'_>,
) -> Conclusion<M::State> {
    check_with(model, operations, limits, Strategy::default())
}

pub(crate) fn check_with<M: Model>(
    model: &M,
    operations: &[Operation<M::Op>],
    limits: &Limits<'_>,
    strategy: Strategy<'_>,
) -> Conclusion<M::State> {
    let events = events(operations);
    if model.certain_pass(operations, &events) {
        return Conclusion::Linearizable;
    }
    search(&Timeline::new(model, operations, events), limits, strategy)
}

fn search<M: Model>(
    timeline: &Timeline<'_, M>,
    limits: &Limits<'_>,
    strategy: Strategy<'_>,
) -> Conclusion<M::State> {
    match timeline.concurrency {
        0 => Ok(Conclusion::Linearizable),
        1..=64 => rounds::search::<M, 1>(timeline, limits, strategy),
        65..=256 => rounds::search::<M, 4>(timeline, limits, strategy),
        257..=MAX_CONCURRENCY => rounds::search::<M, 32>(timeline, limits, strategy),
        _ => Err(Limit::Concurrency),
    }
    .unwrap_or_else(Conclusion::Inconclusive)
}
