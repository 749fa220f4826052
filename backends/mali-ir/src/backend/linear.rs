//! Code that runs one instruction at a time, each with a note on what to wait for.
//!
//! Valhall, Adreno and Gen12 have this form. They differ in the note, and in the [`Timing`] that
//! the machine applies to it.

use std::fmt;

use rabench_backend::dataflow::{self, State};
use rabench_backend::runtime;

use super::Allocated;
use crate::ir::{Block, BlockId, Instruction, Registers, Release, Stage};
use crate::sim::machine::{Fault, Hazard, Launch, Sequencer, Tally, Thread};
use crate::sim::{Control, Effects, Environment, Order, Pause};

#[derive(Clone, Debug, PartialEq)]
pub struct Line<Note> {
    pub inst: Instruction<Registers>,
    pub note: Note,
}

#[derive(Clone, Debug)]
pub struct LinearBlock<Note> {
    pub lines: Vec<Line<Note>>,
    /// The block's edges. Its instructions are in `lines`.
    pub edges: Block<Registers>,
}

#[derive(Clone, Debug)]
pub struct Listing<Note> {
    pub stage: Stage,
    pub release: Release,
    pub blocks: Vec<LinearBlock<Note>>,
}

impl<Note> Listing<Note> {
    /// `program` with empty notes.
    pub fn new(program: Allocated) -> Self
    where
        Note: Default,
    {
        let blocks = program.blocks.into_iter().map(|mut edges| {
            let instructions = std::mem::take(&mut edges.instructions).into_iter();
            let lines = instructions.map(|inst| Line { inst, note: Note::default() });
            LinearBlock { lines: lines.collect(), edges }
        });
        Self { stage: program.stage, release: program.release, blocks: blocks.collect() }
    }

    pub fn lines(&self) -> impl Iterator<Item = &Line<Note>> {
        self.blocks.iter().flat_map(|block| &block.lines)
    }

    pub fn lines_mut(&mut self) -> impl Iterator<Item = &mut Line<Note>> {
        self.blocks.iter_mut().flat_map(|block| &mut block.lines)
    }

    pub fn successors(&self, block: usize) -> impl Iterator<Item = usize> {
        self.blocks[block].edges.successors.iter().map(|to| to.index())
    }

    pub fn predecessors(&self, block: usize) -> impl Iterator<Item = usize> {
        self.blocks[block].edges.predecessors.iter().map(|from| from.index())
    }

    /// [`dataflow::forward`] over its blocks.
    pub fn forward<S: State>(&self, transfer: impl FnMut(usize, &mut S)) -> Vec<S> {
        dataflow::forward(self.blocks.len(), |block| self.successors(block), transfer)
    }

    /// [`dataflow::backward`] over its blocks.
    pub fn backward<S: State>(&self, transfer: impl FnMut(usize, &mut S)) -> Vec<S> {
        dataflow::backward(self.blocks.len(), |block| self.predecessors(block), transfer)
    }

    /// Its blocks for `runtime`, with a weight for each and a step for each line.
    pub fn timed(
        &self,
        weights: impl IntoIterator<Item = u64>,
        mut step: impl FnMut(&Line<Note>) -> runtime::Step,
    ) -> Vec<runtime::Block> {
        let blocks = self.blocks.iter().zip(weights).map(|(block, weight)| runtime::Block {
            weight,
            predecessors: block.edges.predecessors.to_vec(),
            steps: block.lines.iter().map(&mut step).collect(),
        });
        blocks.collect()
    }

    /// Runs it on the machine. Each invocation starts with a copy of `timing`.
    pub fn run<'a>(
        &'a self,
        timing: impl Timing<'a, Note>,
        launch: Launch<'a>,
        tally: &mut Tally,
    ) -> Result<Effects, Fault> {
        launch.run(Cursor { listing: self, next: 0, timing }, tally)
    }
}

/// A note that can be printed with its instruction.
pub trait Annotates {
    fn write(&self, inst: &Instruction<Registers>, f: &mut fmt::Formatter<'_>) -> fmt::Result;
}

impl<Note: Annotates> fmt::Display for Line<Note> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.note.write(&self.inst, f)
    }
}

impl<Note: Annotates> fmt::Display for Listing<Note> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "shader: {}", self.stage)?;
        for (index, block) in self.blocks.iter().enumerate() {
            writeln!(f, "{} {{", BlockId::new(index))?;
            block.lines.iter().try_for_each(|line| writeln!(f, "   {line}"))?;
            block.edges.write_footer(f)?;
        }
        Ok(())
    }
}

/// A machine's hazards, as one invocation meets them.
pub trait Timing<'a, Note>: Clone {
    /// Does the waits that precede `line`, counts it, and checks that it may run now.
    fn issue(&mut self, line: &'a Line<Note>, thread: &mut Thread<'a>) -> Result<(), Hazard>;

    /// Follows up `line` once it has run: leaves it in flight, or does the waits that come after.
    fn retire(&mut self, line: &'a Line<Note>, thread: &mut Thread<'a>) -> Result<(), Hazard>;
}

/// Where an invocation is in its block.
struct Cursor<'a, Note, T> {
    listing: &'a Listing<Note>,
    next: usize,
    timing: T,
}

impl<Note, T: Clone> Clone for Cursor<'_, Note, T> {
    fn clone(&self) -> Self {
        Self { timing: self.timing.clone(), ..*self }
    }
}

impl<'a, Note, T: Timing<'a, Note>> Cursor<'a, Note, T> {
    fn step(
        &mut self,
        line: &'a Line<Note>,
        thread: &mut Thread<'a>,
        environment: &mut Environment,
    ) -> Result<Control, Hazard> {
        self.timing.issue(line, thread)?;
        let control = thread.execute(&line.inst, self.next as u32, environment)?;
        self.timing.retire(line, thread)?;
        self.next += 1;
        Ok(control)
    }
}

impl<'a, Note, T: Timing<'a, Note>> Sequencer<'a> for Cursor<'a, Note, T> {
    fn order(&self) -> Order {
        let blocks = self.listing.blocks.iter();
        Order::new(blocks.map(|block| (&block.edges, block.lines.iter().map(|line| &line.inst))))
    }

    fn resume(
        &mut self,
        thread: &mut Thread<'a>,
        environment: &mut Environment,
    ) -> Result<Pause, Fault> {
        while let Some(block) = self.listing.blocks.get(thread.block().index()) {
            let is_last = block.edges.successors.is_empty();
            let mut successor = (!is_last).then(|| BlockId::new(thread.block().index() + 1));
            while let Some(line) = block.lines.get(self.next) {
                if let Some(pause) = thread.pause_before(&line.inst, environment) {
                    return Ok(pause);
                }
                let control = self.step(line, thread, environment);
                match control.map_err(|hazard| thread.fault(&line.inst, hazard))? {
                    Control::Barrier => return Ok(Pause::Barrier),
                    Control::Discard => return Ok(Pause::End),
                    Control::Branch => {
                        successor = line.inst.target;
                        break;
                    }
                    Control::Next | Control::Undefined => {}
                }
            }
            let Some(successor) = successor else { break };
            self.next = 0;
            if let Some(pause) = thread.enter(successor, environment)? {
                return Ok(pause);
            }
        }
        Ok(Pause::End)
    }
}
