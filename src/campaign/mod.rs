//! Many seeds and locks within a time budget.

mod junit;
mod merge;
mod shard;
mod summary;
mod verdict;

pub use junit::{JUNIT, write_junit};
pub use merge::load;
pub use shard::Shard;
pub use summary::{Doubt, Ending, Expectation, Group, Runs, Status, Subject, Summary};

/// One line for each run. It is also what marks a folder as a campaign's.
pub const RUNS: &str = "runs.jsonl";
