//! Takes a program on registers to finished code.
//!
//! It routes computed indices through a0, orders each block by depth and then synchronises. As a0
//! is by then a register like any other, its users keep their order.

use rabench_mali_ir::backend::linear::{Line, LinearBlock, Listing};
use rabench_mali_ir::ir::{Block, Instruction, Opcode, Operand, Registers, Stage};
use rabench_mali_ir::passes::{MemoryOrder, Motion};

use super::{Note, Scheduled, isa};
use crate::rules::schedule::Scheduler;
use crate::rules::synchronise::synchronise;
use crate::rules::{self, Shape};

pub(super) fn schedule(
    stage: Stage,
    mut input: Vec<Block<Registers>>,
    reorders: bool,
) -> Scheduled {
    let mut scheduler = Scheduler::default();
    let block = |block: &mut Block<Registers>| {
        // A listing's own `NOP`s were meant for another machine.
        block.instructions.retain(|inst| inst.opcode != Opcode::Nop);
        let mut lines = with_address_writes(&block.instructions);
        let shape = |Line { inst, .. }: &_| Shape {
            latency: isa::latency(inst, stage),
            ..isa::shape(inst)
        };
        let mut shaped = rules::Block {
            shapes: lines.iter().map(shape).collect(),
            predecessors: block.predecessors.iter().map(|from| from.index()).collect(),
            physical_predecessors: Vec::new(),
        };
        if reorders {
            let order = scheduler.order(&shaped, &memory_order(&lines), false);
            lines = order.iter().map(|&at| lines[at].clone()).collect();
            shaped.reorder(&order);
        }
        let (successors, predecessors) = (block.successors.clone(), block.predecessors.clone());
        let edges = Block { successors, predecessors, ..Block::default() };
        (LinearBlock { lines, edges }, shaped)
    };
    let (blocks, shaped): (_, Vec<_>) = input.iter_mut().map(block).unzip();
    // Adreno's rules are the same whichever Panfrost printed the program.
    let mut listing = Listing { stage, release: Default::default(), blocks };
    // Folding `nop`s only saves bytes, which the model does not count.
    let padding = synchronise(&shaped, |_, _| false);
    for (Line { note, .. }, padding) in listing.lines_mut().zip(padding.iter().flatten()) {
        (note.nops, note.waits) = (padding.nops, padding.waits);
    }
    Scheduled { listing, input }
}

/// Makes indexed reads take their offsets from a0, which is written unless it has the offset.
fn with_address_writes(instructions: &[Instruction<Registers>]) -> Vec<Line<Note>> {
    let address = Registers::one(isa::ADDRESS);
    let mut lines = Vec::with_capacity(instructions.len());
    let mut copied = None;
    for (origin, mut inst) in (0..).zip(instructions.iter().cloned()) {
        if let Some(offset) = isa::computed_index(&inst) {
            if copied.replace(offset.base) != Some(offset.base) {
                let inst = Instruction::mov(address, offset.into());
                lines.push(Line { inst, note: Note::default() });
            }
            inst.sources[0].operand = Operand::Variable(address);
        }
        copied = copied.filter(|&reg| !inst.registers_written().contains(reg));
        lines.push(Line { inst, note: Note { origin: Some(origin), ..Note::default() } });
    }
    lines
}

/// The pairs of places that keep their order for the sake of memory and other effects.
fn memory_order(lines: &[Line<Note>]) -> Vec<(u32, u32)> {
    let (mut memory, mut earlier, mut pairs) = (MemoryOrder::default(), Vec::new(), Vec::new());
    for (at, line) in (0..).zip(lines) {
        memory.add(at, Motion::of(&line.inst), &mut earlier);
        pairs.extend(earlier.drain(..).map(|earlier| (earlier, at)));
    }
    pairs
}
