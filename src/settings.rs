//! All that decides how a run goes, besides its scenes.

use crate::misuse;
use crate::services::attach::attachment;
use crate::services::{self, ServiceKind};
use anyhow::Result;
use picklock_histories::{Header, Promise};
use picklock_nemesis::{fault::Fault, fault::Kind, plan::Terrain};
use serde::{Deserialize, Serialize};
use std::net::SocketAddr;
use std::time::Duration;

const MOST_CLIENTS: usize = 1000;
const LEASES: std::ops::RangeInclusive<Duration> =
    Duration::from_millis(500)..=Duration::from_secs(300);
const LONGEST_RUN: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// A built-in lock; or else `driver`, a shell command.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lock: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub driver: Option<String>,
    pub service: String,
    pub servers: usize,
    pub seed: u64,
    pub nemesis: Nemesis,
    /// Nothing new starts after this. Without it, every act is played.
    #[serde(
        default,
        skip_serializing_if = "Option::is_none",
        with = "humantime_serde"
    )]
    pub duration: Option<Duration>,
    /// With neither `clients` nor `locks`, an aimed run uses as many as the driver's cost allows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clients: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub locks: Option<usize>,
    pub permits: u32,
    #[serde(with = "humantime_serde")]
    pub lease: Duration,
    #[serde(with = "humantime_serde")]
    pub recovery: Duration,
    pub faults: Vec<Kind>,
    pub promise: Promise,
    /// Without it, Toxiproxy if it is installed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proxy: Option<Proxy>,
    #[serde(with = "humantime_serde")]
    pub start_timeout: Duration,
    /// The servers of a service that the user runs. Never stored: only the flag attaches.
    #[serde(skip)]
    pub attach: Vec<SocketAddr>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Nemesis {
    #[default]
    Aimed,
    Random,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Proxy {
    Toxiproxy,
    Builtin,
}

/// How clients and locks are dealt into lanes, which play their scenes side by side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// `None` leaves the number to the driver's cost, with one lock each.
    pub lanes: Option<usize>,
    pub locks: Option<usize>,
    pub clients_per_lane: usize,
}

impl Settings {
    /// The lock's name, or the driver's command.
    pub fn subject(&self) -> &str {
        self.lock
            .as_deref()
            .or(self.driver.as_deref())
            .unwrap_or_default()
    }

    pub fn service_kind(&self) -> Result<&'static ServiceKind> {
        services::service(&self.service)
    }

    pub fn is_attached(&self) -> bool {
        !self.attach.is_empty()
    }

    /// False if the service is the user's own, and this kind could hit more than our clients.
    pub fn may_use(&self, kind: Kind) -> bool {
        let can_expire =
            || attachment(&self.service).is_ok_and(|it| (it.can_expire)(self.attach.len()));
        !self.is_attached() || kind != Kind::Expire || can_expire()
    }

    pub fn may_inject(&self, fault: &Fault) -> bool {
        self.may_use(fault.kind) && (fault.target.is_client() || !self.is_attached())
    }

    /// The faults that attaching rules out, in words.
    pub fn left_out(&self) -> Vec<String> {
        let name = |&kind: &Kind| match (self.may_use(kind), kind.can_hit_servers()) {
            (false, _) => Some(kind.to_string()),
            (true, true) if self.is_attached() => Some(format!("{kind} of servers")),
            (true, _) => None,
        };
        Kind::ALL.iter().filter_map(name).collect()
    }

    pub fn header(&self) -> Header {
        Header {
            promise: self.promise,
            lease_ms: self.lease.as_millis() as u64,
            recovery_ms: self.recovery.as_millis() as u64,
            permits: self.permits,
        }
    }

    pub fn layout(&self) -> Layout {
        // The holders, a first and a middle waiter, and one behind them.
        let full_cast = self.permits as usize + 3;
        if self.nemesis == Nemesis::Aimed && self.clients.or(self.locks).is_none() {
            return Layout {
                lanes: None,
                locks: None,
                clients_per_lane: full_cast,
            };
        }
        let locks = self.locks.unwrap_or(1);
        let clients = self.clients.unwrap_or(locks.saturating_mul(full_cast));
        let lanes = if self.nemesis == Nemesis::Aimed {
            (clients / full_cast).clamp(1, locks)
        } else {
            1
        };
        Layout {
            lanes: Some(lanes),
            locks: Some(locks),
            clients_per_lane: clients / lanes,
        }
    }

    pub fn terrain(&self) -> Result<Terrain> {
        Ok(Terrain {
            lease: self.lease,
            clients: self.layout().clients_per_lane,
            permits: self.permits as usize,
            servers: if self.is_attached() { 0 } else { self.servers },
            clustered: self.service_kind()?.clustered,
            faults: self.faults.clone(),
        })
    }

    pub fn validate(&self) -> Result<()> {
        let service = self.service_kind()?;
        match (&self.lock, &self.driver) {
            (Some(lock), None) => {
                let (home, _) = services::lock(lock)?;
                if home.name != service.name {
                    misuse!(
                        "the lock {lock} runs on {}, not on {}",
                        home.name,
                        service.name
                    );
                }
            }
            (None, Some(driver)) if !driver.trim().is_empty() => {}
            _ => misuse!("name either a lock or a driver's command"),
        }
        if !service.sizes.contains(&self.servers) {
            let sizes: Vec<String> = service.sizes.iter().map(usize::to_string).collect();
            misuse!(
                "{} runs on {} servers, not {}",
                service.name,
                sizes.join(" or "),
                self.servers
            );
        }
        if let Some(kind) = self
            .faults
            .iter()
            .find(|kind| !service.faults.contains(kind))
        {
            misuse!(
                "{} cannot have the fault {kind}; `picklock list` shows each service's faults",
                service.name
            );
        }
        if !LEASES.contains(&self.lease) {
            misuse!("the lease must be from 500ms to 5m, not {:?}", self.lease);
        }
        if self.recovery <= self.lease {
            misuse!(
                "the recovery time ({:?}) must exceed the lease ({:?}), since a dead holder's lease has to run out",
                self.recovery,
                self.lease
            );
        }
        let times = [
            ("duration", self.duration),
            ("recovery time", Some(self.recovery)),
            ("start timeout", Some(self.start_timeout)),
        ];
        for (name, time) in times {
            if time.is_some_and(|time| time.is_zero() || time > LONGEST_RUN) {
                misuse!("the {name} must be more than zero and at most 24h");
            }
        }
        for (name, count) in [
            ("permits", Some(self.permits as usize)),
            ("locks", self.locks),
            ("clients", self.clients),
        ] {
            if count.is_some_and(|count| !(1..=MOST_CLIENTS).contains(&count)) {
                misuse!("the number of {name} must be from 1 to {MOST_CLIENTS}");
            }
        }
        let layout = self.layout();
        if layout.clients_per_lane <= self.permits as usize {
            misuse!(
                "it takes at least {} clients to contend for this lock",
                self.permits + 1
            );
        }
        if layout.clients_per_lane * layout.lanes.unwrap_or(1) > MOST_CLIENTS {
            misuse!(
                "that many locks would take more than {MOST_CLIENTS} clients; give --clients too"
            );
        }
        Ok(())
    }
}
