//! Under `strict`, the streaming verdicts on overlap are linearizability against a lock that may
//! be lost silently, where a grant counts as a check at the instant of its reply.

use picklock_histories::{self as ours, Function, Header, Mode, Outcome, Promise, What};
use proptest::prelude::*;

use super::oracle::{config, searched};
use crate::Kind;
use crate::locks::Judge;
use crate::search::{Effect, Model, Operation};

/// Each hold has a number.
#[derive(Debug, PartialEq, Eq, Hash)]
enum Op {
    Take(u32, Mode),
    Check(u32),
    Lose(u32),
}

struct LosableLock {
    permits: u32,
}

impl Model for LosableLock {
    /// The exclusive holds and the shared ones, as bits.
    type State = (u64, u64);
    type Op = Op;

    fn initial(&self) -> (u64, u64) {
        (0, 0)
    }

    fn step(&self, &(exclusive, shared): &(u64, u64), op: &Op) -> Option<(u64, u64)> {
        let has = |hold: u32| (exclusive | shared) >> hold & 1 == 1;
        match *op {
            Op::Take(hold, Mode::Exclusive) => (shared == 0
                && exclusive.count_ones() < self.permits)
                .then_some((exclusive | 1 << hold, 0)),
            Op::Take(hold, Mode::Shared) => (exclusive == 0).then_some((0, shared | 1 << hold)),
            Op::Check(hold) => has(hold).then_some((exclusive, shared)),
            Op::Lose(hold) => {
                has(hold).then_some((exclusive & !(1 << hold), shared & !(1 << hold)))
            }
        }
    }

    fn effect(&self, op: &Op) -> Effect {
        if let Op::Check(_) = op {
            Effect::Read
        } else {
            Effect::Update
        }
    }
}

#[derive(Default)]
struct Worker {
    /// The hold's number, and how often it has been entered.
    hold: Option<(u32, u32)>,
    mode: Mode,
    open: Option<(Function, u32)>,
    /// Its last check said no, so it lets go.
    lost: bool,
}

/// Plays the moves to the judge, and writes them down for the search.
fn play(moves: &[(usize, u8)], permits: u32, sharing: bool) -> (bool, Vec<Operation<Op>>) {
    let header = Header {
        promise: Promise::Strict,
        lease_ms: 1000,
        recovery_ms: 4000,
        permits,
    };
    let mut judge = Judge::new(&header);
    let mut workers: [Worker; 4] = Default::default();
    let (mut operations, mut holds) = (Vec::new(), 0);
    for (&(process, die), line) in moves.iter().zip(2..) {
        let worker = &mut workers[process];
        let mut note = |op, invoked, completed| {
            operations.push(Operation {
                op,
                invoked,
                completed,
            })
        };
        let (f, outcome) = match worker.open.take() {
            None => {
                let f = match (worker.hold, die % 8) {
                    (None, _) => {
                        worker.mode = if sharing && die < 100 {
                            Mode::Shared
                        } else {
                            Mode::Exclusive
                        };
                        worker.lost = false;
                        Function::Acquire
                    }
                    (_, 0) if !worker.lost && permits == 1 => Function::Acquire,
                    (_, 1..4) if !worker.lost => Function::Held,
                    _ => Function::Release,
                };
                worker.open = Some((f, line));
                (f, Outcome::Invoke)
            }
            Some((f, invoked)) => {
                let outcome = match die % 8 {
                    0 if f != Function::Release => Outcome::Fail,
                    1 if f != Function::Release => Outcome::Info,
                    _ => Outcome::Ok,
                };
                match (f, worker.hold, outcome == Outcome::Ok) {
                    (Function::Acquire, None, true) => {
                        note(Op::Take(holds, worker.mode), invoked, Some(line));
                        note(Op::Check(holds), line, Some(line));
                        note(Op::Lose(holds), invoked, None);
                        worker.hold = Some((holds, 1));
                        holds += 1;
                    }
                    (Function::Release, Some((hold, entries)), _) => {
                        worker.hold = (entries > 1).then_some((hold, entries - 1));
                    }
                    (_, Some((hold, entries)), true) => {
                        note(Op::Check(hold), invoked, Some(line));
                        worker.hold = Some((hold, entries + u32::from(f == Function::Acquire)));
                    }
                    (Function::Held, ..) => worker.lost = true,
                    _ => {}
                }
                (f, outcome)
            }
        };
        let operation = ours::Operation {
            process: process as u64,
            client: process as u64,
            outcome,
            f,
            lock: "a".into(),
            mode: worker.mode,
            timeout_ms: None,
            token: None,
            error: None,
        };
        let event = ours::Event {
            time: line.into(),
            what: What::Operation(operation),
        };
        judge.observe(line.into(), &event).unwrap();
    }
    let findings = judge.finish().findings;
    let overlaps = findings
        .iter()
        .any(|f| matches!(f.kind, Kind::DoubleHolder | Kind::StaleGrant));
    (overlaps, operations)
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn an_overlap_is_found_just_when_the_search_fails(
        moves in prop::collection::vec((0..4_usize, any::<u8>()), 0..50),
        permits in 1..4_u32,
        sharing: bool,
    ) {
        let (overlaps, operations) = play(&moves, permits, sharing);
        prop_assert_eq!(overlaps, searched(&LosableLock { permits }, &operations).is_some());
    }
}
