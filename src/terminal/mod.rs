//! What people see in a terminal.

pub mod finding;
pub mod linearizability;
mod timeline;
