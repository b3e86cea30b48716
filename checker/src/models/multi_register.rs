//! Several registers, read and written in transactions.

use smallvec::{SmallVec, smallvec};

use crate::search::{Effect, Model};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub writes: bool,
    pub register: u32,
    pub value: u32,
}

pub type Values = SmallVec<[u32; 4]>;

/// Every register starts at 0.
pub struct MultiRegister {
    pub registers: usize,
}

impl Model for MultiRegister {
    type State = Values;
    type Op = Vec<Access>;

    fn initial(&self) -> Values {
        smallvec![0; self.registers]
    }

    fn step(&self, state: &Values, transaction: &Vec<Access>) -> Option<Values> {
        let differs = |access: &Access| state[access.register as usize] != access.value;
        if transaction
            .iter()
            .take_while(|access| !access.writes)
            .any(differs)
        {
            return None;
        }
        let mut state = Values::from_slice(state);
        for access in transaction {
            let value = &mut state[access.register as usize];
            if !access.writes && *value != access.value {
                return None;
            }
            *value = access.value;
        }
        Some(state)
    }

    fn effect(&self, transaction: &Vec<Access>) -> Effect {
        match transaction.iter().filter(|access| access.writes).count() {
            0 => Effect::Read,
            writes if writes < transaction.len() => Effect::Update,
            _ if self.state_after(transaction).is_some() => Effect::Overwrite,
            _ => Effect::Blind,
        }
    }

    fn state_after(&self, transaction: &Vec<Access>) -> Option<Values> {
        let last_value = |register| {
            let access = transaction
                .iter()
                .rfind(|access| access.register == register)?;
            Some(access.value)
        };
        (0..self.registers as u32).map(last_value).collect()
    }

    fn heap_bytes(&self, state: &Values) -> usize {
        if state.spilled() {
            size_of_val(&state[..])
        } else {
            0
        }
    }
}
