//! Independent Redis servers, for Redlock.

mod redlock;

use super::ServiceKind;
use super::redis::{Standalone, launch};
use picklock_nemesis::fault::Kind;

pub static KIND: ServiceKind = ServiceKind {
    name: "redis-quorum",
    about: "Five or three independent servers, for Redlock",
    sizes: &[5, 3],
    clustered: false,
    faults: Kind::ALL,
    tools: &[launch::REDIS],
    locks: &[redlock::LOCK],
    start: |site| Box::pin(Standalone::start(site)),
    attach: Ok(&super::redis::attach::ATTACHMENT),
};
