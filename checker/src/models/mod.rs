//! The built-in models. Values, keys and owners are numbers here; [`crate::jepsen`] assigns them.

mod eager;
pub mod kv;
pub mod multi_register;
pub mod mutex;
pub mod owned_lock;
mod owners;
pub mod register;
#[cfg(test)]
mod tests;
mod unique_writes;
