//! What each server is told, so that a failover fits into an outage of about a lease.

use super::{NAME, STORES};
use crate::services::redis::store;
use std::time::Duration;

/// For `SENTINEL DEBUG`, in milliseconds. The usual periods run from one to thirty seconds, and a
/// Sentinel that was frozen would otherwise do nothing for half a minute.
pub const TIMERS: &str = "INFO-PERIOD 200 PING-PERIOD 100 ASK-PERIOD 100 PUBLISH-PERIOD 200 \
                          TILT-TRIGGER 3600000 MIN-LINK-RECONNECT-PERIOD 1000";
const LEAST_SILENCE: Duration = Duration::from_millis(300);

/// `view` is this server's port for each server. Server 0 begins as the primary.
pub fn of_store(number: usize, view: &[u16]) -> String {
    let mut text = format!("{}repl-diskless-sync-delay 0\n", store::settings(STORES));
    if number > 0 {
        text += &format!("replicaof 127.0.0.1 {}\n", view[0]);
    }
    text
}

/// A Sentinel knows everyone from the start, which saves the time of discovery.
pub fn of_sentinel(number: usize, view: &[u16], lease: Duration) -> String {
    let id = |number: usize| format!("{number:040}");
    let silence = (lease / 4).max(LEAST_SILENCE).as_millis();
    let mut lines = vec![
        format!("myid {}", id(number)),
        format!("monitor {NAME} 127.0.0.1 {} 2", view[0]),
        format!("down-after-milliseconds {NAME} {silence}"),
        format!("failover-timeout {NAME} 1000"),
    ];
    for (other, port) in view.iter().enumerate().skip(1) {
        if other < STORES {
            lines.push(format!("known-replica {NAME} 127.0.0.1 {port}"));
        } else if other != number {
            let id = id(other);
            lines.push(format!("known-sentinel {NAME} 127.0.0.1 {port} {id}"));
        }
    }
    format!("sentinel {}\n", lines.join("\nsentinel "))
}
