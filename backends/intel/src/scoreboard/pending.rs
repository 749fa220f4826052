//! Which out-of-order instructions are pending where, before they have tokens.
//!
//! This only guides the choice of tokens. The waits are right whatever the choice.

use rabench_allocators::RegSet;
use rabench_allocators::analysis::DisjointSets;
use rabench_backend::dataflow::State;

use super::note::Mode;
use super::step::{Access, Graph, Position, Step, TRACKED};

/// An out-of-order instruction for each register that one has yet to write or read. Where paths
/// disagree, the first in the listing stands for all: they will share a token.
#[derive(Clone, PartialEq)]
pub(super) struct Pending {
    writers: [Option<Position>; TRACKED],
    /// The oldest on its path, so that two readers on one path are not unified at a later join.
    readers: [Option<Position>; TRACKED],
}

impl Default for Pending {
    fn default() -> Self {
        Self { writers: [None; TRACKED], readers: [None; TRACKED] }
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

    /// Ends what `step` has to wait for, and tells `awaited` of each wait.
    pub fn wait(&mut self, step: &Step, mut awaited: impl FnMut(Position, Mode)) {
        let forget = |holders: &mut [Option<Position>], done| {
            holders.iter_mut().for_each(|holder| _ = holder.take_if(|holder| *holder == done));
        };
        let Access { reads, writes: written } = step.access;
        for reg in (reads | written).iter() {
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

    /// Starts `step`, which is out of order and has done its waits.
    pub fn send(&mut self, step: &Step, position: Position) {
        let hold = |holders: &mut [Option<Position>], registers: RegSet| {
            registers.iter().for_each(|reg| _ = holders[reg.index()].get_or_insert(position));
        };
        hold(&mut self.writers, step.access.writes);
        hold(&mut self.readers, step.access.reads);
    }

    /// What is pending at the start of each block, and the ranges that this makes.
    pub fn flow(graph: &Graph) -> (Vec<Self>, Sharing) {
        let run = |block, pending: &mut Self| {
            for (position, step) in graph.steps_of(block) {
                pending.wait(step, |_, _| {});
                if step.sets_token() {
                    pending.send(step, position);
                }
            }
        };
        let incoming = graph.forward(run);
        let sharing = Sharing::new(graph, &incoming, |it| it.all().collect(), run);
        (incoming, sharing)
    }
}

/// The live ranges of tokens. Instructions that reach a join holding the same register are one
/// range, so that one wait serves every path.
pub(super) struct Sharing {
    /// For each position, the last instruction of its range, which names the range.
    last: Vec<Position>,
}

impl Sharing {
    /// `holders` lists who holds each register in a state, and `run` carries one through a block.
    pub fn new<S: Clone>(
        graph: &Graph,
        incoming: &[S],
        holders: impl Fn(&S) -> Vec<Option<Position>>,
        run: impl Fn(usize, &mut S),
    ) -> Self {
        let mut ranges = DisjointSets::default();
        ranges.start(graph.steps.len());
        for (block, state) in incoming.iter().enumerate() {
            let mut outgoing = state.clone();
            run(block, &mut outgoing);
            for successor in graph.successors(block) {
                let pairs = holders(&outgoing).into_iter().zip(holders(&incoming[successor]));
                for (a, b) in pairs.filter_map(|(a, b)| a.zip(b)) {
                    let (a, b) = (ranges.root(a as usize), ranges.root(b as usize));
                    ranges.join(a.min(b), a.max(b));
                }
            }
        }
        Self { last: (0..graph.steps.len()).map(|at| ranges.root(at) as Position).collect() }
    }

    /// The range of the out-of-order instruction at `position`.
    pub fn range_of(&self, position: Position) -> Position {
        self.last[position as usize]
    }
}
