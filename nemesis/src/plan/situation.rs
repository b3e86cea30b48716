//! The places in which one client, the subject, is watched and then hit.

use super::Terrain;
use crate::scene::{Can, Part, Scene};
use crate::step::{Phase, Step};
use picklock_histories::Mode;
use serde::{Deserialize, Serialize};
use std::time::Duration;
use strum::{Display, VariantArray};

/// The subject is always client 0 of its scene.
pub(super) const SUBJECT: usize = 0;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Situation {
    Uncontended,
    Holder,
    Releasing,
    FirstWaiter,
    MiddleWaiter,
    TryLock,
    TimedWaiter,
    Cancelling,
    Reader,
}

impl Situation {
    /// Those that the driver and the number of clients allow.
    pub fn possible(terrain: &Terrain, can: &[Can]) -> Vec<Self> {
        let allowed = |situation: &Self| {
            situation.ahead(terrain) < terrain.clients
                && situation
                    .scene(terrain)
                    .needs()
                    .all(|need| can.contains(&need))
        };
        Self::VARIANTS.iter().copied().filter(allowed).collect()
    }

    /// How many ask for the lock before the subject does.
    pub(super) fn ahead(self, terrain: &Terrain) -> usize {
        match self {
            Self::Uncontended | Self::Holder | Self::Releasing => terrain.permits - 1,
            Self::MiddleWaiter => terrain.permits + 1,
            _ => terrain.permits,
        }
    }

    /// The subject in its place, with rivals ahead and behind as far as the clients go.
    pub(super) fn scene(self, terrain: &Terrain) -> Scene {
        let mut subject = Part::new(SUBJECT, terrain.leases(0.05));
        match self {
            Self::FirstWaiter | Self::MiddleWaiter => subject.hold = terrain.leases(0.25),
            Self::TryLock => subject.timeout = Some(Duration::ZERO),
            Self::TimedWaiter => subject.timeout = Some(terrain.leases(0.15)),
            Self::Cancelling => subject.cancel = Some(terrain.leases(0.15)),
            Self::Reader => subject.mode = Mode::Shared,
            Self::Uncontended | Self::Holder | Self::Releasing => {}
        }
        // One who gives up must find the lock taken for all its wait.
        let gives_up = subject.timeout.or(subject.cancel).is_some();
        let hold = terrain.leases(if gives_up { 0.5 } else { 0.05 });
        let ahead = self.ahead(terrain);
        let behind = if ahead < terrain.permits { 2 } else { 1 };
        let mut parts: Vec<Part> = (1..=ahead).map(|client| Part::new(client, hold)).collect();
        parts.push(subject);
        let rivals = (ahead + 1..=ahead + behind).filter(|&client| client < terrain.clients);
        parts.extend(rivals.map(|client| Part::new(client, terrain.leases(0.05))));
        Scene::of(parts)
    }

    /// A scene without faults in which to watch the subject. It follows a [`warm_up`].
    /// Each `sighting` has other times, so that steps which depend on them do not show in all.
    pub fn watching(self, terrain: &Terrain, sighting: usize) -> [Scene; 2] {
        let mut scene = self.scene(terrain);
        let subject = self.ahead(terrain);
        // A slow client must have time for all its messages before the lock is free.
        for part in &mut scene.parts[..subject] {
            part.hold =
                part.hold.max(terrain.leases(0.15)) + terrain.leases(0.073 * sighting as f64);
        }
        if self == Self::Holder {
            scene.parts[subject].hold = terrain.leases(0.9);
        }
        [warm_up(), scene]
    }

    fn covers(self, step: &Step) -> bool {
        match self {
            Self::Uncontended => step.phase == Phase::Acquire,
            // Later rounds of renewal repeat the first.
            Self::Holder => step.phase == Phase::Hold && step.ordinal == 1,
            Self::Releasing => step.phase == Phase::Release,
            Self::TryLock | Self::TimedWaiter => step.phase == Phase::Acquire,
            Self::Cancelling => step.phase == Phase::Cancel,
            Self::FirstWaiter | Self::MiddleWaiter | Self::Reader => {
                matches!(step.phase, Phase::Acquire | Phase::WakeUp)
            }
        }
    }
}

/// One turn by the subject, so that messages sent only on first use do not shift its steps.
pub(super) fn warm_up() -> Scene {
    Scene::of(vec![Part::new(SUBJECT, Duration::ZERO)])
}

/// The steps that the subject takes in one situation.
#[derive(Clone, Debug)]
pub struct Lesson {
    pub situation: Situation,
    pub steps: Vec<Step>,
}

impl Lesson {
    /// Keeps the steps seen every time: the rest came by chance, and could not be aimed at.
    pub fn new(situation: Situation, sightings: &[Vec<Step>]) -> Self {
        let mut steps = sightings.first().cloned().unwrap_or_default();
        steps.retain(|step| {
            situation.covers(step) && sightings.iter().all(|seen| seen.contains(step))
        });
        Self { situation, steps }
    }

    /// Whether this is a variant of the first waiter's situation, whose shared steps it repeats.
    pub fn is_variant(&self) -> bool {
        matches!(self.situation, Situation::TimedWaiter | Situation::Reader)
    }
}
