//! What the two SQL services have in common.

mod connections;
mod framing;
mod statement;
mod template;
#[cfg(test)]
mod testing;

pub use connections::{Connection, Connections};
pub use framing::{Cut, Framed, Framing};
pub use statement::label;
pub use template::{Template, output};
#[cfg(test)]
pub use testing::{names, survives_noise};

/// The name of the account and of its database.
pub const ACCOUNT: &str = "picklock";
pub const MAX_CONNECTIONS: usize = 1200;

pub fn user_id() -> u32 {
    // SAFETY: a plain system call.
    unsafe { libc::geteuid() }
}
