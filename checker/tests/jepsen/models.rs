use picklock_checker::{Judgement, Verdict};

use crate::{check_as, history};

/// The story passes without its last operation, and fails with it.
fn last_fails(model: &str, story: &str) -> String {
    let (passing, _) = story.rsplit_once(';').unwrap();
    let report = check_as(model, &history(passing)).unwrap();
    assert_eq!(report.verdict, Verdict::Pass, "{story}: {report:?}");
    let mut report = check_as(model, &history(story)).unwrap();
    assert_eq!(report.verdict, Verdict::Fail, "{story}");
    let lines = story.split(';').count() as u64 * 2;
    assert_eq!(report.findings[0].lines, [lines - 1, lines]);
    report.findings.remove(0).summary
}

#[test]
fn a_failure_names_its_operation_line_and_states() {
    assert_eq!(
        last_fails(
            "cas-register",
            "0 ok write 1; 1 info cas [1 2] => :timed-out; 2 fail write 3; 2 ok read nil => 3"
        ),
        "The read 3 by process 2, completed on line 8, cannot be placed. The state could have been 1 or 2."
    );
}

#[test]
fn a_report_reads_as_a_judgement() {
    let report = check_as("register", &history("7 ok read nil => 1")).unwrap();
    let judgement: Judgement = serde_json::from_value(serde_json::json!(report)).unwrap();
    assert_eq!(
        (judgement.verdict, &judgement.findings[0].processes[..]),
        (Verdict::Fail, &[7][..])
    );
}

#[test]
fn independent_keys_are_recognised() {
    let cases = [
        (
            "cas-register",
            "0 ok write [:a 1]; 0 ok cas [:a [1 2]]; 0 ok read [:b nil]; 0 ok read [:a nil] => [:a 1]",
        ),
        (
            "kv",
            r#"0 ok append [:a "x"]; 0 ok get [:b nil] => [:b ""]; 0 ok get [:a nil] => [:a ""]"#,
        ),
        (
            "mutex",
            "0 ok acquire [:a nil]; 1 ok acquire [:b nil]; 2 ok acquire [:a nil]",
        ),
        (
            "multi-register",
            "0 ok txn [:b [[:w 1 1]]]; 0 ok txn [:a [[:r 1 nil]]] => [:a [[:r 1 1]]]",
        ),
    ];
    for (model, story) in cases {
        assert!(last_fails(model, story).contains("on key :a"));
    }
}

#[test]
fn pairs_can_be_values_too() {
    let summary = last_fails(
        "register",
        "0 ok write [1 2]; 0 ok write (3 4); 0 ok read nil => [3, 4]; 0 ok read nil => [1 2]",
    );
    assert!(summary.ends_with("could have been [3 4]."), "{summary}");
    last_fails(
        "cas-register",
        "0 ok write [1 2]; 0 ok cas [[1 2] [3 4]]; 0 ok cas [[1 2] [5 6]]",
    );
}

#[test]
fn strings_and_transactions() {
    let summary = last_fails(
        "kv",
        r#"0 ok put "a"; 1 info append "b"; 0 ok get nil => "ab"; 0 ok get nil => "a""#,
    );
    assert!(summary.ends_with(r#"could have been "ab"."#), "{summary}");
    let summary = last_fails(
        "multi-register",
        "0 ok txn [[:write :z 1]]; 0 ok txn [[:write :x 1] [:write :y 2]]; 0 ok txn [[:read :y nil]] => [[:read :y 1]]",
    );
    assert!(
        summary.ends_with("could have been {:x 1, :y 2}."),
        "{summary}"
    );
}

#[test]
fn locks_follow_their_kinds() {
    let cases = [
        (
            "mutex",
            "0 ok acquire nil; 1 ok release nil; 0 ok release nil",
            "free",
        ),
        (
            "owner-aware-mutex",
            "0 ok acquire nil; 1 ok release nil",
            "held by process 0",
        ),
        (
            "owner-aware-mutex",
            r#"0 info acquire "u1" => {:client "n1"}; 5 ok release "u2" => {:client "n1"}; 5 ok release "u3" => {:client "n1"}"#,
            "free",
        ),
        (
            "reentrant-mutex",
            "0 ok acquire nil; 0 ok acquire nil; 0 ok release nil; 1 ok acquire nil",
            "held by process 0",
        ),
        (
            "fenced-mutex",
            "0 ok acquire nil => {:fence 4}; 0 ok release nil; 1 ok acquire nil => 4",
            "free (highest fence 4)",
        ),
        (
            "reentrant-fenced-mutex",
            "0 ok acquire nil => 4; 0 ok acquire nil => 4; 0 ok acquire nil => 5",
            "held 2 times by process 0 (highest fence 4)",
        ),
        (
            "semaphore",
            "0 ok acquire nil; 1 ok acquire nil; 2 ok acquire nil",
            "held by process 0 and process 1",
        ),
    ];
    for (model, story, state) in cases {
        let summary = last_fails(model, story);
        assert!(
            summary.ends_with(&format!("could have been {state}.")),
            "{summary}"
        );
    }
}

#[test]
fn only_a_success_says_anything_of_its_operation() {
    let cases = [
        (
            "register",
            "0 ok write nil => 1; 0 ok read nil => 1; 0 ok write 2 => :done; 0 ok read nil => 2; 1 info write nil => 3; 0 ok read nil => 3",
        ),
        (
            "register",
            "0 info write [:a 1] => :lost; 1 info write [:a 2] => [:b :lost]; 2 ok read [:a nil] => [:a 1]; 2 ok read [:a nil] => [:a 2]; 2 ok read [:a nil] => [:a 3]",
        ),
        ("kv", r#"0 info get nil => :lost; 1 ok get nil => "a""#),
        (
            "fenced-mutex",
            "0 ok acquire nil => 4; 0 ok release nil; 1 info acquire nil => 2; 1 ok release nil; 1 ok release nil",
        ),
    ];
    for (model, story) in cases {
        last_fails(model, story);
    }
}

#[test]
fn a_lock_without_fences_ignores_them() {
    let story = "0 ok acquire nil => 4; 0 ok release nil; 1 ok acquire nil => 2; 0 ok release nil";
    last_fails("owner-aware-mutex", story);
}

#[test]
fn a_transaction_of_two_steps_is_no_key() {
    let summary = last_fails(
        "multi-register",
        "0 ok txn [[:w 1 1] [:w 2 1]]; 0 ok txn [[:r 1 2] [:r 2 1]]",
    );
    assert!(!summary.contains("key"), "{summary}");
}

#[test]
fn no_key_is_a_key_of_its_own() {
    let text =
        "{:process 0 :type :invoke :f :write :value 1 :key :a} {:process 0 :type :ok :f :write}
        {:process 0 :type :invoke :f :read} {:process 0 :type :ok :f :read}";
    let report = check_as("register", text).unwrap();
    assert_eq!((report.verdict, report.stats.keys), (Verdict::Pass, 2));
}

#[test]
fn what_proves_nothing_is_inconclusive() {
    let no_fence = check_as("fenced-mutex", &history("0 ok acquire nil")).unwrap();
    assert_eq!(no_fence.verdict, Verdict::Inconclusive);
    let whole = history("0 ok write 12; 0 ok read nil => 12");
    let cut = check_as("register", whole.strip_suffix("2\n").unwrap()).unwrap();
    assert_eq!(cut.verdict, Verdict::Inconclusive);
    let earlier = history("0 ok read nil => 1; 0 ok write 12");
    let cut = check_as("register", earlier.trim_end()).unwrap();
    assert_eq!(cut.verdict, Verdict::Fail);
}

#[test]
fn an_operation_outside_the_model_is_refused() {
    let cases = [
        (
            "register",
            "0 ok cas [1 2]",
            "line 2: a history with cas needs",
        ),
        (
            "cas-register",
            "0 ok cas 1",
            "line 2: cas takes [old new], not 1",
        ),
        (
            "mutex",
            "0 ok read nil",
            "line 2: this model has acquire and release",
        ),
        ("kv", "0 ok put 1", "line 2: kv holds strings"),
        (
            "register",
            "0 ok add 1",
            "line 2: this model has read and write,",
        ),
        (
            "cas-register",
            "0 ok add 1",
            "line 2: this model has read, write and cas,",
        ),
        (
            "register",
            "0 ok read [1 nil] => 5",
            "line 2: expected [key value] as before, not 5",
        ),
        (
            "fenced-mutex",
            "0 ok acquire nil => {:fence :a}",
            "line 2: the fence :a is not",
        ),
        (
            "multi-register",
            "0 ok txn [[:inc 1 1]]",
            "line 2: expected [[:read",
        ),
        (
            "register",
            "0 ok read [1 nil] => [2 nil]",
            "line 2: key 2 completes what key 1",
        ),
    ];
    for (model, story, expected) in cases {
        let error = check_as(model, &history(story)).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}
