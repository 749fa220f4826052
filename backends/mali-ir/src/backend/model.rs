//! What the two model targets, Adreno and Gen12, have in common: Mali's instructions without
//! Mali's fixed registers or limits on uniforms, and sources that are read late.

use rabench_allocators::RegSet;
use rabench_backend::dataflow::State;

use super::is_identity;
use super::legal::{jump_where_one_way, load_sources};
use crate::ir::{Instruction, Operand, Program, Registers};

/// The registers that some instructions read and write, or have yet to.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Access {
    pub reads: RegSet,
    pub writes: RegSet,
}

impl Access {
    pub fn of(inst: &Instruction<Registers>) -> Self {
        Self { reads: inst.registers_read(), writes: inst.registers_written() }
    }
}

impl State for Access {
    fn join(&mut self, other: &Self) {
        self.reads |= other.reads;
        self.writes |= other.writes;
    }
}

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
