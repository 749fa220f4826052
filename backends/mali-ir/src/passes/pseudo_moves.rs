//! Turns the pseudo-moves that carry modifiers into instructions that the hardware has.
//!
//! Before: the program is valid. After: it is valid, computes the same and has no `FABSNEG` or
//! `FCLAMP`. Each has become an addition of −0.0, the one addend that leaves both zeros as they are.

use super::operands::MINUS_ZERO;
use super::rewrite::Inst;
use crate::ir::{Opcode, Program};

pub fn lower_pseudo_moves(program: &mut Program) {
    program.instructions_mut().for_each(lower);
}

/// Does nothing unless `inst` is a pseudo-move.
pub(super) fn lower(inst: &mut Inst) {
    inst.opcode = match inst.opcode {
        Opcode::FabsnegF32 | Opcode::FclampF32 => Opcode::FaddF32,
        Opcode::FabsnegV2f16 | Opcode::FclampV2f16 => Opcode::FaddV2f16,
        _ => return,
    };
    inst.sources.push(MINUS_ZERO);
}
