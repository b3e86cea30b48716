//! Where everyone in a scene stands. The parts and the director keep it up to date, and wait on it.

use super::client::Client;
use picklock_nemesis::scene::{Arrival, Scene};
use std::sync::Arc;
use tokio::time::Instant;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Away,
    Waiting(Instant),
    Holding,
    Releasing,
    Done,
}

pub struct Actor {
    pub standing: Standing,
    pub client: Option<Arc<Client>>,
    /// It has asked, and has been answered or has settled down to wait.
    pub arrived: bool,
    pub grants: u64,
}

/// Holders that may not release yet.
#[derive(Clone, Copy)]
pub struct Kept {
    /// One part, or else all.
    pub only: Option<usize>,
    pub until: Option<Instant>,
}

pub struct Board {
    /// By part.
    pub actors: Vec<Actor>,
    pub kept: Option<Kept>,
    /// The parts before this one release at once.
    pub hurried: usize,
    /// No check is made before this time, unless there is a further grant than this count.
    pub checks_deferred: Option<(Instant, u64)>,
    pub first_fault_began: Option<Instant>,
    pub fault_open: bool,
    pub faults_over: bool,
    /// When the lock last showed life, or a fault last gave it an excuse.
    pub progress: Instant,
}

impl Board {
    pub fn new(scene: &Scene) -> Self {
        // Nobody waits for those who come with the fault.
        let actor = |arrives| Actor {
            standing: Standing::Away,
            client: None,
            arrived: arrives != Arrival::InTurn,
            grants: 0,
        };
        Self {
            actors: scene.parts.iter().map(|part| actor(part.arrives)).collect(),
            kept: None,
            hurried: 0,
            checks_deferred: None,
            first_fault_began: None,
            fault_open: false,
            faults_over: scene.faults.is_empty(),
            progress: Instant::now(),
        }
    }

    pub fn all_arrived(&self) -> bool {
        self.actors.iter().all(|actor| actor.arrived)
    }

    pub fn grants(&self) -> u64 {
        self.actors.iter().map(|actor| actor.grants).sum()
    }

    pub fn holder(&self) -> Option<usize> {
        self.actors
            .iter()
            .position(|actor| actor.standing == Standing::Holding)
    }

    pub fn longest_waiter(&self) -> Option<usize> {
        let since = |actor: &Actor| {
            if let Standing::Waiting(since) = actor.standing {
                Some(since)
            } else {
                None
            }
        };
        let waiters = self
            .actors
            .iter()
            .enumerate()
            .filter_map(|(part, actor)| Some((since(actor)?, part)));
        waiters.min().map(|(_, part)| part)
    }

    /// Whether a holder that meant to hold until `due` may release now.
    pub fn lets_go(&self, part: usize, due: Instant) -> bool {
        let now = Instant::now();
        let keeps = |kept: Kept| {
            kept.only.is_none_or(|only| only == part) && kept.until.is_none_or(|until| now < until)
        };
        part < self.hurried || (now >= due && self.all_arrived() && !self.kept.is_some_and(keeps))
    }
}
