//! Settings as users give them, by flag or in `picklock.toml`, and their defaults.

use crate::error::OrMisuse;
use crate::misuse;
use crate::services::{self, attach};
use crate::settings::{Nemesis, Proxy, Settings};
use anyhow::Result;
use humantime::parse_duration;
use picklock_histories::Promise;
use picklock_nemesis::fault::Kind;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub const FILE_NAME: &str = "picklock.toml";

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Options {
    /// A built-in lock (see `picklock list`)
    #[arg(long, value_name = "NAME", conflicts_with = "driver")]
    pub lock: Option<String>,
    /// A shell command that speaks the driver protocol; needs --service
    #[arg(long, value_name = "COMMAND")]
    pub driver: Option<String>,
    /// The service to start for a driver
    #[arg(long, value_name = "NAME")]
    pub service: Option<String>,
    /// Use the service that already runs at these addresses, as host:port,host:port
    #[arg(long, value_name = "ADDRESSES", conflicts_with = "servers")]
    #[serde(skip)]
    pub attach: Option<String>,
    /// The size of the ensemble [default: the service's smallest]
    #[arg(long, value_name = "N")]
    pub servers: Option<usize>,
    /// Fixes the schedule [default: a fresh one]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// How faults are chosen [default: aimed]
    #[arg(long)]
    pub nemesis: Option<Nemesis>,
    /// For how long new faults start [default: 30s]
    #[arg(long, value_parser = parse_duration, value_name = "TIME")]
    #[serde(with = "humantime_serde")]
    pub duration: Option<Duration>,
    /// Client processes in all [default: four a lock]
    #[arg(long, value_name = "N")]
    pub clients: Option<usize>,
    /// Locks in use at once [default: up to 12 if aimed and without --clients, else 1]
    #[arg(long, value_name = "N")]
    pub locks: Option<usize>,
    /// Test a semaphore with this many permits [default: 1]
    #[arg(long, value_name = "N")]
    pub permits: Option<u32>,
    /// The lease or session timeout [default: 2s]
    #[arg(long, value_parser = parse_duration, value_name = "TIME")]
    #[serde(with = "humantime_serde")]
    pub lease: Option<Duration>,
    /// How long progress may stop while no fault is open [default: two leases plus 2s]
    #[arg(long, value_parser = parse_duration, value_name = "TIME")]
    #[serde(with = "humantime_serde")]
    pub recovery: Option<Duration>,
    /// Kinds of fault, separated by commas, or `none` [default: all]
    #[arg(long, value_name = "KINDS")]
    pub faults: Option<Faults>,
    /// Which faults excuse an overlap: strict, lease or fenced [default: the lock's own; lease for a driver]
    #[arg(long)]
    pub promise: Option<Promise>,
    /// What carries the links [default: toxiproxy if it is installed]
    #[arg(long)]
    pub proxy: Option<Proxy>,
    /// How long a driver may take to answer `init` [default: 30s]
    #[arg(long, value_parser = parse_duration, value_name = "TIME")]
    #[serde(with = "humantime_serde")]
    pub start_timeout: Option<Duration>,
    /// End at the first finding
    #[arg(long)]
    pub stop_on_finding: bool,
    /// The folder for the results [default: a new one in picklock-runs]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Print the result as one JSON object
    #[arg(long)]
    pub json: bool,
}

/// `a,b` or `none`; in a file, also a list.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "expected a list of faults, or a string such as \"pause,kill\" or \"none\""
)]
pub enum Faults {
    Joined(String),
    Listed(Vec<String>),
}

impl From<&str> for Faults {
    fn from(text: &str) -> Self {
        Self::Joined(text.to_owned())
    }
}

impl Faults {
    fn kinds(&self) -> Result<Vec<Kind>> {
        let names: Vec<&str> = match self {
            Self::Joined(text) => text.split(',').map(str::trim).collect(),
            Self::Listed(names) => names.iter().map(String::as_str).collect(),
        };
        let mut kinds = Vec::new();
        for name in names.iter().filter(|_| names != ["none"]) {
            let Ok(kind) = name.parse() else {
                let known: Vec<String> = Kind::ALL.iter().map(Kind::to_string).collect();
                misuse!(
                    "there is no fault named {name:?}; choose from {}, or none alone",
                    known.join(", ")
                );
            };
            kinds.push(kind);
        }
        kinds.sort_unstable();
        kinds.dedup();
        Ok(kinds)
    }
}

/// Reads `picklock.toml` in the current folder as a table; an empty one if there is none.
pub fn read_file() -> Result<toml::Table> {
    let path = Path::new(FILE_NAME);
    if path.exists() {
        crate::text::read(path)?.parse().or_misuse(FILE_NAME)
    } else {
        Ok(toml::Table::new())
    }
}

impl Options {
    /// These options, over those of `picklock.toml`.
    pub fn over_file(self) -> Result<Self> {
        let mut file = read_file()?;
        file.remove("campaign");
        self.over(file.try_into().or_misuse(FILE_NAME)?)
    }

    /// These options, with the gaps filled from `base`.
    pub fn over(self, mut base: Self) -> Result<Self> {
        if self.lock.is_some() {
            base.service = None;
        }
        if self.lock.is_some() || self.driver.is_some() {
            (base.lock, base.driver) = (None, None);
        }
        let attach = self.attach.clone();
        let mut merged = serde_json::to_value(base)?;
        if let serde_json::Value::Object(given) = serde_json::to_value(self)? {
            for (key, value) in given
                .into_iter()
                .filter(|(_, value)| !value.is_null() && *value != false)
            {
                merged[key] = value;
            }
        }
        Ok(Self {
            attach,
            ..serde_json::from_value(merged)?
        })
    }

    pub fn settings(&self) -> Result<Settings> {
        self.attached(self.unattached()?)
    }

    /// Takes out the kinds of fault that `--attach` rules out, unless they were asked for.
    fn attached(&self, mut settings: Settings) -> Result<Settings> {
        let Some(addresses) = &self.attach else {
            return Ok(settings);
        };
        attach::attachment(&settings.service)?;
        settings.attach = attach::parse_addresses(addresses)?;
        let (given, sizes) = (settings.attach.len(), settings.service_kind()?.sizes);
        if !settings.service_kind()?.clustered && !sizes.contains(&given) {
            let wanted = Vec::from_iter(sizes.iter().map(usize::to_string)).join(" or ");
            misuse!(
                "--attach was given {given} addresses, but {} takes {wanted}",
                settings.service
            );
        }
        let (kept, left_out): (Vec<Kind>, _) = settings
            .faults
            .iter()
            .partition(|&&kind| settings.may_use(kind));
        if let Some(kind) = left_out.first().filter(|_| self.faults.is_some()) {
            misuse!(
                "{kind} cannot be injected safely into this attached service; take it out of the faults"
            );
        }
        Ok(Settings {
            faults: kept,
            ..settings
        })
    }

    fn unattached(&self) -> Result<Settings> {
        let (service, promise) = match (&self.lock, &self.driver, &self.service) {
            (Some(lock), ..) => {
                services::lock(lock).map(|(service, lock)| (service, lock.promise))?
            }
            (None, Some(_), Some(service)) => (services::service(service)?, Promise::Lease),
            (None, Some(_), None) => {
                misuse!("a driver needs --service NAME; `picklock list` shows the services")
            }
            (None, None, _) => misuse!(
                "say what to test: --lock NAME (`picklock list` shows them), or --driver 'COMMAND' --service NAME"
            ),
        };
        let nemesis = self.nemesis.unwrap_or_default();
        let is_possible = |kind: &Kind| nemesis == Nemesis::Aimed || !kind.needs_step();
        let faults = match &self.faults {
            Some(faults) => faults.kinds()?,
            None => service.faults.iter().copied().filter(is_possible).collect(),
        };
        if let Some(kind) = faults.iter().find(|kind| !is_possible(kind)) {
            misuse!("{kind} hits one message, which only --nemesis aimed can do");
        }
        let lease = self.lease.unwrap_or(Duration::from_secs(2));
        let settings = Settings {
            lock: self.lock.clone(),
            driver: self.driver.clone(),
            service: self
                .service
                .clone()
                .unwrap_or_else(|| service.name.to_owned()),
            servers: self.servers.unwrap_or(service.sizes[0]),
            seed: self
                .seed
                .unwrap_or_else(|| rand::random_range(0..1_000_000)),
            nemesis,
            duration: Some(self.duration.unwrap_or(Duration::from_secs(30))),
            clients: self.clients,
            locks: self.locks,
            permits: self.permits.unwrap_or(1),
            lease,
            recovery: self.recovery.unwrap_or(
                lease
                    .saturating_add(Duration::from_secs(1))
                    .saturating_mul(2),
            ),
            faults,
            promise: self.promise.unwrap_or(promise),
            proxy: self.proxy,
            start_timeout: self.start_timeout.unwrap_or(Duration::from_secs(30)),
            attach: Vec::new(),
        };
        settings.validate()?;
        Ok(settings)
    }

    /// Stored settings, changed as these options say.
    pub fn amend(&self, stored: &Settings) -> Result<Settings> {
        let base = Self {
            lock: stored.lock.clone(),
            driver: stored.driver.clone(),
            service: Some(stored.service.clone()),
            // Another service may not come in the same size.
            servers: Some(stored.servers)
                .filter(|_| self.service.is_none() && self.lock_fits(stored)),
            seed: Some(stored.seed),
            clients: stored.clients,
            locks: stored.locks,
            permits: Some(stored.permits),
            lease: Some(stored.lease),
            recovery: Some(stored.recovery).filter(|_| self.lease.is_none()),
            faults: Some(Faults::Listed(
                stored.faults.iter().map(Kind::to_string).collect(),
            )),
            // Another built-in lock brings its own promise.
            promise: Some(stored.promise)
                .filter(|_| self.lock.is_none() || self.lock == stored.lock),
            proxy: stored.proxy,
            start_timeout: Some(stored.start_timeout),
            ..Self::default()
        };
        let (duration, nemesis) = (self.duration.or(stored.duration), stored.nemesis);
        self.attached(Settings {
            duration,
            nemesis,
            ..self.clone().over(base)?.unattached()?
        })
    }

    fn lock_fits(&self, stored: &Settings) -> bool {
        let home = |lock: &str| services::lock(lock).ok().map(|(service, _)| service.name);
        self.lock
            .as_deref()
            .is_none_or(|lock| home(lock) == Some(&stored.service))
    }
}
