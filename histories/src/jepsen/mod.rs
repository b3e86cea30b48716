//! Reads Jepsen's histories as a stream of operations: EDN, JSON and log lines.
//!
//! ```
//! use picklock_histories::jepsen::{self, Format, Syntax};
//!
//! let text = "{:process 0, :type :invoke, :f :read} {:process 0, :type :ok, :f :read, :value 3}";
//! let (format, input) = jepsen::recognise(text.as_bytes())?;
//! assert_eq!(format, Format::Jepsen(Syntax::Edn));
//! jepsen::read(Syntax::Edn, input, |operation| {
//!     assert_eq!(operation.to_string(), "read 3");
//!     Ok(())
//! })?;
//! # Ok::<(), picklock_histories::ReadError>(())
//! ```

mod edn;
mod entry;
mod format;
mod json;
mod log;
mod maps;
mod pairing;
#[cfg(test)]
mod tests;
mod value;

use std::io::BufRead;

pub use edn::parse_value;
pub use format::{Format, Syntax, recognise};
pub use pairing::{Operation, Place};
pub use value::Value;

use crate::ReadError;
use pairing::Pairing;

/// The longest map or log line. A line that holds many maps may be of any length.
pub const MAX_ENTRY_BYTES: usize = 16 << 20;

/// How a history ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ending {
    /// Where the history was cut short. What stands there was left out.
    pub torn_line: Option<u64>,
    /// A last log line that was read, though its number may have lost digits: nothing follows it.
    pub doubtful_line: Option<u64>,
}

/// Passes each client operation to `visit` when it completes, and at the end those that never did.
/// The order of the file is the order of events; times and the nemesis are ignored.
pub fn read(
    syntax: Syntax,
    input: impl BufRead,
    mut visit: impl FnMut(Operation) -> Result<(), ReadError>,
) -> Result<Ending, ReadError> {
    let mut input = input;
    let mut pairing = Pairing::new(&mut visit);
    let ending = match syntax {
        Syntax::Edn => maps::read(&mut input, edn::entry, &mut pairing),
        Syntax::Json => maps::read(&mut input, json::entry, &mut pairing),
        Syntax::Log => log::read(&mut input, &mut pairing),
    }?;
    pairing.finish()?;
    Ok(ending)
}
