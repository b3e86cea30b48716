//! Jepsen's histories, from text to report.

mod corpus;
mod models;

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
