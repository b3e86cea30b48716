//! Small numbers that stand for texts.

use std::hash::BuildHasher;

use hashbrown::HashTable;

/// Numbers texts from 0, in the order of their first appearance.
#[derive(Clone, Debug, Default)]
pub struct Numbering {
    all: String,
    ends: Vec<usize>,
    /// A hash and a number.
    table: HashTable<(u32, u32)>,
    hasher: foldhash::fast::RandomState,
}

const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

impl Numbering {
    pub fn starting_with(text: &str) -> Self {
        let mut numbering = Self::default();
        numbering.number(text);
        numbering
    }

    #[inline]
    pub fn number(&mut self, text: &str) -> u32 {
        let spread = |hash: u32| u64::from(hash).wrapping_mul(SPREAD);
        let hash = self.hasher.hash_one(text.as_bytes()) as u32;
        let is_it = |&(other, number): &(u32, u32)| other == hash && self.text(number) == text;
        if let Some(&(_, number)) = self.table.find(spread(hash), is_it) {
            return number;
        }
        let number = self.ends.len() as u32;
        self.all.push_str(text);
        self.ends.push(self.all.len());
        self.table
            .insert_unique(spread(hash), (hash, number), |&(hash, _)| spread(hash));
        number
    }

    #[inline]
    pub fn text(&self, number: u32) -> &str {
        let start = number
            .checked_sub(1)
            .map_or(0, |before| self.ends[before as usize]);
        &self.all[start..self.ends[number as usize]]
    }

    pub fn texts(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.ends.len() as u32).map(|number| self.text(number))
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        self.all.len() + 32 * self.ends.len()
    }
}
