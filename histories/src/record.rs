//! Turns one line of picklock's own format into a header or an event.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Number, Value};

use crate::{Event, Function, Header, MAX_NESTING, Mode, Operation, Outcome, VERSION, What};

#[derive(Deserialize)]
struct WorkerLine<'a> {
    time: u64,
    process: u64,
    client: u64,
    r#type: Outcome,
    f: Function,
    #[serde(borrow)]
    lock: Cow<'a, str>,
    mode: Option<Mode>,
    timeout_ms: Option<u64>,
    token: Option<Number>,
    error: Option<Cow<'a, str>>,
}

#[derive(Deserialize)]
struct NemesisLine {
    time: Option<u64>,
    f: Option<Value>,
}

#[derive(Deserialize)]
struct StopLine {
    id: u64,
    #[serde(default)]
    missed: bool,
}

pub(crate) fn parse_header(line: &[u8]) -> Result<Header, String> {
    #[derive(Deserialize)]
    struct Version {
        picklock: u64,
    }
    let not_a_header =
        |cause| format!("expected a header that begins {{\"picklock\":{VERSION}: {cause}");
    let text = object(line).map_err(not_a_header)?;
    let Version { picklock: version } = parse(text).map_err(not_a_header)?;
    if version != VERSION {
        let advice = if version > VERSION {
            "; use a newer picklock"
        } else {
            ""
        };
        return Err(format!(
            "the history is in format version {version}, and this picklock reads version {VERSION}{advice}"
        ));
    }
    let header: Header = parse(text)?;
    if header.permits == 0 {
        return Err("`permits` must be at least 1".to_owned());
    }
    Ok(header)
}

/// An unknown nemesis line with no time of its own gets `last_time`.
pub(crate) fn parse_event(line: &[u8], last_time: u64) -> Result<Event<'_>, String> {
    let text = object(line)?;
    // Nearly every line is a worker's, so that is tried first, and without tracking keys for errors.
    let worker = match serde_json::from_str::<WorkerLine>(text) {
        Ok(worker) => worker,
        Err(_) if is_nemesis(text)? => return parse_nemesis(text, last_time),
        Err(_) => parse(text)?,
    };
    let whole = |token: Number| {
        token
            .as_i128()
            .ok_or("`token`: expected an integer of 64 bits, signed or not")
    };
    let operation = Operation {
        process: worker.process,
        client: worker.client,
        outcome: worker.r#type,
        f: worker.f,
        lock: worker.lock,
        mode: worker.mode.unwrap_or_default(),
        timeout_ms: worker.timeout_ms,
        token: worker.token.map(whole).transpose()?,
        error: worker.error,
    };
    Ok(Event {
        time: worker.time,
        what: What::Operation(operation),
    })
}

/// Whether the line is the beginning of a JSON object. A file system may pad a torn file with zeros.
pub(crate) fn is_cut_short(line: &[u8]) -> bool {
    let end = line
        .iter()
        .rposition(|&byte| byte != 0)
        .map_or(0, |last| last + 1);
    let line = &line[..end];
    line.first().is_none_or(|&byte| byte == b'{')
        && !nests_too_deep(line)
        // A digit more mends a number that was cut after its sign, point or exponent.
        && [line, &[line, b"0"].concat()].iter().any(|text| {
            serde_json::from_slice::<IgnoredAny>(text).is_err_and(|error| error.is_eof())
        })
}

fn is_nemesis(text: &str) -> Result<bool, String> {
    #[derive(Deserialize)]
    struct Sender {
        process: Value,
    }
    Ok(parse::<Sender>(text)?.process == "nemesis")
}

fn parse_nemesis(text: &str, last_time: u64) -> Result<Event<'static>, String> {
    let NemesisLine { time, f } = parse(text)?;
    let what = match f.as_ref().and_then(Value::as_str) {
        Some("start") => What::Start(parse(text)?),
        Some("stop") => match parse(text)? {
            StopLine { id, missed: false } => What::Stop { id },
            StopLine { id, missed: true } => What::Missed { id },
        },
        Some("end") => What::End,
        _ => What::Note,
    };
    let time = time.or((what == What::Note).then_some(last_time));
    Ok(Event {
        time: time.ok_or("missing field `time`")?,
        what,
    })
}

fn object(line: &[u8]) -> Result<&str, String> {
    let text = str::from_utf8(line).map_err(|error| format!("not UTF-8 text ({error})"))?;
    if !text.starts_with('{') {
        return Err("not a JSON object".to_owned());
    }
    if nests_too_deep(line) {
        return Err(format!(
            "nested deeper than the limit of {MAX_NESTING} levels"
        ));
    }
    Ok(text)
}

/// serde_json skips the value of an unknown key at any depth, so the limit is checked here.
fn nests_too_deep(line: &[u8]) -> bool {
    if line.len() <= 2 * MAX_NESTING
        || line
            .iter()
            .filter(|&&byte| matches!(byte, b'[' | b'{'))
            .count()
            <= MAX_NESTING
    {
        return false;
    }
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    line.iter().any(|byte| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > MAX_NESTING
    })
}

/// Parses a whole line, and on failure names the key and column.
fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, String> {
    let mut json = serde_json::Deserializer::from_str(text);
    let value = serde_path_to_error::deserialize(&mut json).map_err(|error| {
        let is_about_a_key = error.inner().is_data() && error.path().iter().len() > 0;
        match is_about_a_key {
            true => format!("`{}`: {}", error.path(), describe(error.inner())),
            false => describe(error.inner()),
        }
    })?;
    json.end().map_err(|error| describe(&error))?;
    Ok(value)
}

fn describe(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let cause = message
        .rsplit_once(" at line ")
        .map_or(&*message, |(cause, _)| cause);
    // The message may quote a whole value from the file.
    let cause: String = cause.chars().take(200).flat_map(escape_control).collect();
    match error.is_data() {
        true => cause,
        false => format!("invalid JSON at column {}: {cause}", error.column()),
    }
}

fn escape_control(character: char) -> Vec<char> {
    match character {
        '"' | '\'' | '\\' => vec![character],
        _ => character.escape_debug().collect(),
    }
}
