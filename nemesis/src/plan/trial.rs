//! One fault at one place, staged so that any damage shows.

use super::situation::{SUBJECT, Situation, warm_up};
use super::{OUTAGE, Terrain};
use crate::fault::{Ending, Fault, Keep, Kind, Target, Until, Way};
use crate::scene::{Arrival, Part, Scene};
use crate::step::{Phase, Step};
use serde::{Deserialize, Serialize};
use strum::Display;

/// Past the lease in which a pause or an expiry excuses its victim, and in which a dead client's
/// session ends.
const PAST_A_LEASE: f64 = 1.3;
/// Time for a client to act on an error, and for a polling rival to try again.
const REACTION: f64 = 0.35;

/// A kind of fault in one of its forms.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Blow {
    DropRst,
    DropFin,
    DropSilence,
    /// Until a rival has moved.
    DelayRival,
    /// Past a lease.
    DelayLease,
    /// For part of a lease, and then the client is cut off.
    DelayCut,
    Pause,
    /// The rivals come and go before the victim wakes.
    PauseAlone,
    Kill,
    Expire,
    /// Of a waiter, whose link is then slow when the lock comes free.
    ExpireSlow,
    Partition,
    PartitionOut,
    PartitionIn,
    Latency,
    Reset,
}

impl Blow {
    /// Tried at every step.
    pub const AT_STEPS: [Self; 8] = [
        Self::DropRst,
        Self::DropFin,
        Self::DropSilence,
        Self::DelayRival,
        Self::DelayLease,
        Self::Pause,
        Self::Kill,
        Self::Expire,
    ];

    /// Tried between messages, on a holder and on a waiter.
    pub const AT_REST: [Self; 10] = [
        Self::Partition,
        Self::Pause,
        Self::Expire,
        Self::ExpireSlow,
        Self::Kill,
        Self::Reset,
        Self::Latency,
        Self::PauseAlone,
        Self::PartitionOut,
        Self::PartitionIn,
    ];

    pub fn kind(self) -> Kind {
        match self {
            Self::DropRst | Self::DropFin | Self::DropSilence => Kind::Drop,
            Self::DelayRival | Self::DelayLease | Self::DelayCut => Kind::Delay,
            Self::Pause | Self::PauseAlone => Kind::Pause,
            Self::Kill => Kind::Kill,
            Self::Expire | Self::ExpireSlow => Kind::Expire,
            Self::Partition | Self::PartitionOut | Self::PartitionIn => Kind::Partition,
            Self::Latency => Kind::Latency,
            Self::Reset => Kind::Reset,
        }
    }

    fn is_allowed(self, terrain: &Terrain) -> bool {
        terrain.faults.contains(&self.kind())
            && (self != Self::DelayCut || terrain.faults.contains(&Kind::Partition))
            && (self != Self::ExpireSlow || terrain.faults.contains(&Kind::Latency))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    pub situation: Situation,
    /// `None` is between messages, once everyone has settled.
    pub step: Option<Step>,
    pub blow: Blow,
}

impl Trial {
    /// The trials that need no knowledge of the lock's messages.
    pub fn at_rest(terrain: &Terrain) -> Vec<Self> {
        let places = [Situation::Holder, Situation::FirstWaiter];
        let places = places
            .into_iter()
            .filter(|situation| situation.ahead(terrain) < terrain.clients);
        let trials = places.flat_map(|situation| {
            Blow::AT_REST.map(|blow| Self {
                situation,
                step: None,
                blow,
            })
        });
        let cut_off_release = Self {
            situation: Situation::Releasing,
            step: None,
            blow: Blow::Partition,
        };
        trials
            .chain([cut_off_release])
            .filter(|trial| trial.blow.is_allowed(terrain))
            .filter(|trial| trial.blow != Blow::ExpireSlow || trial.situation != Situation::Holder)
            .collect()
    }

    pub fn at_step(terrain: &Terrain, situation: Situation, step: &Step) -> Vec<Self> {
        // A late reply stretches a lease that is counted from replies, if no later one mends it.
        let starts_a_lease =
            step.reply && matches!(situation, Situation::Uncontended | Situation::Holder);
        // A client that connects anew for each request has nothing to reset between messages.
        let opens = situation == Situation::Uncontended && !step.reply && step.ordinal == 1;
        let blows = Blow::AT_STEPS
            .into_iter()
            .chain(starts_a_lease.then_some(Blow::DelayCut))
            .chain(opens.then_some(Blow::Reset));
        let blows = blows.filter(|blow| blow.is_allowed(terrain));
        blows
            .map(|blow| Self {
                situation,
                step: Some(step.clone()),
                blow,
            })
            .collect()
    }

    /// A warm-up, the fault, a rival's turn while the victim idles, and the victim's next turn.
    pub fn scenes(&self, terrain: &Terrain) -> Vec<Scene> {
        let brief = |client| Part::new(client, terrain.leases(0.01));
        let rivals = (1..terrain.clients.min(terrain.permits + 1)).map(brief);
        let mut encore = Scene::of(vec![brief(SUBJECT)]);
        if self.releases_cut_off()
            || (self.situation == Situation::Holder && self.blow.kind() == Kind::Drop)
        {
            // A renewal that failed once may never start again.
            encore.parts[0].hold = terrain.leases(PAST_A_LEASE);
            encore.parts.extend(rivals.clone());
        }
        let mut scenes = vec![
            warm_up(),
            self.scene(terrain),
            Scene::of(rivals.collect()),
            encore,
        ];
        scenes.retain(|scene| !scene.parts.is_empty());
        scenes
    }

    fn scene(&self, terrain: &Terrain) -> Scene {
        let mut scene = self.situation.scene(terrain);
        let subject = self.situation.ahead(terrain);
        let waits = subject >= terrain.permits;
        let mut fault = self.fault(terrain, waits);
        match self.blow {
            // A later release would wake a waiter that slept through this one.
            Blow::DelayRival if waits => scene.parts.truncate(subject + 1),
            // The late message must find a lease that is fresh, and a third client at the door.
            Blow::DelayLease if self.is_a_holders_request() => {
                let rivals = scene.parts[subject + 1..].iter_mut();
                rivals
                    .zip([Arrival::Late, Arrival::Healed])
                    .for_each(|(rival, arrives)| rival.arrives = arrives);
            }
            Blow::DelayCut => {
                let cut = Self {
                    step: None,
                    blow: Blow::Partition,
                    ..self.clone()
                }
                .fault(terrain, waits);
                scene.faults.push(std::mem::replace(&mut fault, cut));
            }
            // A grant that is no longer the waiter's own shows only inside the next one's hold.
            Blow::ExpireSlow => {
                let mut slow = Self {
                    blow: Blow::Latency,
                    ..self.clone()
                }
                .fault(terrain, waits);
                (slow.after, slow.keep) = (fault.linger, Keep::Nobody);
                for rival in &mut scene.parts[subject + 1..] {
                    rival.hold = terrain.leases(0.6);
                }
                scene.faults.push(std::mem::replace(&mut fault, slow));
            }
            _ => {}
        }
        scene.faults.push(fault);
        scene
    }

    fn fault(&self, terrain: &Terrain, waits: bool) -> Fault {
        let mut fault = Fault::new(self.blow.kind(), Target::Client(SUBJECT));
        fault.at = self.step.clone();
        match self.blow {
            Blow::DropFin => fault.by = Ending::Fin,
            Blow::DropSilence => fault.by = Ending::Silence,
            Blow::PartitionOut => fault.way = Way::Out,
            Blow::PartitionIn => fault.way = Way::In,
            Blow::Latency => fault.latency = terrain.leases(0.15),
            _ => {}
        }
        // Rivals can be granted only if no holder stands before the victim.
        let is_next = !waits
            || self
                .step
                .as_ref()
                .is_some_and(|step| step.phase == Phase::WakeUp);
        let (lasts, until) = match self.blow {
            Blow::DelayRival => (0.3, Some(Until::RivalMoved)),
            Blow::DelayCut => (0.35, None),
            Blow::Latency => (1.0, None),
            Blow::PauseAlone => (OUTAGE, None),
            _ if self.releases_cut_off() => (OUTAGE, None),
            _ if is_next => (OUTAGE, Some(Until::RivalGranted)),
            _ => (PAST_A_LEASE, None),
        };
        if fault.takes_time() {
            (fault.lasts, fault.until) = (terrain.leases(lasts), until);
        }
        let outlasts_lease = matches!(fault.kind, Kind::Pause | Kind::Kill | Kind::Expire)
            || (self.situation == Situation::Holder && !fault.takes_time());
        fault.linger = terrain.leases(if outlasts_lease {
            PAST_A_LEASE
        } else {
            REACTION
        });
        fault.keep = if self.blow == Blow::PauseAlone {
            Keep::Victim
        } else if self.releases_cut_off() {
            Keep::Nobody
        } else {
            Keep::Everyone
        };
        fault
    }

    /// The holder's work ends as it is cut off, so that its release and its renewals all fail.
    fn releases_cut_off(&self) -> bool {
        self.situation == Situation::Releasing && self.step.is_none()
    }

    fn is_a_holders_request(&self) -> bool {
        self.step
            .as_ref()
            .is_some_and(|step| !step.reply && matches!(step.phase, Phase::Hold | Phase::Release))
    }
}
