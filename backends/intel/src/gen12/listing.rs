//! Mali's instructions as steps of the scoreboard.

use std::fmt;

use rabench_mali_ir::backend::linear::{self, Annotates, Timing};
use rabench_mali_ir::backend::{Allocated, TargetError};
use rabench_mali_ir::ir::{self, BlockId, Class, Operand, Registers, Segment};
use rabench_mali_ir::sim::machine::{self, Thread};

use crate::scoreboard::{self, Graph, Hazard, Latency, Note, Pipes, Policy, Step, Unit};

type Instruction = ir::Instruction<Registers>;
pub(super) type Line = linear::Line<Annotated>;
pub(super) type Listing = linear::Listing<Annotated>;

#[derive(Clone, Debug, Default)]
pub(super) struct Annotated {
    pub step: Step,
    pub waits: Note,
}

pub(super) fn synchronise(program: Allocated, policy: Policy) -> Listing {
    let mut listing = Listing::new(program);
    listing.lines_mut().for_each(|line| line.note.step = step(&line.inst));
    let notes = scoreboard::synchronise(&graph(&listing), policy);
    listing.lines_mut().zip(notes).for_each(|(line, note)| line.note.waits = note);
    listing
}

pub(super) fn validate(listing: &Listing) -> Result<(), TargetError> {
    let notes: Vec<Note> = listing.lines().map(|line| line.note.waits.clone()).collect();
    scoreboard::validate(&graph(listing), &notes).map_err(|breach| {
        let inst = &listing.blocks[breach.block].lines[breach.index].inst;
        TargetError(format!("{}: `{inst}` {}", BlockId::new(breach.block), breach.cause))
    })
}

fn graph(listing: &Listing) -> Graph {
    let mut graph = Graph::default();
    for (index, block) in listing.blocks.iter().enumerate() {
        let steps = block.lines.iter().map(|line| line.note.step.clone());
        graph.push_block(steps, listing.successors(index));
    }
    graph
}

fn step(inst: &Instruction) -> Step {
    let unit = match inst.opcode.class() {
        Class::Texture | Class::Memory | Class::SpecialFunction => {
            let machine::Latency { sources, results } = machine::Latency::of(inst.opcode);
            Unit::OutOfOrder(Latency { sources, results })
        }
        _ => Unit::InOrder,
    };
    let (reads, writes) = (inst.registers_read(), inst.registers_written());
    Step::new(unit, ignores_mask(inst), reads.iter(), writes.iter())
}

/// Whether `inst` must run with the execution mask off: it reads other lanes, or it has the form
/// of a spill or fill.
fn ignores_mask(inst: &Instruction) -> bool {
    let has_fixed_address = || {
        inst.sources.iter().rev().take(2).all(|half| matches!(half.operand, Operand::Constant(_)))
    };
    inst.opcode.crosses_lanes()
        || inst.modifiers.contains(Segment::ThreadLocal) && has_fixed_address()
}

/// Marks NoMask with `(W)`, as Intel's assembly does.
impl Annotates for Annotated {
    fn write(&self, inst: &Instruction, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Note { syncs, baked } = &self.waits;
        syncs.iter().try_for_each(|sync| write!(f, "(W) SYNC.nop {{{sync}}}\n   "))?;
        write!(f, "{}{inst}", if self.step.no_mask { "(W) " } else { "" })?;
        if baked.is_empty() { Ok(()) } else { write!(f, " {{{baked}}}") }
    }
}

impl<'a> Timing<'a, Annotated> for Pipes {
    fn issue(&mut self, line: &'a Line, thread: &mut Thread<'a>) -> Result<(), machine::Hazard> {
        let issued = Pipes::issue(self, &line.note.step, &line.note.waits, thread.now());
        thread.stall_until(issued.map_err(|hazard| match hazard {
            Hazard::ReadsTooEarly(reg) => machine::Hazard::TooEarly(reg),
            Hazard::WritesTooEarly(reg) => machine::Hazard::WritesTooEarly(reg),
            Hazard::Breaks(rule) => machine::Hazard::Breaks(rule),
        })?);
        thread.count(1);
        Ok(())
    }

    /// `issue` has left it in flight already.
    fn retire(&mut self, _: &'a Line, _: &mut Thread<'a>) -> Result<(), machine::Hazard> {
        Ok(())
    }
}
