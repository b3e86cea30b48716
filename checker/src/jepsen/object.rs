//! What connects Jepsen's operations to a model.

use indexmap::IndexSet;
use picklock_histories::jepsen::{self, Value};

use super::Options;
use crate::search::{Conclusion, Failure, Limits, Model, Operation, Strategy, check_with};

/// One independent key of a history.
pub trait Object: Sync + Sized {
    type Op: Sync;

    fn new(options: &Options) -> Self;

    /// Whether an invocation's value, `[first second]`, can be a key and the value proper.
    fn can_be_keyed(_f: &str, _first: &Value, _second: &Value) -> bool {
        true
    }

    /// `None` for an operation that cannot matter. It is `ok` or of unknown outcome, never failed.
    fn decode(
        &mut self,
        operation: jepsen::Operation,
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

    fn check(&self, operations: &[Operation<Self::Op>], budget: Budget<'_>) -> Conclusion<String>;

    fn describe(&self, op: &Self::Op) -> String;

    /// The bytes that its values take.
    fn bytes(&self) -> usize;
}

#[derive(Clone, Copy)]
pub struct Budget<'a> {
    pub limits: &'a Limits<'a>,
    pub strategy: Strategy<'a>,
}

impl Budget<'_> {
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
    format!("this model has {options}, but not {}", operation.f.brief())
}

/// Numbers values from 0, in the order of their first appearance.
#[derive(Default)]
pub struct Numbering {
    values: IndexSet<Value, foldhash::fast::RandomState>,
    pub bytes: usize,
}

impl Numbering {
    pub fn starting_with(value: Value) -> Self {
        let mut numbering = Self::default();
        numbering.number(value);
        numbering
    }

    pub fn number(&mut self, value: Value) -> u32 {
        let (index, is_new) = self.values.insert_full(value);
        if is_new {
            self.bytes += 2 * size_of::<Value>() + heap_bytes(&self.values[index]);
        }
        index as u32
    }

    pub fn value(&self, number: u32) -> &Value {
        &self.values[number as usize]
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = &Value> {
        self.values.iter()
    }
}

fn heap_bytes(value: &Value) -> usize {
    let whole = |value| size_of::<Value>() + heap_bytes(value);
    match value {
        Value::Nil | Value::Int(_) => 0,
        Value::Text(text) | Value::Keyword(text) | Value::Atom(text) => text.len(),
        Value::List(items) | Value::Set(items) => items.iter().map(whole).sum(),
        Value::Map(pairs) => pairs
            .iter()
            .map(|(key, value)| whole(key) + whole(value))
            .sum(),
    }
}

/// Takes `[first second]` apart, or gives back what is no such pair.
pub fn pair(value: Value) -> Result<[Value; 2], Value> {
    match value {
        Value::List(items) => items.try_into().map_err(Value::List),
        other => Err(other),
    }
}
