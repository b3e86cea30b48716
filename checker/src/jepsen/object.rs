//! What connects Jepsen's operations to a model.

use picklock_histories::jepsen::{self, Numbering, Value, brief};

use super::Options;
use crate::search::{Conclusion, Failure, Limits, Model, Operation, Strategy, check_with};

/// One independent key of a history.
pub trait Object: Sync + Sized {
    type Op: Sync;

    fn new(options: &Options) -> Self;

    /// Whether an invocation's value, `[first second]`, can be a key and the value proper.
    fn can_be_keyed(_f: &str, _pair: [Value<'_>; 2]) -> bool {
        true
    }

    /// `None` for an operation that cannot matter. It is `ok` or of unknown outcome, never failed.
    fn decode(
        &mut self,
        operation: &jepsen::Operation<'_>,
        ok: bool,
    ) -> Result<Option<Self::Op>, String>;

    /// A label for each operation, where those with different labels are independent.
    fn split(&self, _operations: &[Operation<Self::Op>]) -> Option<Vec<u32>> {
        None
    }

    /// Why these operations cannot earn a pass, if they do not test what the model is about.
    fn untested(&self) -> Option<&'static str> {
        None
    }

    fn check(&self, operations: &[Operation<Self::Op>], context: Context<'_>)
    -> Conclusion<String>;

    fn describe(&self, op: &Self::Op) -> String;

    /// The bytes that its values take.
    fn bytes(&self) -> usize;
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub limits: &'a Limits<'a>,
    pub strategy: Strategy<'a>,
    /// The names of the history's processes.
    pub processes: &'a Numbering,
}

impl Context<'_> {
    pub fn search<M: Model>(
        self,
        model: &M,
        operations: &[Operation<M::Op>],
        describe: impl Fn(&M::State) -> String,
    ) -> Conclusion<String> {
        described(
            check_with(model, operations, self.limits, self.strategy),
            describe,
        )
    }
}

pub fn described<State>(
    conclusion: Conclusion<State>,
    describe: impl Fn(&State) -> String,
) -> Conclusion<String> {
    match conclusion {
        Conclusion::Linearizable => Conclusion::Linearizable,
        Conclusion::Inconclusive(limit) => Conclusion::Inconclusive(limit),
        Conclusion::Fails(Failure { operation, states }) => Conclusion::Fails(Failure {
            operation,
            states: states.iter().map(describe).collect(),
        }),
    }
}

/// The same history in another model's terms.
pub fn translated<A, B>(
    operations: &[Operation<A>],
    mut op: impl FnMut(&A) -> B,
) -> Vec<Operation<B>> {
    let translate = |operation: &Operation<A>| Operation {
        op: op(&operation.op),
        invoked: operation.invoked,
        completed: operation.completed,
    };
    operations.iter().map(translate).collect()
}

pub fn unknown_function(operation: &jepsen::Operation, options: &str) -> String {
    format!("this model has {options}, but not {}", brief(operation.f))
}
