//! Numbers, names and findings in the page's words.

use crate::terminal::words::{inert, quote};
use picklock_checker::Kind;
use std::path::Path;

/// The most characters of outside text that a label repeats.
const LONGEST_LABEL: usize = 160;

pub fn clip(text: &str) -> String {
    match text.char_indices().nth(LONGEST_LABEL) {
        Some((end, _)) => inert(&text[..end]) + "…",
        None => inert(text),
    }
}

pub fn plainly(kind: Kind) -> &'static str {
    match kind {
        Kind::DoubleHolder => "The lock had more holders than it allows",
        Kind::StaleGrant => "An acquire reported a lock that was already gone",
        Kind::Stolen => "A fresh hold was taken by another client",
        Kind::BadToken => "A fencing token was missing or did not rise",
        Kind::Stall => "A client was kept waiting for a lock that nobody held",
        Kind::Hang => "An operation gave no answer",
        Kind::Crash => "A driver died by itself",
        Kind::ServiceDown => "The service did not come back",
        Kind::NotLinearizable => "No order of the operations explains this history",
    }
}

/// To about three figures.
pub fn duration(nanoseconds: u64) -> String {
    let (value, unit) = match nanoseconds as f64 {
        0.0 => return "0".into(),
        time if time < 1e6 => (time / 1e3, "µs"),
        time if time < 1e9 => (time / 1e6, "ms"),
        time => (time / 1e9, "s"),
    };
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$} {unit}")
}

pub fn command(verb: &str, path: &Path) -> String {
    format!("picklock {verb} {}", quote(path))
}
