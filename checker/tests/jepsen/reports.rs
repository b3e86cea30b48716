//! What a report says besides its verdict.

use picklock_checker::jepsen::{Counts, ModelName};

use crate::{check_as, history};

#[test]
fn a_report_names_its_model_and_counts_each_outcome() {
    let story = "0 ok write [1 1]; 0 ok write [2 1]; 1 fail write [1 2]; 2 info write [1 3]; \
        3 info write [1 4]; 4 info write [1 5]";
    let report = check_as("register", &history(story)).unwrap();
    let expected = Counts {
        operations: 6,
        failed: 1,
        unknown: 3,
        keys: 2,
    };
    assert_eq!((&report.model[..], report.stats), ("register", expected));
}

#[test]
fn a_misspelt_model_is_told_the_choices() {
    let error = "mutx".parse::<ModelName>().unwrap_err();
    for (model, name) in ModelName::ALL {
        assert!(error.contains(name) && model.to_string() == name, "{name}");
    }
}

#[test]
fn each_model_tells_its_operations_and_states() {
    let cases = [
        ("mutex", "0 ok release nil", "release", "free"),
        (
            "mutex",
            "0 ok acquire nil; 1 ok acquire nil",
            "acquire",
            "held",
        ),
        (
            "fenced-mutex",
            "0 ok acquire nil => 1; 1 ok acquire nil => 2",
            "acquire with fence 2",
            "held by process 0 (highest fence 1)",
        ),
        (
            "multi-register",
            "0 ok txn [[:r :x 1] [:w :x 2]]",
            "txn [[:read :x 1] [:write :x 2]]",
            "{:x nil}",
        ),
        (
            "kv",
            r#"0 ok put "x"; 0 ok append "y"; 0 ok get nil => "a""#,
            r#"get "a""#,
            "a string that no get returned",
        ),
        (
            "kv",
            r#"0 ok put "a"; 0 ok append "y"; 0 ok get nil => "ab""#,
            r#"get "ab""#,
            r#""a" and more that no get returned"#,
        ),
    ];
    for (model, story, operation, state) in cases {
        let violation = &check_as(model, &history(story)).unwrap().findings[0];
        let failing = violation.operations.iter().find(|it| it.failing).unwrap();
        assert_eq!(failing.operation, operation);
        assert_eq!(violation.states, [state]);
    }
}

#[test]
fn a_failure_is_shown_among_the_latest_operations_of_each_sort() {
    let writes = |outcome: &str, processes: std::ops::Range<u32>| {
        let story = processes.map(|process| format!("{process} {outcome} write 1"));
        history(&Vec::from_iter(story).join(";"))
    };
    let text = [
        writes("info", 10..20),
        writes("ok", 20..30),
        "0 :invoke :read nil\n".into(),
        writes("ok", 30..50),
        "0 :ok :read 2\n".into(),
        writes("ok", 50..60),
    ];
    let violation = &check_as("register", &text.concat()).unwrap().findings[0];
    let shown = violation.operations.iter().map(|it| it.process.parse());
    let expected = (16..20).chain(26..30).chain([0]).chain(34..50);
    assert_eq!(
        shown.collect::<Result<Vec<u32>, _>>(),
        Ok(expected.collect())
    );
}
