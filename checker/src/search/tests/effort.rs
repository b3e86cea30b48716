//! The search's guesses change no verdict, so only its effort shows whether they work. Effort is
//! counted in steps of the model, which are the same on every machine.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Strings;
use super::oracle::{Step, crowd, history};
use crate::models::kv;
use crate::models::multi_register::{Access, MultiRegister};
use crate::models::owned_lock::{self, Exclusive, Semaphore};
use crate::models::register::{self, Register};
use crate::search::{Conclusion, Effect, Event, Hint, Limits, Model, Operation, check, events};

/// Operations, how many are open at once, unknown ones in a hundred, and whether one lies.
const SHAPES: [(usize, u32, u32, bool); 4] = [
    (1500, 6, 0, true),
    (1500, 6, 5, false),
    (300, 24, 2, false),
    (300, 12, 2, true),
];

struct Counted<'a, M> {
    model: &'a M,
    steps: Cell<usize>,
    budget: usize,
}

impl<M: Model> Model for Counted<'_, M> {
    type State = M::State;
    type Op = M::Op;

    fn initial(&self) -> M::State {
        self.model.initial()
    }

    fn step(&self, state: &M::State, op: &M::Op) -> Option<M::State> {
        self.steps.set(self.steps.get() + 1);
        assert!(self.steps.get() <= self.budget, "over {}", self.budget);
        self.model.step(state, op)
    }

    fn effect(&self, op: &M::Op) -> Effect {
        self.model.effect(op)
    }

    fn state_after(&self, op: &M::Op) -> Option<M::State> {
        self.model.state_after(op)
    }

    fn is_unobserved(&self, state: &M::State) -> bool {
        self.model.is_unobserved(state)
    }

    fn hints(&self, operations: &[Operation<M::Op>], events: &[Event]) -> Vec<Hint> {
        self.model.hints(operations, events)
    }

    fn certain_failure(&self, operations: &[Operation<M::Op>], events: &[Event]) -> Option<u32> {
        self.model.certain_failure(operations, events)
    }
}

/// Whether the history passes. It may take 2% more steps than `usual`; `--nocapture` shows the counts.
fn passes<M: Model>(model: &M, operations: &[Operation<M::Op>], usual: usize) -> bool {
    let counted = Counted {
        model,
        steps: Cell::new(0),
        budget: usual + usual / 50,
    };
    let conclusion = check(&counted, operations, &Limits::default());
    println!("{} steps", counted.steps.get());
    assert!(!matches!(conclusion, Conclusion::Inconclusive(_)));
    conclusion == Conclusion::Linearizable
}

fn on_every_shape(usual: [usize; 4], passes: impl Fn(&[Step], usize) -> bool) {
    for (shape @ (length, open, unknown, lies), usual) in SHAPES.into_iter().zip(usual) {
        let script = crowd(length, open, unknown, lies);
        assert_eq!(passes(&script, usual), !lies, "{shape:?}");
    }
}

#[test]
fn unique_writes() {
    on_every_shape([14_494, 15_389, 20_244, 8_382], |script, usual| {
        let mut written = 0;
        let operations = history(&Register::new(&[]), script, |&state, step| {
            written += 1;
            match step.dice[0] % 2 {
                _ if step.lies => register::Op::Read(state - 100),
                0 => register::Op::Read(state),
                _ => register::Op::Write(written),
            }
        });
        passes(&Register::new(&operations), &operations, usual)
    });
}

/// Comparisons of branches take no step, but the clock is read by their number.
#[test]
fn a_hundred_open_writes_and_reads_need_few_comparisons() {
    let operation = |index: u32| Operation {
        op: [register::Op::Write, register::Op::Read][index as usize % 2](index / 2),
        invoked: 2 * index,
        completed: Some(2 * index + 199),
    };
    let operations: Vec<_> = (0..300).map(operation).collect();
    let readings = AtomicUsize::new(0);
    let limits = Limits {
        stop: &|| readings.fetch_add(1, Relaxed) > 80,
        ..Limits::default()
    };
    let model = Register::new(&operations);
    // It writes the first value again, or no sweep would run.
    assert!(!model.certain_pass(&operations, &events(&operations)));
    let conclusion = check(&model, &operations, &limits);
    assert_eq!(conclusion, Conclusion::Linearizable);
}

#[test]
fn compare_and_set() {
    for (values, usual) in [
        (5, [21_335, 46_700, 9_340, 6_215]),
        (60, [25_415, 98_650, 224_251, 21_968]),
    ] {
        on_every_shape(usual, |script, usual| {
            let operations = history(&Register::new(&[]), script, |&state, step| {
                match step.dice[0] % 3 {
                    _ if step.lies => register::Op::Read(values),
                    0 => register::Op::Read(state),
                    1 => register::Op::Write(step.dice[1] % values),
                    _ => register::Op::Cas(state, step.dice[1] % values),
                }
            });
            passes(&Register::new(&operations), &operations, usual)
        });
    }
}

#[test]
fn appends() {
    on_every_shape([14_249, 30_367, 156_118, 10_185], |script, usual| {
        let plain = Strings(RefCell::new(vec![String::new()]));
        let mut states = Vec::new();
        let operations = history(&plain, script, |state, step| {
            states.push(state.clone());
            let piece = || plain.number(&format!("{};", states.len()));
            match step.dice[0] % 10 {
                _ if step.lies => kv::Op::Get(plain.number(&states[states.len() - 100])),
                0..5 => kv::Op::Get(plain.number(state)),
                5 => kv::Op::Put(piece()),
                _ => kv::Op::Append(piece()),
            }
        });
        let texts = plain.0.borrow();
        let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
        passes(&kv::Key::new(&texts, &operations), &operations, usual)
    });
}

#[test]
fn transactions() {
    on_every_shape([52_378, 154_784, 51_176, 142_727], |script, usual| {
        let model = MultiRegister { registers: 2 };
        let operations = history(&model, script, |state, step| {
            let access = |register: u32| {
                let die = step.dice[register as usize];
                let writes = die % 2 == 1 && !step.lies;
                let seen = if step.lies {
                    3
                } else {
                    state[register as usize]
                };
                Access {
                    writes,
                    register,
                    value: if writes { die / 20 } else { seen },
                }
            };
            vec![access(0), access(1)]
        });
        passes(&model, &operations, usual)
    });
}

/// Owners take turns, each a new one. A lie is a grant whatever the state.
fn turns<M: Model<Op = owned_lock::Op>>(
    model: &M,
    script: &[Step],
    due_to_release: impl Fn(&M::State) -> Option<u32>,
) -> Vec<Operation<owned_lock::Op>> {
    let mut newcomers = 1..;
    history(model, script, |state, step| match due_to_release(state) {
        Some(owner) if !step.lies => owned_lock::Op::Release { owner },
        _ => owned_lock::Op::Acquire {
            owner: newcomers.next().unwrap(),
            fence: 0,
        },
    })
}

#[test]
fn exclusive_locks() {
    let model = Exclusive {
        max_holds: 1,
        has_fences: false,
    };
    on_every_shape([22_841, 24_324, 13_712, 8_128], |script, usual| {
        let operations = turns(&model, script, |state| {
            (state.holds > 0).then_some(state.owner)
        });
        passes(&model, &operations, usual)
    });
}

#[test]
fn semaphores() {
    let model = Semaphore { permits: 2 };
    on_every_shape([16_700, 24_478, 12_600, 6_400], |script, usual| {
        let operations = turns(&model, script, |owners| owners.get(1).map(|_| owners[0]));
        passes(&model, &operations, usual)
    });
}

#[test]
fn a_locks_usual_order_needs_no_search() {
    use owned_lock::Op::{Acquire, Release};
    let acquire = |owner| Acquire { owner, fence: 0 };
    let operations = [
        (acquire(0), 0, Some(1)),
        (acquire(1), 2, None),
        (acquire(2), 3, Some(7)),
        (Release { owner: 1 }, 4, Some(8)),
        (Release { owner: 3 }, 5, None),
        (Release { owner: 0 }, 6, Some(9)),
        (Release { owner: 2 }, 10, None),
        (Release { owner: 2 }, 11, Some(12)),
    ]
    .map(|(op, invoked, completed)| Operation {
        op,
        invoked,
        completed,
    });
    let events = events(&operations);
    assert!(Semaphore { permits: 1 }.certain_pass(&operations, &events));
    let exclusive = Exclusive {
        max_holds: 1,
        has_fences: false,
    };
    assert!(exclusive.certain_pass(&operations, &events));
}
