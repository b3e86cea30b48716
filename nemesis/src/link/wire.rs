//! All of one client's messages, across its connections: names their steps and catches one.

use super::{Direction, Label};
use crate::step::{Phase, Step};
use parking_lot::Mutex;
use std::collections::HashMap;
use tokio::sync::oneshot;
use tokio::time::Instant;

/// Later repeats of a message are a polling loop, and teach nothing new.
const REPEATS_LEARNED: u32 = 3;

/// Hears of every named message, with the server at the other end.
pub type Listener = Box<dyn Fn(usize, Direction, &Label) + Send>;

#[derive(Default)]
pub struct Wire(Mutex<State>);

#[derive(Default)]
struct State {
    phase: Option<Phase>,
    counts: HashMap<(String, bool), u32>,
    seen: Vec<Step>,
    trap: Option<(Step, oneshot::Sender<Caught>)>,
    last_message: Option<(Instant, Direction)>,
    used: bool,
    listener: Option<Listener>,
}

/// A message that is held in the tap. Dropping this lets it go on.
pub struct Caught(oneshot::Sender<Loss>);

/// How a connection ends along with a lost message.
pub enum Loss {
    Reset,
    Close,
    /// Nothing more passes, until the client hangs up or the sender is dropped.
    Silence(oneshot::Receiver<()>),
}

impl Caught {
    /// False if the connection had already ended.
    pub fn lose(self, how: Loss) -> bool {
        self.0.send(how).is_ok()
    }
}

impl Wire {
    pub fn enter(&self, phase: Option<Phase>) {
        let mut state = self.0.lock();
        state.phase = phase;
        state.counts.clear();
    }

    pub fn phase(&self) -> Option<Phase> {
        self.0.lock().phase
    }

    /// Catches the next message that is this step.
    pub fn trap(&self, step: Step) -> oneshot::Receiver<Caught> {
        let (sender, receiver) = oneshot::channel();
        self.0.lock().trap = Some((step, sender));
        receiver
    }

    /// The distinct steps since the last call, in order.
    pub fn take_steps(&self) -> Vec<Step> {
        std::mem::take(&mut self.0.lock().seen)
    }

    /// Heartbeats aside.
    pub fn last_message(&self) -> Option<(Instant, Direction)> {
        self.0.lock().last_message
    }

    /// Whether a named message has passed since the client was first asked for a lock.
    pub fn is_used(&self) -> bool {
        self.0.lock().used
    }

    pub fn listen(&self, listener: Listener) {
        self.0.lock().listener = Some(listener);
    }

    /// If the message is caught, says where its fate will be told.
    pub(super) fn see(
        &self,
        server: usize,
        direction: Direction,
        label: Label,
    ) -> Option<oneshot::Receiver<Loss>> {
        let mut state = self.0.lock();
        if let Some(listener) = &state.listener {
            listener(server, direction, &label);
        }
        let phase = state.phase?;
        if !label.heartbeat {
            state.used = true;
            state.last_message = Some((Instant::now(), direction));
        } else if phase != Phase::Hold {
            return None;
        }
        // A reply to a request from an earlier phase came by chance, unless it is a waiter's answer.
        if label.reply
            && phase != Phase::WakeUp
            && !state.counts.contains_key(&(label.name.clone(), false))
        {
            return None;
        }
        let count = state
            .counts
            .entry((label.name.clone(), label.reply))
            .or_default();
        *count += 1;
        let step = Step {
            phase,
            name: label.name,
            reply: label.reply,
            ordinal: *count,
        };
        let trap = state.trap.take_if(|(wanted, _)| *wanted == step);
        if step.ordinal <= REPEATS_LEARNED && !state.seen.contains(&step) {
            state.seen.push(step);
        }
        let (fate, receiver) = oneshot::channel();
        trap?.1.send(Caught(fate)).ok().map(|()| receiver)
    }
}
