//! Judges lock histories and checks linearizability.
