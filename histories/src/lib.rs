//! Reads and writes picklock's histories, and reads Jepsen's.

mod event;
pub mod jepsen;
mod lines;
mod reader;
mod record;
mod writer;

pub use event::{
    Event, Fault, Function, Header, Mode, Operation, Outcome, Promise, UnknownPromise, What,
};
pub use lines::{Line, Lines, MAX_LINE_BYTES, MAX_NESTING, ReadError};
pub use reader::Reader;
pub use writer::Writer;

/// The version of picklock's own format.
pub const VERSION: u64 = 1;
