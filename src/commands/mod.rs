//! One module for each command. They only parse and print.

pub mod audit;
pub mod campaign;
pub mod check;
pub mod completions;
pub mod doctor;
pub mod list;
mod live;
pub mod replay;
pub mod report;
pub mod run;
pub mod shrink;
pub mod vet;
