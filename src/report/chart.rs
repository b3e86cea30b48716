//! The tables of times, each row with its spread on one logarithmic scale.

use super::page::section;
use super::times::Times;
use super::words::{clip, duration};
use maud::{Markup, html};

/// Powers of ten, from 100 µs.
const SCALE: [&str; 6] = ["0.1 ms", "1 ms", "10 ms", "100 ms", "1 s", "10 s"];
const MOST_KINDS: usize = 40;

pub fn render(mut times: Times) -> Markup {
    let speed = html! {
        (row("Wait for a grant", &mut times.waits, 0))
        (row("Hand-over", &mut times.hand_overs, 0))
    };
    let recovery = html! {
        @for (kind, seen) in times.recoveries.iter_mut().take(MOST_KINDS) {
            (row(&clip(kind), &mut seen.times, seen.never))
        }
    };
    html! {
        (section(
            "times",
            "Waits and hand-overs",
            "A hand-over runs from the call to release until the grant of a client that was already waiting. Faults are included.",
            table(speed),
        ))
        @if !times.recoveries.is_empty() {
            (section(
                "recovery",
                "Recovery after each kind of fault",
                "Between a fault's end and the lock's next grant: the time in which someone waited and nobody held it.",
                table(recovery),
            ))
        }
    }
}

fn table(rows: Markup) -> Markup {
    html! {
        table.times {
            thead { tr {
                th {}
                @for title in ["Count", "Median", "99%", "Longest"] { th.number { (title) } }
                th.spread { div { @for label in SCALE { span { (label) } } } }
            } }
            tbody { (rows) }
        }
    }
}

fn row(name: &str, times: &mut [u64], never: usize) -> Markup {
    times.sort_unstable();
    let at = |percent: usize| times[(times.len() * percent).div_ceil(100).max(1) - 1];
    let place = |percent| {
        let decades = (at(percent) as f64 / 1e5).log10();
        (decades / SCALE.len() as f64).clamp(0.0, 1.0) * 100.0
    };
    let between = |low, high| format!("left:{:.1}%;right:{:.1}%", place(low), 100.0 - place(high));
    html! {
        tr {
            th {
                (name)
                @if never > 0 { span.never { (never) " did not recover" } }
            }
            td.number { (times.len() + never) }
            @for percent in [50, 99, 100] {
                td.number { @if times.is_empty() { "–" } @else { (duration(at(percent))) } }
            }
            td.spread title="The line spans all, the bar the middle half; the dot is the median" {
                div {
                    @if !times.is_empty() {
                        i.all style=(between(0, 100)) {}
                        i.middle style=(between(25, 75)) {}
                        i.median style=(between(50, 50)) {}
                    }
                }
            }
        }
    }
}
