//! The built-in ZooKeeper locks. The recipes keep the flaws that they circulate with.

mod client;
mod fenced;
mod poll;
mod poll_limited;
mod queue;
mod queue_checked;
mod recipe;
mod session;
mod watch;

pub use session::{Session, insist};

use crate::services::BuiltinLock;

pub const ALL: &[BuiltinLock] = &[
    poll::LOCK,
    poll_limited::LOCK,
    watch::LOCK,
    queue::LOCK,
    queue_checked::LOCK,
    fenced::LOCK,
    client::LOCK,
];
