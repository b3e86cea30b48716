//! One line of a history, whatever its syntax.

use super::Value;
use crate::MAX_NESTING;

/// The fields that matter. One that is absent is nil.
#[derive(Debug, Default)]
pub struct Entry {
    pub process: Value,
    pub kind: Value,
    pub f: Value,
    pub key: Value,
    pub value: Value,
    /// Hazelcast's tests name the client here when an operation is not `ok`.
    pub debug: Value,
}

impl Entry {
    pub fn field(&mut self, name: &[u8]) -> Option<&mut Value> {
        Some(match name {
            b"process" => &mut self.process,
            b"type" => &mut self.kind,
            b"f" => &mut self.f,
            b"key" => &mut self.key,
            b"value" => &mut self.value,
            b"debug" => &mut self.debug,
            _ => return None,
        })
    }
}

#[derive(Debug)]
pub enum Flaw {
    /// The text ends too soon. More input may mend that.
    Short,
    Broken {
        offset: usize,
        cause: String,
    },
}

/// Fills in the entry that the text starts with and returns its length in bytes.
pub type ParseEntry = fn(&[u8], &mut Entry) -> Result<usize, Flaw>;

pub fn too_deep() -> String {
    format!("nested deeper than the limit of {MAX_NESTING} levels")
}
