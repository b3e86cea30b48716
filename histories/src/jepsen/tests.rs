use super::*;
use crate::MAX_NESTING;

fn load(text: &[u8]) -> Result<(Vec<SavedOperation>, Ending), ReadError> {
    let (Format::Jepsen(syntax), input) = recognise(text)? else {
        panic!("taken for picklock's format");
    };
    let mut operations = Vec::new();
    let (ending, _) = read(syntax, input, |operation| {
        operations.push(SavedOperation::new(operation));
        Ok(())
    })?;
    Ok((operations, ending))
}

fn told(text: &str) -> Vec<String> {
    let (operations, ending) = load(text.as_bytes()).unwrap();
    assert_eq!(ending.torn_line, None, "{text}");
    let tell = |o: Operation| {
        format!(
            "{} {} {} {} {}",
            o.process,
            o.outcome,
            o.f,
            o.input.brief(),
            o.output.brief()
        )
    };
    operations
        .iter()
        .map(SavedOperation::get)
        .map(tell)
        .collect()
}

fn refusal(text: &str) -> String {
    load(text.as_bytes()).unwrap_err().to_string()
}

const EDN: &str = "{:process 0, :type :invoke, :f :cas, :value [1 2]}
{:process 1, :type :invoke, :f :read, :value nil}
{:process :nemesis, :type :info, :f :start, :value {\"n1\" #{\"n2\"}}}
{:process 1, :type :ok, :f :read, :value -12}
";
const JSON: &str = r#"{"process":0,"type":"invoke","f":"cas","value":[1,2]}
{"process":1,"type":"invoke","f":"read"}
{"process":"nemesis","type":"info","f":"start","value":{"picklock":1.5}}
{"process":1,"type":"ok","f":"read","value":-12}
"#;
const LOG: &str = "INFO  jepsen.core - Worker 0 starting
INFO  jepsen.util - 0\t:invoke\t:cas\t[1 2]
2024-01-01 10:00:00,000{GMT}\tINFO\t[jepsen worker 1] jepsen.print: 1   :invoke :read   nil
INFO  jepsen.util - :nemesis\t:info\t:start\tCut off {
1\t:ok\t:read\t-12
";

#[test]
fn every_spelling_gives_the_same_operations() {
    let spellings = [
        EDN.to_owned(),
        JSON.to_owned(),
        LOG.to_owned(),
        format!("; A comment\n[{EDN} #_{{:process 9}}]\n; The end"),
        format!("({})", EDN.replace(", ", "\n ; why\n")),
        EDN.replace("{:process", "#jepsen.history.Op{:time 3N, :process"),
        EDN.replace(":f ", r#":e [#object[A 0x1 "\"}"] #"\d" \] ##Inf 1/2] :f "#),
        format!("[{}]", JSON.trim().replace('\n', ",")),
        format!(
            "[\n{}\n]",
            JSON.trim().replace('\n', ",").replace(',', ",\n")
        ),
        format!("{}{EDN}", "; A long preamble\n".repeat(5000)),
    ];
    for text in spellings {
        let saved = [
            text.replace('\n', "\r\n"),
            text.replace('\n', "\r"),
            text.replace('\n', "\n\n"),
            format!("\u{feff}{text}"),
            format!("\n \n{}", text.trim_end()),
            text,
        ];
        for text in saved {
            assert_eq!(
                told(&text),
                ["1 ok read nil -12", "0 invoke cas [1 2] nil"],
                "{text}"
            );
        }
    }
}

#[test]
fn recognises_our_own_header() {
    let header = "\u{feff}\n{\"promise\":\"lease\", \"picklock\" : 1}\n";
    assert_eq!(recognise(header.as_bytes()).unwrap().0, Format::Picklock);
}

#[test]
fn a_cut_at_any_byte_never_changes_a_value_unnoticed() {
    for text in [EDN, JSON, LOG, &format!("[{EDN}]")] {
        let last_line = text.trim_end_matches(['\n', ']']).rfind('\n').unwrap();
        for cut in last_line..text.len() {
            let (operations, ending) = load(&text.as_bytes()[..cut]).unwrap();
            assert_eq!(operations.len(), 2);
            if operations[0].get().completed.is_some() && ending.doubtful_line.is_none() {
                assert_eq!(operations[0].get().output.integer(), Some(-12));
            }
        }
    }
    let (_, ending) = load(&EDN.as_bytes()[..EDN.len() - 4]).unwrap();
    assert_eq!(ending.torn_line, Some(4));
}

#[test]
fn entries_may_straddle_any_refill() {
    let pair =
        "{:process 0 :type :invoke :f :put :value \"é\\n\"} ; x\n{:process 0 :type :ok :f :put}\n";
    let json = r#"{"process":0,"type":"invoke","f":"put","value":"é\n","time":-1.5e3}
{"process":0,"type":"ok","f":"put","value":null}
"#;
    for pair in [pair, json] {
        for shift in 0..pair.len() {
            let text = " ".repeat(shift) + &pair.repeat(450);
            let (operations, _) = load(text.as_bytes()).unwrap();
            assert!(
                operations
                    .iter()
                    .all(|o| o.get().input.string().unwrap() == "é\n")
            );
            assert_eq!(operations[449].get().completed.unwrap().line, 900);
        }
    }
}

#[test]
fn a_broken_file_gets_its_line_and_cause() {
    let cases = [
        (EDN.replace("nil}", "nil"), "line 3: a map starts before"),
        (EDN.replace("[1 2]", "[1 2"), "line 1: expected a value"),
        (
            EDN.replace("#{\"n2\"}", "\"n2"),
            "line 3: a quote or bracket",
        ),
        (EDN.replace(":ok", ":okay"), "line 4: the type is :okay"),
        (
            EDN.replace("1, :type :ok", "2, :type :ok"),
            "line 4: process 2 completes",
        ),
        (
            EDN.replace(":ok", ":invoke"),
            "line 4: process 1 has not completed its read of line 2",
        ),
        (format!("[{EDN}] []"), "line 5: more follows"),
        (
            JSON.replace("\"read\"}", "\nread}"),
            "line 3: a word that JSON",
        ),
        (LOG.replace("[1 2]", "[1 2"), "line 2: expected a process"),
        ("Dear diary\n".into(), "line 1: no history here"),
        (String::new(), "line 1: no history here"),
    ];
    for (text, expected) in cases {
        assert!(refusal(&text).starts_with(expected), "{}", refusal(&text));
    }
}

#[test]
fn limits_refuse_endless_input() {
    use std::io::{Read, repeat};
    let cases = [
        ("{:value ", b'[', "nested deeper"),
        ("{\"value\":", b'[', "nested deeper"),
        ("{:value \"", b'a', "longer than the limit"),
        ("{\"value\":\"", b'a', "longer than the limit"),
        ("INFO", b'a', "longer than the limit"),
    ];
    for (start, byte, expected) in cases {
        let (format, input) = recognise(start.as_bytes().chain(repeat(byte))).unwrap();
        let Format::Jepsen(syntax) = format else {
            panic!()
        };
        let error = read(syntax, input, |_| Ok(())).unwrap_err();
        assert!(error.cause.contains(expected), "{error}");
    }
    for (text, value) in [(EDN, "[1 2]"), (JSON, "[1,2]")] {
        let nested = |depth| text.replace(value, &("[".repeat(depth) + &"]".repeat(depth)));
        assert_eq!(told(&nested(MAX_NESTING - 1)).len(), 2);
        assert!(refusal(&nested(MAX_NESTING)).contains("nested deeper"));
    }
}

#[test]
fn values_compare_as_in_clojure() {
    let canonical = |text| Value::parse(text).unwrap().canonical();
    let same = [
        ("(1 2)", "[1N, +2]"),
        ("#{1 2}", "#{2 1}"),
        ("{:a 1 :b 2}", "{:b 2, :a 1}"),
        ("\"\\u00e9\"", "\"é\""),
        ("#jepsen.independent.Tuple{:key 1 :value nil}", "[1 nil]"),
    ];
    for (left, right) in same {
        assert_eq!(canonical(left), canonical(right));
    }
    assert_ne!(canonical(":a"), canonical("\"a\""));
    assert_eq!(brief("\x1b[2J"), "\\u{1b}[2J");
}
