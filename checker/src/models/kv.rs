//! One key of a store of strings, with get, put and append.
//!
//! No string is ever built. A string matters only as the start of what some get returned, and
//! those that start alike are neighbours once sorted. So a state is a range of them.

use crate::search::{Effect, Model, Operation};

/// Each number is an index into the model's texts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Get(u32),
    Put(u32),
    Append(u32),
}

/// The string is the first `length` bytes of each result in `from..to`. If that range is empty,
/// it began with the first `length` bytes of result `from`, and went on as no result does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Prefix {
    from: u32,
    to: u32,
    length: u32,
}

pub struct Key<'a> {
    texts: &'a [&'a str],
    /// What gets returned, sorted.
    results: Vec<&'a [u8]>,
    /// By text, for those of gets and puts: the state that holds just that.
    states: Vec<Prefix>,
}

impl<'a> Key<'a> {
    /// The model for these operations only. It starts as `texts[0]`, and the texts must differ.
    pub fn new(texts: &'a [&'a str], operations: &[Operation<Op>]) -> Self {
        let (mut got, mut whole) = (vec![false; texts.len()], vec![false; texts.len()]);
        whole[0] = true;
        for operation in operations {
            match operation.op {
                Op::Get(text) => (got[text as usize], whole[text as usize]) = (true, true),
                Op::Put(text) => whole[text as usize] = true,
                Op::Append(_) => {}
            }
        }
        let mut sorted: Vec<usize> = (0..texts.len()).filter(|&text| whole[text]).collect();
        sorted.sort_by_key(|&text| texts[text]);
        let (mut results, mut states) = (Vec::new(), vec![Prefix::default(); texts.len()]);
        // The texts that the current one starts with, shortest first.
        let mut starts: Vec<usize> = Vec::new();
        for next in sorted.into_iter().map(Some).chain([None]) {
            let count = results.len() as u32;
            let goes_on =
                |start: usize| next.is_some_and(|next| texts[next].starts_with(texts[start]));
            while let Some(start) = starts.pop_if(|start| !goes_on(*start)) {
                states[start].to = count;
                if states[start].from == count {
                    states[start] = Prefix::default();
                }
            }
            let Some(text) = next else { break };
            starts.push(text);
            (states[text].from, states[text].length) = (count, texts[text].len() as u32);
            if got[text] {
                results.push(texts[text].as_bytes());
            }
        }
        Self {
            texts,
            results,
            states,
        }
    }

    /// The string, or its start if the state [is unobserved](Model::is_unobserved).
    pub fn known_text(&self, state: &Prefix) -> String {
        let result = self
            .results
            .get(state.from as usize)
            .copied()
            .unwrap_or_default();
        String::from_utf8_lossy(&result[..state.length as usize]).into_owned()
    }

    fn append(&self, state: Prefix, suffix: &[u8]) -> Prefix {
        if state.from == state.to {
            return state;
        }
        let start = state.length as usize;
        let next = |result: &'a [u8]| &result[start..result.len().min(start + suffix.len())];
        let results = &self.results[state.from as usize..state.to as usize];
        let lower = results.partition_point(|result| next(result) < suffix);
        if results
            .get(lower)
            .is_none_or(|result| next(result) != suffix)
        {
            return Prefix {
                to: state.from,
                ..state
            };
        }
        let equal = results[lower..].partition_point(|result| next(result) == suffix);
        Prefix {
            from: state.from + lower as u32,
            to: state.from + (lower + equal) as u32,
            length: state.length + suffix.len() as u32,
        }
    }
}

impl Model for Key<'_> {
    type State = Prefix;
    type Op = Op;

    fn initial(&self) -> Prefix {
        self.states[0]
    }

    #[inline]
    fn step(&self, state: &Prefix, op: &Op) -> Option<Prefix> {
        match *op {
            Op::Get(text) => (self.states[text as usize] == *state).then_some(*state),
            Op::Put(text) => Some(self.states[text as usize]),
            Op::Append(text) => Some(self.append(*state, self.texts[text as usize].as_bytes())),
        }
    }

    fn effect(&self, op: &Op) -> Effect {
        match op {
            Op::Get(_) => Effect::Read,
            Op::Put(_) => Effect::Overwrite,
            Op::Append(_) => Effect::Blind,
        }
    }

    fn state_after(&self, op: &Op) -> Option<Prefix> {
        match *op {
            Op::Get(text) | Op::Put(text) => Some(self.states[text as usize]),
            Op::Append(_) => None,
        }
    }

    fn is_unobserved(&self, state: &Prefix) -> bool {
        state.from == state.to
    }
}
