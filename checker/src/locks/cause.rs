//! Picks the fault that most plausibly led to a finding. No verdict depends on it.

use std::cmp::Reverse;
use std::collections::VecDeque;

use super::Court;
use super::faults::Episode;

/// Where to look for the fault.
pub(super) struct Inquiry<'a> {
    /// The clients that the finding is about, the likeliest victim first.
    pub suspects: &'a [u64],
    /// The stretch in which things went wrong.
    pub from: u64,
    pub to: u64,
    /// Faults that start on this line or later came too late.
    pub before_line: u64,
    /// Only faults that excuse an overlap are of interest.
    pub excusing: bool,
}

pub(super) struct Cause<'a> {
    pub episode: &'a Episode,
    /// A failover near by, unless it is the episode itself.
    pub failover: Option<&'a Episode>,
}

impl Inquiry<'_> {
    /// Prefers a fault that was close in time, then one that hit close to the finding.
    pub fn find<'a>(&self, users: &VecDeque<u64>, court: &'a Court) -> Option<Cause<'a>> {
        let near = || {
            let earlier = court
                .faults
                .recent()
                .filter(|episode| episode.start.line < self.before_line);
            earlier.filter(|episode| self.distance(episode) <= court.terms.recovery)
        };
        let rank = |episode: &Episode| {
            let fault = &episode.fault;
            let suspect = self
                .suspects
                .iter()
                .position(|client| fault.clients.contains(client));
            let user = fault
                .clients
                .iter()
                .any(|client| users.contains(client))
                .then_some(self.suspects.len());
            let server = (!fault.servers.is_empty() || is_failover(episode)).then_some(usize::MAX);
            let excuses =
                |&client: &u64| super::faults::excuses(fault, client, court.terms.promise);
            let is_beside_the_point = self.excusing && !self.suspects.iter().any(excuses);
            let distance = self.distance(episode);
            let is_far = distance > court.terms.lease;
            let aim = suspect.or(user).or(server)?;
            Some((
                is_beside_the_point,
                is_far,
                fault.unplanned || is_failover(episode),
                aim,
                distance,
                Reverse(episode.start),
            ))
        };
        let ranked = near().filter_map(|episode| Some((rank(episode)?, episode)));
        let (_, episode) = ranked.min_by_key(|(rank, _)| *rank)?;
        let failover = near()
            .filter(|other| is_failover(other))
            .max_by_key(|other| other.start);
        Some(Cause {
            episode,
            failover: failover.filter(|_| !is_failover(episode)),
        })
    }

    fn distance(&self, episode: &Episode) -> u64 {
        let over_for = episode
            .stop
            .map_or(0, |stop| self.from.saturating_sub(stop.time));
        over_for.max(episode.start.time.saturating_sub(self.to))
    }
}

fn is_failover(episode: &Episode) -> bool {
    episode.fault.fault == "failover"
}
