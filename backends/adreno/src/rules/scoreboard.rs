//! What earlier instructions have left unfinished, and so what the next one must wait for.

use std::collections::BTreeSet;

use rabench_backend::dataflow::State;

use super::cells::Cells;
use super::{Block, Cell, Flag, LONGEST_DELAY, Role, Shape, Unit, Waits, delay_slots};

/// A result of the ALU that some reader would still have to wait for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Recent {
    cell: Cell,
    is_half: bool,
    /// The slots since it was written. Negative while a repeat has yet to reach it.
    age: i8,
}

/// What one flag settles.
#[derive(Clone, Default, PartialEq)]
struct Pending {
    results: Cells,
    /// `(ss)` settles those of `(sy)` too.
    sources: Cells,
    constants: BTreeSet<u16>,
}

impl Pending {
    fn blocks(&self, shape: &Shape) -> bool {
        let is_stored = |read| self.constants.range(read).next().is_some();
        self.results.meets(&shape.sources)
            || self.results.meets(&shape.results)
            || shape.constants_read.iter().cloned().any(is_stored)
    }
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Scoreboard {
    recent: Vec<Recent>,
    /// By flag.
    pending: [Pending; 2],
    follows_barrier: bool,
}

impl Scoreboard {
    /// Adds what the predecessors of `block` leave, as far as `exit` knows it.
    pub fn enter<'a>(&mut self, block: &Block, exit: impl Fn(usize) -> Option<&'a Self>) {
        for other in block.predecessors.iter().filter_map(|&from| exit(from)) {
            self.recent.extend(&other.recent);
            self.follows_barrier |= other.follows_barrier;
            for (own, other) in self.pending.iter_mut().zip(&other.pending) {
                own.results.join(&other.results);
                own.sources.join(&other.sources);
                own.constants.extend(&other.constants);
            }
        }
        for other in block.physical_predecessors.iter().filter_map(|&from| exit(from)) {
            let ss = Flag::Ss as usize;
            self.pending[ss].results.join(&other.pending[ss].results.shared());
        }
        // Of two writes alike, the younger asks for more.
        self.recent.sort_unstable();
        self.recent.dedup_by_key(|write| (write.cell, write.is_half));
    }

    /// The flags that `shape` needs if it comes next.
    pub fn waits(&self, shape: &Shape) -> Waits {
        let [short, long] = &self.pending;
        let forced = self.follows_barrier && !is_jump(shape);
        let sy = forced || long.blocks(shape);
        // A message that has answered has read its sources, which can save an `(ss)`.
        let overwrites_source =
            short.sources.meets(&shape.results) || !sy && long.sources.meets(&shape.results);
        shape.demands | Waits { ss: forced || short.blocks(shape) || overwrites_source, sy }
    }

    /// The slots that must pass before `shape` can issue.
    pub fn delay(&self, shape: &Shape) -> u8 {
        if shape.role == Role::End {
            return 0;
        }
        let mut delay = 0;
        for &source in &shape.sources {
            for write in &self.recent {
                let Some(element) = source.element_at(write.cell) else { continue };
                let is_forwarded = write.is_half == source.is_half && !write.cell.is_control();
                let needed = delay_slots(shape.unit, is_forwarded) as i8;
                delay = delay.max(needed - write.age - shape.lag(source, element) as i8);
            }
        }
        delay as u8
    }

    pub fn pass(&mut self, slots: u8) {
        self.recent.retain_mut(|write| {
            write.age += slots as i8;
            write.age < LONGEST_DELAY as i8
        });
    }

    pub fn wait(&mut self, waits: Waits) {
        let [short, long] = &mut self.pending;
        if waits.ss {
            (*short, long.sources) = Default::default();
        }
        if waits.sy {
            *long = Pending::default();
        }
    }

    /// Takes `shape`, whose waits are over, as the next instruction.
    pub fn issue(&mut self, shape: &Shape) {
        if !is_jump(shape) {
            self.follows_barrier = shape.unit == Unit::Barrier;
        }
        if let Some(flag) = shape.awaited_by {
            let pending = &mut self.pending[flag as usize];
            pending.results.add(&shape.results);
            pending.constants.extend(shape.constants_stored.clone());
        }
        if let Some(flag) = shape.released_by {
            self.pending[flag as usize].sources.add(&shape.sources);
        }
        for &result in &shape.results {
            for (element, cell) in result.elements() {
                if shape.is_timed() {
                    let age = -1 - shape.lag(result, element) as i8;
                    self.recent.push(Recent { cell, is_half: result.is_half, age });
                } else {
                    // The other units write after the ALU has, so their flag covers both.
                    self.recent.retain(|write| write.cell != cell);
                }
            }
        }
        self.pass(shape.slots());
    }
}

/// A jump may be dropped later, and its flags with it. So it leaves those that a barrier asks for
/// to the next instruction. Freedreno gives them to the jump.
fn is_jump(shape: &Shape) -> bool {
    shape.role == Role::Branch && shape.sources.is_empty()
}
