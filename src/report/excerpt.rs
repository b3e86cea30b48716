//! The part of a case that fits in a page: all that is nearest to the findings, and counts of the rest.
//!
//! `assets/data.js` reads this. Times are in microseconds.

use super::case::Case;
use super::trace::{Names, Trace, Turn};
use super::words::clip;
use picklock_checker::{Activity, Finding, Kind};
use picklock_histories::Mode;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

// For a whole page. Together they keep it under 5 MB.
const MOST_TURNS: usize = 30_000;
const MOST_MESSAGES: usize = 30_000;
const MOST_FAULTS: usize = 2_000;
const MOST_TEXTS: usize = 1_000;
const MOST_LOCKS: usize = 256;
const MOST_TARGETS: usize = 64;
/// The overview counts each lock's turns in this many stretches of time.
const STRETCHES: u64 = 200;

/// The moments that detail is kept around, in order.
struct Foci(Vec<u64>);

impl Foci {
    fn new(times: impl IntoIterator<Item = u64>) -> Self {
        Self(BTreeSet::from_iter(times).into_iter().collect())
    }

    fn distance(&self, from: u64, to: u64) -> u64 {
        let next = self.0.partition_point(|&time| time < from);
        let before = self.0[..next].last().map(|time| from - time);
        let after = self.0.get(next).map(|time| time.saturating_sub(to));
        before.into_iter().chain(after).min().unwrap_or(u64::MAX)
    }
}

/// Splits off the `most` items that rank lowest, in their own order, from the rest.
fn nearest<T, R: Ord>(
    items: impl IntoIterator<Item = T>,
    most: usize,
    rank: impl Fn(&T) -> R,
) -> (Vec<T>, Vec<T>) {
    let mut kept: Vec<(usize, T)> = items.into_iter().enumerate().collect();
    let mut rest = Vec::new();
    if kept.len() > most {
        kept.select_nth_unstable_by_key(most, |(index, item)| (rank(item), *index));
        rest.extend(kept.drain(most..).map(|(_, item)| item));
        kept.sort_unstable_by_key(|(index, _)| *index);
    }
    (kept.into_iter().map(|(_, item)| item).collect(), rest)
}

fn micros(nanoseconds: u64) -> u64 {
    nanoseconds / 1000
}

fn moments(finding: &Finding) -> impl Iterator<Item = u64> {
    let edges = finding.timeline.iter().flat_map(|bar| [bar.from, bar.to]);
    edges.chain([finding.time])
}

/// `shown` are the findings that the page offers; `cases` is how many cases share the page.
pub fn excerpt(case: &Case, shown: &[&Finding], cases: usize) -> Value {
    let trace = &case.trace;
    let mut troubles: BTreeMap<usize, Vec<u64>> = BTreeMap::new();
    for finding in shown {
        if let Some(lock) = finding
            .lock
            .as_ref()
            .and_then(|name| trace.locks.find(name))
        {
            troubles.entry(lock).or_default().extend(moments(finding));
        }
    }
    let troubles: BTreeMap<usize, Foci> = troubles
        .into_iter()
        .map(|(lock, times)| (lock, Foci::new(times)))
        .collect();
    let foci = match (shown, trace.faults.first()) {
        ([], fault) => Foci::new([fault.map_or(0, |episode| episode.from)]),
        _ => Foci::new(shown.iter().flat_map(|finding| moments(finding))),
    };
    let mut texts = Texts {
        names: Names::default(),
        most: MOST_TEXTS / cases + 32,
    };

    let most_locks = (MOST_LOCKS / cases).max(troubles.len()).max(1);
    let (mut locks, _) = nearest(0..trace.locks.list.len(), most_locks, |lock| {
        !troubles.contains_key(lock)
    });
    locks.sort_by_key(|&lock| (trace.locks.list[lock].len(), &trace.locks.list[lock]));
    let mut sheets: BTreeMap<usize, Sheet> =
        locks.iter().map(|&lock| (lock, Sheet::new())).collect();
    let turns = trace.turns.iter();
    let turns = turns.filter(|turn| sheets.contains_key(&turn.lock));
    let (turns, left_out) = nearest(turns, MOST_TURNS / cases, |turn| {
        match troubles.get(&turn.lock) {
            Some(own) => own.distance(turn.asked, turn.done),
            // A lock without a finding gets a shorter stretch.
            None => foci.distance(turn.asked, turn.done).saturating_mul(4),
        }
    });
    let stretch = |time: u64| (time / (trace.end / STRETCHES + 1)) as usize;
    for (turns, is_kept) in [(&turns, true), (&left_out, false)] {
        for turn in turns {
            let sheet = sheets.get_mut(&turn.lock).expect("only these were taken");
            sheet.grants[stretch(turn.answered)] += u32::from(turn.was_granted());
            if is_kept {
                let error = turn.error.map(|error| &trace.errors.list[error]);
                sheet
                    .turns
                    .push(row(turn, error.map(|text| texts.number(text))));
            } else {
                sheet.left_out[stretch(turn.asked)] += 1;
            }
        }
    }

    let (messages, _) = nearest(&case.messages, MOST_MESSAGES / cases, |message| {
        foci.distance(message.time, message.time)
    });
    let (faults, _) = nearest(&trace.faults, MOST_FAULTS / cases + 8, |episode| {
        foci.distance(episode.from, episode.to)
    });
    let few = |targets: &[u64]| Vec::from_iter(targets.iter().copied().take(MOST_TARGETS));
    json!({
        "end": micros(trace.end),
        "locks": Vec::from_iter(locks.iter().map(|&lock| (lock, &sheets[&lock])).map(|(lock, sheet)| json!({
            "name": clip(&trace.locks.list[lock]),
            "turns": sheet.turns,
            "grants": sheet.grants,
            "leftOut": sheet.left_out,
        }))),
        "faults": Vec::from_iter(faults.iter().map(|episode| json!([
            micros(episode.from),
            micros(episode.to),
            texts.number(&episode.fault.fault),
            episode.fault.detail.as_ref().map(|detail| texts.number(detail)),
            few(&episode.fault.clients),
            few(&episode.fault.servers),
            u8::from(episode.missed),
        ]))),
        "messages": Vec::from_iter(messages.iter().map(|message| json!([
            micros(message.time),
            message.client,
            message.server,
            texts.number(&case.message_names.list[message.name]),
            u8::from(message.to_server) + 2 * u8::from(message.reply),
        ]))),
        "findings": Vec::from_iter(shown.iter().map(|finding| {
            let lock = finding.lock.as_ref().and_then(|name| trace.locks.find(name));
            let place = locks.iter().position(|&listed| Some(listed) == lock);
            mark(finding, place, overlap_end(trace, finding, lock))
        })),
        "leftOut": {
            "locks": trace.locks.list.len() - locks.len(),
            "turns": trace.turns.len() - turns.len(),
            "faults": trace.faults.len() - faults.len(),
            "messages": case.messages.len() - messages.len(),
        },
        "texts": Vec::from_iter(texts.names.list.iter().map(|text| clip(text))),
    })
}

struct Sheet {
    turns: Vec<Value>,
    grants: Vec<u32>,
    left_out: Vec<u32>,
}

impl Sheet {
    fn new() -> Self {
        Self {
            turns: Vec::new(),
            grants: vec![0; STRETCHES as usize],
            left_out: vec![0; STRETCHES as usize],
        }
    }
}

struct Texts {
    names: Names,
    most: usize,
}

impl Texts {
    fn number(&mut self, text: &str) -> usize {
        let has_room = self.names.list.len() < self.most || self.names.find(text).is_some();
        self.names
            .number(if has_room { text } else { "(see the history)" })
    }
}

/// Each time counts from the one before it. A token may be too large for a script's numbers.
fn row(turn: &Turn, error: Option<usize>) -> Value {
    let [asked, answered, claimed, left, done] = [
        turn.asked,
        turn.answered,
        turn.claimed,
        turn.left,
        turn.done,
    ]
    .map(micros);
    json!([
        turn.client,
        i128::from(turn.worker) - i128::from(turn.client),
        turn.line,
        asked,
        answered - asked,
        claimed - answered,
        left.saturating_sub(claimed),
        done - left,
        turn.ending as u8 * 2 + u8::from(turn.mode == Mode::Shared),
        error.map_or(0, |error| error + 1),
        turn.token.map(|token| token.to_string()),
    ])
}

/// The judge reports an overlap as soon as it is proven, and the holds often go on.
fn overlap_end(trace: &Trace, finding: &Finding, lock: Option<usize>) -> Option<u64> {
    if finding.kind != Kind::DoubleHolder {
        return None;
    }
    let asked = trace
        .turns
        .partition_point(|turn| turn.asked <= finding.time);
    let holds = trace.turns[..asked].iter().rev().filter(|turn| {
        Some(turn.lock) == lock
            && turn.was_granted()
            && (turn.answered..=turn.claimed).contains(&finding.time)
            && finding.processes.contains(&turn.worker)
    });
    holds
        .take(finding.processes.len())
        .map(|turn| turn.claimed)
        .min()
}

fn mark(finding: &Finding, lock: Option<usize>, end: Option<u64>) -> Value {
    let bars = &finding.timeline;
    let violation = bars.iter().find(|bar| bar.activity == Activity::Violation);
    // A long wait before a hold is not part of the story, and would crowd it out.
    let story = bars.iter().filter(|bar| bar.activity != Activity::Waiting);
    let start = story.map(|bar| bar.from).min().unwrap_or(finding.time);
    json!({
        "lock": lock,
        "workers": Vec::from_iter(finding.processes.iter().take(MOST_TARGETS)),
        "label": violation.map_or(finding.kind.to_string(), |bar| clip(&bar.lane)),
        "from": micros(violation.map_or(finding.time, |bar| bar.from)),
        "to": micros(violation.map_or(finding.time, |bar| bar.to).max(end.unwrap_or(0))),
        "start": micros(start),
    })
}
