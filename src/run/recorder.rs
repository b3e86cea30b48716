//! Writes one play's history as it happens, and judges it as it goes.

use super::folder::{self, Folder};
use super::messages::{MessageLine, Receiver};
use super::pulse::{Pulse, Stall};
use anyhow::Result;
use parking_lot::Mutex;
use picklock_checker::locks::Judge;
use picklock_checker::{Judgement, Stats};
use picklock_histories::{Event, Fault, Header, What, Writer};
use picklock_nemesis::link::{Direction, Label};

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::time::Duration;
use tokio::time::Instant;

/// An open operation counts up to the last line, so a silent history gets a line this often.
const LONGEST_SILENCE: Duration = Duration::from_millis(100);
/// The names of the faults that a busy machine is recorded as.
const STALL: &str = "pause";
const OUTAGE: &str = "outage";

pub struct Recorder {
    began: Instant,
    header: Header,
    servers: u64,
    state: Mutex<State>,
}

struct State {
    history: Writer<File>,
    messages: BufWriter<File>,
    judge: Judge,
    lines: u64,
    last_line: Instant,
    pulse: Pulse,
    clients: BTreeSet<u64>,
    next_fault: u64,
    open_faults: usize,
    calm_since: Instant,
    /// The stall that is still open, and when to close it.
    thawing: Option<(u64, Instant)>,
    stalled: Duration,
    has_missed: bool,
    trouble: Option<String>,
}

impl State {
    fn write_messages(&mut self, write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) {
        if let Err(error) = write(&mut self.messages) {
            self.trouble
                .get_or_insert(format!("cannot write {}: {error}", folder::MESSAGES));
        }
    }
}

/// Whether the machine was at times too busy for a play, which excuses much of what a lock does.
pub fn was_starved(stats: &Stats) -> bool {
    [STALL, OUTAGE]
        .iter()
        .any(|&name| stats.unplanned.contains_key(name))
}

impl Recorder {
    pub fn new(folder: &Folder, header: Header, servers: usize) -> Result<Self> {
        let began = Instant::now();
        let state = State {
            history: Writer::new(folder.create(folder::HISTORY)?, &header)?,
            messages: BufWriter::new(folder.create(folder::MESSAGES)?),
            judge: Judge::new(&header),
            lines: 1,
            last_line: began,
            pulse: Pulse::new(Duration::from_millis(header.lease_ms), began),
            clients: BTreeSet::new(),
            next_fault: 1,
            open_faults: 0,
            calm_since: began,
            thawing: None,
            stalled: Duration::ZERO,
            has_missed: false,
            trouble: None,
        };
        Ok(Self {
            began,
            header,
            servers: servers as u64,
            state: Mutex::new(state),
        })
    }

    pub fn record(&self, what: What) {
        let mut state = self.state.lock();
        let now = self.notice_stall(&mut state, Pulse::sign);
        self.write(&mut state, now, what);
    }

    /// Records a fault's start under a new id, and gives that id.
    pub fn start(&self, fault: Fault) -> u64 {
        let mut state = self.state.lock();
        let now = self.notice_stall(&mut state, Pulse::sign);
        self.write_start(&mut state, now, fault)
    }

    /// A fault that was over as it began.
    pub fn flash(&self, fault: Fault) {
        let id = self.start(fault);
        self.record(What::Stop { id });
    }

    /// Call at every beat, from the thread that carries the links.
    pub fn beat(&self) {
        let mut state = self.state.lock();
        let now = self.notice_stall(&mut state, Pulse::beat);
        if let Some((id, _)) = state.thawing.take_if(|(_, until)| *until <= now) {
            self.write(&mut state, now, What::Stop { id });
        } else if now - state.last_line >= LONGEST_SILENCE {
            self.write(&mut state, now, What::Note);
        }
        if state.pulse.has_crawled() {
            let outage = self.outage("the machine was too busy for the servers to be prompt");
            let id = self.write_start(&mut state, now, outage);
            self.write(&mut state, now, What::Stop { id });
        }
    }

    /// A fault of every server that nobody planned.
    pub fn outage(&self, detail: &str) -> Fault {
        Fault {
            fault: OUTAGE.into(),
            servers: (0..self.servers).collect(),
            detail: Some(detail.into()),
            unplanned: true,
            ..Fault::default()
        }
    }

    pub fn message(&self, client: u64, server: usize, direction: Direction, label: &Label) {
        let line = MessageLine {
            time: self.time(),
            client,
            server: server as u64,
            to: match direction {
                Direction::ToServer => Receiver::Server,
                Direction::ToClient => Receiver::Client,
            },
            name: label.name.as_str().into(),
            reply: label.reply,
        };
        self.state.lock().write_messages(|file| {
            serde_json::to_writer(&mut *file, &line)?;
            writeln!(file)
        });
    }

    /// Makes a client one of those that a stall of the machine pauses, or no longer so.
    pub fn enrol(&self, client: u64, is_in: bool) {
        let clients = &mut self.state.lock().clients;
        if is_in {
            clients.insert(client)
        } else {
            clients.remove(&client)
        };
    }

    /// Reports that the harness cannot go on. The first cause is kept.
    pub fn give_up(&self, cause: String) {
        self.state.lock().trouble.get_or_insert(cause);
    }

    pub fn trouble(&self) -> Option<String> {
        self.state.lock().trouble.clone()
    }

    pub fn ask<T>(&self, question: impl FnOnce(&Judge) -> T) -> T {
        question(&self.state.lock().judge)
    }

    /// The history's clock, in nanoseconds.
    pub fn time(&self) -> u64 {
        self.began.elapsed().as_nanos() as u64
    }

    /// For how long, up to `since` at most, no fault has been open.
    pub fn calm(&self, since: Instant) -> Duration {
        let state = self.state.lock();
        if state.open_faults > 0 {
            Duration::ZERO
        } else {
            state.calm_since.max(since).elapsed()
        }
    }

    /// Whether a fault was struck and found nothing to hit.
    pub fn has_missed(&self) -> bool {
        self.state.lock().has_missed
    }

    /// Whether stalls have become the rule, so that there is no use in going on.
    pub fn is_overwhelmed(&self) -> bool {
        let stalls = self.ask(|judge| judge.stats().unplanned.get(STALL).copied());
        stalls >= Some(40) && self.stalled_share() > 0.5
    }

    /// The share of the play that the machine stood still.
    pub fn stalled_share(&self) -> f64 {
        self.state
            .lock()
            .stalled
            .div_duration_f64(self.began.elapsed())
    }

    pub fn finish(&self) -> Judgement {
        self.record(What::End);
        let mut state = self.state.lock();
        state.write_messages(Write::flush);
        std::mem::replace(&mut state.judge, Judge::new(&self.header)).finish()
    }

    /// While the harness stands still, so do the links and the reading of replies. To the verdicts
    /// that is a pause of every client, which lasts until the backlog has had time to clear.
    fn notice_stall(
        &self,
        state: &mut State,
        feel: fn(&mut Pulse, Instant) -> Option<Stall>,
    ) -> Instant {
        let now = Instant::now();
        if let Some(Stall { since, length }) = feel(&mut state.pulse, now) {
            state.stalled += length;
            let fault = Fault {
                fault: STALL.into(),
                clients: state.clients.iter().copied().collect(),
                detail: Some(format!("the machine stalled for {} ms", length.as_millis())),
                unplanned: true,
                ..Fault::default()
            };
            let id = self.write_start(state, since, fault);
            if let Some((earlier, _)) = state.thawing.replace((id, now + state.pulse.limit)) {
                self.write(state, now, What::Stop { id: earlier });
            }
        }
        now
    }

    fn write_start(&self, state: &mut State, when: Instant, fault: Fault) -> u64 {
        let id = state.next_fault;
        state.next_fault += 1;
        state.open_faults += 1;
        self.write(state, when, What::Start(Fault { id, ..fault }));
        id
    }

    fn write(&self, state: &mut State, when: Instant, what: What) {
        if matches!(what, What::Stop { .. } | What::Missed { .. }) {
            state.open_faults -= 1;
            state.calm_since = when;
            state.has_missed |= matches!(what, What::Missed { .. });
        }
        // What follows trouble is the harness's doing, and must not be held against the lock.
        if state.trouble.is_some() {
            return;
        }
        let event = Event {
            time: (when - self.began).as_nanos() as u64,
            what,
        };
        state.last_line = when;
        state.lines += 1;
        if let Err(error) = state.history.write(&event) {
            state.trouble = Some(format!("cannot write {}: {error}", folder::HISTORY));
        } else if let Err(error) = state.judge.observe(state.lines, &event) {
            state.trouble = Some(format!(
                "line {} of the history makes no sense: {error}",
                state.lines
            ));
        }
    }
}
