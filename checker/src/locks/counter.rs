//! Lost updates: each confirmed hold reads a counter at its grant and writes it, plus one, at its end.
//!
//! A live hold's end can still move, and with it every value read since. So values stay symbolic,
//! as "what was there at that line, plus so much", until no live hold can get in between.

use super::hold::Hold;

#[derive(Clone, Copy)]
struct Write {
    line: u64,
    /// The line whose value it builds on. The counter is zero at line 0.
    read: u64,
    added: u64,
}

#[derive(Default)]
pub(super) struct Counter {
    /// In order of their lines.
    writes: Vec<Write>,
    increments: u64,
    fold_at: usize,
}

impl Counter {
    /// Adds the write of a hold that is over. `holds` must include every live one.
    pub fn write(&mut self, hold: &Hold, holds: &[Hold]) {
        let write = Write {
            line: hold.end.at.line,
            read: hold.line(),
            added: 1,
        };
        self.writes.insert(self.count_before(write.line), write);
        self.increments += 1;
        if self.writes.len() > self.fold_at {
            self.fold(holds);
            self.fold_at = 2 * self.writes.len() + 4;
        }
    }

    /// Every hold must be over.
    pub fn lost(&mut self) -> u64 {
        self.fold(&[]);
        self.increments - self.writes.last().map_or(0, |write| write.added)
    }

    fn count_before(&self, line: u64) -> usize {
        self.writes.partition_point(|write| write.line < line)
    }

    fn fold(&mut self, holds: &[Hold]) {
        let live = || holds.iter().filter(|hold| hold.live);
        let claims = live().flat_map(|hold| hold.asking.into_iter().chain([hold.end]));
        let mut possible_writes: Vec<u64> = claims.map(|claim| claim.at.line).collect();
        possible_writes.sort_unstable();
        let possible_before = |line: u64| possible_writes.partition_point(|&other| other < line);

        for index in 0..self.writes.len() {
            let write = self.writes[index];
            let source = self.writes[..self.count_before(write.read)].last().copied();
            let source = source.unwrap_or(Write {
                line: 0,
                read: 0,
                added: 0,
            });
            if possible_before(source.line) == possible_before(write.read) {
                self.writes[index].read = source.read;
                self.writes[index].added += source.added;
            }
        }

        // Position n stands for the nth write, and 0 for the counter's first value.
        let mut needed = vec![false; self.writes.len() + 1];
        for read in live().map(Hold::line).chain([u64::MAX]) {
            needed[self.count_before(read)] = true;
        }
        for (index, write) in self.writes.iter().enumerate().rev() {
            if needed[index + 1] {
                needed[self.count_before(write.read)] = true;
            }
        }
        let mut needed = needed.into_iter().skip(1);
        self.writes.retain(|_| needed.next() == Some(true));
    }
}
