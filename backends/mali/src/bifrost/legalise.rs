//! Keeps each instruction within the uniforms and constants that one tuple can read.
//!
//! Before: sources are unrestricted. After: an instruction reads one 64-bit uniform slot or two
//! constants, not both, and its staging sources are in registers. Each source in excess has gone
//! through a `MOV`. Identities stay unrestricted, since each of their words is loaded on its own.
//! A branch with one successor is a plain jump, which reads nothing.

use rabench_mali_ir::backend::is_identity;
use rabench_mali_ir::backend::legal::{jump_where_one_way, load_sources};
use rabench_mali_ir::ir::{Instruction, Opcode, Operand, Program, Special, Value};

use super::isa;

pub(super) fn legalise(program: &mut Program) {
    jump_where_one_way(program, Instruction::jump);
    load_sources(program, |inst| excess_sources(inst).collect());
}

/// The sources of `inst` that must be in registers but are not. Earlier ones take precedence.
fn excess_sources(inst: &Instruction<Value>) -> impl Iterator<Item = usize> {
    let mut port = Port::Free;
    let mut count = if is_identity(inst.opcode) { 0 } else { inst.sources.len() };
    match inst.opcode {
        // These two have a source that the hardware takes from nowhere else.
        Opcode::Atest => _ = port.admit(inst.sources[2].operand),
        Opcode::TexcDual => _ = port.admit(inst.sources[3].operand),
        // In a register, the descriptor would stand for the widest result.
        Opcode::Texc if inst.result_width(0) < 4 => _ = port.admit(inst.sources[3].operand),
        // A branch's last source is a stand-in for its offset, which is shared with no constant.
        _ if inst.target.is_some() => {
            port = Port::Constants(None, None);
            count -= usize::from(matches!(inst.sources[count - 1].operand, Operand::Constant(_)));
        }
        _ => {}
    }
    (0..count).filter(move |&index| match inst.sources[index].operand {
        Operand::Variable(_) | Operand::Preload(_) | Operand::Null | Operand::DontCare => false,
        _ if inst.is_staging_source(index) || (inst.opcode, index) == (Opcode::Atest, 0) => true,
        Operand::Constant(0) if isa::fits_fma(inst) && isa::has_free_zero(inst.opcode) => false,
        operand => !port.admit(operand),
    })
}

/// What a tuple's 64 bits of uniforms and constants are taken by.
#[derive(Clone, Copy, PartialEq)]
enum Port {
    Free,
    Uniform(u16),
    Special(Special),
    /// The first is `None` if it is a branch's offset, the second if it is still free.
    Constants(Option<u32>, Option<u32>),
}

impl Port {
    /// Makes room for `operand`, and says whether there was any.
    fn admit(&mut self, operand: Operand<Value>) -> bool {
        let wanted = match (operand, *self) {
            (Operand::Constant(bits), Port::Constants(first, second)) => {
                let is_there = first == Some(bits) || second == Some(bits);
                if !is_there && second.is_none() {
                    *self = Port::Constants(first, Some(bits));
                }
                return is_there || second.is_none();
            }
            (Operand::Constant(bits), _) => Port::Constants(Some(bits), None),
            (Operand::Uniform { slot, .. }, _) => Port::Uniform(slot),
            (Operand::Special { slot, .. }, _) => Port::Special(slot),
            _ => return true,
        };
        if *self == Port::Free {
            *self = wanted;
        }
        *self == wanted
    }
}
