//! Locks that only their owner can release: plain, reentrant, fenced, and the semaphore.
//! Tables grow with the largest owner, so number the owners densely.

use smallvec::SmallVec;

use super::eager;
use super::owners::{hints, overdrawn};
use crate::search::{Event, Hint, Model, Operation};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The fence is 0 if there is none or it is not known.
    Acquire {
        owner: u32,
        fence: u64,
    },
    Release {
        owner: u32,
    },
}

impl Op {
    pub fn owner(self) -> u32 {
        let (Self::Acquire { owner, .. } | Self::Release { owner }) = self;
        owner
    }
}

/// One owner at a time. Fences rise from hold to hold, and a re-entry repeats its hold's fence.
pub struct Exclusive {
    /// How often the owner may hold it at once: 1 unless it is reentrant.
    pub max_holds: u32,
    /// Whether any acquire of the history has a fence.
    pub has_fences: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Holding {
    /// 0 while `holds` is.
    pub owner: u32,
    pub holds: u32,
    /// Whether this hold's fence is known. If so it is the highest.
    pub fenced: bool,
    pub highest_fence: u64,
}

impl Model for Exclusive {
    type State = Holding;
    type Op = Op;

    fn initial(&self) -> Holding {
        Holding::default()
    }

    #[inline]
    fn step(&self, state: &Holding, op: &Op) -> Option<Holding> {
        let Holding {
            holds,
            fenced,
            highest_fence,
            ..
        } = *state;
        if holds > 0 && state.owner != op.owner() {
            return None;
        }
        match *op {
            Op::Acquire { owner, fence } => {
                let fits = if fenced {
                    fence == highest_fence
                } else {
                    fence > highest_fence
                };
                (holds < self.max_holds && (fence == 0 || fits)).then(|| Holding {
                    owner,
                    holds: holds + 1,
                    fenced: fenced || fence > 0,
                    highest_fence: highest_fence.max(fence),
                })
            }
            Op::Release { .. } => match holds.checked_sub(1)? {
                0 => Some(Holding {
                    highest_fence,
                    ..Holding::default()
                }),
                holds => Some(Holding { holds, ..*state }),
            },
        }
    }

    fn certain_pass(&self, operations: &[Operation<Op>], events: &[Event]) -> bool {
        eager::fits(self, operations, events)
    }

    fn certain_failure(&self, operations: &[Operation<Op>], events: &[Event]) -> Option<u32> {
        overdrawn(operations, events, 1, |holds| {
            holds.div_ceil(self.max_holds)
        })
    }

    fn state_after(&self, op: &Op) -> Option<Holding> {
        let free = Holding::default();
        match *op {
            _ if self.max_holds > 1 => None,
            Op::Acquire { fence, .. } if fence > 0 || !self.has_fences => self.step(&free, op),
            _ => (!self.has_fences).then_some(free),
        }
    }

    fn hints(&self, operations: &[Operation<Op>], events: &[Event]) -> Vec<Hint> {
        hints(operations, events)
    }
}

/// Its state lists the owner of each permit that is taken, sorted.
pub struct Semaphore {
    pub permits: u32,
}

impl Model for Semaphore {
    type State = SmallVec<[u32; 4]>;
    type Op = Op;

    fn initial(&self) -> Self::State {
        SmallVec::new()
    }

    fn step(&self, owners: &Self::State, op: &Op) -> Option<Self::State> {
        let (before, after) = owners.split_at(owners.partition_point(|&o| o < op.owner()));
        let (added, after) = match op {
            Op::Acquire { owner, .. } if owners.len() < self.permits as usize => {
                (Some(owner), after)
            }
            Op::Release { owner } if after.first() == Some(owner) => (None, &after[1..]),
            _ => return None,
        };
        Some(before.iter().chain(added).chain(after).copied().collect())
    }

    fn hints(&self, operations: &[Operation<Op>], events: &[Event]) -> Vec<Hint> {
        hints(operations, events)
    }

    fn certain_pass(&self, operations: &[Operation<Op>], events: &[Event]) -> bool {
        eager::fits(self, operations, events)
    }

    fn certain_failure(&self, operations: &[Operation<Op>], events: &[Event]) -> Option<u32> {
        overdrawn(operations, events, self.permits, |holds| holds)
    }

    fn heap_bytes(&self, owners: &Self::State) -> usize {
        if owners.spilled() {
            size_of_val(&owners[..])
        } else {
            0
        }
    }
}
