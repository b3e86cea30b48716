//! Tests distributed locks on real servers under aimed faults.
//!
//! Data moves one way: [`options`] → [`schedule`] → [`run`] → history → verdict → [`terminal`].

pub mod audit;
pub mod campaign;
pub mod driver;
pub mod error;
pub mod options;
pub mod replay;
pub mod report;
pub mod run;
pub mod schedule;
pub mod services;
pub mod settings;
pub mod shrink;
pub mod terminal;
pub mod testing;
pub mod text;
pub mod tools;
pub mod vet;
