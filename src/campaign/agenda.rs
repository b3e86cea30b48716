//! Decides what a campaign does next.

use super::{Group, Plan, Summary};
use std::collections::HashSet;
use std::iter::Peekable;
use std::time::Duration;

/// A subject that has had only so many runs, none with a grant, is given up.
const FUTILE_RUNS: u64 = 3;
/// Room for a run that is slower than its subject's mean.
const MARGIN: f64 = 1.15;
/// With less than this left, a shrink would only be cut off.
const SHORTEST_SHRINK: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    /// `place` is the subject's, in the plan and the summary.
    Run { place: usize, seed: u64 },
    /// An index into the summary's groups.
    Shrink { group: usize },
}

pub struct Agenda<'a> {
    plan: &'a Plan,
    queues: Vec<Queue<'a>>,
    shrink_is_running: bool,
    shrinking: f64,
}

struct Queue<'a> {
    seeds: Peekable<Box<dyn Iterator<Item = u64> + 'a>>,
    started: u64,
    started_before: u64,
}

impl<'a> Agenda<'a> {
    /// Leaves out what was `played`, and tells `summary` how much is left.
    pub fn new(plan: &'a Plan, summary: &mut Summary, played: &'a HashSet<(String, u64)>) -> Self {
        let mut queues = Vec::new();
        for (place, (entry, subject)) in plan.entries.iter().zip(&mut summary.subjects).enumerate()
        {
            let seeds = || -> Box<dyn Iterator<Item = u64> + 'a> {
                let all: Box<dyn Iterator<Item = u64>> = match (&entry.regression, &plan.seeds) {
                    (Some(schedule), _) => Box::new([schedule.settings.seed].into_iter()),
                    (None, Some(seeds)) => Box::new(seeds.iter()),
                    (None, None) => Box::new(summary.first_seed..=u64::MAX),
                };
                Box::new(all.filter(move |&seed| {
                    plan.shard.owns(place, seed) && !played.contains(&(entry.name.clone(), seed))
                }))
            };
            let is_listed = subject.regression || plan.seeds.is_some();
            subject.unplayed = if is_listed {
                seeds().count() as u64
            } else {
                u64::from(subject.runs.total() == 0)
            };
            queues.push(Queue {
                seeds: seeds().peekable(),
                started: subject.runs.total(),
                started_before: subject.runs.total(),
            });
        }
        Self {
            plan,
            queues,
            shrink_is_running: false,
            shrinking: 0.0,
        }
    }

    /// `None` if nothing can start now and end within the time that is `left`.
    pub fn next(&mut self, summary: &Summary, left: Duration) -> Option<Task> {
        let places = (0..self.queues.len()).filter(|&place| self.can_run(place, summary, left));
        let place = Vec::from_iter(places).into_iter().min_by_key(|&place| {
            let is_seeded = !summary.subjects[place].regression;
            (is_seeded, self.queues[place].started)
        });
        // Shrinking waits for each subject's first run, and gets no more time than the runs.
        let running: f64 = summary.subjects.iter().map(|it| it.seconds).sum();
        let can_wait = |place: usize| self.queues[place].started > 0 && self.shrinking <= running;
        if place.is_none_or(can_wait)
            && let Some(group) = self.group_to_shrink(summary, left)
        {
            self.shrink_is_running = true;
            return Some(Task::Shrink { group });
        }
        let place = place?;
        let queue = &mut self.queues[place];
        queue.started += 1;
        queue.seeds.next().map(|seed| Task::Run { place, seed })
    }

    pub fn shrink_ended(&mut self, seconds: f64) {
        self.shrink_is_running = false;
        self.shrinking += seconds;
    }

    /// Whether all that is left is for subjects that were given up.
    pub fn is_done(&mut self, summary: &Summary) -> bool {
        !(0..self.queues.len()).any(|place| self.can_run(place, summary, Duration::MAX))
    }

    fn can_run(&mut self, place: usize, summary: &Summary, left: Duration) -> bool {
        let (queue, subject) = (&mut self.queues[place], &summary.subjects[place]);
        let (settings, ended) = (&self.plan.entries[place].settings, subject.runs.total());
        let is_futile = ended == subject.runs.inconclusive
            && subject.stats.grants == 0
            && queue.started - queue.started_before >= FUTILE_RUNS
            && ended > queue.started_before;
        let estimate = match (queue.started, ended) {
            // Even a part of a first run may find something.
            (0, _) => 0.0,
            (_, 0) => (settings.duration.unwrap_or_default() + settings.recovery).as_secs_f64(),
            _ => subject.seconds / ended as f64 * MARGIN,
        };
        !is_futile && estimate < left.as_secs_f64() && queue.seeds.peek().is_some()
    }

    /// Each kind of each subject has its turn before any has a second.
    fn group_to_shrink(&self, summary: &Summary, left: Duration) -> Option<usize> {
        if !self.plan.shrinks || self.shrink_is_running || left < SHORTEST_SHRINK {
            return None;
        }
        let was_tried = |group: &Group| group.shrunk.is_some() || group.shrink_error.is_some();
        let is_due = |group: &Group| {
            let mut subjects = summary.subjects.iter();
            let is_regression = subjects.any(|it| it.name == group.subject && it.regression);
            !(group.expected || is_regression || was_tried(group) || group.kept.is_empty())
        };
        let tried_alike = |group: &Group| {
            let tried = summary.groups.iter().filter(|other| was_tried(other));
            let siblings = Vec::from_iter(tried.filter(|other| other.subject == group.subject));
            let kind = group.finding.kind;
            let twins = siblings.iter().filter(|other| other.finding.kind == kind);
            (twins.count(), siblings.len())
        };
        let due = summary.groups.iter().enumerate().filter(|it| is_due(it.1));
        due.min_by_key(|it| tried_alike(it.1)).map(|it| it.0)
    }
}
