//! What a finding says, and what is counted.

use picklock_checker::Judgement;
use picklock_histories::Function::Acquire;
use picklock_histories::Outcome::Info;
use picklock_histories::Promise::Lease;
use picklock_histories::{Fault, What};

use crate::story::Story;

#[test]
fn an_overlap_names_the_fault_on_its_holder_not_the_latest() {
    let cut = Fault {
        id: 1,
        fault: "partition".to_owned(),
        clients: vec![0],
        detail: Some("the holder, client 0, was cut off".to_owned()),
        ..Fault::default()
    };
    let mut story = Story::new(Lease);
    story
        .acquires(0)
        .at(100)
        .push(What::Start(cut))
        .on("b")
        .takes_turn(5)
        .on("a");
    story
        .fault(2, "reset", &[5], &[])
        .fault(3, "latency", &[], &[1]);
    story.at(1200).takes_turn(1).at(1300).finishes(0);
    let finding = &story.judgement().findings[0];
    assert_eq!(finding.fault.as_deref(), Some("partition"));
    assert_eq!(
        finding.summary,
        "Client 0 was granted lock \"a\" at 0.001s and still claimed it at 1.300s, yet client 1 was \
         granted it at 1.201s. It followed a fault at 0.100s: the holder, client 0, was cut off."
    );
}

#[test]
fn a_fault_on_another_locks_client_is_no_cause() {
    let mut story = Story::new(Lease);
    story
        .on("b")
        .takes_turn(5)
        .fault(1, "pause", &[5], &[])
        .on("a");
    assert_eq!(
        story
            .acquires(0)
            .takes_turn(1)
            .finishes(0)
            .judgement()
            .findings[0]
            .fault,
        None
    );
}

#[test]
fn a_failover_is_mentioned() {
    let mut story = Story::new(Lease);
    story
        .acquires(0)
        .at(100)
        .fault(1, "kill", &[], &[0])
        .at(700)
        .fault(2, "failover", &[], &[1])
        .stop(2);
    let finding = &story.takes_turn(1).finishes(0).judgement().findings[0];
    assert!(
        finding
            .summary
            .ends_with("kill of server 0, and the service failed over at 0.700s."),
        "{}",
        finding.summary
    );
}

#[test]
fn a_stall_names_the_fault_at_its_start_and_says_whether_the_lock_came_back() {
    let mut story = Story::new(Lease);
    story
        .acquires(0)
        .fault(1, "pause", &[0], &[])
        .at(500)
        .stop(1)
        .finishes(0);
    story
        .at(900)
        .fault(2, "drop", &[0], &[])
        .call(0, Acquire, Info)
        .stop(2)
        .asks(1);
    story
        .at(1500)
        .fault(3, "reset", &[1], &[])
        .stop(3)
        .at(6000)
        .tick();
    let finding = &story.judgement().findings[0];
    assert_eq!(finding.fault.as_deref(), Some("drop"));
    assert!(
        finding
            .summary
            .ends_with("had not come back when the history ended, at 6.000s.")
    );
    let finding = &story.at(7000).is_granted(1).judgement().findings[0];
    assert!(
        finding
            .summary
            .ends_with("drop of client 0. The lock came back at 7.000s.")
    );
}

#[test]
fn only_injected_faults_that_took_effect_count_as_faults() {
    let stalled = Fault {
        id: 3,
        fault: "pause".to_owned(),
        clients: vec![0],
        unplanned: true,
        ..Fault::default()
    };
    let mut story = Story::new(Lease);
    story
        .fault(1, "expire", &[0], &[])
        .push(What::Missed { id: 1 })
        .fault(2, "reset", &[0], &[]);
    story
        .acquires(0)
        .push(What::Start(stalled))
        .takes_turn(1)
        .stop(3)
        .finishes(0);
    assert_eq!(story.outcome(), "excused double-holder");
    let stats = story.judgement().stats;
    assert_eq!(stats.faults, [("reset".to_owned(), 1)].into());
    assert_eq!(stats.unplanned, [("pause".to_owned(), 1)].into());
}

#[test]
fn a_judgement_is_json_that_reads_back() {
    let judgement = Story::new(Lease)
        .acquires(0)
        .takes_turn(1)
        .finishes(0)
        .judgement();
    let json = serde_json::to_value(&judgement).unwrap();
    assert_eq!(json["verdict"], "fail");
    assert_eq!(json["findings"][0]["kind"], "double-holder");
    assert_eq!(json["findings"][0]["processes"], serde_json::json!([0, 1]));
    assert_eq!(json["stats"]["lost_updates"], 1);
    assert_eq!(
        serde_json::from_value::<Judgement>(json).unwrap(),
        judgement
    );
}
