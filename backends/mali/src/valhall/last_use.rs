//! Marks the reads after which a register's content is not needed, so that the hardware need not
//! keep it.
//!
//! Before: waits are placed. After: a read is marked if its registers are dead after the instruction
//! or overwritten by it, unless a message may still read one of them, on any path. That includes the
//! instruction's own message. The halves of a pair are marked together or not at all.

use rabench_allocators::RegSet;
use rabench_mali_ir::backend::linear::Line;
use rabench_mali_ir::ir::{Instruction, Registers};

use super::isa::{self, SLOTS};
use super::{Listing, Note};
use crate::common;

pub(super) fn mark(listing: &mut Listing) {
    let lines = |block: usize| listing.blocks[block].lines.iter();
    let live_out = listing
        .backward(|block, live| lines(block).rev().for_each(|line| _ = undo(live, &line.inst)));
    let staged_in =
        listing.forward(|block, staged| lines(block).for_each(|line| _ = pass(staged, line)));
    for ((block, mut live), mut staged) in listing.blocks.iter_mut().zip(live_out).zip(staged_in) {
        let held: Vec<_> = block.lines.iter().map(|line| pass(&mut staged, line)).collect();
        for (line, held) in block.lines.iter_mut().zip(held).rev() {
            let needed = undo(&mut live, &line.inst) | held;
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

/// Carries `live` back over `inst`, and gives the registers whose content must outlast it.
fn undo(live: &mut RegSet, inst: &Instruction<Registers>) -> RegSet {
    let through = *live - inst.registers_written();
    *live = through | inst.registers_read();
    through
}

/// `staged` has, by slot, the registers that messages may still read. Carries it over `line`, and
/// gives those that are staged while that runs.
fn pass(staged: &mut [RegSet; SLOTS], line: &Line<Note>) -> RegSet {
    if let Some(slot) = line.note.slot {
        staged[usize::from(slot)] |= common::staging_sources(&line.inst);
    }
    let held = staged.iter().fold(RegSet::EMPTY, |all, &slot| all | slot);
    isa::members(line.note.flow.awaited()).for_each(|slot| staged[slot] = RegSet::EMPTY);
    held
}
