//! Tells when the harness's thread, which carries every link, has stopped keeping time.

use std::time::Duration;
use tokio::time::Instant;

pub const BEAT: Duration = Duration::from_millis(15);

/// By how much a timer can miss on an idle machine.
const TIMER_GRAIN: Duration = Duration::from_millis(2);
/// A write to a quorum wakes some thirty threads in turn, each about as late as this one, and a lock
/// needs an answer within a fifth of its lease.
const WAKE_UPS_PER_LEASE: u32 = 150;

pub struct Pulse {
    /// The delay that counts as a stall, at once or summed over late beats.
    pub limit: Duration,
    last_sign: Instant,
    last_beat: Instant,
    /// A request crosses this thread about six times.
    own: Arrears,
    /// There it passes through many more.
    servers: Arrears,
}

pub struct Stall {
    /// No earlier than the last sign of life.
    pub since: Instant,
    pub length: Duration,
}

/// The lateness of beats, summed. Prompt beats pay it off.
struct Arrears {
    /// A beat may be this late for ever.
    slack: Duration,
    sum: Duration,
}

impl Arrears {
    fn new(slack: Duration) -> Self {
        let sum = Duration::ZERO;
        Self { slack, sum }
    }

    fn add(&mut self, gap: Duration) {
        self.sum = (self.sum + gap).saturating_sub(BEAT + self.slack);
    }

    fn take_over(&mut self, limit: Duration) -> Option<Duration> {
        (self.sum > limit).then(|| std::mem::take(&mut self.sum))
    }
}

impl Pulse {
    pub fn new(lease: Duration, now: Instant) -> Self {
        let limit = (lease / 8).clamp(Duration::from_millis(100), Duration::from_millis(500));
        Self {
            limit,
            last_sign: now,
            last_beat: now,
            own: Arrears::new(limit / 6),
            servers: Arrears::new(TIMER_GRAIN + lease / WAKE_UPS_PER_LEASE),
        }
    }

    /// Notes that the thread runs. A stall, if it has not for too long.
    pub fn sign(&mut self, now: Instant) -> Option<Stall> {
        let since = std::mem::replace(&mut self.last_sign, now);
        (now - since > self.limit).then(|| {
            (self.last_beat, self.own.sum) = (now, Duration::ZERO);
            Stall {
                since,
                length: now - since,
            }
        })
    }

    /// Is due every [`BEAT`]. Also a stall if the thread runs, but one beat after another is late.
    pub fn beat(&mut self, now: Instant) -> Option<Stall> {
        self.sign(now).or_else(|| {
            let gap = now - std::mem::replace(&mut self.last_beat, now);
            self.own.add(gap);
            self.servers.add(gap);
            let length = self.own.take_over(self.limit)?;
            Some(Stall { since: now, length })
        })
    }

    /// Whether the beats since the last yes show a machine too slow for the servers to keep leases.
    pub fn has_crawled(&mut self) -> bool {
        self.servers.take_over(self.limit).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stalls(gaps_ms: impl IntoIterator<Item = u64>) -> usize {
        let mut now = Instant::now();
        let mut pulse = Pulse::new(Duration::from_secs(1), now);
        let beat = |gap| {
            now += Duration::from_millis(gap);
            pulse.beat(now)
        };
        gaps_ms.into_iter().filter_map(beat).count()
    }

    #[test]
    fn a_late_beat_now_and_then_is_no_stall() {
        assert_eq!(stalls([16, 16, 100, 16, 16, 16].repeat(50)), 0);
    }

    #[test]
    fn beats_too_prompt_for_a_stall_can_still_show_a_crawl() {
        let crawls = |gaps_ms: Vec<u64>| {
            let mut now = Instant::now();
            let mut pulse = Pulse::new(Duration::from_secs(1), now);
            let beat = |&gap: &u64| {
                now += Duration::from_millis(gap);
                assert!(pulse.beat(now).is_none());
                pulse.has_crawled()
            };
            gaps_ms.into_iter().filter(beat).count()
        };
        assert_eq!(crawls(vec![31; 36]), 2);
        assert_eq!(crawls([[17; 15].as_slice(), &[100]].concat().repeat(50)), 0);
    }

    #[test]
    fn one_long_gap_is_one_stall() {
        assert_eq!(stalls([16, 5000, 16, 16]), 1);
    }

    #[test]
    fn gaps_that_each_stay_under_the_limit_add_up() {
        assert_eq!(stalls([100; 10]), 5);
    }
}
