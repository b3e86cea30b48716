//! The built-in MySQL locks. The recipes keep the flaws that they circulate with.

mod get_lock;
mod lease;
mod pool;
mod row;
mod unique;

use crate::services::BuiltinLock;

pub const ALL: &[BuiltinLock] = &[unique::LOCK, row::LOCK, lease::LOCK, get_lock::LOCK];
