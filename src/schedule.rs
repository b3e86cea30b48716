//! `schedule.json`: the settings and the acts, which are all that a run is made from.

use crate::error::OrMisuse;
use crate::misuse;
use crate::options::Options;
use crate::settings::{Nemesis, Settings};
use anyhow::Result;
use picklock_nemesis::fault::{Fault, Kind};
use picklock_nemesis::plan;
use picklock_nemesis::scene::{Act, Scene};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::Path;

pub const FILE_NAME: &str = "schedule.json";
const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Schedule {
    /// The format's version.
    pub picklock: u32,
    pub settings: Settings,
    pub acts: Vec<Act>,
}

impl Schedule {
    /// The plan that the seed gives.
    pub fn plan(settings: Settings) -> Result<Self> {
        let planner = match settings.nemesis {
            Nemesis::Aimed => plan::aimed,
            Nemesis::Random => plan::random,
        };
        let acts = planner(
            &settings.terrain()?,
            settings.seed,
            settings.duration.unwrap_or_default(),
        );
        Ok(Self {
            picklock: VERSION,
            settings,
            acts,
        })
    }

    /// Plays just these scenes, to their end, on one lock.
    pub fn of_scenes(settings: &Settings, scenes: Vec<Scene>) -> Self {
        let clients = scenes
            .iter()
            .map(Scene::clients)
            .chain([settings.permits as usize + 1])
            .max();
        let settings = Settings {
            duration: None,
            clients,
            locks: None,
            ..settings.clone()
        };
        let mut schedule = Self {
            picklock: VERSION,
            settings,
            acts: scenes.into_iter().map(Act::Scene).collect(),
        };
        schedule.leave_out_faults();
        schedule.settings.faults = schedule.promised_faults().into_iter().collect();
        schedule
    }

    /// Reads a schedule's file, or the one in a run's folder.
    pub fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            picklock: u32,
        }
        let path = if path.is_dir() {
            path.join(FILE_NAME)
        } else {
            path.to_owned()
        };
        let text = crate::text::read(&path)?;
        let Versioned { picklock } = serde_json::from_str(&text).or_misuse(path.display())?;
        if picklock != VERSION {
            misuse!(
                "{}: this picklock reads version {VERSION} of the format, not {picklock}; upgrade it",
                path.display()
            );
        }
        let schedule: Self = serde_json::from_str(&text).or_misuse(path.display())?;
        schedule.validate().or_misuse(path.display())?;
        Ok(schedule)
    }

    /// The same acts, under settings that `options` have changed.
    pub fn amended(mut self, options: &Options) -> Result<Self> {
        let had_faults = options.faults.is_none() && !self.promised_faults().is_empty();
        self.settings = options.amend(&self.settings)?;
        self.leave_out_faults();
        if had_faults && self.promised_faults().is_empty() {
            misuse!("--attach rules out every fault of this schedule");
        }
        if options.faults.is_some() {
            for act in &mut self.acts {
                if let Act::Scene(scene) = act {
                    scene
                        .faults
                        .retain(|fault| self.settings.faults.contains(&fault.kind));
                }
            }
        }
        self.validate()?;
        Ok(self)
    }

    fn leave_out_faults(&mut self) {
        for act in &mut self.acts {
            if let Act::Scene(scene) = act {
                scene.faults.retain(|fault| self.settings.may_inject(fault));
            }
        }
    }

    pub fn validate(&self) -> Result<()> {
        self.settings.validate()?;
        let service = self.settings.service_kind()?;
        if self.acts.is_empty() {
            misuse!("there are no acts");
        }
        for (index, act) in self.acts.iter().enumerate() {
            act.validate()
                .or_misuse(format_args!("act {}", index + 1))?;
        }
        if let Some(fault) = self
            .faults()
            .find(|fault| !service.faults.contains(&fault.kind))
        {
            misuse!("{} cannot have the fault {}", service.name, fault.kind);
        }
        Ok(())
    }

    pub fn scenes(&self) -> impl Iterator<Item = &Scene> {
        self.acts.iter().filter_map(|act| match act {
            Act::Scene(scene) => Some(scene),
            Act::Explore(_) => None,
        })
    }

    pub fn faults(&self) -> impl Iterator<Item = &Fault> {
        self.scenes().flat_map(|scene| &scene.faults)
    }

    pub fn explores(&self) -> bool {
        self.acts.iter().any(|act| matches!(act, Act::Explore(_)))
    }

    /// The kinds that must take effect for a pass.
    pub fn promised_faults(&self) -> BTreeSet<Kind> {
        let explored = self
            .settings
            .faults
            .iter()
            .copied()
            .filter(|_| self.explores());
        self.faults()
            .map(|fault| fault.kind)
            .chain(explored)
            .collect()
    }
}
