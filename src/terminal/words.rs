//! The pieces that every command's text is made of.

use console::{StyledObject, style};
use picklock_checker::Verdict;
use std::path::Path;

pub(super) const WIDTH: usize = 80;

/// Text from outside, with whatever could steer a terminal or reorder a line spelled out.
pub fn inert(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        let steers_layout = matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || steers_layout {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

/// As a shell would read it back.
pub fn quote(path: &Path) -> String {
    let text = path.to_string_lossy();
    inert(&shlex::try_quote(&text).unwrap_or_default())
}

pub fn headline(verdict: Verdict) -> StyledObject<String> {
    let word = style(verdict.to_string().to_uppercase()).bold();
    match verdict {
        Verdict::Pass => word.green(),
        Verdict::Fail => word.red(),
        Verdict::Inconclusive => word.yellow(),
    }
}

pub fn count(number: u64, noun: &str) -> String {
    match number {
        0 => format!("no {noun}s"),
        1 => format!("1 {noun}"),
        _ => format!("{number} {noun}s"),
    }
}

pub fn wrap(text: &str, indent: &str) -> String {
    let options = textwrap::Options::new(WIDTH)
        .initial_indent(indent)
        .subsequent_indent(indent)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(&inert(text), options) + "\n"
}

pub fn hint(label: &str, value: &str) -> String {
    format!(
        "  {} {value}\n",
        style(format!("{:17}", format!("{label}:"))).dim()
    )
}
