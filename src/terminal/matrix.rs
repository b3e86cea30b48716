//! An audit's matrix of step against fault.

use super::words::inert;
use crate::audit::{Cell, Status};
use console::style;
use picklock_checker::Kind;
use picklock_nemesis::plan::Blow;
use std::collections::BTreeSet;

const LEGEND: &str = "·  passed    ?  did not land    -  nothing to hit\n\
    D  two holders    S  stall or hang    T  bad token    X  another finding";

pub fn render(cells: &[Cell]) -> String {
    let (at_steps, others): (Vec<&Cell>, Vec<&Cell>) =
        cells.iter().partition(|cell| cell.step.is_some());
    let (at_rest, faultless): (Vec<&Cell>, Vec<&Cell>) =
        others.into_iter().partition(|cell| cell.fault.is_some());
    let mut lines = [table(&at_steps), table(&at_rest)].concat();
    let troubled = faultless.iter().filter(|cell| cell.status != Status::Pass);
    let passed = faultless.len() - troubled.clone().count();
    lines.push(format!(
        "Without faults, {passed} of {} scenes passed.",
        faultless.len()
    ));
    lines.extend(troubled.map(|cell| format!("  {} {}", mark(Some(cell)), cell.situation)));
    lines.push(format!("\n{}\n", style(LEGEND).dim()));
    lines.join("\n")
}

fn table(cells: &[&Cell]) -> Vec<String> {
    if cells.is_empty() {
        return Vec::new();
    }
    let label = |cell: &Cell| {
        cell.step.as_ref().map_or_else(
            || "between messages".into(),
            |step| inert(&step.to_string()),
        )
    };
    let width = cells
        .iter()
        .map(|cell| label(cell).chars().count())
        .max()
        .unwrap_or(0)
        + 2;
    let blows: BTreeSet<Blow> = cells.iter().filter_map(|cell| cell.fault).collect();
    // A name such as `drop-rst` stands on two lines.
    let names: Vec<String> = blows.iter().map(Blow::to_string).collect();
    let column = |name: &str| name.split('-').map(str::len).max().unwrap_or(0);
    let heading = |line: usize| {
        let words = names.iter().map(|name| {
            format!(
                " {:^1$}",
                name.split('-').nth(line).unwrap_or_default(),
                column(name)
            )
        });
        style(format!("{:width$}{}", "", words.collect::<String>()).trim_end())
            .dim()
            .to_string()
    };
    let mut lines = vec![heading(0), heading(1)];
    for group in cells.chunk_by(|one, other| one.situation == other.situation) {
        lines.push(style(&group[0].situation).bold().to_string());
        for row in group.chunk_by(|one, other| one.step == other.step) {
            let marks = blows.iter().zip(&names).map(|(&blow, name)| {
                let cell = row.iter().copied().find(|cell| cell.fault == Some(blow));
                format!(" {:^1$}", mark(cell), column(name))
            });
            lines.push(
                format!(
                    "{:width$}{}",
                    format!("  {}", label(row[0])),
                    marks.collect::<String>()
                )
                .trim_end()
                .to_owned(),
            );
        }
    }
    lines.push(String::new());
    lines
}

fn mark(cell: Option<&Cell>) -> console::StyledObject<&'static str> {
    let letter = match cell.and_then(|cell| cell.findings.first()) {
        Some(Kind::DoubleHolder | Kind::StaleGrant | Kind::Stolen) => "D",
        Some(Kind::Stall | Kind::Hang) => "S",
        Some(Kind::BadToken) => "T",
        _ => "X",
    };
    match cell.map(|cell| cell.status) {
        Some(Status::Pass) => style("·").green(),
        Some(Status::Fail) => style(letter).red().bold(),
        Some(Status::Missed) => style("?").yellow().bold(),
        Some(Status::Void) => style("-").dim(),
        None => style(" "),
    }
}
