//! What goes wrong: faults, seeded schedules, links and signals. Names no service and no lock.

pub mod fault;
pub mod inject;
pub mod link;
pub mod plan;
pub mod process;
pub mod scene;
pub mod step;

/// For `skip_serializing_if`, so that a schedule shows only what matters.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
