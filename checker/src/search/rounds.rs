//! Sweeps with few branches, and goes back with more where that meets a dead end.
//!
//! Reaching the end proves a pass, however much was left out. A dead end proves a failure once a
//! sweep that left nothing out meets it too: from the start, or from a more lenient nearby one.

use std::cell::OnceCell;
use std::cmp::Reverse;

use super::front::Front;
use super::sweep::{Effort, Sweep};
use super::timeline::Timeline;
use super::{Conclusion, Failure, Limit, Limits, Model};

const MOST_STATES_TOLD: usize = 10;
const EVENTS_BETWEEN_CHECKPOINTS: usize = 32;
const MOST_CHECKPOINTS: usize = 64;
const WIDEST_CHECKPOINT: usize = 256;

/// The work that an earlier failure is worth once a later one is certain: some tens of milliseconds.
const PATIENCE_WHEN_CERTAIN: usize = 3_000_000;

/// How a search spends its effort. Every choice gives the same verdict.
#[derive(Clone, Copy)]
pub struct Strategy<'a> {
    /// The width of the first sweep.
    pub width: usize,
    /// Ends the search as out of time after this much work on one dead end.
    pub patience: usize,
    /// The position after which a failure is of no interest.
    pub horizon: &'a (dyn Fn() -> u32 + Sync),
}

impl Default for Strategy<'_> {
    fn default() -> Self {
        Self {
            width: 4,
            patience: usize::MAX,
            horizon: &|| u32::MAX,
        }
    }
}

pub fn search<M: Model, const WORDS: usize>(
    timeline: &Timeline<'_, M>,
    limits: &Limits<'_>,
    strategy: Strategy<'_>,
) -> Result<Conclusion<M::State>, Limit> {
    let certain = OnceCell::new();
    rounds::<M, WORDS>(timeline, limits, strategy, &certain).or_else(|limit| {
        let operation = certain.get().copied().flatten().ok_or(limit)? as usize;
        Ok(Conclusion::Fails(Failure {
            operation,
            states: Vec::new(),
        }))
    })
}

/// Fills in `certain`, the model's [`Model::certain_failure`], at the first dead end.
fn rounds<M: Model, const WORDS: usize>(
    timeline: &Timeline<'_, M>,
    limits: &Limits<'_>,
    strategy: Strategy<'_>,
    certain: &OnceCell<Option<u32>>,
) -> Result<Conclusion<M::State>, Limit> {
    let mut sweep = Sweep::<M, WORDS>::new(timeline, limits);
    let mut front = Front::new(timeline, 0, timeline.model.initial());
    let mut checkpoints = vec![front.clone()];
    let narrow = Effort {
        width: strategy.width,
        thrifty: true,
    };
    let reach = 2 * timeline.concurrency + 4;
    // The furthest dead end, and the rounds and work spent since it was first met.
    let (mut barrier, mut round, mut work_before) = (0, 0, 0);
    let mut work_at_glance = 0;
    let (mut wide, mut wide_until) = (narrow, 0);
    let mut states = Vec::new();
    while let Some(&event) = timeline.events.get(front.event) {
        if front.event.is_multiple_of(EVENTS_BETWEEN_CHECKPOINTS) {
            if event.position > (strategy.horizon)() {
                break;
            }
            remember(&mut checkpoints, &front);
        }
        let effort = if front.event < wide_until {
            wide
        } else {
            narrow
        };
        let patience = match certain.get() {
            Some(Some(_)) => strategy.patience.min(PATIENCE_WHEN_CERTAIN),
            _ => strategy.patience,
        };
        if front.event <= barrier && sweep.work - work_before > patience {
            return Err(Limit::Time);
        }
        if !event.completes {
            front.invoke(timeline, event.operation, true);
        } else if !sweep.complete(&mut front, event, effort)? {
            if front.event > barrier {
                round = if front.event < wide_until {
                    round.min(1)
                } else {
                    0
                };
                (barrier, work_before) = (front.event, sweep.work);
            }
            if front.event == barrier {
                states = sweep.states(&front, MOST_STATES_TOLD);
            }
            let (width, distance) = schedule(round, strategy.width, reach);
            // The cheapest proof still scans the history so far, so work has to pay for it.
            let glance = round == 1 || round == 0 && sweep.work - work_at_glance > barrier / 4;
            if glance {
                work_at_glance = sweep.work;
            }
            let certain = certain.get_or_init(|| {
                timeline
                    .model
                    .certain_failure(timeline.operations, &timeline.events)
            });
            let refuted = front.exact
                || *certain == Some(timeline.events[barrier].operation)
                || glance && refute(&mut sweep, timeline, barrier, None, 1024)?
                || round >= 2
                    && refute(&mut sweep, timeline, barrier, Some(distance / 4), width * 4)?;
            if refuted {
                return Ok(Conclusion::Fails(failure(timeline, barrier, states)));
            }
            let from = front.event.saturating_sub(distance);
            checkpoints.truncate(checkpoints.partition_point(|c| c.event <= from).max(1));
            front = checkpoints[checkpoints.len() - 1].clone();
            (wide, wide_until) = (
                Effort {
                    width,
                    thrifty: false,
                },
                barrier + reach,
            );
            round += 1;
            continue;
        }
        front.event += 1;
    }
    Ok(Conclusion::Linearizable)
}

/// Adds the states that unknown operations lead to which the sweep never had a use for.
fn failure<M: Model>(
    timeline: &Timeline<'_, M>,
    barrier: usize,
    mut states: Vec<M::State>,
) -> Failure<M::State> {
    let reached = states.len();
    for event in timeline.events[..barrier].iter().rev() {
        let operation = &timeline.operations[event.operation as usize];
        if operation.completed.is_some()
            || timeline.hint(event.operation).useful_until > event.position
        {
            continue;
        }
        for from in 0..reached {
            let next = timeline.model.step(&states[from], &operation.op);
            let next =
                next.filter(|next| states.len() < MOST_STATES_TOLD && !states.contains(next));
            states.extend(next);
        }
    }
    Failure {
        operation: timeline.events[barrier].operation as usize,
        states,
    }
}

/// A round's width, and how many events it goes back. The wrong turn may be near and hard to
/// see, or easy to see and far back, so rounds take turns at each.
fn schedule(round: u32, width: usize, reach: usize) -> (usize, usize) {
    let (wider, further) = match round % 2 {
        0 => (2 + round, round / 2),
        _ => (2 + round / 2, 2 + round / 2 * 3),
    };
    let scale =
        |base: usize, doublings: u32| base.saturating_mul(1 << doublings.min(28)).min(1 << 29);
    (scale(width, wider), scale(reach, further))
}

/// Keeps checkpoints that thin out with age, back to the last exact one.
fn remember<'a, M: Model, const WORDS: usize>(
    checkpoints: &mut Vec<Front<'a, M, WORDS>>,
    front: &Front<'a, M, WORDS>,
) {
    let is_new = checkpoints
        .last()
        .is_some_and(|last| last.event < front.event);
    if !is_new || front.branches.len() > WIDEST_CHECKPOINT {
        return;
    }
    if front.exact {
        checkpoints.clear();
    }
    if checkpoints.len() == MOST_CHECKPOINTS {
        let mut last_kept = None;
        checkpoints.retain(|&Front { event, .. }| {
            let keep = last_kept.is_none_or(|last| event - last >= (front.event - event) / 2);
            last_kept = if keep { Some(event) } else { last_kept };
            keep
        });
    }
    checkpoints.push(front.clone());
}

/// Tries to prove that nothing gets past the completion at event `barrier`.
///
/// Every linearization is in a known state right after an *anchor*, an operation with a
/// [`Model::state_after`]. The sweep starts there, and excuses whatever may have come before the
/// anchor. The anchor lies `distance` events before the failing operation. With no distance it is
/// the nearest one, and all other operations are excused, which is cheap at any concurrency.
pub(super) fn refute<'a, M: Model, const WORDS: usize>(
    sweep: &mut Sweep<'a, M, WORDS>,
    timeline: &'a Timeline<'a, M>,
    barrier: usize,
    distance: Option<usize>,
    width: usize,
) -> Result<bool, Limit> {
    let Timeline {
        model,
        operations,
        events,
        ..
    } = timeline;
    let failing = events[barrier].operation;
    let invoked = operations[failing as usize].invoked;
    let before = events.partition_point(|event| event.position < invoked);
    let anchor = events[..before.saturating_sub(distance.unwrap_or(0))]
        .iter()
        .rev()
        .filter(|event| event.completes)
        .map(|event| (event.operation, &operations[event.operation as usize]))
        .filter_map(|(index, operation)| {
            Some((index, operation, model.state_after(&operation.op)?))
        })
        .take(timeline.concurrency)
        .min_by_key(|(_, operation, _)| Reverse(operation.invoked));
    let Some((anchor_index, anchor, state)) = anchor else {
        return Ok(false);
    };
    let start = events.partition_point(|event| event.position < anchor.invoked);
    let mut front = Front::<M, WORDS>::new(timeline, start, state);
    for event in &events[..start] {
        if operations[event.operation as usize].deadline() >= anchor.invoked {
            front.invoke(timeline, event.operation, false);
        }
    }
    let effort = Effort {
        width,
        thrifty: false,
    };
    for &event in events[start..=barrier]
        .iter()
        .filter(|e| e.operation != anchor_index)
    {
        if !event.completes {
            let after_anchor = distance.is_some() && event.position > anchor.deadline();
            front.invoke(
                timeline,
                event.operation,
                after_anchor || event.operation == failing,
            );
        } else if !sweep.complete(&mut front, event, effort)? {
            return Ok(front.exact);
        } else if !front.exact {
            break;
        }
    }
    Ok(false)
}
