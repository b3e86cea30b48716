//! A finding's timeline as text, one lane for each client and fault.

use console::{Alignment, Style, measure_text_width, pad_str, style};
use picklock_checker::{Activity, Span};

use super::words::inert;

const LABEL_WIDTH: usize = 24;

/// The rows of the picture, at most `width` columns wide.
pub(super) fn draw(spans: &[Span], width: usize) -> Vec<String> {
    let Some((from, to)) = extent(spans).filter(|(from, to)| from < to) else {
        return Vec::new();
    };
    let mut spans: Vec<&Span> = spans.iter().collect();
    // Clients first, then faults, then the mark.
    spans.sort_by_key(|span| span.activity.max(Activity::Holding));
    let mut lanes: Vec<&str> = Vec::new();
    for span in &spans {
        if !lanes.contains(&span.lane.as_str()) {
            lanes.push(&span.lane);
        }
    }
    let widest = lanes
        .iter()
        .map(|lane| measure_text_width(&inert(lane)))
        .max();
    let label_width = widest.unwrap_or(0).min(LABEL_WIDTH);
    let columns = width - label_width - 2;
    let column = |time: u64| {
        let offset = u128::from(time.clamp(from, to) - from);
        (offset * (columns as u128 - 1) / u128::from(to - from)) as usize
    };

    let mut rows = Vec::new();
    for lane in lanes {
        let mut cells = vec![None; columns];
        for span in spans
            .iter()
            .filter(|span| span.lane == lane && span.to >= from)
        {
            for cell in cells
                .iter_mut()
                .take(column(span.to) + 1)
                .skip(column(span.from))
            {
                *cell = Some(span.activity).max(*cell);
            }
        }
        let bar: String = cells
            .chunk_by(|a, b| a == b)
            .map(|run| paint(run[0], run.len()))
            .collect();
        let label = inert(lane);
        let label = pad_str(&label, label_width, Alignment::Left, Some("…"));
        rows.push(format!("{label}  {bar}").trim_end().to_owned());
    }
    let (left, right) = (seconds(from), seconds(to));
    let rule = "─".repeat(columns.saturating_sub(left.len() + right.len() + 6));
    rows.push(format!(
        "{:label_width$}  {}",
        "",
        style(format!("└ {left} {rule} {right} ┘")).dim()
    ));
    let legend = [(Activity::Waiting, "waits"), (Activity::Holding, "holds")]
        .into_iter()
        .filter(|(activity, _)| spans.iter().any(|span| span.activity == *activity))
        .map(|(activity, word)| format!("  {} {}", paint(Some(activity), 2), style(word).dim()));
    let legend: String = legend.collect();
    rows.extend((!legend.is_empty()).then(|| format!("{:label_width$}{legend}", "")));
    rows
}

/// The stretch to draw. A long wait beforehand would squeeze the rest, so only its end shows.
fn extent(spans: &[Span]) -> Option<(u64, u64)> {
    let first = spans.iter().map(|span| span.from).min()?;
    let to = spans.iter().map(|span| span.to.max(span.from)).max()?;
    let action = spans
        .iter()
        .filter(|span| span.activity != Activity::Waiting);
    let action = action
        .map(|span| span.from)
        .min()
        .filter(|&from| from < to)
        .unwrap_or(first);
    Some((action.saturating_sub((to - action) / 8).max(first), to))
}

fn paint(activity: Option<Activity>, columns: usize) -> String {
    let (glyph, look) = match activity {
        None => (" ", Style::new()),
        Some(Activity::Waiting) => ("·", Style::new().dim()),
        Some(Activity::Holding) => ("━", Style::new().cyan()),
        Some(Activity::Fault) => ("░", Style::new().yellow()),
        Some(Activity::Violation) => ("^", Style::new().red().bold()),
    };
    look.apply_to(glyph.repeat(columns)).to_string()
}

fn seconds(nanoseconds: u64) -> String {
    format!("{:.3}s", nanoseconds as f64 / 1e9)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn picture(spans: &[(&str, Activity, u64, u64)]) -> Vec<String> {
        let span = |&(lane, activity, from, to): &(&str, Activity, u64, u64)| Span {
            lane: lane.to_owned(),
            activity,
            from: from.saturating_mul(100_000_000),
            to: to.saturating_mul(100_000_000),
        };
        let spans: Vec<Span> = spans.iter().map(span).collect();
        draw(&spans, 42)
            .iter()
            .map(|row| console::strip_ansi_codes(row).into_owned())
            .collect()
    }

    #[test]
    fn lanes_share_one_scale() {
        let rows = picture(&[
            ("overlap", Activity::Violation, 20, 25),
            ("partition", Activity::Fault, 5, 22),
            ("client 0", Activity::Holding, 0, 30),
            ("client 1", Activity::Waiting, 2, 20),
            ("client 1", Activity::Holding, 20, 25),
        ]);
        let expected = [
            "client 0   ━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━",
            "client 1     ··················━━━━━━",
            "partition       ░░░░░░░░░░░░░░░░░░",
            "overlap                        ^^^^^^",
            "           └ 0.000s ───────────── 3.000s ┘",
            "           ·· waits  ━━ holds",
        ];
        assert_eq!(rows, expected);
    }

    #[test]
    fn an_instant_needs_no_picture_and_the_end_of_time_fits_in_one() {
        assert!(picture(&[("crash", Activity::Violation, 3, 3)]).is_empty());
        let rows = picture(&[
            ("a", Activity::Holding, 0, u64::MAX),
            ("b", Activity::Holding, 9, 1),
        ]);
        assert_eq!(rows[0], format!("a  {}", "━".repeat(39)));
    }
}
