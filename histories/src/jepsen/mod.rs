//! Reads Jepsen's histories as a stream of operations: EDN, JSON and log lines.
//!
//! ```
//! use picklock_histories::jepsen::{self, Format, Syntax};
//!
//! let text = "{:process 0, :type :invoke, :f :read} {:process 0, :type :ok, :f :read, :value 3}";
//! let (format, input) = jepsen::recognise(text.as_bytes())?;
//! assert_eq!(format, Format::Jepsen(Syntax::Edn));
//! jepsen::read(Syntax::Edn, input, |operation| {
//!     assert_eq!((operation.f, operation.output.integer()), ("read", Some(3)));
//!     Ok(())
//! })?;
//! # Ok::<(), picklock_histories::ReadError>(())
//! ```

mod format;
mod log;
mod maps;
mod numbering;
mod operation;
mod pairing;
mod scanner;
#[cfg(test)]
mod tests;
mod value;

use std::io::BufRead;

pub use format::{Format, Syntax, recognise};
pub use numbering::Numbering;
pub use operation::{Operation, Place, SavedOperation};
pub use value::{Value, brief, quoted};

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
/// The order of the file is the order of events; times and the nemesis are ignored. Returns the
/// names of the processes too.
pub fn read(
    syntax: Syntax,
    mut input: impl BufRead,
    mut visit: impl FnMut(&Operation<'_>) -> Result<(), ReadError>,
) -> Result<(Ending, Numbering), ReadError> {
    let mut pairing = Pairing::new(&mut visit, syntax == Syntax::Json);
    let ending = match syntax {
        Syntax::Log => log::read(&mut input, &mut pairing),
        _ => maps::read(&mut input, syntax == Syntax::Json, &mut pairing),
    }?;
    Ok((ending, pairing.finish()?))
}
