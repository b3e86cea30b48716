//! What people see in a terminal.

pub mod finding;
mod timeline;
