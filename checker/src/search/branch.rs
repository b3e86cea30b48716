//! The ways in which a history can have gone so far.

use std::hash::{BuildHasher, Hash};
use std::rc::Rc;

use foldhash::fast::FixedState;

use super::slots::Slots;

/// One way. Its size depends on the number of open operations, not on the history's length.
#[derive(Clone)]
pub struct Branch<State, const WORDS: usize> {
    pub state: State,
    /// Open operations that must still be placed.
    pub owed: Slots<WORDS>,
    /// Open operations, reads aside, that may still be placed. One that is usable but not owed
    /// could have happened unseen, just before an overwrite.
    pub usable: Slots<WORDS>,
    pub spent: Spent,
    /// How often this branch went against the model's guesses.
    pub regret: u32,
    /// The operation that left this state, or `u32::MAX`.
    pub author: u32,
    /// Its last step was blind and nothing has observed it, so an overwrite would make it pointless.
    pub unseen: bool,
}

impl<State: Eq, const WORDS: usize> Branch<State, WORDS> {
    /// Whether everything that can follow `other` can follow this branch.
    fn covers(&self, other: &Self) -> bool {
        (self.owed - other.owed).is_empty()
            && (other.usable - self.usable).is_empty()
            && self.state == other.state
            && self.spent.is_within(&other.spent)
    }
}

/// The kinds of the unknown operations that a branch has placed: a sorted multiset.
#[derive(Clone, Default)]
pub struct Spent(Option<Rc<[u32]>>);

impl Spent {
    pub fn kinds(&self) -> &[u32] {
        self.0.as_deref().unwrap_or_default()
    }

    pub fn count(&self, kind: u32) -> u32 {
        self.kinds().iter().filter(|&&spent| spent == kind).count() as u32
    }

    pub fn with(&self, kind: u32) -> Self {
        let (lower, higher) = self
            .kinds()
            .split_at(self.kinds().partition_point(|&k| k < kind));
        Self(Some(
            lower.iter().chain(&[kind]).chain(higher).copied().collect(),
        ))
    }

    pub fn remove(&mut self, kind: u32, count: u32) {
        if count > 0 {
            let at = self.kinds().partition_point(|&k| k < kind);
            let rest = [&self.kinds()[..at], &self.kinds()[at + count as usize..]].concat();
            self.0 = (!rest.is_empty()).then(|| rest.into());
        }
    }

    fn is_within(&self, other: &Self) -> bool {
        let mut others = other.kinds().iter();
        let mut kinds = self.kinds().iter();
        kinds.len() <= others.len() && kinds.all(|k| others.find(|&o| o >= k) == Some(k))
    }
}

const END: u32 = u32::MAX;
const FEW: usize = 8;

/// Branches of which none covers another.
pub struct Branches<State, const WORDS: usize> {
    /// `None` where a branch was covered by a later one.
    all: Vec<Option<Branch<State, WORDS>>>,
    /// Once there are more than a few: hash chains of the branches that may cover each other.
    heads: Vec<u32>,
    links: Vec<u32>,
    /// Branches that differ in whether they owe one of these cannot cover each other.
    rigid: Slots<WORDS>,
}

impl<State: Eq + Hash, const WORDS: usize> Branches<State, WORDS> {
    pub fn new() -> Self {
        Self {
            all: Vec::new(),
            heads: Vec::new(),
            links: Vec::new(),
            rigid: Slots::NONE,
        }
    }

    pub fn reset(&mut self, rigid: Slots<WORDS>) {
        self.all.clear();
        self.heads.clear();
        self.rigid = rigid;
    }

    /// Counts covered branches too, so that an index stays valid.
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn get(&self, index: usize) -> Option<&Branch<State, WORDS>> {
        self.all[index].as_ref()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Branch<State, WORDS>> {
        self.all.iter().flatten()
    }

    pub fn drain(&mut self) -> impl Iterator<Item = Branch<State, WORDS>> {
        self.all.drain(..).flatten()
    }

    /// Adds a branch unless it is covered, and counts the comparisons in `work`.
    pub fn insert(&mut self, mut branch: Branch<State, WORDS>, work: &mut usize) -> bool {
        if self.all.len() < FEW {
            if self.all.iter_mut().any(|old| absorbs(old, &mut branch)) {
                return false;
            }
        } else {
            if self.all.len() >= self.heads.len() {
                self.rehash();
            }
            let chain = self.chain(&branch);
            let mut previous = END;
            let mut at = self.heads[chain];
            while at != END {
                *work += 1;
                if absorbs(&mut self.all[at as usize], &mut branch) {
                    return false;
                }
                let next = self.links[at as usize];
                match (&self.all[at as usize], previous) {
                    (Some(_), _) => previous = at,
                    (None, END) => self.heads[chain] = next,
                    (None, _) => self.links[previous as usize] = next,
                }
                at = next;
            }
            self.link(chain, self.all.len());
        }
        self.all.push(Some(branch));
        true
    }

    fn chain(&self, branch: &Branch<State, WORDS>) -> usize {
        let hash = FixedState::default().hash_one((&branch.state, branch.owed & self.rigid));
        hash as usize & (self.heads.len() - 1)
    }

    fn link(&mut self, chain: usize, index: usize) {
        self.links[index] = std::mem::replace(&mut self.heads[chain], index as u32);
    }

    fn rehash(&mut self) {
        self.heads.clear();
        self.heads.resize(self.all.len() * 4, END);
        self.links.resize(self.heads.len(), END);
        for index in 0..self.all.len() {
            if let Some(branch) = &self.all[index] {
                self.link(self.chain(branch), index);
            }
        }
    }
}

/// True if `old` covers `new`. If `new` covers `old`, that is dropped.
#[inline]
fn absorbs<State: Eq, const WORDS: usize>(
    old: &mut Option<Branch<State, WORDS>>,
    new: &mut Branch<State, WORDS>,
) -> bool {
    let Some(kept) = old else { return false };
    if kept.covers(new) {
        kept.regret = kept.regret.min(new.regret);
        return true;
    }
    if new.covers(kept) {
        new.regret = new.regret.min(kept.regret);
        *old = None;
    }
    false
}
