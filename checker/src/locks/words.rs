//! Phrases that findings are made of.

use std::fmt;

use picklock_histories::{Fault, Mode};

use super::hold::{Grant, Worker};

/// How many holders or targets a sentence names, and a timeline draws.
pub(super) const NAMED: usize = 4;

/// The longest piece of the history's own text that a summary repeats, in characters.
const QUOTED: usize = 200;

impl fmt::Display for Worker {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.process != self.client {
            write!(formatter, "worker {} of ", self.process)?;
        }
        write!(formatter, "client {}", self.client)
    }
}

pub(super) fn seconds(nanoseconds: u64) -> String {
    format!("{:.3}s", nanoseconds as f64 / 1e9)
}

pub(super) fn mode(grant: &Grant) -> &'static str {
    match grant.mode {
        Mode::Exclusive => "",
        Mode::Shared => " in shared mode",
    }
}

pub(super) fn clip(text: &str) -> &str {
    text.char_indices()
        .nth(QUOTED)
        .map_or(text, |(end, _)| &text[..end])
}

pub(super) fn targets(fault: &Fault) -> String {
    let clients = fault
        .clients
        .iter()
        .map(|client| format!("client {client}"));
    list(
        clients.chain(
            fault
                .servers
                .iter()
                .map(|server| format!("server {server}")),
        ),
    )
}

pub(super) fn list(mut items: impl Iterator<Item = impl ToString>) -> String {
    let mut names: Vec<String> = items
        .by_ref()
        .take(NAMED)
        .map(|item| item.to_string())
        .collect();
    let more = items.count();
    if more > 0 {
        names.push(format!("{more} more"));
    }
    match names.pop() {
        None => "the service".to_owned(),
        Some(only) if names.is_empty() => only,
        Some(last) => format!("{} and {last}", names.join(", ")),
    }
}
