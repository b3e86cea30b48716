//! Jepsen's histories, from text to report.

mod corpus;
#[path = "../common/heap.rs"]
mod heap;
mod limits;
mod models;
mod reports;

use picklock_checker::jepsen::{self, Options, Report};
use picklock_checker::search::Limits;
use picklock_histories::ReadError;
use picklock_histories::jepsen::{Format, recognise};

fn check(text: &[u8], options: &Options, limits: &Limits) -> Result<Report, ReadError> {
    let (Format::Jepsen(syntax), mut input) = recognise(text)? else {
        panic!("taken for picklock's format");
    };
    jepsen::check(syntax, &mut input, options, limits)
}

/// One operation after another, as log lines: `process outcome f input => output`.
fn history(story: &str) -> String {
    let lines = story.split(';').map(|operation| {
        let [process, outcome, f, values] = operation.trim().splitn(4, ' ').collect::<Vec<_>>()[..]
        else {
            panic!("{operation}");
        };
        let (input, output) = values.split_once(" => ").unwrap_or((values, values));
        format!("{process} :invoke :{f} {input}\n{process} :{outcome} :{f} {output}\n")
    });
    lines.collect()
}

fn check_as(model: &str, text: &str) -> Result<Report, ReadError> {
    check(
        text.as_bytes(),
        &Options::new(model.parse().unwrap()),
        &Limits::default(),
    )
}
