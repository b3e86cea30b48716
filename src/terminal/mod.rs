//! What people see in a terminal.

pub mod finding;
pub mod linearizability;
pub mod matrix;
pub mod progress;
mod timeline;
pub mod words;
