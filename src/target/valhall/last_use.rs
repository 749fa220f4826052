//! Marks the reads after which a register's content is not needed, so that the hardware need not
//! keep it.
//!
//! Before: waits are placed. After: a read is marked if its registers are dead after the instruction
//! or overwritten by it, unless a message may still read one of them, on any path. That includes the
//! instruction's own message. The halves of a pair are marked together or not at all.

use super::isa::{self, SLOTS};
use super::{Listing, Note};
use crate::allocators::RegSet;
use crate::ir::{Instruction, Registers};
use crate::target::dataflow::{self, State};
use crate::target::linear::Line;

pub(super) fn mark(listing: &mut Listing) {
    let count = listing.blocks.len();
    let lines = |block: usize| listing.blocks[block].lines.iter();
    let live_out = dataflow::backward(
        count,
        |block| listing.predecessors(block),
        |block, live: &mut Live| {
            lines(block).rev().for_each(|line| _ = live.undo(&line.inst));
        },
    );
    let staged_in = dataflow::forward(
        count,
        |block| listing.successors(block),
        |block, staged: &mut Staged| {
            lines(block).for_each(|line| _ = staged.pass(line));
        },
    );
    for ((block, mut live), mut staged) in listing.blocks.iter_mut().zip(live_out).zip(staged_in) {
        let held: Vec<_> = block.lines.iter().map(|line| staged.pass(line)).collect();
        for (line, held) in block.lines.iter_mut().zip(held).rev() {
            let needed = live.undo(&line.inst) | held;
            mark_sources(&mut line.inst, needed);
        }
    }
}

fn mark_sources(inst: &mut Instruction<Registers>, needed: RegSet) {
    for index in 0..inst.sources.len() {
        let read = inst.source_registers(index);
        inst.sources[index].last_use = !read.is_empty() && (read & needed).is_empty();
    }
    if let Some(low) = isa::pair(inst) {
        let halves = &mut inst.sources[low..low + 2];
        let both = halves.iter().all(|half| half.last_use);
        halves.iter_mut().for_each(|half| half.last_use = both);
    }
}

/// The registers that a later instruction reads.
#[derive(Clone, Default, PartialEq)]
struct Live(RegSet);

impl State for Live {
    fn join(&mut self, other: &Self) {
        self.0 |= other.0;
    }
}

impl Live {
    /// Steps back over `inst`, and gives the registers whose content must outlast it.
    fn undo(&mut self, inst: &Instruction<Registers>) -> RegSet {
        let through = self.0 - inst.registers_written();
        self.0 = through | inst.registers_read();
        through
    }
}

/// By slot, the registers that messages may still read.
#[derive(Clone, Default, PartialEq)]
struct Staged([RegSet; SLOTS]);

impl State for Staged {
    fn join(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own |= other);
    }
}

impl Staged {
    /// Steps over `line`, and gives the registers that are staged while it runs.
    fn pass(&mut self, line: &Line<Note>) -> RegSet {
        if let Some(slot) = line.note.slot {
            self.0[usize::from(slot)] |= isa::staging_sources(&line.inst);
        }
        let staged = self.0.iter().fold(RegSet::EMPTY, |all, &slot| all | slot);
        isa::members(line.note.flow.awaited()).for_each(|slot| self.0[slot] = RegSet::EMPTY);
        staged
    }
}
