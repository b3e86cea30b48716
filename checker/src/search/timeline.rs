//! A history, laid out for sweeping.

use foldhash::HashMap;

use super::{Effect, Event, Hint, Model, Operation};

pub struct Timeline<'a, M: Model> {
    pub model: &'a M,
    pub operations: &'a [Operation<M::Op>],
    pub events: Vec<Event>,
    /// For a completed operation its slot. For an unknown one its kind, which equal ones share.
    pub places: Vec<u32>,
    /// The most completed operations that were open at once.
    pub concurrency: usize,
    hints: Vec<Hint>,
}

impl<'a, M: Model> Timeline<'a, M> {
    pub fn new(model: &'a M, operations: &'a [Operation<M::Op>], events: Vec<Event>) -> Self {
        let mut places = vec![0; operations.len()];
        let (mut free, mut slots) = (Vec::new(), 0);
        let mut kinds = HashMap::default();
        for event in &events {
            let operation = &operations[event.operation as usize];
            let place = &mut places[event.operation as usize];
            if event.completes {
                free.push(*place);
            } else if operation.completed.is_some() {
                *place = free.pop().unwrap_or(slots);
                slots = slots.max(*place + 1);
            } else {
                let next = kinds.len() as u32;
                *place = *kinds.entry(&operation.op).or_insert(next);
            }
        }
        Self {
            hints: model.hints(operations, &events),
            concurrency: slots as usize,
            model,
            operations,
            events,
            places,
        }
    }

    pub fn hint(&self, operation: u32) -> Hint {
        let hint = self.hints.get(operation as usize);
        hint.copied().unwrap_or_default()
    }

    pub fn candidate(&self, index: u32) -> Candidate<'a, M::Op> {
        let Operation { op, completed, .. } = &self.operations[index as usize];
        let hint = self.hint(index);
        Candidate {
            op,
            index,
            effect: self.model.effect(op),
            useful_until: hint.useful_until,
            likely_until: hint
                .likely_until
                .unwrap_or(completed.map_or(0, |_| u32::MAX)),
        }
    }
}

/// An operation that has been invoked, with what the sweep asks about it again and again.
pub struct Candidate<'a, Op> {
    pub op: &'a Op,
    pub index: u32,
    pub effect: Effect,
    pub useful_until: u32,
    pub likely_until: u32,
}

impl<Op> Copy for Candidate<'_, Op> {}

impl<Op> Clone for Candidate<'_, Op> {
    fn clone(&self) -> Self {
        *self
    }
}

/// Every invocation and completion, in order.
pub fn events<Op>(operations: &[Operation<Op>]) -> Vec<Event> {
    // Plain numbers sort fastest, and completions usually come sorted already.
    let sorted = |position: fn(&Operation<Op>) -> u32| {
        let pack = |(operation, index): (_, u64)| u64::from(position(operation)) << 32 | index;
        let mut packed: Vec<u64> = operations.iter().zip(0..).map(pack).collect();
        packed.sort_unstable();
        packed
    };
    assert!(
        operations
            .iter()
            .all(|operation| operation.invoked <= operation.deadline()),
        "an operation completes before it is invoked"
    );
    let unpack = |packed: u64, completes| Event {
        position: (packed >> 32) as u32,
        completes,
        operation: packed as u32,
    };
    let mut events = Vec::with_capacity(operations.len() * 2);
    let mut invocations = sorted(|operation| operation.invoked)
        .into_iter()
        .map(|packed| unpack(packed, false))
        .peekable();
    for completion in sorted(Operation::deadline)
        .into_iter()
        .map(|packed| unpack(packed, true))
    {
        while let Some(invocation) =
            invocations.next_if(|next| next.position <= completion.position)
        {
            events.push(invocation);
        }
        if completion.position < u32::MAX {
            events.push(completion);
        }
    }
    events
}
