//! Many seeds and locks within a time budget.
//!
//! Options become a [`Plan`], [`conduct`] plays it into a folder, and [`load`] reads the
//! [`Summary`] of one such folder or of several shards'.

mod agenda;
mod child;
mod conduct;
mod junit;
mod ledger;
mod merge;
mod options;
mod pace;
mod plan;
mod seeds;
mod shard;
mod sources;
mod summary;
#[cfg(test)]
mod tests;
mod verdict;

pub use conduct::conduct;
pub use junit::{JUNIT, write_junit};
pub use ledger::Record;
pub use merge::load;
pub use options::{CampaignOptions, RunFlags};
pub use plan::{Entry, Plan};
pub use seeds::Seeds;
pub use shard::Shard;
pub use summary::{Doubt, Ending, Expectation, Group, Runs, Status, Subject, Summary};

/// One line for each run. It is also what marks a folder as a campaign's.
pub const RUNS: &str = "runs.jsonl";
