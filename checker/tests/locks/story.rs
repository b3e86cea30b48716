//! Builds small histories. The lease is 1000 ms, recovery 4000 ms, and each line takes a millisecond.

use picklock_checker::Judgement;
use picklock_checker::locks::{Judge, Malformed};
use picklock_histories::{Event, Fault, Function, Header, Mode, Operation, Outcome, Promise, What};

pub const MS: u64 = 1_000_000;

pub struct Story {
    pub header: Header,
    pub events: Vec<Event<'static>>,
    pub now: u64,
    pub lock: String,
    pub mode: Mode,
    /// How many processes, by consecutive ids, share a client.
    pub workers: u64,
}

impl Story {
    pub fn new(promise: Promise) -> Self {
        Self {
            header: Header {
                promise,
                lease_ms: 1000,
                recovery_ms: 4000,
                permits: 1,
            },
            events: Vec::new(),
            now: 0,
            lock: "a".to_owned(),
            mode: Mode::Exclusive,
            workers: 1,
        }
    }

    pub fn at(&mut self, milliseconds: u64) -> &mut Self {
        self.now = milliseconds * MS;
        self
    }

    pub fn on(&mut self, lock: &str) -> &mut Self {
        self.lock = lock.to_owned();
        self
    }

    pub fn mode(&mut self, mode: Mode) -> &mut Self {
        self.mode = mode;
        self
    }

    pub fn push(&mut self, what: What<'static>) -> &mut Self {
        self.events.push(Event {
            time: self.now,
            what,
        });
        self.now += MS;
        self
    }

    pub fn line(&mut self, process: u64, f: Function, outcome: Outcome) -> &mut Self {
        self.push(What::Operation(Operation {
            process,
            client: process / self.workers,
            outcome,
            f,
            lock: self.lock.clone().into(),
            mode: self.mode,
            timeout_ms: None,
            token: None,
            error: None,
        }))
    }

    pub fn last(&mut self) -> &mut Operation<'static> {
        match &mut self.events.last_mut().unwrap().what {
            What::Operation(operation) => operation,
            other => panic!("{other:?} is no operation"),
        }
    }

    pub fn token(&mut self, token: i128) -> &mut Self {
        self.last().token = Some(token);
        self
    }

    pub fn timeout(&mut self, milliseconds: u64) -> &mut Self {
        self.last().timeout_ms = Some(milliseconds);
        self
    }

    pub fn call(&mut self, process: u64, f: Function, outcome: Outcome) -> &mut Self {
        self.line(process, f, Outcome::Invoke)
            .line(process, f, outcome)
    }

    pub fn asks(&mut self, process: u64) -> &mut Self {
        self.line(process, Function::Acquire, Outcome::Invoke)
    }

    pub fn is_granted(&mut self, process: u64) -> &mut Self {
        self.line(process, Function::Acquire, Outcome::Ok)
    }

    pub fn acquires(&mut self, process: u64) -> &mut Self {
        self.asks(process).is_granted(process)
    }

    pub fn confirms(&mut self, process: u64) -> &mut Self {
        self.call(process, Function::Held, Outcome::Ok)
    }

    pub fn notices_loss(&mut self, process: u64) -> &mut Self {
        self.call(process, Function::Held, Outcome::Fail)
    }

    pub fn releases(&mut self, process: u64) -> &mut Self {
        self.call(process, Function::Release, Outcome::Ok)
    }

    pub fn finishes(&mut self, process: u64) -> &mut Self {
        self.confirms(process).releases(process)
    }

    pub fn takes_turn(&mut self, process: u64) -> &mut Self {
        self.acquires(process).finishes(process)
    }

    pub fn fault(&mut self, id: u64, name: &str, clients: &[u64], servers: &[u64]) -> &mut Self {
        let (fault, clients, servers) = (name.to_owned(), clients.to_vec(), servers.to_vec());
        self.push(What::Start(Fault {
            id,
            fault,
            clients,
            servers,
            ..Fault::default()
        }))
    }

    pub fn stop(&mut self, id: u64) -> &mut Self {
        self.push(What::Stop { id })
    }

    pub fn tick(&mut self) -> &mut Self {
        self.push(What::Note)
    }

    /// A judge that has seen the story so far.
    pub fn judge(&self) -> Result<Judge, Malformed> {
        let mut judge = Judge::new(&self.header);
        for (line, event) in (2..).zip(&self.events) {
            judge.observe(line, event)?;
        }
        Ok(judge)
    }

    pub fn judgement(&self) -> Judgement {
        self.judge().unwrap().finish()
    }

    /// The kinds found, then those excused; or the verdict if there are none.
    pub fn outcome(&self) -> String {
        let judgement = self.judgement();
        let found = judgement
            .findings
            .iter()
            .map(|finding| finding.kind.to_string());
        let excused = judgement
            .excused
            .iter()
            .map(|finding| format!("excused {}", finding.kind));
        let all: Vec<String> = found.chain(excused).collect();
        if all.is_empty() {
            judgement.verdict.to_string()
        } else {
            all.join(", ")
        }
    }
}
