//! The built-in Redis locks. The recipes keep the flaws that they circulate with.

mod connection;
mod lease;
mod leased;
mod owner;
mod recipe;
mod set_nx;
mod setnx;
mod setnx_expire;

pub use connection::{Address, Connection, Locate};
pub use lease::{OneServer, give_up, renew};
pub use leased::{Keeper, Leased};

use crate::services::BuiltinLock;

pub const ALL: &[BuiltinLock] = &[
    setnx::LOCK,
    setnx_expire::LOCK,
    set_nx::LOCK,
    owner::LOCK,
    lease::LOCK,
];
