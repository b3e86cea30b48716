//! The pieces of a schedule: who asks for the lock, in which order, and which faults they meet.

use crate::fault::{Fault, Target};
use crate::is_default;
use anyhow::{Context, Result, ensure};
use picklock_histories::Mode;
use serde::{Deserialize, Serialize};
use std::time::Duration;
use strum::{Display, EnumString};

const LONGEST_TIME: Duration = Duration::from_secs(24 * 3600);
const MOST_PARTS: usize = 1000;

/// What a driver offers beyond a blocking, exclusive acquire.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Can {
    Timeout,
    Workers,
    Cancel,
    Reenter,
    Shared,
    Downgrade,
    Permits,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum Act {
    /// Learn the lock's steps and try faults at them, on all locks side by side, for this long.
    Explore(#[serde(with = "humantime_serde")] Duration),
    Scene(Scene),
}

/// Clients contend for one lock. The scene is over when each has had its turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scene {
    pub parts: Vec<Part>,
    /// Each part takes turn after turn, for this long and until the faults are over.
    /// Its holds are then of random lengths up to its `hold`.
    #[serde(default, skip_serializing_if = "is_default", with = "humantime_serde")]
    pub busy: Option<Duration>,
    /// One after another.
    #[serde(default, skip_serializing_if = "is_default")]
    pub faults: Vec<Fault>,
}

/// One worker's turn: acquire, hold, release.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Part {
    pub client: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    pub arrives: Arrival,
    /// At least this long; a holder also waits for the other parts to arrive.
    #[serde(default, skip_serializing_if = "is_default", with = "humantime_serde")]
    pub hold: Duration,
    #[serde(default, skip_serializing_if = "is_default")]
    pub mode: Mode,
    #[serde(default, skip_serializing_if = "is_default", with = "humantime_serde")]
    pub timeout: Option<Duration>,
    /// Cancels the acquire after this long.
    #[serde(default, skip_serializing_if = "is_default", with = "humantime_serde")]
    pub cancel: Option<Duration>,
    /// Acquires a second time, and releases that once the others have arrived.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reenter: bool,
    /// Trades the exclusive mode for the shared one once the others have arrived.
    #[serde(default, skip_serializing_if = "is_default")]
    pub downgrade: bool,
    /// Takes the shared mode as well once the others have arrived, and releases that first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub peek: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Arrival {
    /// When the part before it holds the lock or has settled down to wait.
    #[default]
    InTurn,
    /// A little more than a lease after the fault began.
    Late,
    /// When the fault has ended.
    Healed,
}

impl Act {
    pub fn validate(&self) -> Result<()> {
        let times = match self {
            Self::Explore(spell) => vec![*spell],
            Self::Scene(scene) => {
                scene.validate()?;
                let parts = scene
                    .parts
                    .iter()
                    .flat_map(|part| [Some(part.hold), part.timeout, part.cancel]);
                let faults = scene
                    .faults
                    .iter()
                    .flat_map(|fault| [fault.after, fault.lasts, fault.latency, fault.linger]);
                parts.chain([scene.busy]).flatten().chain(faults).collect()
            }
        };
        ensure!(
            times.iter().all(|&time| time <= LONGEST_TIME),
            "no time may be longer than 24h"
        );
        Ok(())
    }
}

impl Part {
    pub fn new(client: usize, hold: Duration) -> Self {
        Self {
            client,
            hold,
            ..Self::default()
        }
    }
}

impl Scene {
    pub fn of(parts: Vec<Part>) -> Self {
        Self {
            parts,
            ..Self::default()
        }
    }

    /// How many clients it takes.
    pub fn clients(&self) -> usize {
        self.parts
            .iter()
            .map(|part| part.client + 1)
            .max()
            .unwrap_or(0)
    }

    /// What the driver must offer.
    pub fn needs(&self) -> impl Iterator<Item = Can> {
        self.parts.iter().enumerate().flat_map(|(index, part)| {
            let shares_client = self.parts[..index]
                .iter()
                .any(|other| other.client == part.client);
            let uses = [
                (part.timeout.is_some(), Can::Timeout),
                (shares_client, Can::Workers),
                (part.cancel.is_some(), Can::Cancel),
                (part.reenter, Can::Reenter),
                (part.mode == Mode::Shared, Can::Shared),
                (part.downgrade || part.peek, Can::Downgrade),
            ];
            uses.into_iter()
                .filter_map(|(used, can)| used.then_some(can))
        })
    }

    pub fn validate(&self) -> Result<()> {
        ensure!(
            (1..=MOST_PARTS).contains(&self.parts.len()),
            "a scene needs from 1 to {MOST_PARTS} parts"
        );
        ensure!(
            self.parts.iter().all(|part| part.client < MOST_PARTS),
            "clients are numbered below {MOST_PARTS}"
        );
        for (index, fault) in self.faults.iter().enumerate() {
            fault
                .validate()
                .with_context(|| format!("fault {}", index + 1))?;
            if let Target::Client(client) = fault.target {
                let is_cast = self.parts.iter().any(|part| part.client == client);
                ensure!(
                    is_cast,
                    "fault {} hits client {client}, which has no part in the scene",
                    index + 1
                );
            }
        }
        Ok(())
    }
}
