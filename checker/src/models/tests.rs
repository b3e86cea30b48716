//! What each model allows. The search's own tests take a model's `step` on trust.

use super::multi_register::{Access, MultiRegister};
use super::owned_lock::{Exclusive, Op, Semaphore};
use super::{kv, mutex, register};
use crate::search::{Model, Operation, events};

fn parse<Op>(word: &str, op: impl Fn(char, &[u32]) -> Op) -> Op {
    let mut letters = word.trim_matches(['!', '?']).chars();
    let f = letters.next().unwrap();
    op(
        f,
        &Vec::from_iter(letters.map(|digit| digit.to_digit(10).unwrap())),
    )
}

/// Each word of the story is an operation, which is refused if it starts with `!`.
fn tell<M: Model>(model: &M, story: &str, op: impl Fn(char, &[u32]) -> M::Op) -> M::State {
    story.split(' ').fold(model.initial(), |state, word| {
        let next = model.step(&state, &parse(word, &op));
        assert_eq!(next.is_none(), word.starts_with('!'), "{word} in {story}");
        next.unwrap_or(state)
    })
}

/// `a` acquires and `r` releases. The owner follows, and then any fence.
fn lock_op(f: char, digits: &[u32]) -> Op {
    let (owner, fence) = (digits[0], digits.get(1).map_or(0, |&fence| fence.into()));
    match f {
        'a' => Op::Acquire { owner, fence },
        _ => Op::Release { owner },
    }
}

#[test]
fn a_mutex_is_taken_and_freed_in_turn() {
    let op = |f, _: &[u32]| [mutex::Op::Release, mutex::Op::Acquire][usize::from(f == 'a')];
    tell(&mutex::Mutex, "!r a !a r !r a", op);
}

#[test]
fn an_exclusive_lock_counts_its_owners_holds_and_wants_rising_fences() {
    for (max_holds, story) in [
        (1, "!r0 !r1 a1 !a1 !a2 !r2 r1 !r1 a2"),
        (2, "a1 a1 !a1 r1 !a2 r1 !r1 a2"),
        (1, "a15 r1 !a24 !a25 a26 r2 a1 r1 !a26 a27"),
        (4, "a15 !a14 !a16 a1 !a16 a15"),
        (4, "a15 r1 a1 !a15 a16 !a17 a16"),
    ] {
        let has_fences = true;
        tell(
            &Exclusive {
                max_holds,
                has_fences,
            },
            story,
            lock_op,
        );
    }
}

#[test]
fn a_semaphore_takes_back_only_an_owners_own_permits() {
    let story = "!r1 a2 a1 !a3 !r3 r2 !r2 a1 !a1 r1 r1 !r1";
    tell(&Semaphore { permits: 2 }, story, lock_op);
}

/// `r` reads, `w` writes, and `c` compares and sets.
fn register_op(f: char, digits: &[u32]) -> register::Op {
    match f {
        'r' => register::Op::Read(digits[0]),
        'w' => register::Op::Write(digits[0]),
        _ => register::Op::Cas(digits[0], digits[1]),
    }
}

#[test]
fn a_register_shows_its_last_write() {
    tell(
        &register::Register::new(&[]),
        "r0 !r1 w2 !r0 !c13 r2 c23 !r2 r3",
        register_op,
    );
}

/// `r` reads and `w` writes a register's value; `x` writes it, and then reads a value back.
fn transaction(f: char, digits: &[u32]) -> Vec<Access> {
    let access = |(&value, writes)| Access {
        writes,
        register: digits[0],
        value,
    };
    digits[1..]
        .iter()
        .zip([f != 'r', false])
        .map(access)
        .collect()
}

#[test]
fn a_transaction_sees_earlier_writes_and_its_own() {
    let story = "r00 !r01 w02 r02 r10 !x130 r10 x133 r13 r02";
    tell(&MultiRegister { registers: 2 }, story, transaction);
}

#[test]
fn a_state_counts_the_bytes_that_it_has_on_the_heap() {
    for (size, bytes) in [(4, 0), (9, 36)] {
        let registers = MultiRegister { registers: size };
        assert_eq!(registers.heap_bytes(&registers.initial()), bytes);
        let semaphore = Semaphore { permits: 9 };
        let state = tell(&semaphore, &vec!["a1"; size].join(" "), lock_op);
        assert_eq!(semaphore.heap_bytes(&state), bytes);
    }
}

#[test]
fn a_string_is_known_as_far_as_a_get_returned_it() {
    let get = Operation {
        op: kv::Op::Get(3),
        invoked: 0,
        completed: Some(1),
    };
    let key = kv::Key::new(&["", "a", "b", "ab"], &[get]);
    let op = |f, digits: &[u32]| [kv::Op::Append, kv::Op::Get][usize::from(f == 'g')](digits[0]);
    for (story, known, is_all) in [("a1 !g3 a2 g3", "ab", true), ("a1 a1 a2 !g3", "a", false)] {
        let state = tell(&key, story, op);
        assert_eq!(key.known_text(&state), known);
        assert_eq!(key.is_unobserved(&state), !is_all);
    }
}

/// One operation after another. The outcome of one that ends with `?` is unknown.
fn in_turn<Op>(story: &str, op: fn(char, &[u32]) -> Op) -> Vec<Operation<Op>> {
    let operation = |(word, invoked): (&str, u32)| Operation {
        op: parse(word, op),
        invoked,
        completed: (!word.ends_with('?')).then_some(invoked + 1),
    };
    story
        .split(' ')
        .zip((0..).step_by(2))
        .map(operation)
        .collect()
}

#[test]
fn evident_failures_are_seen_without_a_search() {
    fn assert_last<M: Model>(model: &M, operations: &[Operation<M::Op>]) {
        let seen = model.certain_failure(operations, &events(operations));
        assert_eq!(seen, Some(operations.len() as u32 - 1));
    }
    for story in ["r1", "w1 r0", "w1 w2 r1", "w1? r1 w2 r1", "w1 c12 c13"] {
        let operations = in_turn(story, register_op);
        assert_last(&register::Register::new(&operations), &operations);
    }
    for story in [
        "r1",
        "a1 r1 r1",
        "a1 r1 a1 a2",
        "a1? r1 a1 a2",
        "a1 r1 a1? r1 a1 a2",
    ] {
        assert_last(&Semaphore { permits: 1 }, &in_turn(story, lock_op));
    }
}

#[test]
fn a_value_is_not_replaced_for_certain_by_a_write_that_touches_its_read() {
    let mut operations = in_turn("w1? r1 w2 r1", register_op);
    operations[2].invoked = operations[1].deadline();
    let model = register::Register::new(&operations);
    assert_eq!(
        model.certain_failure(&operations, &events(&operations)),
        None
    );
}

#[test]
fn a_lock_that_is_not_reentrant_is_in_a_known_state_after_a_grant() {
    for (has_fences, word) in [(false, "a1"), (true, "a15")] {
        let model = Exclusive {
            max_holds: 1,
            has_fences,
        };
        assert_eq!(
            model.state_after(&parse(word, lock_op)),
            Some(tell(&model, word, lock_op))
        );
    }
}
