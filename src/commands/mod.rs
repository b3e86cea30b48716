//! One module for each command. They only parse and print.

pub mod audit;
pub mod check;
pub mod doctor;
pub mod list;
mod live;
pub mod replay;
pub mod run;
pub mod shrink;
