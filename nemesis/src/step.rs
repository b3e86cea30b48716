//! Names for single messages, such as "the reply to the 1st create of an acquire".

use anyhow::{Context, Error};
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};
use strum::{Display, EnumString};

/// What a client is doing, which restarts the count of its messages.
#[derive(Clone, Copy, Debug, Display, EnumString, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Phase {
    #[strum(serialize = "an acquire")]
    Acquire,
    /// The rest of an acquire, from when the holder is told to release.
    #[strum(serialize = "a wake-up")]
    WakeUp,
    #[strum(serialize = "a cancel")]
    Cancel,
    #[strum(serialize = "a hold")]
    Hold,
    #[strum(serialize = "a release")]
    Release,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Step {
    pub phase: Phase,
    /// The request's name, or that of a message which the service sends unasked.
    pub name: String,
    pub reply: bool,
    /// From 1, among the phase's messages of this name.
    pub ordinal: u32,
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = match (self.ordinal % 100, self.ordinal % 10) {
            (11..=13, _) => "th",
            (_, 1) => "st",
            (_, 2) => "nd",
            (_, 3) => "rd",
            _ => "th",
        };
        let reply = if self.reply { "the reply to " } else { "" };
        write!(
            out,
            "{reply}the {}{suffix} {} of {}",
            self.ordinal, self.name, self.phase
        )
    }
}

impl FromStr for Step {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parse = || {
            let request = text.strip_prefix("the reply to ");
            let (ordinal, rest) = request
                .unwrap_or(text)
                .strip_prefix("the ")?
                .split_once(' ')?;
            let (name, phase) = rest.rsplit_once(" of ")?;
            Some(Self {
                phase: phase.parse().ok()?,
                name: name.to_owned(),
                reply: request.is_some(),
                ordinal: ordinal
                    .trim_end_matches(char::is_alphabetic)
                    .parse()
                    .ok()
                    .filter(|&n| n > 0)?,
            })
        };
        parse().with_context(|| {
            format!(
                "{text:?} is not a step. Write one like \"the reply to the 1st create of an acquire\", \
                 ending in: an acquire, a wake-up, a cancel, a hold or a release"
            )
        })
    }
}

impl From<Step> for String {
    fn from(step: Step) -> Self {
        step.to_string()
    }
}

impl TryFrom<String> for Step {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}
