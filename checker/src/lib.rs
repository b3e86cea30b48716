//! Judges lock histories and checks linearizability.

mod judgement;
pub mod locks;

pub use judgement::{Activity, Finding, Judgement, Kind, Span, Stats, Verdict};
