//! Takes a program on registers to finished code.
//!
//! It routes computed indices through a0, orders each block by depth and then synchronises. As a0
//! is by then a register like any other, its users keep their order.

use rabench_mali_ir::backend::linear::{Line, LinearBlock, Listing};
use rabench_mali_ir::ir::{Block, Instruction, Opcode, Operand, Registers, Stage};
use rabench_mali_ir::passes::{MemoryOrder, Motion};

use super::depth::{self, Node, Unlimited};
use super::{Note, Scheduled, isa, synchronise};

pub(super) fn schedule(
    stage: Stage,
    mut input: Vec<Block<Registers>>,
    reorders: bool,
) -> Scheduled {
    let block = |block: &mut Block<Registers>| {
        // A listing's own `NOP`s were meant for another machine.
        block.instructions.retain(|inst| inst.opcode != Opcode::Nop);
        let mut lines = with_address_writes(&block.instructions);
        if reorders {
            let order = depth::order(&graph(&lines), &mut Unlimited);
            lines = order.into_iter().map(|index| lines[index].clone()).collect();
        }
        let (successors, predecessors) = (block.successors.clone(), block.predecessors.clone());
        LinearBlock { lines, edges: Block { instructions: Vec::new(), successors, predecessors } }
    };
    let blocks = input.iter_mut().map(block).collect();
    // Adreno's rules are the same whichever Panfrost printed the program.
    let mut listing = Listing { stage, release: Default::default(), blocks };
    synchronise::synchronise(&mut listing);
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

/// The dependencies of `lines`. Only the read of a result has delay slots.
pub(super) fn graph(lines: &[Line<Note>]) -> Vec<Node> {
    let mut writers = [None::<u32>; isa::ALL_REGISTERS];
    let mut readers = [const { Vec::new() }; isa::ALL_REGISTERS];
    let mut memory = MemoryOrder::default();
    let node = |(at, Line { inst, .. }): (u32, &Line<Note>)| {
        let mut node = Node::new(inst.opcode, true);
        memory.add(at, Motion::of(inst), &mut node);
        for index in 0..inst.sources.len() {
            for reg in inst.source_registers(index).iter() {
                let Some(writer) = writers[reg.index()] else { continue };
                let is_timed = isa::is_alu(lines[writer as usize].inst.opcode);
                let delay = isa::delay_slots_of(reg, inst.opcode, index);
                node.follow(writer, if is_timed { delay } else { 0 });
            }
        }
        for reg in inst.registers_written().iter() {
            node.extend(writers[reg.index()].replace(at));
            node.extend(readers[reg.index()].drain(..));
        }
        inst.registers_read().iter().for_each(|reg| readers[reg.index()].push(at));
        node
    };
    (0..).zip(lines).map(node).collect()
}
