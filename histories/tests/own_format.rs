//! Reading and writing picklock's own format.

use std::io::{self, BufReader, Read};

use picklock_histories::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Stored histories must keep opening, so this file never changes.
const VERSION_1: &str = include_str!("version-1.jsonl");

const HEADER: &str = r#"{"picklock":1,"promise":"lease","lease_ms":1,"recovery_ms":4}"#;
const INVOKE: &str = r#"{"time":5,"process":0,"client":0,"type":"invoke","f":"held","lock":"a"}"#;

struct History {
    header: Header,
    lines: Vec<u64>,
    events: Vec<Event<'static>>,
    torn_line: Option<u64>,
}

fn read(bytes: impl AsRef<[u8]>) -> Result<History, ReadError> {
    let mut reader = Reader::new(bytes.as_ref())?;
    let (mut lines, mut events) = (Vec::new(), Vec::new());
    while let Some((line, event)) = reader.next_event()? {
        lines.push(line);
        events.push(event.into_owned());
    }
    Ok(History {
        header: reader.header().clone(),
        lines,
        events,
        torn_line: reader.torn_line(),
    })
}

fn write(header: &Header, events: &[Event]) -> String {
    let mut writer = Writer::new(Vec::new(), header).unwrap();
    events.iter().for_each(|event| writer.write(event).unwrap());
    String::from_utf8(writer.into_inner()).unwrap()
}

fn error(bytes: impl AsRef<[u8]>) -> String {
    read(bytes)
        .err()
        .expect("the history was accepted")
        .to_string()
}

fn with_extra(value: &str) -> String {
    format!("{HEADER}\n{{\"extra\":{value},{}\n", &INVOKE[1..])
}

#[test]
fn a_version_1_history_opens_and_is_written_back_unchanged() {
    let history = read(VERSION_1).unwrap();
    assert_eq!(
        history.header,
        Header {
            promise: Promise::Fenced,
            lease_ms: 1500,
            recovery_ms: 5000,
            permits: 1
        }
    );
    let What::Operation(grant) = &history.events[1].what else {
        panic!()
    };
    assert_eq!(
        (grant.process, grant.client, grant.mode),
        (3, 1, Mode::Shared)
    );
    assert_eq!(grant.token, Some(u64::MAX.into()));
    assert_eq!(history.events[9].what, What::Missed { id: 8 });
    assert_eq!(write(&history.header, &history.events), VERSION_1);
}

#[test]
fn line_ends_a_byte_order_mark_and_blank_lines_change_nothing() {
    let clean = read(VERSION_1).unwrap();
    let spaced = VERSION_1.replace('\n', " \r\n\t\n");
    for text in [
        VERSION_1.replace('\n', "\r\n"),
        format!("\u{feff}{VERSION_1}"),
        format!("\u{feff}\n{spaced}"),
        VERSION_1.trim_end().to_owned(),
    ] {
        let history = read(text).unwrap();
        assert_eq!(
            (&history.header, &history.events, history.torn_line),
            (&clean.header, &clean.events, None)
        );
    }
    assert_eq!(read(spaced).unwrap().lines[..2], [3, 5]);
}

#[test]
fn a_history_torn_at_any_byte_keeps_its_whole_lines() {
    let whole = read(VERSION_1).unwrap().events;
    for cut in VERSION_1.find('\n').unwrap() + 1..VERSION_1.len() {
        let kept = &VERSION_1.as_bytes()[..cut];
        let closed = kept.iter().filter(|&&byte| byte == b'}').count();
        let is_torn = !matches!(kept[cut - 1], b'}' | b'\n');
        let history = read(kept).unwrap();
        assert_eq!(history.events, whole[..closed - 1]);
        assert_eq!(history.torn_line, is_torn.then_some(closed as u64 + 1));
    }
    assert_eq!(
        read(format!("{HEADER}\n{{\"ti\0\0\0")).unwrap().torn_line,
        Some(2)
    );
}

#[test]
fn unknown_keys_and_nemesis_lines_are_ignored() {
    assert_eq!(
        read(with_extra(r#"{"a":[1,null]}"#)).unwrap().events,
        read(format!("{HEADER}\n{INVOKE}")).unwrap().events
    );
    let notes = r#"{"process":"nemesis","f":["odd"],"id":"x"}
        {"time":9,"process":"nemesis","f":"phase","clients":3}"#;
    let events = read(format!("{HEADER}\n{INVOKE}\n{notes}")).unwrap().events;
    assert_eq!(
        events[1..],
        [5, 9].map(|time| Event {
            time,
            what: What::Note
        })
    );
}

#[test]
fn a_broken_line_gets_its_number_and_cause() {
    let broken = [
        (INVOKE.replace("\"time\":5,", ""), "missing field `time`"),
        (
            INVOKE.replace(":5", ":-5"),
            "`time`: invalid value: integer `-5`",
        ),
        (
            INVOKE.replace("held", "\\u001bx"),
            "`f`: unknown variant `\\u{1b}x`",
        ),
        (
            INVOKE.replace("\"process\":0", "\"process\":\"me\""),
            "`process`: invalid type",
        ),
        (
            INVOKE.replace('}', ",\"token\":1.5}"),
            "`token`: expected an integer",
        ),
        (
            INVOKE.replace('}', ",\"token\":18446744073709551616}"),
            "`token`: expected an integer",
        ),
        (
            INVOKE.repeat(2),
            "invalid JSON at column 72: trailing characters",
        ),
        (
            format!("{}\n{INVOKE}", &INVOKE[..20]),
            "invalid JSON at column 20",
        ),
        (
            "[5,0,0,\"ok\",\"held\",\"a\"]".to_owned(),
            "not a JSON object",
        ),
        (
            r#"{"time":5,"process":"nemesis","f":"start","id":1}"#.to_owned(),
            "missing field `fault`",
        ),
        (
            r#"{"process":"nemesis","f":"stop","id":1}"#.to_owned(),
            "missing field `time`",
        ),
    ];
    for (line, cause) in broken {
        let error = error(format!("{HEADER}\n\n{line}"));
        assert!(error.starts_with(&format!("line 3: {cause}")), "{error}");
    }
    assert!(
        error([HEADER.as_bytes(), b"\n{\"\xff\":1}\n"].concat()).starts_with("line 2: not UTF-8")
    );
}

#[test]
fn a_broken_header_gets_its_cause() {
    let broken = [
        (String::new(), "the history is empty"),
        (INVOKE.to_owned(), "expected a header"),
        (
            r#"{"picklock":2}"#.to_owned(),
            "version 2, and this picklock reads version 1; use a newer",
        ),
        (
            HEADER.replace("\"lease\"", "\"best\""),
            "`promise`: unknown variant `best`",
        ),
        (
            HEADER.replace('}', ",\"permits\":0}"),
            "`permits` must be at least 1",
        ),
    ];
    for (text, cause) in broken {
        let error = error(text);
        assert!(
            error.starts_with("line 1: ") && error.contains(cause),
            "{error}"
        );
    }
}

#[test]
fn nesting_is_refused_just_past_its_limit() {
    let nested = |depth: usize| with_extra(&("[".repeat(depth) + &"]".repeat(depth)));
    assert!(read(nested(MAX_NESTING - 1)).is_ok());
    assert_eq!(
        error(nested(MAX_NESTING)),
        "line 2: nested deeper than the limit of 64 levels"
    );
    assert!(read(with_extra(&format!("\"\\\"{}\"", "[".repeat(999)))).is_ok());
}

#[test]
fn a_long_line_is_refused_without_reading_it_all() {
    let room = MAX_LINE_BYTES - INVOKE.len() - r#""extra":"","#.len();
    let padded = |length: usize| with_extra(&format!("\"{}\"", "x".repeat(length)));
    assert!(read(padded(room).replace('\n', "\r\n")).is_ok());
    assert_eq!(
        error(padded(room + 1)),
        "line 2: longer than the limit of 1048576 bytes"
    );
    let endless = BufReader::new(b"{".chain(io::repeat(b' ')));
    assert!(Reader::new(endless).is_err_and(|error| error.cause.contains("longer than")));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_and_number_survive_a_round_trip(text: String, number: u64, token: i64) {
        let operation = Operation {
            process: number,
            client: !number,
            outcome: Outcome::Info,
            f: Function::Acquire,
            lock: text.clone().into(),
            mode: Mode::Exclusive,
            timeout_ms: Some(number),
            token: Some(token.into()),
            error: Some(format!("{text}\n\0").into()),
        };
        let fault = Fault { id: number, fault: text.clone(), detail: Some(text), ..Fault::default() };
        let events = [What::Operation(operation), What::Start(fault)].map(|what| Event { time: number, what });
        let header = read(HEADER).unwrap().header;
        prop_assert_eq!(read(write(&header, &events)).unwrap().events, events);
    }
}
