//! What a play leaves behind for programs to read.

use crate::settings::Proxy;
use picklock_checker::Judgement;
use picklock_nemesis::scene::Scene;
use picklock_nemesis::step::Step;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::time::Duration;

/// `result.json` of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    #[serde(flatten)]
    pub judgement: Judgement,
    /// The lock's name, or the driver's command.
    pub subject: String,
    pub service: String,
    pub seed: u64,
    pub proxy: Proxy,
    /// The faults that `--attach` ruled out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub faults_left_out: Vec<String>,
    pub folder: PathBuf,
    pub seconds: Seconds,
    /// The steps that client 0 took in the last scene.
    #[serde(skip)]
    pub steps: Vec<Step>,
    /// Whether a fault fired and found nothing to hit.
    #[serde(skip)]
    pub hit_nothing: bool,
}

impl AsMut<Judgement> for Outcome {
    fn as_mut(&mut self) -> &mut Judgement {
        &mut self.judgement
    }
}

/// From the start of the command.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Seconds {
    pub first_grant: Option<f64>,
    pub first_finding: Option<f64>,
    pub total: f64,
}

/// As results give it: to the millisecond.
pub(crate) fn seconds(time: Duration) -> f64 {
    time.as_millis() as f64 / 1000.0
}

/// A line of `scenes.jsonl`: scenes that one lane played in a row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Played {
    /// When they began, on the history's clock.
    pub time: u64,
    pub locks: Vec<String>,
    pub scenes: Vec<Scene>,
}
