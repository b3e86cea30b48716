//! Which fault a finding names, when several came before it.

use picklock_histories::Promise::Lease;
use picklock_histories::{Fault, What};

use crate::story::Story;

/// Its name, its client or else a server, and when it starts and stops.
type Blow = (&'static str, Option<u64>, u64, u64);

/// Client 2 has used the lock. Client 0 is granted it at 10 s, and client 1 beside it at 11 s.
fn cause(blows: &[Blow]) -> Option<String> {
    let mut story = Story::new(Lease);
    story.takes_turn(2);
    for (id, &(name, client, start, stop)) in (1..).zip(blows) {
        let fault = Fault {
            id,
            fault: name.into(),
            clients: Vec::from_iter(client),
            servers: Vec::from_iter(client.is_none().then_some(0)),
            unplanned: name == "outage",
            ..Fault::default()
        };
        story.at(start).push(What::Start(fault)).at(stop).stop(id);
    }
    story
        .at(10_000)
        .acquires(0)
        .at(11_000)
        .takes_turn(1)
        .at(12_000)
        .finishes(0);
    story.events.sort_by_key(|event| event.time);
    story.judgement().findings[0].fault.clone()
}

#[test]
fn the_nearest_in_time_and_aim_is_named() {
    let cases: [&[Blow]; 8] = [
        &[
            ("this", Some(0), 10_100, 10_200),
            ("rival", Some(1), 10_300, 10_400),
        ],
        &[
            ("this", Some(1), 10_100, 10_200),
            ("user", Some(2), 10_300, 10_400),
        ],
        &[
            ("this", Some(2), 10_100, 10_200),
            ("server", None, 10_300, 10_400),
        ],
        &[
            ("this", None, 10_100, 10_200),
            ("outage", Some(0), 10_300, 10_400),
        ],
        &[
            ("this", None, 10_100, 10_200),
            ("failover", Some(0), 10_300, 10_400),
        ],
        &[
            ("over a lease ago", Some(0), 8000, 9000),
            ("this", None, 10_100, 10_200),
        ],
        &[
            ("this", Some(0), 8000, 9001),
            ("server", None, 10_100, 10_200),
        ],
        &[
            ("earlier", Some(0), 10_100, 10_900),
            ("this", Some(0), 10_300, 10_400),
        ],
    ];
    for blows in cases {
        assert_eq!(cause(blows).as_deref(), Some("this"), "{blows:?}");
    }
}

#[test]
fn a_fault_too_early_or_too_late_is_not_named() {
    assert_eq!(cause(&[("old", Some(0), 5000, 6000)]), None);
    assert!(cause(&[("old", Some(0), 5000, 6001)]).is_some());
    assert_eq!(cause(&[("late", Some(0), 11_500, 11_600)]), None);
}

#[test]
fn a_stall_is_put_down_to_a_fault_from_when_the_lock_stopped() {
    let mut story = Story::new(Lease);
    story
        .acquires(0)
        .asks(1)
        .fault(1, "this", &[0], &[])
        .stop(1);
    story.at(100).finishes(0);
    story.at(2000).fault(2, "later", &[1], &[]).stop(2);
    let judgement = story.at(9000).tick().judgement();
    assert_eq!(judgement.findings[0].fault.as_deref(), Some("this"));
}
