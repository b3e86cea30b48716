//! Judges lock histories and checks linearizability.

pub mod jepsen;
mod judgement;
pub mod locks;
pub mod models;
pub mod search;

pub use judgement::{Activity, Finding, Judgement, Kind, Span, Stats, Verdict};
