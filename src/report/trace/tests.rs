use super::*;
use crate::report::times::Recoveries;
use proptest::prelude::*;
use {Function::*, Outcome::*};

fn call(client: u64, f: Function, outcome: Outcome) -> What<'static> {
    What::Operation(Operation {
        process: client,
        client,
        outcome,
        f,
        lock: "a".into(),
        mode: Mode::Exclusive,
        timeout_ms: None,
        token: None,
        error: None,
    })
}

fn kill(client: u64) -> What<'static> {
    What::Start(Fault {
        fault: "kill".into(),
        clients: vec![client],
        ..Fault::default()
    })
}

fn trace(events: impl IntoIterator<Item = (u64, What<'static>)>) -> (Trace, Times) {
    let mut tracer = Tracer::default();
    for (time, what) in events {
        tracer.observe(time, Event { time, what });
    }
    tracer.finish(100)
}

fn moments(turn: &Turn) -> [u64; 5] {
    [
        turn.asked,
        turn.answered,
        turn.claimed,
        turn.left,
        turn.done,
    ]
}

#[test]
fn a_reentered_hold_is_one_turn_and_is_handed_over_at_its_last_release() {
    let calls = [Acquire, Acquire, Release, Held, Release];
    let calls = calls
        .into_iter()
        .flat_map(|f| [call(1, f, Invoke), call(1, f, Ok)]);
    let rival = [(0, call(2, Acquire, Invoke)), (15, call(2, Acquire, Ok))];
    let mut events: Vec<_> = (1..).zip(calls).chain(rival).collect();
    events.sort_by_key(|&(time, _)| time);
    let (trace, times) = trace(events);
    let turns: Vec<_> = trace.turns.iter().map(moments).collect();
    assert_eq!(turns, [[0, 15, 15, 15, 15], [1, 2, 7, 9, 10]]);
    assert_eq!((times.waits, times.hand_overs), (vec![1, 15], vec![6]));
}

#[test]
fn recovery_counts_only_the_time_in_which_the_lock_was_wanted_and_free() {
    let (_, times) = trace([
        (0, call(1, Acquire, Invoke)),
        (1, call(1, Acquire, Ok)),
        (2, kill(1)),
        (3, What::Stop { id: 0 }),
        (20, call(2, Acquire, Invoke)),
        (50, call(2, Acquire, Ok)),
        (51, kill(2)),
        (52, What::Stop { id: 0 }),
        (60, call(3, Acquire, Invoke)),
        (161, What::End),
    ]);
    let (times_seen, never) = (vec![30], 1);
    assert_eq!(
        times.recoveries["kill of a client"],
        Recoveries {
            times: times_seen,
            never
        }
    );
}

proptest! {
    #[test]
    fn any_events_give_turns_whose_times_are_in_order(picks in prop::collection::vec((0..2u64, 0..4usize, 0..6usize), 0..80)) {
        let events = picks.into_iter().map(|(client, f, outcome)| match [Acquire, Held, Release].get(f) {
            Some(&f) => call(client, f, [Invoke, Invoke, Ok, Ok, Fail, Info][outcome]),
            None if outcome == 0 => kill(client),
            None => What::Stop { id: 0 },
        });
        for turn in trace((0..).zip(events)).0.turns {
            prop_assert!(moments(&turn).is_sorted(), "{turn:?}");
        }
    }
}
