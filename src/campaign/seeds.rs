//! Lists of seeds, such as `1-30,77`.

use serde::Deserialize;
use std::collections::BTreeSet;
use std::str::FromStr;

const MOST_SEEDS: usize = 100_000;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Seeds(BTreeSet<u64>);

impl Seeds {
    pub fn iter(&self) -> impl Iterator<Item = u64> {
        self.0.iter().copied()
    }
}

impl FromStr for Seeds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut seeds = Vec::new();
        for part in text.split(',') {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            let (Ok(first), Ok(last)) = (first.trim().parse::<u64>(), last.trim().parse()) else {
                return Err(format!(
                    "{part:?} is neither a seed nor a range such as 1-30"
                ));
            };
            if first > last {
                return Err(format!("the range {part} runs backwards"));
            }
            if last - first >= (MOST_SEEDS - seeds.len()) as u64 {
                return Err(format!(
                    "at most {MOST_SEEDS} seeds can be listed; --seed N counts up without end"
                ));
            }
            seeds.extend(first..=last);
        }
        Ok(Self(seeds.into_iter().collect()))
    }
}

impl TryFrom<String> for Seeds {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
