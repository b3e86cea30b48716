//! What a history is made of.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The first line of a history: the terms that the lock is judged by.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    pub promise: Promise,
    pub lease_ms: u64,
    /// How long an operation may stay open once nothing stands in its way.
    pub recovery_ms: u64,
    /// How many processes may hold the exclusive mode at once.
    #[serde(default = "one_permit")]
    pub permits: u32,
}

fn one_permit() -> u32 {
    1
}

/// Which faults may excuse two holders at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Promise {
    /// None.
    Strict,
    /// A pause of the holder or the expiry of its session, if it gives up within a lease.
    Lease,
    /// Any fault on the holder or a server, if its token is the lower one.
    Fenced,
}

#[derive(Debug, thiserror::Error)]
#[error("unknown promise {0:?}: choose strict, lease or fenced")]
pub struct UnknownPromise(String);

impl FromStr for Promise {
    type Err = UnknownPromise;

    fn from_str(name: &str) -> Result<Self, UnknownPromise> {
        [Self::Strict, Self::Lease, Self::Fenced]
            .into_iter()
            .find(|promise| promise.to_string() == name)
            .ok_or_else(|| UnknownPromise(name.to_owned()))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Exclusive,
    Shared,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Function {
    Acquire,
    /// Asks whether the application still believes that it holds the lock.
    Held,
    Release,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Invoke,
    Ok,
    /// It definitely did not happen.
    Fail,
    /// Nobody knows whether it happened.
    Info,
}

macro_rules! display_as_serialized {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(formatter)
            }
        }
    )*};
}
display_as_serialized!(Promise, Mode, Function, Outcome);

/// One line of a history after the header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event<'a> {
    /// Nanoseconds on the harness's monotonic clock.
    pub time: u64,
    pub what: What<'a>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum What<'a> {
    Operation(Operation<'a>),
    /// A fault is about to be injected.
    Start(Fault),
    /// The fault is healed, and the service answers again.
    Stop {
        id: u64,
    },
    /// The fault is over and turned out to have no effect.
    Missed {
        id: u64,
    },
    /// The run is over.
    End,
    /// Any other nemesis line. It only moves time on.
    Note,
}

/// The invocation or completion of a request to the lock.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operation<'a> {
    /// The worker, which has one operation open at a time.
    pub process: u64,
    /// The worker's operating-system process, which faults name.
    pub client: u64,
    pub outcome: Outcome,
    pub f: Function,
    pub lock: Cow<'a, str>,
    pub mode: Mode,
    pub timeout_ms: Option<u64>,
    /// The fencing token: any `i64` or `u64`.
    pub token: Option<i128>,
    pub error: Option<Cow<'a, str>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Fault {
    /// Pairs the fault with its stop.
    pub id: u64,
    /// Its name, such as `pause`.
    pub fault: String,
    #[serde(default)]
    pub clients: Vec<u64>,
    #[serde(default)]
    pub servers: Vec<u64>,
    /// A clause in the past tense, such as "client 2 was cut off from every server".
    pub detail: Option<String>,
    /// It happened by itself; the nemesis did not inject it.
    #[serde(default)]
    pub unplanned: bool,
}

impl Event<'_> {
    /// Detaches the event from the line that it was read from.
    pub fn into_owned(self) -> Event<'static> {
        let what = match self.what {
            What::Operation(operation) => What::Operation(Operation {
                lock: operation.lock.into_owned().into(),
                error: operation.error.map(|error| error.into_owned().into()),
                ..operation
            }),
            What::Start(fault) => What::Start(fault),
            What::Stop { id } => What::Stop { id },
            What::Missed { id } => What::Missed { id },
            What::End => What::End,
            What::Note => What::Note,
        };
        Event {
            time: self.time,
            what,
        }
    }
}
