mod effort;
mod keys;
mod limits;
mod oracle;
mod overlap;

use std::cell::RefCell;

use proptest::prelude::*;

use super::{Event, Hint, Model, Operation, events};
use crate::models::multi_register::{Access, MultiRegister};
use crate::models::owned_lock::{self, Exclusive, Semaphore};
use crate::models::register::{self, Register};
use crate::models::{kv, mutex};
use oracle::*;

fn register_history(script: &[Step], values: u32, kinds: u32) -> Vec<Operation<register::Op>> {
    history(
        &Register::new(&[]),
        script,
        |&state, Step { dice, lies, .. }| {
            let seen = if lies { dice[1] % values } else { state };
            match dice[0] % kinds {
                0 => register::Op::Read(seen),
                1 => register::Op::Write(dice[2] % values),
                _ => register::Op::Cas(seen, dice[2] % values),
            }
        },
    )
}

/// The `kv` model as one would first write it.
struct Strings(RefCell<Vec<String>>);

impl Strings {
    fn number(&self, text: &str) -> u32 {
        let mut texts = self.0.borrow_mut();
        let known = texts.iter().position(|known| known == text);
        known.unwrap_or_else(|| {
            texts.push(text.into());
            texts.len() - 1
        }) as u32
    }
}

impl Model for Strings {
    type State = String;
    type Op = kv::Op;

    fn initial(&self) -> String {
        self.0.borrow()[0].clone()
    }

    fn step(&self, state: &String, op: &kv::Op) -> Option<String> {
        let text = |number: u32| self.0.borrow()[number as usize].clone();
        match *op {
            kv::Op::Get(seen) => (text(seen) == *state).then(|| state.clone()),
            kv::Op::Put(new) => Some(text(new)),
            kv::Op::Append(more) => Some(state.clone() + &text(more)),
        }
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn registers(script in script(), values in prop_oneof![2..5_u32, Just(60)], kinds in 2..4_u32) {
        let operations = register_history(&script, values, kinds);
        assert_all_agree(&Register::new(&operations), &operations);
    }

    #[test]
    fn unique_writes_pass_without_a_search(script in script()) {
        let mut written = 0;
        let operations = history(&Register::new(&[]), &script, |&state, Step { dice, lies, .. }| {
            match dice[0] % 2 {
                0 if lies => register::Op::Read((written + 2_u32).saturating_sub(dice[1] % 6)),
                0 => register::Op::Read(state),
                _ => {
                    written += 1;
                    register::Op::Write(written)
                }
            }
        });
        let model = Register::new(&operations);
        let passes = brute_force(&model, &operations).is_none();
        assert_eq!(model.certain_pass(&operations, &events(&operations)), passes);
    }

    #[test]
    fn strings(script in script(), initial in "a?") {
        const PIECES: [&str; 6] = ["a", "b", "ab", "é", "", "ba"];
        let plain = Strings(RefCell::new(vec![initial]));
        let mut states = Vec::new();
        let operations = history(&plain, &script, |state, Step { dice, lies, .. }| {
            states.push(state.clone());
            let seen = if lies { &states[states.len().saturating_sub(1 + dice[1] as usize % 6)] } else { state };
            match dice[0] % 6 {
                0..3 => kv::Op::Get(plain.number(seen)),
                3 => kv::Op::Put(plain.number(PIECES[dice[2] as usize % 6])),
                _ => kv::Op::Append(plain.number(PIECES[dice[2] as usize % 6])),
            }
        });
        let texts = plain.0.borrow();
        let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
        let fast = kv::Key::new(&texts, &operations);
        assert_all_agree(&fast, &operations);
        if operations.len() < 16 {
            assert_eq!(searched(&fast, &operations), searched(&plain, &operations));
        }
    }

    #[test]
    fn transactions(script in script(), registers in 1..4_u32) {
        let model = MultiRegister { registers: registers as usize };
        let operations = history(&model, &script, |state, Step { dice, lies, .. }| {
            let access = |die: &u32| {
                let (writes, register) = (die % 2 == 1, die / 2 % registers);
                let value = if writes || lies { die / 20 } else { state[register as usize] };
                Access { writes, register, value }
            };
            dice[..1 + dice[2] as usize % 2].iter().map(access).collect()
        });
        assert_all_agree(&model, &operations);
    }

    #[test]
    fn ownerless_mutex(script in script()) {
        let pick = |_: &bool, step: Step| [mutex::Op::Acquire, mutex::Op::Release][step.dice[0] as usize % 2];
        let operations = history(&mutex::Mutex, &script, pick);
        assert_all_agree(&mutex::Mutex, &operations);
        let fast = failing_completion(&operations, mutex::check(&operations));
        assert_eq!(fast, searched(&mutex::Mutex, &operations));
    }

    #[test]
    fn exclusive_locks(script in script(), max_holds in 1..4_u32, has_fences: bool, owners in 2..12_u32) {
        let model = Exclusive { max_holds, has_fences };
        let operations = history(&model, &script, |state, Step { dice, lies, .. }| {
            let owner = if state.holds > 0 && !lies { state.owner } else { dice[1] % owners };
            let fence = match dice[2] % 4 {
                _ if !has_fences => 0,
                0 => 0,
                _ if lies => state.highest_fence.saturating_sub(1),
                _ => state.highest_fence + u64::from(!state.fenced),
            };
            match dice[0] % 2 {
                0 => owned_lock::Op::Acquire { owner, fence },
                _ => owned_lock::Op::Release { owner },
            }
        });
        assert_all_agree(&model, &operations);
    }

    #[test]
    fn semaphores(script in script(), permits in 1..4_u32, owners in 2..12_u32) {
        let model = Semaphore { permits };
        let operations = history(&model, &script, |holders, Step { dice, .. }| {
            let anyone = dice[1] % owners;
            match dice[0] % 2 {
                0 => owned_lock::Op::Acquire { owner: anyone, fence: 0 },
                _ => owned_lock::Op::Release { owner: *holders.get(dice[2] as usize % 3).unwrap_or(&anyone) },
            }
        });
        assert_all_agree(&model, &operations);
    }
}

#[test]
fn scripts_give_both_verdicts() {
    use proptest::strategy::ValueTree;
    let mut runner = proptest::test_runner::TestRunner::deterministic();
    let fails = |_: &u32| {
        let operations = register_history(&script().new_tree(&mut runner).unwrap().current(), 4, 3);
        brute_force(&Register::new(&operations), &operations).is_some()
    };
    let failures = (0..300).filter(fails).count();
    assert!((40..260).contains(&failures), "{failures}");
}

#[test]
fn equal_unknown_operations_stay_of_use_as_long_as_any_of_them() {
    struct Hinted;
    impl Model for Hinted {
        type State = u32;
        type Op = register::Op;

        fn initial(&self) -> u32 {
            0
        }

        fn step(&self, state: &u32, op: &register::Op) -> Option<u32> {
            Register::new(&[]).step(state, op)
        }

        fn hints(&self, _: &[Operation<register::Op>], _: &[Event]) -> Vec<Hint> {
            let hint = |useful_until| Hint {
                useful_until,
                ..Hint::default()
            };
            [u32::MAX, 2, u32::MAX].map(hint).into()
        }
    }
    let (write, read) = (register::Op::Write(1), register::Op::Read(1));
    let operations =
        [(write, 0, None), (write, 1, None), (read, 3, Some(4))].map(|(op, invoked, completed)| {
            Operation {
                op,
                invoked,
                completed,
            }
        });
    assert_eq!(searched(&Hinted, &operations), None);
}
