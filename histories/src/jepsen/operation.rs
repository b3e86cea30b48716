//! An invocation with its completion.

use super::Value;
use crate::Outcome;

/// Where an entry stands in a history.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// Counts every entry from 0, like Jepsen's `:index`.
    pub index: u32,
    pub line: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Operation<'a> {
    /// Its number among the processes that [`super::read`] returns.
    pub process: u32,
    pub f: &'a str,
    /// The `:key` field, or nil.
    pub key: Value<'a>,
    /// The invocation's value.
    pub input: Value<'a>,
    /// The completion's value, or nil.
    pub output: Value<'a>,
    /// The completion's `:debug` field, where Hazelcast's tests name the client, or nil.
    pub debug: Value<'a>,
    /// `Invoke` if it never completed.
    pub outcome: Outcome,
    pub invoked: Place,
    pub completed: Option<Place>,
}

/// An operation that outlives the text that it was read from.
#[derive(Clone, Debug)]
pub struct SavedOperation {
    /// `f`, then the values.
    texts: [String; 5],
    json: [bool; 5],
    rest: Operation<'static>,
}

impl SavedOperation {
    pub fn new(operation: &Operation<'_>) -> Self {
        let &Operation {
            f,
            key,
            input,
            output,
            debug,
            process,
            outcome,
            invoked,
            completed,
        } = operation;
        let values = [Value::scanned(f, false), key, input, output, debug];
        let nil = Value::NIL;
        Self {
            texts: values.map(|value| value.source().into()),
            json: values.map(Value::is_json),
            rest: Operation {
                process,
                f: "",
                key: nil,
                input: nil,
                output: nil,
                debug: nil,
                outcome,
                invoked,
                completed,
            },
        }
    }

    pub fn get(&self) -> Operation<'_> {
        let [key, input, output, debug] =
            [1, 2, 3, 4].map(|at| Value::scanned(&self.texts[at], self.json[at]));
        Operation {
            f: &self.texts[0],
            key,
            input,
            output,
            debug,
            ..self.rest
        }
    }
}
