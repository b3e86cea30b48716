//! Splits a campaign among machines that never talk to each other.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

const MOST_SHARDS: u64 = 10_000;

/// `K/N`, with K from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    pub index: u64,
    pub count: u64,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// Counting the subject's place in spreads even a single seed over the shards.
    pub fn owns(self, place: usize, seed: u64) -> bool {
        (seed % self.count + place as u64) % self.count == self.index
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        match numbers {
            Some((_, count)) if !(1..=MOST_SHARDS).contains(&count) => {
                Err(format!("there can be 1 to {MOST_SHARDS} shards"))
            }
            Some((index, count)) if index < count => Ok(Self { index, count }),
            Some((_, count)) => Err(format!(
                "shards count from 0, so the last of {count} is {}/{count}",
                count - 1
            )),
            None => Err("a shard is written K/N, such as 0/4".into()),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.index, self.count)
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}
