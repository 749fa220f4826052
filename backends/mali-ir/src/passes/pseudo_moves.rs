//! Turns the pseudo-moves that carry modifiers into instructions that the hardware has.
//!
//! Before: the program is valid. After: it is valid, computes the same and has no `FABSNEG` or
//! `FCLAMP`. Each has become an addition of −0.0, the one addend that leaves both zeros as they are.
//! The marks that only passes need are gone, and arrays that nothing accesses take no memory.

use super::arrays::array_of;
use super::operands::{MINUS_ZERO, replace_modifier};
use super::rewrite::Inst;
use crate::ir::{Field, Immediates, Modifier, Opcode, Program};

pub fn lower_pseudo_moves(program: &mut Program) {
    let mut accessed = Vec::new();
    for inst in program.instructions_mut() {
        lower(inst);
        if inst.modifiers.contains(Modifier::Precise) {
            let others = replace_modifier(&inst.modifiers, |it| it == Modifier::Precise, None);
            inst.modifiers = others.expect("there are fewer than before");
        }
        if let Some(array) = array_of(inst) {
            accessed.push(array as usize);
            let offset = inst.immediates.get(Field::ByteOffset).unwrap_or(0);
            *inst = Inst { immediates: Immediates::default(), ..inst.clone() }
                .with_immediate(Field::ByteOffset, offset);
        }
    }
    accessed.sort_unstable();
    let arrays = program.interface.iter_mut().flat_map(|it| &mut it.arrays).enumerate();
    arrays.filter(|(at, _)| accessed.binary_search(at).is_err()).for_each(|(_, bytes)| *bytes = 0);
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
