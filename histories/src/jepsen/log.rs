//! Jepsen's log lines, `INFO  jepsen.util - 3  :ok  :read  4`, with or without the logger's prefix.

use std::io::BufRead;

use super::pairing::Pairing;
use super::scanner::{Entry, Flaw, Scanner};
use super::{Ending, MAX_ENTRY_BYTES, Value};
use crate::{Line, Lines, ReadError};

pub fn read(input: &mut dyn BufRead, pairing: &mut Pairing<'_>) -> Result<Ending, ReadError> {
    let mut lines = Lines::with_limit(input, MAX_ENTRY_BYTES);
    let mut ending = Ending::default();
    // A bare CR ends a line too. Taken for white space, it would hide all that follows it.
    let mut bare_returns = 0;
    while let Some(mut line) = lines.next_line()? {
        line.number += bare_returns;
        while let Some(end) = memchr::memchr(b'\r', line.text) {
            let (text, terminated) = (line.text[..end].trim_ascii(), true);
            take(
                Line {
                    text,
                    terminated,
                    ..line
                },
                pairing,
                &mut ending,
            )?;
            (line.text, line.number) = (&line.text[end + 1..], line.number + 1);
            bare_returns += 1;
        }
        line.text = line.text.trim_ascii();
        take(line, pairing, &mut ending)?;
    }
    Ok(ending)
}

fn take(line: Line<'_>, pairing: &mut Pairing<'_>, ending: &mut Ending) -> Result<(), ReadError> {
    if memchr::memchr(0, line.text).is_some() && line.terminated {
        let cause = "a zero byte: a history is UTF-8 text";
        return Err(ReadError::new(line.number, cause));
    }
    let Some(columns) = columns(line.text) else {
        return Ok(());
    };
    let cause = match entry(columns) {
        // The front of `nil` or of a keyword is a word too.
        Ok((entry, true)) if !line.terminated && is_word(entry.value) => String::new(),
        Ok((entry, at_end)) => {
            if at_end && !line.terminated && entry.value.integer().is_some() {
                ending.doubtful_line = Some(line.number);
            }
            pairing.push(&entry, line.number)?;
            return Ok(());
        }
        Err(Flaw::Short) => "expected a process, a type, a function and a value".into(),
        Err(flaw) => flaw.to_string(),
    };
    if line.terminated {
        return Err(ReadError::new(line.number, cause));
    }
    ending.torn_line = Some(line.number);
    Ok(())
}

fn is_word(value: Value<'_>) -> bool {
    !value.is_nil() && value.integer().is_none() && !value.source().ends_with(['"', ']', ')', '}'])
}

/// The part of a line from the process on, if a client's operation is logged there.
fn columns(line: &[u8]) -> Option<&[u8]> {
    let starts_operation = |text: &[u8]| {
        let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let rest = text[digits..].trim_ascii_start();
        digits > 0 && digits + rest.len() < text.len() && rest.starts_with(b":")
    };
    if starts_operation(line) {
        return Some(line);
    }
    let message = memchr::memchr_iter(b'j', line).find_map(|at| {
        let loggers = [&b"jepsen.util"[..], b"jepsen.print"];
        loggers
            .iter()
            .find_map(|logger| line[at..].strip_prefix(*logger))
    })?;
    let start = message.iter().position(|byte| !b" \t-:".contains(byte))?;
    starts_operation(&message[start..]).then_some(&message[start..])
}

/// The entry, and whether its value reaches the end of the line. An error column may follow it.
fn entry(columns: &[u8]) -> Result<(Entry<'_>, bool), Flaw> {
    let mut scanner = Scanner::new(str::from_utf8(columns).or(Err(Flaw::NotUtf8))?, false);
    let entry = Entry {
        process: scanner.value(1)?,
        kind: scanner.value(1)?,
        f: scanner.value(1)?,
        value: scanner.value(1)?,
        ..Entry::default()
    };
    Ok((entry, scanner.at == columns.len()))
}
