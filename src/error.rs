//! Tells the user's mistakes from the harness's troubles, since their exit statuses differ.

/// Bad usage or input. Any other error means that the harness could not do its job.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Misuse(pub String);

/// Returns a [`Misuse`] with a formatted message.
#[macro_export]
macro_rules! misuse {
    ($($message:tt)*) => {
        return Err($crate::error::Misuse(format!($($message)*)).into())
    };
}

pub trait OrMisuse<T> {
    /// Blames the error on the user's `input`.
    fn or_misuse(self, input: impl std::fmt::Display) -> anyhow::Result<T>;
}

impl<T, E: Into<anyhow::Error>> OrMisuse<T> for Result<T, E> {
    fn or_misuse(self, input: impl std::fmt::Display) -> anyhow::Result<T> {
        self.map_err(|error| Misuse(format!("{input}: {:#}", error.into())).into())
    }
}
