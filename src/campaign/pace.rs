//! How many runs go at once. A run is mostly idle, but its timing suffers on a crowded machine.

use std::num::NonZeroUsize;
use std::time::Duration;

const MOST_RUNS_PER_CORE: usize = 3;
/// About the processor time that a run takes to start its servers and clients.
const START_BURST: Duration = Duration::from_secs(3);
const MEMORY_FOR_A_RUN: u64 = 3 << 29;
const MOST_PATIENCE: usize = 16;

/// Adds a run after a calm stretch, and takes a third away after a stall.
pub struct Pace {
    limit: usize,
    least: usize,
    most: usize,
    cores: usize,
    calm_runs: usize,
    /// Rounds of calm runs before the next rise. It doubles at each fall, so that trials get rare.
    patience: usize,
    /// Counts the falls, so that one stall that hits many runs is one fall.
    era: u64,
}

impl Pace {
    pub fn new(jobs: Option<NonZeroUsize>, cores: usize) -> Self {
        let jobs = jobs.map(usize::from);
        Self {
            limit: jobs.unwrap_or(cores),
            least: jobs.unwrap_or(1),
            most: jobs.unwrap_or(cores * MOST_RUNS_PER_CORE),
            cores,
            calm_runs: 0,
            patience: 1,
            era: 0,
        }
    }

    #[cfg(test)]
    pub fn limit(&self) -> usize {
        self.limit
    }

    pub fn has_room_beside(&self, running: usize) -> bool {
        running < self.least || (running < self.limit && free_memory() >= MEMORY_FOR_A_RUN)
    }

    pub fn era(&self) -> u64 {
        self.era
    }

    /// Between two starts, so that their bursts do not fall together.
    pub fn gap(&self) -> Duration {
        START_BURST / self.cores as u32
    }

    /// Learns from a run that started in `era`.
    pub fn observe(&mut self, era: u64, stalled: bool) {
        if era != self.era {
            return;
        }
        self.calm_runs = if stalled { 0 } else { self.calm_runs + 1 };
        if stalled && self.limit > self.least {
            self.limit = (self.limit * 2 / 3).max(self.least);
            self.patience = (self.patience * 2).min(MOST_PATIENCE);
            self.era += 1;
        } else if self.calm_runs >= self.limit * self.patience {
            self.limit = (self.limit + self.limit.div_ceil(4)).min(self.most);
            self.calm_runs = 0;
        }
    }
}

/// The machine's or the container's, whichever is less.
fn free_memory() -> u64 {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let limits = system.cgroup_limits();
    let allowed = limits.map_or(u64::MAX, |it| it.total_memory.saturating_sub(it.rss));
    allowed.min(system.available_memory())
}
