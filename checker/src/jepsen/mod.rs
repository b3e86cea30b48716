//! Checks a Jepsen history against a built-in model, and explains a failure.

mod load;
mod locks;
mod object;
mod registers;
mod report;
mod transactions;

use std::fmt;
use std::io::BufRead;
use std::str::FromStr;

use picklock_histories::ReadError;
use picklock_histories::jepsen::Syntax;

pub use report::{Counts, Neighbour, Report, Violation};

use crate::search::Limits;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModelName {
    Register,
    CasRegister,
    MultiRegister,
    Kv,
    Mutex,
    OwnedMutex,
    ReentrantMutex,
    FencedMutex,
    ReentrantFencedMutex,
    Semaphore,
}

impl ModelName {
    pub const ALL: [(Self, &str); 10] = [
        (Self::Register, "register"),
        (Self::CasRegister, "cas-register"),
        (Self::MultiRegister, "multi-register"),
        (Self::Kv, "kv"),
        (Self::Mutex, "mutex"),
        (Self::OwnedMutex, "owner-aware-mutex"),
        (Self::ReentrantMutex, "reentrant-mutex"),
        (Self::FencedMutex, "fenced-mutex"),
        (Self::ReentrantFencedMutex, "reentrant-fenced-mutex"),
        (Self::Semaphore, "semaphore"),
    ];

    /// Every name, for a message.
    pub fn choices() -> String {
        Self::ALL.map(|(_, name)| name).join(", ")
    }
}

impl fmt::Display for ModelName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(Self::ALL[*self as usize].1)
    }
}

impl FromStr for ModelName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = Self::ALL.iter().find(|(_, name)| *name == text);
        let unknown = || format!("choose one of {}", Self::choices());
        found.map(|(model, _)| *model).ok_or_else(unknown)
    }
}

#[derive(Clone, Debug)]
pub struct Options {
    pub model: ModelName,
    /// What every register or key starts as, in [canonical] EDN. For `kv`, nil is the empty string.
    ///
    /// [canonical]: picklock_histories::jepsen::Value::canonical
    pub initial: String,
    /// The size of a semaphore.
    pub permits: u32,
    /// How often the owner of a reentrant mutex may hold it at once.
    pub max_holds: u32,
}

impl Options {
    pub fn new(model: ModelName) -> Self {
        Self {
            model,
            initial: "nil".into(),
            permits: 2,
            max_holds: u32::MAX,
        }
    }
}

/// Reads the history, splits it by key and checks each part. The limits cover the reading too.
pub fn check(
    syntax: Syntax,
    input: &mut dyn BufRead,
    options: &Options,
    limits: &Limits<'_>,
) -> Result<Report, ReadError> {
    let check = match options.model {
        ModelName::Register | ModelName::CasRegister => load::check::<registers::Register>,
        ModelName::Kv => load::check::<registers::Strings>,
        ModelName::MultiRegister => load::check::<transactions::Registers>,
        _ => load::check::<locks::Lock>,
    };
    check(syntax, input, options, limits)
}
