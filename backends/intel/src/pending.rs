//! Which out-of-order instructions are pending where, before they have tokens.
//!
//! This only guides the choice of tokens. The scoreboard is right whatever the choice.

use rabench_allocators::RegSet;
use rabench_backend::dataflow::State;

use super::isa::{self, Instruction, Line, Listing, Mode};

/// An instruction's place in the listing, counted across blocks.
pub(super) type Position = u32;

/// An out-of-order instruction for each register that one has yet to write or read. Where paths
/// disagree, the first in the listing stands for all: they will share a token.
#[derive(Clone, PartialEq)]
pub(super) struct Pending {
    writers: [Option<Position>; isa::REGISTERS],
    /// The oldest on its path, so that two readers on one path are not unified at a later join.
    readers: [Option<Position>; isa::REGISTERS],
}

impl Default for Pending {
    fn default() -> Self {
        Self { writers: [None; isa::REGISTERS], readers: [None; isa::REGISTERS] }
    }
}

impl State for Pending {
    fn join(&mut self, other: &Self) {
        for (mine, theirs) in self.writers.iter_mut().chain(&mut self.readers).zip(other.all()) {
            *mine = mine.iter().copied().chain(theirs).min();
        }
    }
}

impl Pending {
    /// The writer of each register, and then the reader of each.
    pub fn all(&self) -> impl Iterator<Item = Option<Position>> {
        self.writers.iter().chain(&self.readers).copied()
    }

    /// The instructions whose results have not been awaited, with repeats.
    pub fn live(&self) -> impl Iterator<Item = Position> {
        self.writers.iter().flatten().copied()
    }

    /// Ends what `inst` has to wait for, and tells `awaited` of each wait.
    pub fn wait(&mut self, inst: &Instruction, mut awaited: impl FnMut(Position, Mode)) {
        let forget = |holders: &mut [Option<Position>], done| {
            holders.iter_mut().for_each(|holder| _ = holder.take_if(|holder| *holder == done));
        };
        let written = inst.registers_written();
        for reg in (inst.registers_read() | written).iter() {
            if let Some(writer) = self.writers[reg.index()] {
                forget(&mut self.writers, writer);
                forget(&mut self.readers, writer);
                awaited(writer, Mode::Results);
            }
        }
        for reg in written.iter() {
            if let Some(reader) = self.readers[reg.index()] {
                forget(&mut self.readers, reader);
                awaited(reader, Mode::Sources);
            }
        }
    }

    /// Ends the instructions that `is_settled` picks.
    pub fn settle(&mut self, is_settled: impl Fn(Position) -> bool) {
        for holder in self.writers.iter_mut().chain(&mut self.readers) {
            holder.take_if(|holder| is_settled(*holder));
        }
    }

    /// Starts `inst`, which is out of order and has done its waits.
    pub fn send(&mut self, inst: &Instruction, position: Position) {
        let hold = |holders: &mut [Option<Position>], registers: RegSet| {
            registers.iter().for_each(|reg| _ = holders[reg.index()].get_or_insert(position));
        };
        hold(&mut self.writers, inst.registers_written());
        hold(&mut self.readers, inst.registers_read());
    }

    fn run(&mut self, lines: &[Line], start: Position) {
        for (position, Line { inst, .. }) in (start..).zip(lines) {
            self.wait(inst, |_, _| {});
            if isa::is_out_of_order(inst) {
                self.send(inst, position);
            }
        }
    }
}

/// The live ranges of tokens. Instructions that reach a join holding the same register in the same
/// way are one range, so that one wait serves every path.
pub(super) struct Ranges {
    /// What is pending at the start of each block.
    pub incoming: Vec<Pending>,
    /// For each position, the last instruction of its range, which names the range.
    last: Vec<Position>,
}

impl Ranges {
    pub fn new(listing: &Listing) -> Self {
        let blocks = &listing.blocks;
        let (mut starts, mut end) = (Vec::new(), 0);
        for block in blocks {
            starts.push(end);
            end += block.lines.len() as Position;
        }
        let run =
            |block: usize, state: &mut Pending| state.run(&blocks[block].lines, starts[block]);
        let incoming = listing.forward(run);

        let mut links: Vec<Position> = (0..end).collect();
        for (block, state) in incoming.iter().enumerate() {
            let mut outgoing = state.clone();
            run(block, &mut outgoing);
            for successor in listing.successors(block) {
                let pairs = outgoing.all().zip(incoming[successor].all());
                for (a, b) in pairs.filter_map(|(a, b)| a.zip(b)) {
                    let (a, b) = (root(&mut links, a), root(&mut links, b));
                    links[a.min(b) as usize] = a.max(b);
                }
            }
        }
        // Links lead forwards, so one backward sweep takes each to its root.
        for position in (0..links.len()).rev() {
            links[position] = links[links[position] as usize];
        }
        Self { incoming, last: links }
    }

    /// The range of the out-of-order instruction at `position`.
    pub fn of(&self, position: Position) -> Position {
        self.last[position as usize]
    }
}

/// Union-find's search, with path halving.
fn root(links: &mut [Position], mut node: Position) -> Position {
    while links[node as usize] != node {
        links[node as usize] = links[links[node as usize] as usize];
        node = links[node as usize];
    }
    node
}
