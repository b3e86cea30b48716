//! Chooses what an aimed run tries next.

use super::{Blow, Lesson, Situation, Terrain, Trial, drills};
use crate::fault::Kind;
use crate::scene::{Can, Scene};
use crate::step::Phase;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use std::collections::VecDeque;

pub enum Errand {
    /// Play the scenes, and [`Explorer::learn`] the steps of client 0 in the last one.
    Watch(Situation, Vec<Scene>),
    Play(Vec<Scene>),
}

pub struct Explorer {
    terrain: Terrain,
    rng: ChaCha8Rng,
    unwatched: VecDeque<Situation>,
    candidates: Vec<Candidate>,
    /// The kinds of fault that no errand has been handed out for.
    untried: Vec<Kind>,
    /// How many more situations may be watched ahead of the untried kinds.
    early_watches: usize,
    second_chances: usize,
}

struct Candidate {
    trial: Option<Trial>,
    scenes: Vec<Scene>,
    /// The lowest goes next, and then to the back.
    rank: f64,
}

/// More than the spread of all first ranks, so that nothing is repeated while something is untried.
const ROUND: f64 = 100.0;

impl Explorer {
    /// `lanes` errands are played at once.
    pub fn new(terrain: Terrain, can: &[Can], lanes: usize, seed: u64) -> Self {
        let mut explorer = Self {
            rng: ChaCha8Rng::seed_from_u64(seed),
            unwatched: Situation::possible(&terrain, can).into(),
            candidates: Vec::new(),
            untried: terrain.faults.clone(),
            early_watches: lanes.div_ceil(2),
            second_chances: 6,
            terrain,
        };
        // Drills are brief and find what needs no fault, so they are spread among the early trials.
        for (index, drill) in drills(&explorer.terrain, can).into_iter().enumerate() {
            explorer.add(None, drill.scenes, if index == 0 { 1.0 } else { 2.5 });
        }
        for trial in Trial::at_rest(&explorer.terrain) {
            explorer.add_trial(trial);
        }
        explorer
    }

    pub fn learn(&mut self, lesson: &Lesson) {
        for step in &lesson.steps {
            for trial in Trial::at_step(&self.terrain, lesson.situation, step) {
                self.add_trial(trial);
            }
        }
    }

    /// The fault of an errand did not land, so its kind is still owed.
    pub fn missed(&mut self, kind: Kind) {
        if !self.untried.contains(&kind) && self.second_chances > 0 {
            self.second_chances -= 1;
            self.untried.push(kind);
        }
    }

    /// Whether there is a kind of fault that could be tried and has not been.
    pub fn owes_a_kind(&self) -> bool {
        self.can_try_a_new_kind() || (!self.untried.is_empty() && !self.unwatched.is_empty())
    }

    fn can_try_a_new_kind(&self) -> bool {
        self.candidates
            .iter()
            .any(|candidate| candidate.rank < ROUND && is_of(candidate, &self.untried))
    }

    pub fn next_errand(&mut self) -> Errand {
        if (self.early_watches > 0 || !self.can_try_a_new_kind())
            && let Some(situation) = self.unwatched.pop_front()
        {
            self.early_watches = self.early_watches.saturating_sub(1);
            return Errand::Watch(situation, situation.watching(&self.terrain, 0).into());
        }
        let untried = &self.untried;
        let urgency = |candidate: &Candidate| {
            candidate.rank
                - if is_of(candidate, untried) {
                    ROUND / 2.0
                } else {
                    0.0
                }
        };
        let next = self
            .candidates
            .iter_mut()
            .min_by(|one, other| urgency(one).total_cmp(&urgency(other)));
        let next = next.expect("there is always a drill");
        next.rank += ROUND + self.rng.random::<f64>();
        self.untried.retain(|&kind| !is_of(next, &[kind]));
        Errand::Play(next.scenes.clone())
    }

    fn add_trial(&mut self, trial: Trial) {
        // The same fault at the same message in another situation is less likely to be news.
        let is_alike = |other: &&Trial| {
            other.blow == trial.blow && other.step.is_some() && other.step == trial.step
        };
        let alike = self
            .candidates
            .iter()
            .filter_map(|candidate| candidate.trial.as_ref())
            .filter(is_alike)
            .count();
        let rank = promise(&trial) + 1.5 * alike as f64;
        self.add(Some(trial.clone()), trial.scenes(&self.terrain), rank);
    }

    fn add(&mut self, trial: Option<Trial>, scenes: Vec<Scene>, rank: f64) {
        let rank = rank + self.rng.random::<f64>();
        self.candidates.push(Candidate {
            trial,
            scenes,
            rank,
        });
    }
}

fn is_of(candidate: &Candidate, kinds: &[Kind]) -> bool {
    candidate
        .trial
        .as_ref()
        .is_some_and(|trial| kinds.contains(&trial.blow.kind()))
}

/// How early a trial goes: first what is quick, and what most often breaks locks of any design.
fn promise(trial: &Trial) -> f64 {
    use Situation::*;
    let Some(step) = &trial.step else {
        return match (trial.situation, trial.blow) {
            (Holder, Blow::Partition | Blow::Pause) | (_, Blow::Kill | Blow::Expire) => 0.0,
            (Holder, Blow::PauseAlone) | (_, Blow::Reset | Blow::ExpireSlow) => 2.0,
            _ => 3.5,
        };
    };
    let has_the_lock = matches!(trial.situation, Uncontended | Holder | Releasing);
    let rank = match trial.blow {
        // The client cannot know whether its acquire took, or that its release did not.
        Blow::DropRst if has_the_lock && step.reply == (step.phase == Phase::Acquire) => 0.5,
        Blow::DropRst => 2.0,
        Blow::DelayRival
            if trial.situation == FirstWaiter && step.phase == Phase::Acquire && !step.reply =>
        {
            0.5
        }
        Blow::DelayRival => 2.5,
        Blow::DelayLease if has_the_lock && step.reply == (step.phase == Phase::Acquire) => 1.0,
        Blow::DelayCut if step.phase == Phase::Hold => 1.5,
        Blow::Kill if has_the_lock && !step.reply => 2.0,
        Blow::DelayLease | Blow::DelayCut | Blow::Pause | Blow::Expire => 3.5,
        _ => 4.5,
    };
    if trial.situation == MiddleWaiter {
        rank + 1.0
    } else {
        rank
    }
}
