//! Turns random bytes into a well-formed history of a lock that may or may not be right.

use picklock_histories::Function::{self, Acquire, Held, Release};
use picklock_histories::Outcome::{Fail, Info, Invoke, Ok};
use picklock_histories::{Mode, Promise, What};

use crate::story::{MS, Story};

struct Dice<'a>(std::slice::Iter<'a, u8>);

impl Dice<'_> {
    fn below(&mut self, bound: usize) -> usize {
        self.0.next().map_or(0, |&byte| usize::from(byte) % bound)
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == odds - 1
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

#[derive(Default)]
struct Worker {
    process: u64,
    lock: &'static str,
    /// One for each release that it owes.
    entries: Vec<Mode>,
    open: Option<(Function, Mode)>,
    /// The mode of a release that ended unknown.
    to_repeat: Option<Mode>,
    lost: bool,
    /// The counter when it asked, for a token that is held up on its way.
    drawn: i128,
}

struct World<'a> {
    dice: Dice<'a>,
    story: Story,
    workers: Vec<Worker>,
    open_faults: Vec<u64>,
    counter: i128,
    /// The odds against a grant while the lock is taken, an odd token, and a shared acquire.
    care: usize,
    token_care: usize,
    sharing: usize,
}

pub fn history(bytes: &[u8]) -> Story {
    let mut dice = Dice(bytes.iter());
    let mut story = Story::new(dice.pick(&[
        Promise::Lease,
        Promise::Fenced,
        Promise::Lease,
        Promise::Fenced,
        Promise::Strict,
    ]));
    story.header.permits = dice.pick(&[1, 1, 1, 2]);
    story.workers = dice.pick(&[1, 1, 2]);
    let locks = dice.pick(&[["a", "a"], ["a", "a"], ["a", "b"]]);
    let worker = |process: u64| Worker {
        process,
        lock: locks[process as usize % 2],
        ..Worker::default()
    };
    let workers: Vec<Worker> = (0..dice.pick(&[2, 3, 4, 5])).map(worker).collect();
    let (pace, calm, sleepiness) = (
        dice.pick(&[1, 10, 50]),
        dice.pick(&[8, 20, 60]),
        dice.pick(&[1, 1, 30]),
    );
    let (care, token_care, sharing) = (
        dice.pick(&[1, 4, 30]),
        dice.pick(&[3, 20, 256]),
        dice.pick(&[256, 256, 3]),
    );
    let mut world = World {
        dice,
        story,
        workers,
        open_faults: Vec::new(),
        counter: 0,
        care,
        token_care,
        sharing,
    };
    let mut time = 0;
    while world.dice.0.len() > 0 {
        // Round times land on the very edges of leases and bounds.
        time += MS * pace * world.dice.pick(&[0, 0, 0, 0, 0, 0, 1, 1, 2, 10, 20]);
        let first_new = world.story.events.len();
        let index = world.dice.below(world.workers.len());
        if world.dice.one_in(calm) {
            world.start_fault(index);
        } else if !world.open_faults.is_empty() && world.dice.one_in(8) {
            let id = world
                .open_faults
                .remove(world.dice.below(world.open_faults.len()));
            world.story.stop(id);
        } else if index == 0
            && !world.workers[0].entries.is_empty()
            && !world.dice.one_in(sleepiness)
        {
            world.story.tick();
        } else {
            world.step(index);
        }
        world.story.events[first_new..]
            .iter_mut()
            .for_each(|event| event.time = time);
    }
    world.story
}

impl World<'_> {
    fn start_fault(&mut self, index: usize) {
        let id = self.story.events.len() as u64;
        let client = self.workers[index].process / self.story.workers;
        let name = self
            .dice
            .pick(&["pause", "pause", "pause", "expire", "partition", "kill"]);
        if self.dice.one_in(4) {
            self.story.fault(id, name, &[], &[0]);
        } else if name == "kill" {
            return self.kill(id, client);
        } else {
            let other = self.dice.below(8) as u64;
            self.story.fault(id, name, &[client, other], &[]);
        }
        self.open_faults.push(id);
    }

    fn kill(&mut self, id: u64, client: u64) {
        self.story.fault(
            id,
            if self.dice.one_in(8) { "crash" } else { "kill" },
            &[client],
            &[],
        );
        let per_client = self.story.workers;
        for worker in self
            .workers
            .iter_mut()
            .filter(|worker| worker.process / per_client == client)
        {
            if let Some((f, mode)) = worker.open {
                self.story
                    .on(worker.lock)
                    .mode(mode)
                    .line(worker.process, f, Info);
            }
            *worker = Worker {
                process: worker.process + 6,
                lock: worker.lock,
                ..Worker::default()
            };
        }
        self.story.push(What::Stop { id });
    }

    fn step(&mut self, index: usize) {
        self.story.on(self.workers[index].lock);
        match self.workers[index].open {
            None => self.invoke(index),
            Some((Acquire, mode)) => self.answer_acquire(index, mode),
            Some((f, mode)) => {
                let worker = &mut self.workers[index];
                let outcome = self.dice.pick(&[Ok, Ok, Ok, Ok, Ok, Ok, Fail, Info]);
                self.story.mode(mode).line(worker.process, f, outcome);
                worker.open = None;
                worker.lost |= f == Held && outcome != Ok;
                worker.to_repeat = (f == Release && outcome == Info).then_some(mode);
            }
        }
    }

    fn invoke(&mut self, index: usize) {
        let worker = &mut self.workers[index];
        let any_mode = if self.dice.one_in(self.sharing) {
            Mode::Shared
        } else {
            Mode::Exclusive
        };
        let (f, mode) = if let Some(mode) = worker.to_repeat {
            // What follows an unknown inner release is open to doubt until the next check.
            worker.lost = true;
            (Release, mode)
        } else if worker.entries.is_empty() || !worker.lost && self.dice.one_in(10) {
            worker.lost = false;
            worker.drawn = self.counter;
            self.counter += 2;
            (Acquire, any_mode)
        } else if self.dice.one_in(2) {
            (
                Release,
                worker.entries.remove(self.dice.below(worker.entries.len())),
            )
        } else {
            (Held, self.dice.pick(&worker.entries))
        };
        worker.open = Some((f, mode));
        self.story.mode(mode).line(worker.process, f, Invoke);
        if f == Acquire && self.dice.one_in(5) {
            self.story.timeout(self.dice.pick(&[0, 1000]));
        }
    }

    fn answer_acquire(&mut self, index: usize, mode: Mode) {
        let Worker {
            process,
            lock,
            drawn,
            ..
        } = self.workers[index];
        let is_taken = self.workers.iter().any(|other| {
            other.process != process && other.lock == lock && !other.entries.is_empty()
        });
        let care = if self.open_faults.is_empty() {
            self.care
        } else {
            1
        };
        if is_taken && !self.dice.one_in(care) {
            self.story.tick();
            return;
        }
        let outcome = self.dice.pick(&[Ok, Ok, Ok, Ok, Ok, Ok, Fail, Info]);
        self.story.mode(mode).line(process, Acquire, outcome);
        self.workers[index].open = None;
        if outcome == Ok {
            self.workers[index].entries.push(mode);
            self.counter += 2;
            self.story.last().token = match self.dice.one_in(self.token_care) {
                true => self.dice.pick(&[
                    Some(drawn + 1),
                    Some(drawn + 1),
                    Some(drawn + 4),
                    Some(drawn),
                    None,
                ]),
                false => Some(self.counter),
            };
        }
    }
}
