//! Writes a long history of twelve correct, fenced locks: `long_history EVENTS [silent]`.
//!
//! Each lock has five workers, and every worker gets a new id after each hold. Faults never stop
//! coming. With `silent`, each lock also has a holder that never speaks again, which leaves every
//! later grant undecided to the end.

use std::collections::VecDeque;
use std::error::Error;
use std::io::{self, BufWriter, StdoutLock, Write};

use picklock_histories::{
    Event, Fault, Function, Header, Mode, Operation, Outcome, Promise, What, Writer,
};

const LOCKS: usize = 12;
const WORKERS: usize = 5;

struct Recorder {
    writer: Writer<BufWriter<StdoutLock<'static>>>,
    events: u64,
}

impl Recorder {
    fn record(&mut self, what: What) -> io::Result<()> {
        self.events += 1;
        self.writer.write(&Event {
            time: self.events * 50_021,
            what,
        })
    }

    fn operation(
        &mut self,
        process: u64,
        lock: &str,
        f: Function,
        outcome: Outcome,
    ) -> io::Result<()> {
        let is_grant = (f, outcome) == (Function::Acquire, Outcome::Ok);
        self.record(What::Operation(Operation {
            process,
            client: process,
            outcome,
            f,
            lock: lock.into(),
            mode: Mode::Exclusive,
            timeout_ms: None,
            token: is_grant.then_some(self.events.into()),
            error: None,
        }))
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (events, silent): (u64, bool) = match &arguments[..] {
        [events] => (events.parse()?, false),
        [events, shape] if shape == "silent" => (events.parse()?, true),
        _ => return Err("usage: long_history EVENTS [silent]".into()),
    };
    let header = Header {
        promise: Promise::Fenced,
        lease_ms: 1000,
        recovery_ms: 4000,
        permits: 1,
    };
    let out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let mut recorder = Recorder {
        writer: Writer::new(out, &header)?,
        events: 0,
    };
    let mut locks: Vec<_> = (0..LOCKS)
        .map(|number| (format!("lock-{number}"), VecDeque::new()))
        .collect();
    let (mut next_process, mut round) = (0, 0_u64);
    while recorder.events < events {
        for (lock, queue) in &mut locks {
            while queue.len() < WORKERS {
                next_process += 1;
                queue.push_back(next_process);
                recorder.operation(next_process, lock, Function::Acquire, Outcome::Invoke)?;
            }
            let holder = queue.pop_front().ok_or("no waiter")?;
            recorder.operation(holder, lock, Function::Acquire, Outcome::Ok)?;
            if silent && round == 0 {
                continue;
            }
            for f in [Function::Held, Function::Release] {
                recorder.operation(holder, lock, f, Outcome::Invoke)?;
                recorder.operation(holder, lock, f, Outcome::Ok)?;
            }
        }
        let id = round / 100;
        if round % 100 == 0 {
            let (clients, servers) = if id % 2 == 0 {
                (vec![next_process], vec![])
            } else {
                (vec![], vec![id % 3])
            };
            let fault = "latency".to_owned();
            recorder.record(What::Start(Fault {
                id,
                fault,
                clients,
                servers,
                ..Fault::default()
            }))?;
        } else if round % 100 == 50 {
            recorder.record(What::Stop { id })?;
        }
        round += 1;
    }
    recorder.writer.into_inner().flush()?;
    Ok(())
}
