//! The lock verdicts: incidents told line by line, and random histories against the plain rules.

mod causes;
mod drawings;
mod explanations;
#[path = "../common/heap.rs"]
mod heap;
mod incidents;
mod limits;
mod properties;
mod random;
mod rules;
mod story;
mod sums;
