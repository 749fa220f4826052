//! Drops what does nothing on these registers, and fills in what the listing leaves unsaid.

use super::shape::{selected_half, span};
use crate::ir3::{Flags, Instruction, Kind, Opcode, Operand, Program, Register};

/// After: no instruction is a `nop`, has a wait or moves a register onto itself. A block with a
/// successor has a terminator, and an instruction that stores constants has their `offset`.
pub(super) fn prepare(program: &mut Program) {
    let mut fresh = program.fresh_serials();
    for block in &mut program.blocks {
        block.instructions.retain(|inst| inst.opcode != Opcode::Nop && !is_in_place(inst));
        if block.successors.len() == 1
            && !block.instructions.last().is_some_and(Instruction::is_terminator)
        {
            block.instructions.push(Instruction::new(Opcode::Jump, "", fresh(), [], []));
        }
        let mut a1 = 0;
        for inst in &mut block.instructions {
            inst.flags = if inst.flags.has(Flags::SAT) { Flags::SAT } else { Flags::NONE };
            (inst.nops, inst.target) = (0, None);
            // A swap writes one result in each of two slots.
            inst.repeat = u8::from(inst.opcode == Opcode::Swz);

            let immediate = match inst.sources.first().map(|source| source.kind) {
                Some(Kind::Immediate(bits)) => bits & 0xffff,
                _ => 0,
            };
            let is_a1 = |operand: &Operand| operand.register() == Some(Register::A1);
            if inst.results.iter().any(is_a1) {
                a1 = immediate;
            } else if inst.opcode.writes_constants() {
                let base = if inst.sources.iter().any(is_a1) { a1 } else { 0 };
                inst.offset = base + if inst.opcode == Opcode::Stc { immediate } else { 0 };
            }
        }
    }
}

/// Whether it copies a register, or takes a half of one, to where those bits already are.
fn is_in_place(inst: &Instruction) -> bool {
    let ([to], [from, ..]) = (&inst.results[..], &inst.sources[..]) else { return false };
    let (Kind::Register(register), Kind::Register(_)) = (to.kind, from.kind) else { return false };
    let Some(half) = selected_half(inst).or(inst.is_copy().then_some(0)) else { return false };
    let first = |operand| span(operand).map(|span| span.first().index());
    (register.is_general() || register.is_shared())
        && first(to) == first(from).map(|cell| cell + half)
}
