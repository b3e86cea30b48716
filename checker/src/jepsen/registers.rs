//! The models `register`, `cas-register` and `kv`.

use picklock_histories::jepsen::{self, Value};

use super::object::{Budget, Numbering, Object, pair, translated, unknown_function};
use super::{ModelName, Options};
use crate::models::{kv, register};
use crate::search::{Conclusion, Model, Operation};

pub struct Register {
    values: Numbering,
    has_cas: bool,
}

impl Object for Register {
    type Op = register::Op;

    fn new(options: &Options) -> Self {
        Self {
            values: Numbering::starting_with(options.initial.clone()),
            has_cas: options.model == ModelName::CasRegister,
        }
    }

    fn can_be_keyed(f: &str, _: &Value, second: &Value) -> bool {
        f != "cas" || second.items().len() == 2
    }

    fn decode(
        &mut self,
        operation: jepsen::Operation,
        ok: bool,
    ) -> Result<Option<Self::Op>, String> {
        let mut number = |value| self.values.number(value);
        Ok(match operation.function() {
            "read" | "get" => ok.then(|| register::Op::Read(number(operation.output))),
            "write" | "put" => Some(register::Op::Write(number(argument(operation, ok)))),
            "cas" if self.has_cas => match pair(argument(operation, ok)) {
                Ok([from, to]) => Some(register::Op::Cas(number(from), number(to))),
                Err(value) => return Err(format!("cas takes [old new], not {}", value.brief())),
            },
            "cas" => return Err("a history with cas needs the model cas-register".into()),
            _ if self.has_cas => return Err(unknown_function(&operation, "read, write and cas")),
            _ => return Err(unknown_function(&operation, "read and write")),
        })
    }

    fn check(&self, operations: &[Operation<Self::Op>], budget: Budget<'_>) -> Conclusion<String> {
        check_register(&self.values, operations, budget)
    }

    fn describe(&self, op: &Self::Op) -> String {
        let value = |number| self.values.value(number).brief();
        match *op {
            register::Op::Read(seen) => format!("read {}", value(seen)),
            register::Op::Write(new) => format!("write {}", value(new)),
            register::Op::Cas(old, new) => format!("cas [{} {}]", value(old), value(new)),
        }
    }

    fn bytes(&self) -> usize {
        self.values.bytes
    }
}

/// Some clients choose what to write only once they are invoked, and report it on completion.
fn argument(operation: jepsen::Operation, ok: bool) -> Value {
    match operation.input {
        Value::Nil if ok => operation.output,
        input => input,
    }
}

fn check_register(
    values: &Numbering,
    operations: &[Operation<register::Op>],
    budget: Budget<'_>,
) -> Conclusion<String> {
    let model = register::Register::new(operations);
    budget.search(&model, operations, |&state| values.value(state).brief())
}

pub struct Strings {
    texts: Numbering,
}

impl Object for Strings {
    type Op = kv::Op;

    fn new(options: &Options) -> Self {
        let initial = match &options.initial {
            Value::Nil => Value::text(""),
            Value::Text(text) => Value::text(text),
            other => Value::text(&other.to_string()),
        };
        let texts = Numbering::starting_with(initial);
        Self { texts }
    }

    fn decode(
        &mut self,
        operation: jepsen::Operation,
        ok: bool,
    ) -> Result<Option<Self::Op>, String> {
        let (op, value): (fn(u32) -> kv::Op, _) = match operation.function() {
            "get" | "read" if !ok => return Ok(None),
            "get" | "read" => (kv::Op::Get, operation.output),
            "put" | "write" => (kv::Op::Put, argument(operation, ok)),
            "append" => (kv::Op::Append, argument(operation, ok)),
            _ => return Err(unknown_function(&operation, "get, put and append")),
        };
        match value {
            Value::Nil => Ok(Some(op(self.texts.number(Value::text(""))))),
            Value::Text(_) => Ok(Some(op(self.texts.number(value)))),
            _ => Err(format!(
                "kv holds strings, not {}: the model register takes keys with any value",
                value.brief()
            )),
        }
    }

    fn check(&self, operations: &[Operation<Self::Op>], budget: Budget<'_>) -> Conclusion<String> {
        if !operations.iter().any(|o| matches!(o.op, kv::Op::Append(_))) {
            let operations = translated(operations, |op| match *op {
                kv::Op::Get(text) => register::Op::Read(text),
                kv::Op::Put(text) | kv::Op::Append(text) => register::Op::Write(text),
            });
            return check_register(&self.texts, &operations, budget);
        }
        let texts: Vec<&str> = self.texts.values().filter_map(Value::name).collect();
        let model = kv::Key::new(&texts, operations);
        budget.search(&model, operations, |state| {
            match (model.known_text(state), model.is_unobserved(state)) {
                (text, false) => Value::text(&text).brief(),
                (text, true) if text.is_empty() => "a string that no get returned".into(),
                (text, true) => format!(
                    "{} and more that no get returned",
                    Value::text(&text).brief()
                ),
            }
        })
    }

    fn describe(&self, op: &Self::Op) -> String {
        let (f, text) = match *op {
            kv::Op::Get(text) => ("get", text),
            kv::Op::Put(text) => ("put", text),
            kv::Op::Append(text) => ("append", text),
        };
        format!("{f} {}", self.texts.value(text).brief())
    }

    fn bytes(&self) -> usize {
        self.texts.bytes
    }
}
