//! Knossos's `mutex`, and the locks of Jepsen's Hazelcast tests.

use foldhash::HashMap;
use picklock_histories::jepsen::{self, Numbering, Value, brief};

use super::object::{Context, Object, described, translated, unknown_function};
use super::{ModelName, Options};
use crate::models::mutex;
use crate::models::owned_lock::{Exclusive, Holding, Op, Semaphore};
use crate::search::{Conclusion, Operation};

pub struct Lock {
    options: Options,
    /// A client by its name, or a process by a space and its number.
    owners: Numbering,
    /// The client that each process last named. An operation that never completes names none.
    clients: HashMap<u32, u32>,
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
        let places = [operation.output, operation.input, operation.debug];
        if let Some(client) = places.iter().find_map(|value| value.get("client")) {
            let owner = self.owners.number(&client.canonical());
            self.clients.insert(operation.process, owner);
            return owner;
        }
        let unnamed = || self.owners.number(&format!(" {}", operation.process));
        *self
            .clients
            .entry(operation.process)
            .or_insert_with(unnamed)
    }

    fn fence(&mut self, output: Value<'_>) -> Result<u64, String> {
        let fence = match output.get("fence").filter(|fence| !fence.is_nil()) {
            Some(fence) => fence
                .integer()
                .ok_or_else(|| format!("the fence {} is not an integer", fence.brief()))?,
            None => output.integer().unwrap_or(0),
        };
        self.saw_fence |= fence > 0;
        Ok(fence.try_into().unwrap_or(0))
    }

    fn name(&self, owner: u32, processes: &Numbering) -> String {
        let owner = self.owners.text(owner);
        match owner
            .strip_prefix(' ')
            .and_then(|number| number.parse().ok())
        {
            Some(process) => format!("process {}", brief(processes.text(process))),
            None => format!("client {}", brief(owner)),
        }
    }

    fn describe_holding(&self, state: &Holding, processes: &Numbering) -> String {
        let holder = match state.holds {
            0 => "free".into(),
            1 => format!("held by {}", self.name(state.owner, processes)),
            holds => format!(
                "held {holds} times by {}",
                self.name(state.owner, processes)
            ),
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

    fn decode(
        &mut self,
        operation: &jepsen::Operation<'_>,
        ok: bool,
    ) -> Result<Option<Op>, String> {
        let owner = self.owner(operation);
        Ok(Some(match operation.f {
            "acquire" if ok && self.is_fenced() => Op::Acquire {
                owner,
                fence: self.fence(operation.output)?,
            },
            "acquire" => Op::Acquire { owner, fence: 0 },
            "release" => Op::Release { owner },
            _ => return Err(unknown_function(operation, "acquire and release")),
        }))
    }

    fn untested(&self) -> Option<&'static str> {
        (self.is_fenced() && !self.saw_fence)
            .then_some("No acquire returned a fence, so fencing was not tested.")
    }

    fn check(&self, operations: &[Operation<Op>], context: Context<'_>) -> Conclusion<String> {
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
                return context.search(&Semaphore { permits }, operations, |owners| {
                    let names: Vec<_> = owners
                        .iter()
                        .map(|&owner| self.name(owner, context.processes))
                        .collect();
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
        context.search(
            &Exclusive {
                max_holds,
                has_fences,
            },
            operations,
            |state| self.describe_holding(state, context.processes),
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
        self.owners.bytes() + self.clients.capacity() * size_of::<(u32, u32)>()
    }
}
