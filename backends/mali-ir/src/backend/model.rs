//! What the two model targets, Adreno and Gen12, have in common: Mali's instructions without
//! Mali's fixed registers or limits on uniforms.

use super::is_identity;
use super::legal::{jump_where_one_way, load_sources};
use crate::ir::{Instruction, Operand, Program};

/// Puts staging sources in registers, and makes a branch with one successor a plain jump.
pub fn legalise(program: &mut Program) {
    jump_where_one_way(program, Instruction::jump);
    load_sources(program, |inst| {
        let is_loose = |&index: &usize| {
            let is_word = matches!(
                inst.sources[index].operand,
                Operand::Constant(_) | Operand::Uniform { .. } | Operand::Special { .. }
            );
            is_word && inst.is_staging_source(index) && !is_identity(inst.opcode)
        };
        (0..inst.sources.len()).filter(is_loose).collect()
    });
}
