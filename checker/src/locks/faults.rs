//! Which faults are open, whom they name, and which ones came lately.

use std::collections::VecDeque;

use foldhash::HashMap;
use picklock_histories::{Fault, Promise};

use super::{Stamp, Terms};

/// Stopped faults are remembered only to explain findings.
const REMEMBERED: usize = 1024;

pub(super) struct Episode {
    pub fault: Fault,
    pub start: Stamp,
    pub stop: Option<Stamp>,
}

/// What faults have done to one client, or to the servers.
#[derive(Default)]
struct Impact {
    open: u64,
    open_excusing: u64,
    last_stop_line: u64,
    /// When a session that a fault kept from renewing has had time to renew.
    settled: u64,
}

#[derive(Default)]
pub(super) struct Faults {
    open: HashMap<u64, Episode>,
    stopped: VecDeque<Episode>,
    clients: HashMap<u64, Impact>,
    prune_clients_at: usize,
    servers: Impact,
    last_stop: Stamp,
}

pub(super) fn can_excuse(fault: &Fault, promise: Promise) -> bool {
    match promise {
        Promise::Strict => false,
        Promise::Lease => matches!(fault.fault.as_str(), "pause" | "expire"),
        Promise::Fenced => true,
    }
}

pub(super) fn excuses(fault: &Fault, client: u64, promise: Promise) -> bool {
    let through_servers = promise == Promise::Fenced && !fault.servers.is_empty();
    can_excuse(fault, promise) && (through_servers || fault.clients.contains(&client))
}

impl Faults {
    pub fn is_open(&self, id: u64) -> bool {
        self.open.contains_key(&id)
    }

    pub fn start(&mut self, fault: &Fault, start: Stamp, terms: Terms) {
        let excusing = u64::from(can_excuse(fault, terms.promise));
        self.for_each_target(fault, |impact| {
            impact.open += 1;
            impact.open_excusing += excusing;
        });
        let fault = fault.clone();
        self.open.insert(
            fault.id,
            Episode {
                fault,
                start,
                stop: None,
            },
        );
    }

    pub fn stop(&mut self, id: u64, now: Stamp, terms: Terms) -> Option<Episode> {
        let mut episode = self.open.remove(&id)?;
        episode.stop = Some(now);
        self.last_stop = now;
        let excusing = u64::from(can_excuse(&episode.fault, terms.promise));
        let aftermath = (now.time - episode.start.time).min(terms.lease / 2);
        self.for_each_target(&episode.fault, |impact| {
            impact.open -= 1;
            impact.open_excusing -= excusing;
            impact.last_stop_line = now.line;
            impact.settled = impact.settled.max(now.time.saturating_add(aftermath));
        });
        if self.clients.len() > self.prune_clients_at {
            self.clients.retain(|_, impact| {
                impact.open > 0 || now.time <= impact.settled.saturating_add(terms.lease)
            });
            self.prune_clients_at = 2 * self.clients.len();
        }
        Some(episode)
    }

    pub fn remember(&mut self, episode: Episode) {
        if self.stopped.len() == REMEMBERED {
            self.stopped.pop_front();
        }
        self.stopped.push_back(episode);
    }

    fn for_each_target(&mut self, fault: &Fault, mut change: impl FnMut(&mut Impact)) {
        for &client in &fault.clients {
            change(self.clients.entry(client).or_default());
        }
        if !fault.servers.is_empty() {
            change(&mut self.servers);
        }
    }

    /// Since when no fault has been open.
    pub fn quiet_since(&self) -> Option<Stamp> {
        self.open.is_empty().then_some(self.last_stop)
    }

    pub fn are_excusing(&self, client: u64, promise: Promise) -> bool {
        !self.open.is_empty()
            && (promise == Promise::Fenced && self.servers.open > 0
                || self
                    .clients
                    .get(&client)
                    .is_some_and(|impact| impact.open_excusing > 0))
    }

    /// Whether the client and the servers were left alone since a moment at most a lease ago.
    pub fn spared(&self, client: u64, since: Stamp) -> bool {
        let mut impacts = self.clients.get(&client).into_iter().chain([&self.servers]);
        impacts.all(|impact| {
            impact.open == 0 && impact.last_stop_line < since.line && impact.settled <= since.time
        })
    }

    pub fn recent(&self) -> impl Iterator<Item = &Episode> {
        self.stopped.iter().chain(self.open.values())
    }
}
