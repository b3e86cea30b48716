//! What the search needs to know about an object.

use std::hash::Hash;

/// A sequential specification. `initial` and `step` are enough. The other methods only make the
/// search faster, but it trusts them: a wrong answer can give a wrong verdict.
pub trait Model {
    type State: Clone + Eq + Hash;
    /// A request together with its reply, if one came. Equal operations are interchangeable.
    type Op: Eq + Hash;

    fn initial(&self) -> Self::State;

    /// The state after `op`, or `None` if `op` cannot happen in `state`.
    fn step(&self, state: &Self::State, op: &Self::Op) -> Option<Self::State>;

    fn effect(&self, _op: &Self::Op) -> Effect {
        Effect::Update
    }

    /// The state after `op`, if it is the same wherever `op` can happen. This lets a failure be
    /// proved from the operations around it.
    fn state_after(&self, _op: &Self::Op) -> Option<Self::State> {
        None
    }

    /// True if this history has no read or update that can happen in `state`, nor in any state
    /// that blind operations lead to from it.
    fn is_unobserved(&self, _state: &Self::State) -> bool {
        false
    }

    /// One hint for each operation, or none at all.
    fn hints(&self, _operations: &[Operation<Self::Op>], _events: &[Event]) -> Vec<Hint> {
        Vec::new()
    }

    /// True if the model sees without searching that the history is linearizable. False proves nothing.
    fn certain_pass(&self, _operations: &[Operation<Self::Op>], _events: &[Event]) -> bool {
        false
    }

    /// The index of an operation that certainly cannot be placed by its completion, if the model
    /// sees one without searching. The search still looks for an earlier one, for a while.
    fn certain_failure(
        &self,
        _operations: &[Operation<Self::Op>],
        _events: &[Event],
    ) -> Option<u32> {
        None
    }

    /// The bytes that a state holds on the heap, for the memory limit.
    fn heap_bytes(&self, _state: &Self::State) -> usize {
        0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Never changes the state.
    Read,
    /// Anything.
    Update,
    /// Can happen in every state.
    Blind,
    /// Can happen in every state, and always leaves the same one.
    Overwrite,
}

/// Positions are any numbers below `u32::MAX` that rise with time. Operations that share one overlap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operation<Op> {
    pub op: Op,
    pub invoked: u32,
    /// `None` if the outcome is unknown: it may happen at any later moment, or never.
    pub completed: Option<u32>,
}

impl<Op> Operation<Op> {
    pub fn deadline(&self) -> u32 {
        self.completed.unwrap_or(u32::MAX)
    }
}

/// An invocation or a completion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    pub position: u32,
    pub completes: bool,
    pub operation: u32,
}

/// What a model can tell about an operation from the whole history.
#[derive(Clone, Copy, Debug)]
pub struct Hint {
    /// From this position on, nothing is gained by placing it before its own completion forces it.
    /// The search trusts this.
    pub useful_until: u32,
    /// A guess: another operation observes its effect. Guesses only steer the search.
    pub needed: bool,
    /// A guess: from this position on it is not placed early. By default a completed operation is
    /// always likely, and one of unknown outcome never.
    pub likely_until: Option<u32>,
    /// A guess: the state that it leaves must last to this position.
    pub lasts_until: u32,
    /// A guess: the index of the operation that changes that state next.
    pub successor: Option<u32>,
}

impl Default for Hint {
    fn default() -> Self {
        Self {
            useful_until: u32::MAX,
            needed: false,
            likely_until: None,
            lasts_until: 0,
            successor: None,
        }
    }
}
