//! Seeded plans: what a run sets out to do, before any role or step is resolved.

mod drills;
mod explorer;
mod situation;
mod trial;

pub use drills::{Drill, drills};
pub use explorer::{Errand, Explorer};
pub use situation::{Lesson, Situation};
pub use trial::{Blow, Trial};

use crate::fault::{Fault, Keep, Kind, Target, Way};
use crate::scene::{Act, Part, Scene};
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use std::time::Duration;

/// The longest outage, in leases: enough for a rival to take over, and short of the back-off that
/// would make an honest client miss the recovery bound.
const OUTAGE: f64 = 1.6;
const EXPLORING: f64 = 6.0;
/// A plan leaves this much for the service to recover from each fault.
const RECOVERING: Duration = Duration::from_millis(500);
/// The longest hold of a run's traffic.
pub const SHORT_HOLD: Duration = Duration::from_millis(40);

/// All that a plan knows of what it faces.
#[derive(Clone, Debug)]
pub struct Terrain {
    pub lease: Duration,
    /// The clients that one scene may use.
    pub clients: usize,
    pub permits: usize,
    /// The servers that can be hit, and whether they talk to each other.
    pub servers: usize,
    pub clustered: bool,
    pub faults: Vec<Kind>,
}

impl Terrain {
    /// In whole milliseconds, which a schedule shows well.
    fn leases(&self, count: f64) -> Duration {
        Duration::from_millis((self.lease.as_millis() as f64 * count).round() as u64)
    }

    /// Every client takes turns with holds of up to `hold`.
    fn traffic(&self, hold: Duration, busy: Duration, faults: Vec<Fault>) -> Scene {
        Scene {
            parts: (0..self.clients)
                .map(|client| Part::new(client, hold))
                .collect(),
            busy: Some(busy),
            faults,
        }
    }

    fn server_targets(&self, kind: Kind) -> &'static [Target] {
        use Target::*;
        match (self.servers, kind) {
            (0, _) => &[],
            _ if !kind.can_hit_servers() => &[],
            (1, _) => &[Leader],
            (_, Kind::Partition) if self.clustered => {
                &[Leader, Follower, Minority, NoMajority, Bridge]
            }
            _ => &[Leader, Follower, Majority],
        }
    }

    fn draw_fault(&self, kind: Kind, target: Target, rng: &mut ChaCha8Rng) -> Fault {
        let mut fault = Fault::new(kind, target);
        fault.after = self.leases(rng.random_range(0.5..1.3));
        if fault.takes_time() {
            fault.lasts = self.leases(rng.random_range(1.0..OUTAGE));
        }
        if !target.is_client() {
            fault.pick = rng.random_range(0..self.servers as u32) as usize;
        }
        if kind == Kind::Latency {
            fault.latency = self.leases(rng.random_range(0.02..0.3));
        }
        if kind == Kind::Partition && target != Target::NoMajority {
            fault.way =
                [Way::Both, Way::Both, Way::Out, Way::In][rng.random_range(0..4u32) as usize];
        }
        fault
    }
}

/// Spells of exploring, with faults on the servers between them.
pub fn aimed(terrain: &Terrain, seed: u64, duration: Duration) -> Vec<Act> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut acts = Vec::new();
    let mut left = duration;
    while !left.is_zero() {
        let mut spell = terrain.leases(EXPLORING);
        if left < spell + terrain.leases(2.0) {
            spell = left;
        }
        left -= spell;
        let mut faults = Vec::new();
        for fault in server_faults(terrain, acts.is_empty(), &mut rng) {
            if left >= terrain.leases(1.0) {
                left = left.saturating_sub(fault.after + fault.lasts + RECOVERING);
                faults.push(fault);
            }
        }
        acts.push(Act::Explore(spell));
        if !faults.is_empty() {
            acts.push(Act::Scene(terrain.traffic(
                SHORT_HOLD,
                Duration::ZERO,
                faults,
            )));
        }
    }
    acts
}

/// One of each kind that can hit a server. The first round may be a run's only one, so it keeps
/// to the harsh kinds.
fn server_faults(terrain: &Terrain, is_first: bool, rng: &mut ChaCha8Rng) -> Vec<Fault> {
    let mut faults = Vec::new();
    for &kind in &terrain.faults {
        let is_left_out = is_first && matches!(kind, Kind::Latency | Kind::Reset);
        let Some(&target) = terrain
            .server_targets(kind)
            .choose(rng)
            .filter(|_| !is_left_out)
        else {
            continue;
        };
        let mut fault = terrain.draw_fault(kind, target, rng);
        fault.after = terrain.leases(rng.random_range(0.1..0.5));
        if rng.random_bool(0.7) {
            (fault.keep, fault.linger) = (Keep::Everyone, terrain.leases(0.2));
        }
        faults.push(fault);
    }
    faults.shuffle(rng);
    // A leader that serves on while it is replaced loses writes, if anything does.
    if is_first && terrain.clustered && faults.iter().any(|fault| fault.kind == Kind::Partition) {
        let (after, lasts) = (terrain.leases(0.2), terrain.leases(OUTAGE));
        faults.insert(
            0,
            Fault {
                after,
                lasts,
                ..Fault::new(Kind::Partition, Target::Leader)
            },
        );
    }
    faults
}

/// Short holds, and a process or network fault on a random target about every two leases.
pub fn random(terrain: &Terrain, seed: u64, duration: Duration) -> Vec<Act> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut faults = Vec::new();
    let mut round = Vec::new();
    let mut planned = Duration::ZERO;
    while planned < duration || faults.len() < terrain.faults.len() {
        if round.is_empty() {
            round.extend(
                terrain
                    .faults
                    .iter()
                    .copied()
                    .filter(|kind| !kind.needs_step()),
            );
            round.shuffle(&mut rng);
        }
        let Some(kind) = round.pop() else { break };
        let client = Target::Client(rng.random_range(0..terrain.clients as u32) as usize);
        let server = terrain.server_targets(kind).choose(&mut rng).copied();
        let target = server.filter(|_| rng.random_bool(0.5)).unwrap_or(client);
        let fault = terrain.draw_fault(kind, target, &mut rng);
        planned += fault.after + fault.lasts;
        faults.push(fault);
    }
    vec![Act::Scene(terrain.traffic(SHORT_HOLD, duration, faults))]
}
