//! The limit on open files. A server or a link that runs out of them would look like a broken lock.

use crate::settings::Settings;
use anyhow::{Result, ensure};

const WANTED: u64 = 1 << 16;
/// For the run's own files, the links between servers, and the closing probe.
const FOR_THE_STAGE: usize = 64;
const FOR_A_PAIR_OF_SERVERS: usize = 6;
/// Its pipes and its log.
const FOR_A_CLIENT: usize = 7;
/// A listener, and both ends of two connections.
const FOR_A_LINK: usize = 5;

/// Raises the limit, and says how many lanes fit under it. Fails if the settings ask for more.
pub fn most_lanes(settings: &Settings) -> Result<usize> {
    let limit = rlimit::increase_nofile_limit(WANTED)? as usize;
    let (layout, servers) = (
        settings.layout(),
        settings.servers.max(settings.attach.len()),
    );
    let stage = FOR_THE_STAGE + FOR_A_PAIR_OF_SERVERS * servers * servers;
    let lane = layout.clients_per_lane * (FOR_A_CLIENT + FOR_A_LINK * servers);
    let needed = stage + lane * layout.lanes.unwrap_or(1);
    ensure!(
        needed <= limit,
        "this run needs about {needed} open files, and the limit is {limit}; raise it with `ulimit -n`, or use fewer clients"
    );
    Ok((limit - stage) / lane)
}
