//! The models `register`, `cas-register` and `kv`.

use std::borrow::Cow;

use picklock_histories::jepsen::{self, Numbering, Value, brief, quoted};

use super::object::{Context, Object, translated, unknown_function};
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
            values: Numbering::starting_with(&options.initial),
            has_cas: options.model == ModelName::CasRegister,
        }
    }

    fn can_be_keyed(f: &str, [first, second]: [Value<'_>; 2]) -> bool {
        f != "cas" || second.array::<2>().is_some() && first.array::<2>().is_none()
    }

    fn decode(
        &mut self,
        operation: &jepsen::Operation<'_>,
        ok: bool,
    ) -> Result<Option<Self::Op>, String> {
        let mut number = |value: Value<'_>| self.values.number(&value.canonical());
        Ok(match operation.f {
            "read" | "get" => ok.then(|| register::Op::Read(number(operation.output))),
            "write" | "put" => Some(register::Op::Write(number(argument(operation, ok)))),
            "cas" if self.has_cas => match argument(operation, ok).array() {
                Some([from, to]) => Some(register::Op::Cas(number(from), number(to))),
                None => {
                    return Err(format!(
                        "cas takes [old new], not {}",
                        operation.input.brief()
                    ));
                }
            },
            "cas" => return Err("a history with cas needs the model cas-register".into()),
            _ if self.has_cas => return Err(unknown_function(operation, "read, write and cas")),
            _ => return Err(unknown_function(operation, "read and write")),
        })
    }

    fn check(
        &self,
        operations: &[Operation<Self::Op>],
        context: Context<'_>,
    ) -> Conclusion<String> {
        let model = register::Register::new(operations);
        context.search(&model, operations, |&state| brief(self.values.text(state)))
    }

    fn describe(&self, op: &Self::Op) -> String {
        let value = |number| brief(self.values.text(number));
        match *op {
            register::Op::Read(seen) => format!("read {}", value(seen)),
            register::Op::Write(new) => format!("write {}", value(new)),
            register::Op::Cas(old, new) => format!("cas [{} {}]", value(old), value(new)),
        }
    }

    fn bytes(&self) -> usize {
        self.values.bytes()
    }
}

/// Some clients choose what to write only once they are invoked, and report it on completion.
fn argument<'a>(operation: &jepsen::Operation<'a>, ok: bool) -> Value<'a> {
    if ok && operation.input.is_nil() {
        operation.output
    } else {
        operation.input
    }
}

fn as_text(value: Value<'_>) -> Option<Cow<'_, str>> {
    value.string().or_else(|| value.is_nil().then(Cow::default))
}

fn shown(text: &str) -> String {
    brief(&quoted(text))
}

pub struct Strings {
    texts: Numbering,
}

impl Object for Strings {
    type Op = kv::Op;

    fn new(options: &Options) -> Self {
        let text = Value::parse(&options.initial).ok().and_then(as_text);
        let texts = Numbering::starting_with(text.as_deref().unwrap_or(&options.initial));
        Self { texts }
    }

    fn decode(
        &mut self,
        operation: &jepsen::Operation<'_>,
        ok: bool,
    ) -> Result<Option<Self::Op>, String> {
        let (op, value): (fn(u32) -> kv::Op, _) = match operation.f {
            "get" | "read" if !ok => return Ok(None),
            "get" | "read" => (kv::Op::Get, operation.output),
            "put" | "write" => (kv::Op::Put, argument(operation, ok)),
            "append" => (kv::Op::Append, argument(operation, ok)),
            _ => return Err(unknown_function(operation, "get, put and append")),
        };
        match as_text(value) {
            Some(text) => Ok(Some(op(self.texts.number(&text)))),
            _ => Err(format!(
                "kv holds strings, not {}: the model register takes keys with any value",
                value.brief()
            )),
        }
    }

    fn check(
        &self,
        operations: &[Operation<Self::Op>],
        context: Context<'_>,
    ) -> Conclusion<String> {
        if !operations.iter().any(|o| matches!(o.op, kv::Op::Append(_))) {
            let operations = translated(operations, |op| match *op {
                kv::Op::Get(text) => register::Op::Read(text),
                kv::Op::Put(text) | kv::Op::Append(text) => register::Op::Write(text),
            });
            let model = register::Register::new(&operations);
            return context.search(&model, &operations, |&state| shown(self.texts.text(state)));
        }
        let texts: Vec<&str> = self.texts.texts().collect();
        let model = kv::Key::new(&texts, operations);
        context.search(&model, operations, |state| {
            match (model.known_text(state), model.is_unobserved(state)) {
                (text, false) => shown(&text),
                (text, true) if text.is_empty() => "a string that no get returned".into(),
                (text, true) => format!("{} and more that no get returned", shown(&text)),
            }
        })
    }

    fn describe(&self, op: &Self::Op) -> String {
        let (f, text) = match *op {
            kv::Op::Get(text) => ("get", text),
            kv::Op::Put(text) => ("put", text),
            kv::Op::Append(text) => ("append", text),
        };
        format!("{f} {}", shown(self.texts.text(text)))
    }

    fn bytes(&self) -> usize {
        self.texts.bytes()
    }
}
