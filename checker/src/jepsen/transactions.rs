//! The model `multi-register`.

use picklock_histories::jepsen::{self, Numbering, Value, brief};

use super::Options;
use super::object::{Context, Object, translated, unknown_function};
use crate::models::multi_register::{Access, MultiRegister};
use crate::search::{Conclusion, Operation};

pub struct Registers {
    names: Numbering,
    values: Numbering,
    accesses: usize,
}

impl Object for Registers {
    type Op = Vec<Access>;

    fn new(options: &Options) -> Self {
        Self {
            names: Numbering::default(),
            values: Numbering::starting_with(&options.initial),
            accesses: 0,
        }
    }

    fn can_be_keyed(_: &str, [_, second]: [Value<'_>; 2]) -> bool {
        second
            .items()
            .is_some_and(|mut steps| steps.all(|step| step.items().is_some()))
    }

    fn decode(
        &mut self,
        operation: &jepsen::Operation<'_>,
        ok: bool,
    ) -> Result<Option<Self::Op>, String> {
        if !matches!(operation.f, "txn" | "read" | "write") {
            return Err(unknown_function(operation, "txn"));
        }
        let steps = if ok {
            operation.output
        } else {
            operation.input
        };
        let malformed = || {
            format!(
                "expected [[:read key value] [:write key value]], not {}",
                steps.brief()
            )
        };
        let mut transaction = Vec::new();
        for step in steps.items().ok_or_else(malformed)? {
            let [f, name, value] = step.array().ok_or_else(malformed)?;
            let writes = match f.name() {
                Some("read" | "r") => false,
                Some("write" | "w") => true,
                _ => return Err(malformed()),
            };
            if writes || ok {
                let register = self.names.number(&name.canonical());
                let value = self.values.number(&value.canonical());
                transaction.push(Access {
                    writes,
                    register,
                    value,
                });
            }
        }
        self.accesses += transaction.len();
        Ok((!transaction.is_empty()).then_some(transaction))
    }

    /// Registers that no chain of transactions connects are independent.
    fn split(&self, operations: &[Operation<Self::Op>]) -> Option<Vec<u32>> {
        let mut parents: Vec<u32> = (0..self.names.texts().len() as u32).collect();
        for operation in operations {
            let first = root(&mut parents, operation.op[0].register);
            for access in &operation.op {
                let other = root(&mut parents, access.register);
                parents[other as usize] = first;
            }
        }
        Some(
            operations
                .iter()
                .map(|o| root(&mut parents, o.op[0].register))
                .collect(),
        )
    }

    fn check(
        &self,
        operations: &[Operation<Self::Op>],
        context: Context<'_>,
    ) -> Conclusion<String> {
        let mut used: Vec<u32> = operations
            .iter()
            .flat_map(|o| &o.op)
            .map(|a| a.register)
            .collect();
        used.sort_unstable();
        used.dedup();
        let renumber = |access: &Access| Access {
            register: used.partition_point(|&other| other < access.register) as u32,
            ..*access
        };
        let operations = translated(operations, |op| op.iter().map(renumber).collect());
        let model = MultiRegister {
            registers: used.len(),
        };
        context.search(&model, &operations, |state| {
            let entry =
                |(&name, &value)| format!("{} {}", self.names.text(name), self.values.text(value));
            let entries: Vec<_> = used.iter().zip(state).map(entry).collect();
            brief(&format!("{{{}}}", entries.join(", ")))
        })
    }

    fn describe(&self, transaction: &Self::Op) -> String {
        let step = |access: &Access| {
            let f = if access.writes { "write" } else { "read" };
            format!(
                "[:{f} {} {}]",
                self.names.text(access.register),
                self.values.text(access.value)
            )
        };
        let steps: Vec<_> = transaction.iter().map(step).collect();
        brief(&format!("txn [{}]", steps.join(" ")))
    }

    fn bytes(&self) -> usize {
        self.names.bytes() + self.values.bytes() + self.accesses * 4 * size_of::<Access>()
    }
}

fn root(parents: &mut [u32], mut register: u32) -> u32 {
    while parents[register as usize] != register {
        let grandparent = parents[parents[register as usize] as usize];
        parents[register as usize] = grandparent;
        register = grandparent;
    }
    register
}
