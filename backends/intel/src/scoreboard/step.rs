//! What the scoreboard knows of a program.

use std::ops::Range;

use rabench_allocators::{Reg, RegSet};
use rabench_backend::dataflow::{self, State};
use smallvec::SmallVec;

/// The general registers. The other registers that need waits are numbered after them.
pub const REGISTERS: usize = 128;
pub const ACCUMULATOR: Reg = Reg(REGISTERS as u8);
/// They need waits only where they are operands, not as predicates or conditions.
pub const FLAGS: [Reg; 2] = [ACCUMULATOR.plus(1), ACCUMULATOR.plus(2)];
pub(super) const TRACKED: usize = REGISTERS + 1 + FLAGS.len();
/// How many in-order instructions can be unfinished when the next one issues.
pub(super) const PIPELINE_DEPTH: usize = 10;

/// A step's place in the program, counted across blocks.
pub(super) type Position = u32;

/// Cycles from the issue of an out-of-order instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Latency {
    /// Until it has read its sources.
    pub sources: u64,
    /// Until it is done.
    pub results: u64,
}

/// Where an instruction runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unit {
    /// In the pipeline. Only these count towards a distance.
    #[default]
    InOrder,
    /// It sets a token, and reads and writes its registers at some later time.
    OutOfOrder(Latency),
    /// The last message. It is out of order, but nothing can wait for it.
    EndOfThread,
    /// Nowhere: it is a marker, or only waits for its sources.
    Nowhere,
}

/// The registers that some instructions read and write, or have yet to.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Access {
    pub reads: RegSet,
    pub writes: RegSet,
}

impl State for Access {
    fn join(&mut self, other: &Self) {
        self.reads |= other.reads;
        self.writes |= other.writes;
    }
}

/// One instruction.
#[derive(Clone, Debug, Default)]
pub struct Step {
    pub unit: Unit,
    /// Whether it runs with the execution mask off.
    pub no_mask: bool,
    /// In the order of its operands, which is the order of Mesa's waits.
    pub(super) sources: SmallVec<[Reg; 16]>,
    pub(super) results: SmallVec<[Reg; 16]>,
    pub(super) access: Access,
}

impl Step {
    pub fn new(
        unit: Unit,
        no_mask: bool,
        sources: impl IntoIterator<Item = Reg>,
        results: impl IntoIterator<Item = Reg>,
    ) -> Self {
        let (sources, results) = (SmallVec::from_iter(sources), SmallVec::from_iter(results));
        debug_assert!(sources.iter().chain(&results).all(|reg: &Reg| reg.index() < TRACKED));
        let [reads, writes] = [&sources, &results].map(|list| list.iter().copied().collect());
        Self { unit, no_mask, sources, results, access: Access { reads, writes } }
    }

    pub(super) fn sets_token(&self) -> bool {
        matches!(self.unit, Unit::OutOfOrder(_))
    }

    /// Whether its writes can overtake the reads of the pipeline.
    pub(super) fn is_out_of_order(&self) -> bool {
        matches!(self.unit, Unit::OutOfOrder(_) | Unit::EndOfThread)
    }

    /// The accesses that it has to wait with. The pipeline keeps its own writes to the accumulator
    /// in order.
    pub(super) fn guarded(&self) -> Access {
        let mut access = self.access;
        if !self.is_out_of_order() {
            access.writes.remove(ACCUMULATOR);
        }
        access
    }
}

/// A program, with every edge that the thread can follow.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub steps: Vec<Step>,
    pub(super) blocks: Vec<Block>,
}

#[derive(Clone, Debug)]
pub(super) struct Block {
    pub steps: Range<usize>,
    pub successors: SmallVec<[usize; 2]>,
}

impl Graph {
    pub fn push_block(
        &mut self,
        steps: impl IntoIterator<Item = Step>,
        successors: impl IntoIterator<Item = usize>,
    ) {
        let start = self.steps.len();
        self.steps.extend(steps);
        let successors = successors.into_iter().collect();
        self.blocks.push(Block { steps: start..self.steps.len(), successors });
    }

    pub(super) fn successors(&self, block: usize) -> impl Iterator<Item = usize> {
        self.blocks[block].successors.iter().copied()
    }

    pub(super) fn steps_of(&self, block: usize) -> impl Iterator<Item = (Position, &Step)> {
        self.blocks[block].steps.clone().map(|index| (index as Position, &self.steps[index]))
    }

    /// [`dataflow::forward`] over its blocks.
    pub(super) fn forward<S: State>(&self, transfer: impl FnMut(usize, &mut S)) -> Vec<S> {
        dataflow::forward(self.blocks.len(), |block| self.successors(block), transfer)
    }
}
