//! Tests distributed locks on real servers under aimed faults.

pub mod terminal;
