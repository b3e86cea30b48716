//! The crates' entry points, in process, at three sizes: `cargo bench -p picklock-checker`.

use divan::Bencher;
use divan::counter::ItemsCount;
use picklock_checker::Verdict;
use picklock_checker::jepsen::{self, ModelName, Options};
use picklock_checker::locks::Judge;
use picklock_checker::models::register::{Op, Register};
use picklock_checker::search::{self, Conclusion, Limits, Operation};
use picklock_histories::jepsen::Syntax;
use picklock_histories::{self as ours, Event, Function, Header, Mode, Outcome, Promise, What};
use picklock_histories::{Reader, Writer};

/// Events or operations, and clients.
const SIZES: [(u32, u32); 3] = [(1_000, 4), (100_000, 10), (1_000_000, 100)];
const HEADER: Header = Header {
    promise: Promise::Fenced,
    lease_ms: 2000,
    recovery_ms: 6000,
    permits: 1,
};

fn main() {
    divan::main();
}

/// Each client takes a lock of its own again and again, all of them in step.
fn lock_history((events, clients): (u32, u32)) -> Vec<Event<'static>> {
    let event = |time: u64| {
        let (step, client) = (time / u64::from(clients), time % u64::from(clients));
        let what = What::Operation(ours::Operation {
            process: client,
            client,
            outcome: [Outcome::Invoke, Outcome::Ok][step as usize % 2],
            f: [Function::Acquire, Function::Held, Function::Release][step as usize / 2 % 3],
            lock: client.to_string().into(),
            mode: Mode::Exclusive,
            timeout_ms: None,
            token: (step % 6 == 1).then_some(step.into()),
            error: None,
        });
        Event { time, what }
    };
    (0..events.into()).map(event).collect()
}

/// Each write is read once, and every client always has an operation open.
fn register_history((operations, clients): (u32, u32)) -> Vec<Operation<Op>> {
    let operation = |index: u32| Operation {
        op: [Op::Write, Op::Read][index as usize % 2](index / 2 + 1),
        invoked: 2 * index,
        completed: Some(2 * (index + clients) - 1),
    };
    (0..operations).map(operation).collect()
}

fn written(events: &[Event]) -> Vec<u8> {
    let mut writer = Writer::new(Vec::new(), &HEADER).unwrap();
    events.iter().for_each(|event| writer.write(event).unwrap());
    writer.into_inner()
}

fn time<T>(bencher: Bencher, (items, _): (u32, u32), work: impl FnMut() -> T) {
    bencher.counter(ItemsCount::new(items)).bench_local(work);
}

#[divan::bench(args = SIZES, max_time = 2)]
fn writer(bencher: Bencher, size: (u32, u32)) {
    let events = lock_history(size);
    time(bencher, size, || written(&events));
}

#[divan::bench(args = SIZES, max_time = 2)]
fn reader(bencher: Bencher, size: (u32, u32)) {
    let text = written(&lock_history(size));
    time(bencher, size, || {
        let mut reader = Reader::new(&text[..]).unwrap();
        while divan::black_box(reader.next_event().unwrap()).is_some() {}
    });
}

#[divan::bench(args = SIZES, max_time = 2)]
fn judge(bencher: Bencher, size: (u32, u32)) {
    let events = lock_history(size);
    time(bencher, size, || {
        let mut judge = Judge::new(&HEADER);
        for (line, event) in (2..).zip(&events) {
            judge.observe(line, event).unwrap();
        }
        assert_eq!(judge.finish().verdict, Verdict::Pass);
    });
}

#[divan::bench(args = SIZES, max_time = 2)]
fn search_check(bencher: Bencher, size: (u32, u32)) {
    let operations = register_history(size);
    time(bencher, size, || {
        let conclusion =
            search::check(&Register::new(&operations), &operations, &Limits::default());
        assert_eq!(conclusion, Conclusion::Linearizable);
    });
}

/// On ten keys.
#[divan::bench(args = SIZES, max_time = 2)]
fn search_check_keys(bencher: Bencher, size: (u32, u32)) {
    let keys = vec![register_history((size.0 / 10, size.1)); 10];
    time(bencher, size, || {
        let (_, conclusion) =
            search::check_keys(&Register::new(&keys[0]), &keys, &Limits::default());
        assert_eq!(conclusion, Conclusion::Linearizable);
    });
}

#[divan::bench(args = SIZES, max_time = 2)]
fn jepsen_check(bencher: Bencher, size: (u32, u32)) {
    let mut entries = Vec::new();
    for (operation, process) in register_history(size).iter().zip((0..size.1).cycle()) {
        let (f, value) = match operation.op {
            Op::Write(value) => ("write", value),
            Op::Read(value) | Op::Cas(value, _) => ("read", value),
        };
        for (position, kind) in [(operation.invoked, "invoke"), (operation.deadline(), "ok")] {
            let entry = format!("{{:process {process}, :type :{kind}, :f :{f}, :value {value}}}\n");
            entries.push((position, entry));
        }
    }
    entries.sort();
    let text: String = entries.into_iter().map(|(_, entry)| entry).collect();
    let (options, limits) = (Options::new(ModelName::Register), Limits::default());
    time(bencher, size, || {
        let report = jepsen::check(Syntax::Edn, &mut text.as_bytes(), &options, &limits);
        assert_eq!(report.unwrap().verdict, Verdict::Pass);
    });
}
