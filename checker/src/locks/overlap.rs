//! Decides, for each grant, whether the holds that cover it fit the lock.
//!
//! A hold is proven only in hindsight, by a later check. So a grant that lands beside live holds
//! stays undecided until the answer can no longer change.

use foldhash::HashSet;
use picklock_histories::{Mode, Promise};

use super::Terms;
use super::hold::Hold;
use crate::Kind;

/// A lock with more undecided grants than this, no two of them alike, is not judged any further.
pub const MAX_UNDECIDED: usize = 512;

pub(super) struct Overlap {
    pub kind: Kind,
    pub excused: bool,
    /// The hold whose grant it is, as an index.
    pub granted: usize,
    /// The other holds that do not fit, as indices.
    pub others: Vec<usize>,
}

enum Decision {
    Pending,
    Fits,
    Overlap(Overlap),
}

pub(super) fn fits<'a>(holds: impl Iterator<Item = &'a Hold>, permits: usize) -> bool {
    let (mut writers, mut readers) = (0, 0);
    let (mut writer, mut reader) = (0, 0);
    for hold in holds {
        match hold.grant.mode {
            Mode::Exclusive => (writers, writer) = (writers + 1, hold.grant.worker.process),
            Mode::Shared => (readers, reader) = (readers + 1, hold.grant.worker.process),
        }
    }
    let is_downgrade = (writers, readers) == (1, 1) && writer == reader;
    writers <= permits && (writers == 0 || readers == 0 || is_downgrade)
}

/// The holds that cover a grant, or may yet turn out to.
fn candidates(holds: &[Hold], granted: usize) -> impl DoubleEndedIterator<Item = &Hold> + Clone {
    let line = holds[granted].line();
    holds[..=granted]
        .iter()
        .filter(move |hold| hold.live || hold.reaches(line))
}

fn decide(holds: &[Hold], granted: usize, terms: Terms) -> Decision {
    let newest = &holds[granted];
    let candidates = candidates(holds, granted);
    if fits(candidates.clone(), terms.permits) {
        return Decision::Fits;
    }
    let covers = |hold: &Hold| hold.reaches(newest.line());
    // A hold that is stale against a mere candidate gets the benefit of the doubt for now.
    let is_blameworthy = |hold: &Hold| {
        let is_stale = || {
            candidates
                .clone()
                .rev()
                .any(|other| hold.is_stale_against(other, terms.promise))
        };
        covers(hold) && !(hold.window.ever_opened() && is_stale())
    };
    let excused = fits(
        candidates.clone().filter(|hold| is_blameworthy(hold)),
        terms.permits,
    );
    let may_change = match excused {
        true => candidates.clone().any(|hold| hold.live),
        false => newest.live && !newest.is_confirmed(),
    };
    if may_change {
        return Decision::Pending;
    }
    let is_involved = |hold: &Hold| {
        if excused {
            covers(hold)
        } else {
            is_blameworthy(hold)
        }
    };
    Decision::Overlap(Overlap {
        kind: if newest.is_confirmed() {
            Kind::DoubleHolder
        } else {
            Kind::StaleGrant
        },
        excused,
        granted,
        others: (0..granted)
            .filter(|&index| is_involved(&holds[index]))
            .collect(),
    })
}

/// Decides what it can from `first` on, after that hold changed.
///
/// One stale holder overlaps every grant that follows, so an overlap is returned only if it names a
/// hold that no overlap of its sort has named.
pub(super) fn review(holds: &mut [Hold], first: usize, terms: Terms) -> Vec<Overlap> {
    let mut news = Vec::new();
    for granted in first..holds.len() {
        if !holds[granted].undecided {
            continue;
        }
        let decision = decide(holds, granted, terms);
        holds[granted].undecided = matches!(decision, Decision::Pending);
        if let Decision::Overlap(overlap) = decision {
            let sort =
                1 << (2 * u8::from(overlap.excused) + u8::from(overlap.kind == Kind::StaleGrant));
            if overlap
                .others
                .iter()
                .any(|&index| holds[index].reported & sort == 0)
            {
                for &index in &overlap.others {
                    holds[index].reported |= sort;
                }
                news.push(overlap);
            }
        }
    }
    news
}

/// Drops the holds that are over and cover no undecided grant.
pub(super) fn discard_settled(holds: &mut Vec<Hold>) {
    if !holds.iter().any(|hold| hold.undecided) {
        holds.retain(|hold| hold.live);
        return;
    }
    let undecided: Vec<u64> = holds
        .iter()
        .filter(|hold| hold.undecided)
        .map(Hold::line)
        .collect();
    holds.retain(|hold| {
        let next = undecided.get(undecided.partition_point(|&line| line < hold.line()));
        hold.live || next.is_some_and(|&line| hold.reaches(line))
    });
}

/// All that a candidate can still contribute to the decision on one grant.
#[derive(PartialEq, Eq, Hash)]
struct Role {
    mode: Mode,
    /// The first candidate of the same process, by position.
    twin: Option<usize>,
    /// The candidates that it is stale against, by position.
    stale_against: Vec<usize>,
    /// For a live hold: its line, and where its claims and windows lie against the grant.
    live: Option<(u64, [bool; 4])>,
}

fn roles(holds: &[Hold], granted: usize, promise: Promise) -> Vec<Role> {
    let grant = holds[granted].grant.at;
    let all = candidates(holds, granted);
    let role = |hold: &Hold| {
        let process = hold.grant.worker.process;
        let opened_before = |window: Option<u64>| window.is_some_and(|since| since < grant.line);
        let outlook = [
            hold.reaches(grant.line),
            hold.asking.is_some_and(|claim| claim.at < grant),
            opened_before(hold.asking.and_then(|claim| claim.window)),
            opened_before(hold.window.around(grant)),
        ];
        let rivals = all.clone().enumerate();
        let stale_against = rivals.filter(|(_, other)| hold.is_stale_against(other, promise));
        Role {
            mode: hold.grant.mode,
            twin: all
                .clone()
                .position(|other| other.grant.worker.process == process),
            stale_against: stale_against.map(|(position, _)| position).collect(),
            live: hold.live.then_some((hold.line(), outlook)),
        }
    };
    all.clone().map(role).collect()
}

/// Keeps only the first of the undecided grants that are bound to end alike, and counts those left.
///
/// This is what bounds memory while a silent holder watches any number of grants go by.
pub(super) fn merge_alike(holds: &mut Vec<Hold>, promise: Promise) -> usize {
    let mut seen = HashSet::default();
    for granted in 0..holds.len() {
        let hold = &holds[granted];
        if hold.undecided && !hold.live {
            holds[granted].undecided =
                seen.insert((hold.is_confirmed(), roles(holds, granted, promise)));
        }
    }
    discard_settled(holds);
    holds.iter().filter(|hold| hold.undecided).count()
}
