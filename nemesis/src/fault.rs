//! A fault as a schedule states it: what happens, to which role, when and for how long.

use crate::{is_default, step::Step};
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use std::time::Duration;
use strum::{Display, EnumString, VariantArray};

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
    EnumString,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Partition,
    Pause,
    Kill,
    Expire,
    Latency,
    Reset,
    Drop,
    Delay,
}

impl Kind {
    pub const ALL: &[Self] = Self::VARIANTS;

    pub fn about(self) -> &'static str {
        match self {
            Self::Partition => {
                "Bytes stop, both ways or one: a client from the service, or servers from each other"
            }
            Self::Pause => "A server or a client is frozen, then resumed",
            Self::Kill => "A server or a client is killed, then started again",
            Self::Expire => "The service ends a client's session, lease or connection early",
            Self::Latency => "A link is slow",
            Self::Reset => "A connection is cut; the client may reconnect at once",
            Self::Drop => "One message is lost with its connection, by RST, FIN or silence",
            Self::Delay => "One message is held back while the client's other connections run on",
        }
    }

    pub fn needs_step(self) -> bool {
        matches!(self, Self::Drop | Self::Delay)
    }

    pub fn can_hit_servers(self) -> bool {
        !matches!(self, Self::Expire | Self::Drop | Self::Delay)
    }
}

/// A role, resolved when the fault fires.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Target {
    Holder,
    /// The one that has waited longest.
    Waiter,
    /// A client by its number in the scene.
    Client(usize),
    Leader,
    Follower,
    /// The leader and as many followers as stay short of a majority.
    Minority,
    Majority,
    /// For a partition: each server alone.
    NoMajority,
    /// For a partition: two sides, and one follower that reaches both.
    Bridge,
}

impl Target {
    pub fn is_client(self) -> bool {
        matches!(self, Self::Holder | Self::Waiter | Self::Client(_))
    }
}

/// Which of the target's bytes a partition or latency touches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Way {
    #[default]
    Both,
    Out,
    In,
}

/// How a dropped message's connection ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    #[default]
    Rst,
    Fin,
    Silence,
}

/// What ends a fault early, since the evidence is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Until {
    RivalGranted,
    /// Those ahead of the victim have released, and those behind it have asked.
    RivalMoved,
}

/// Who stays in a hold during the fault, and for `linger` after it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Keep {
    #[default]
    Nobody,
    Victim,
    Everyone,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    #[serde(rename = "fault")]
    pub kind: Kind,
    pub target: Target,
    /// Fires at this message of the target's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub at: Option<Step>,
    /// A wait first: from when the parts have arrived, or from the end of the fault before.
    #[serde(default, skip_serializing_if = "is_default", with = "humantime_serde")]
    pub after: Duration,
    #[serde(default, skip_serializing_if = "is_default", with = "humantime_serde")]
    pub lasts: Duration,
    #[serde(default, skip_serializing_if = "is_default")]
    pub until: Option<Until>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub way: Way,
    #[serde(default, skip_serializing_if = "is_default")]
    pub by: Ending,
    #[serde(default, skip_serializing_if = "is_default", with = "humantime_serde")]
    pub latency: Duration,
    #[serde(default, skip_serializing_if = "is_default")]
    pub keep: Keep,
    #[serde(default, skip_serializing_if = "is_default", with = "humantime_serde")]
    pub linger: Duration,
    /// Chooses among the followers.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pick: usize,
}

impl Fault {
    pub fn new(kind: Kind, target: Target) -> Self {
        Self {
            kind,
            target,
            at: None,
            after: Duration::ZERO,
            lasts: Duration::ZERO,
            until: None,
            way: Way::default(),
            by: Ending::default(),
            latency: Duration::ZERO,
            keep: Keep::default(),
            linger: Duration::ZERO,
            pick: 0,
        }
    }

    /// Whether it stays in force for `lasts`, rather than being over at once.
    pub fn takes_time(&self) -> bool {
        match self.kind {
            Kind::Partition | Kind::Pause | Kind::Latency | Kind::Delay => true,
            Kind::Kill => !self.target.is_client(),
            Kind::Drop => self.by == Ending::Silence,
            Kind::Expire | Kind::Reset => false,
        }
    }

    pub fn validate(&self) -> Result<()> {
        let kind = self.kind;
        ensure!(
            self.at.is_some() || !kind.needs_step(),
            "a {kind} needs \"at\", the step that it hits"
        );
        ensure!(
            self.at.is_none() || matches!(self.target, Target::Client(_)),
            "a fault with \"at\" needs a target such as {{\"client\": 0}}"
        );
        ensure!(
            self.target.is_client() || kind.can_hit_servers(),
            "{kind} can hit only a client"
        );
        ensure!(
            kind == Kind::Partition || !matches!(self.target, Target::NoMajority | Target::Bridge),
            "no-majority and bridge are shapes of a partition, not of {kind}"
        );
        ensure!(
            !self.takes_time() || !self.lasts.is_zero(),
            "this {kind} needs \"lasts\", such as \"2s\""
        );
        ensure!(
            kind != Kind::Latency || !self.latency.is_zero(),
            "a latency needs \"latency\", such as \"200ms\""
        );
        Ok(())
    }
}
