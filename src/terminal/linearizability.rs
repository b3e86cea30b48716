//! The result of checking a Jepsen history, in plain sentences.

use console::style;
use picklock_checker::jepsen::{Counts, Neighbour, Report, Violation};

use super::words::{count, headline, wrap};

/// `history` is the file's name. Ends with a line end.
pub fn render(report: &Report, history: &str) -> String {
    let Counts {
        operations,
        failed,
        unknown,
        keys,
    } = report.stats;
    let mut text: String = report
        .findings
        .iter()
        .map(|found| describe(found, history))
        .collect();
    text.extend(report.reasons.iter().map(|reason| wrap(reason, "")));
    if report.reasons.is_empty() && operations == failed + unknown {
        text += "No operation succeeded, so this history shows nothing.\n";
    }
    format!(
        "{text}{}: {}, {} ({failed} failed, {unknown} unknown), {}\n",
        headline(report.verdict),
        report.model,
        count(operations, "operation"),
        count(keys, "key"),
    )
}

fn describe(violation: &Violation, history: &str) -> String {
    let lines = |neighbour: &Neighbour| match neighbour.completed_line {
        Some(completed) => format!("{}-{completed}", neighbour.invoked_line),
        None => format!("{}-?", neighbour.invoked_line),
    };
    let widest = |cell: &dyn Fn(&Neighbour) -> usize| violation.operations.iter().map(cell).max();
    let lines_width = widest(&|neighbour| lines(neighbour).len()).unwrap_or(0);
    let process_width = widest(&|neighbour| neighbour.process.len()).unwrap_or(0);
    let row = |neighbour: &Neighbour| {
        format!(
            "  {} lines {:lines_width$}  process {:process_width$}  {}\n",
            if neighbour.failing { "✗" } else { " " },
            lines(neighbour),
            neighbour.process,
            neighbour.operation,
        )
    };
    format!(
        "{}\n{}\n  Around it in {history}:\n{}\n",
        style(format!("✗ {}", violation.kind)).red().bold(),
        wrap(&violation.summary, "  "),
        violation.operations.iter().map(row).collect::<String>(),
    )
}
