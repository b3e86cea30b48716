//! Knossos's `mutex`, and the locks of Jepsen's Hazelcast tests.

use foldhash::HashMap;
use picklock_histories::jepsen::{self, Value};

use super::object::{Budget, Numbering, Object, described, translated, unknown_function};
use super::{ModelName, Options};
use crate::models::mutex;
use crate::models::owned_lock::{Exclusive, Holding, Op, Semaphore};
use crate::search::{Conclusion, Operation};

pub struct Lock {
    options: Options,
    owners: Numbering,
    /// The client that each process last named. An operation that never completes names none.
    clients: HashMap<Value, u32>,
    saw_fence: bool,
}

impl Lock {
    fn is_fenced(&self) -> bool {
        matches!(
            self.options.model,
            ModelName::FencedMutex | ModelName::ReentrantFencedMutex
        )
    }

    fn owner(&mut self, operation: &jepsen::Operation) -> u32 {
        if self.options.model == ModelName::Mutex {
            return 0;
        }
        let places = [&operation.output, &operation.input, &operation.debug];
        if let Some(client) = places.iter().find_map(|value| value.get("client")) {
            let owner = self.owners.number(client.clone());
            self.clients.insert(operation.process.clone(), owner);
            return owner;
        }
        let named = self.clients.get(&operation.process).copied();
        // The list keeps a process apart from a client of the same name.
        named.unwrap_or_else(|| {
            let owner = self
                .owners
                .number(Value::List(vec![operation.process.clone()]));
            self.clients.insert(operation.process.clone(), owner);
            owner
        })
    }

    fn fence(&mut self, output: &Value) -> Result<u64, String> {
        let fence = match output {
            Value::Map(_) => output.get("fence").unwrap_or(&Value::Nil),
            Value::Int(_) => output,
            _ => &Value::Nil,
        };
        let fence = match fence {
            Value::Nil => 0,
            Value::Int(fence) => u64::try_from(*fence).unwrap_or(0),
            other => return Err(format!("the fence {} is not an integer", other.brief())),
        };
        self.saw_fence |= fence > 0;
        Ok(fence)
    }

    fn name(&self, owner: u32) -> String {
        match self.owners.value(owner) {
            Value::List(process) if process.len() == 1 => format!("process {}", process[0].brief()),
            client => format!("client {}", client.brief()),
        }
    }

    fn describe_holding(&self, state: &Holding) -> String {
        let holder = match state.holds {
            0 => "free".into(),
            1 => format!("held by {}", self.name(state.owner)),
            holds => format!("held {holds} times by {}", self.name(state.owner)),
        };
        match state.highest_fence {
            0 => holder,
            fence => format!("{holder} (highest fence {fence})"),
        }
    }
}

impl Object for Lock {
    type Op = Op;

    fn new(options: &Options) -> Self {
        Self {
            options: options.clone(),
            owners: Numbering::default(),
            clients: HashMap::default(),
            saw_fence: false,
        }
    }

    fn decode(&mut self, operation: jepsen::Operation, ok: bool) -> Result<Option<Op>, String> {
        let owner = self.owner(&operation);
        Ok(Some(match operation.function() {
            "acquire" if ok && self.is_fenced() => Op::Acquire {
                owner,
                fence: self.fence(&operation.output)?,
            },
            "acquire" => Op::Acquire { owner, fence: 0 },
            "release" => Op::Release { owner },
            _ => return Err(unknown_function(&operation, "acquire and release")),
        }))
    }

    fn untested(&self) -> Option<&'static str> {
        (self.is_fenced() && !self.saw_fence)
            .then_some("No acquire returned a fence, so fencing was not tested.")
    }

    fn check(&self, operations: &[Operation<Op>], budget: Budget<'_>) -> Conclusion<String> {
        let max_holds = match self.options.model {
            ModelName::Mutex => {
                let operations = translated(operations, |op| match op {
                    Op::Acquire { .. } => mutex::Op::Acquire,
                    Op::Release { .. } => mutex::Op::Release,
                });
                let describe = |&held: &bool| if held { "held" } else { "free" }.into();
                return described(mutex::check(&operations), describe);
            }
            ModelName::Semaphore => {
                let permits = self.options.permits;
                return budget.search(&Semaphore { permits }, operations, |owners| {
                    let names: Vec<_> = owners.iter().map(|&owner| self.name(owner)).collect();
                    match names.is_empty() {
                        true => "free".into(),
                        false => format!("held by {}", names.join(" and ")),
                    }
                });
            }
            ModelName::ReentrantMutex | ModelName::ReentrantFencedMutex => self.options.max_holds,
            _ => 1,
        };
        let has_fences = self.saw_fence;
        budget.search(
            &Exclusive {
                max_holds,
                has_fences,
            },
            operations,
            |state| self.describe_holding(state),
        )
    }

    fn describe(&self, op: &Op) -> String {
        match op {
            Op::Acquire { fence: 0, .. } => "acquire".into(),
            Op::Acquire { fence, .. } => format!("acquire with fence {fence}"),
            Op::Release { .. } => "release".into(),
        }
    }

    fn bytes(&self) -> usize {
        self.owners.bytes + self.clients.capacity() * size_of::<(Value, u32)>()
    }
}
