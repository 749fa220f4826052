//! Keeps each instruction within the uniforms and constants that one tuple can read.
//!
//! Before: sources are unrestricted. After: an instruction reads one 64-bit uniform slot or two
//! constants, not both, and its staging sources are in registers. Each source in excess has gone
//! through a `MOV`. Identities stay unrestricted, since each of their words is loaded on its own.
//! A branch with one successor is a plain jump, which reads nothing.

use rabench_mali_ir::backend::is_identity;
use rabench_mali_ir::backend::legal::{jump_where_one_way, load_sources};
use rabench_mali_ir::ir::{Instruction, Opcode, Operand, Program, Value};

use super::isa;
use super::schedule::{Constant, Fetch};

pub(super) fn legalise(program: &mut Program) {
    jump_where_one_way(program, Instruction::jump);
    load_sources(program, |inst| excess_sources(inst).collect());
}

/// The sources of `inst` that must be in registers but are not. Earlier ones take precedence.
fn excess_sources(inst: &Instruction<Value>) -> impl Iterator<Item = usize> {
    let mut fetch = Fetch::Nothing;
    let mut count = if is_identity(inst.opcode) { 0 } else { inst.sources.len() };
    match inst.opcode {
        // These two have a source that the hardware takes from nowhere else.
        Opcode::Atest => fetch = Fetch::of(inst.sources[2].operand),
        Opcode::TexcDual => fetch = Fetch::of(inst.sources[3].operand),
        // In a register, the descriptor would stand for the widest result.
        Opcode::Texc if inst.result_width(0) < 4 => fetch = Fetch::of(inst.sources[3].operand),
        // A branch's last source is a stand-in for its offset, which is shared with no constant.
        _ if inst.target.is_some() => {
            fetch = Fetch::One(Constant::BranchOffset);
            count -= usize::from(matches!(inst.sources[count - 1].operand, Operand::Constant(_)));
        }
        _ => {}
    }
    (0..count).filter(move |&index| match inst.sources[index].operand {
        Operand::Variable(_) | Operand::Preload(_) | Operand::Null | Operand::DontCare => false,
        _ if inst.is_staging_source(index) || (inst.opcode, index) == (Opcode::Atest, 0) => true,
        Operand::Constant(0) if isa::fits_fma(inst) && isa::has_free_zero(inst.opcode) => false,
        operand => !admit(&mut fetch, operand),
    })
}

/// Adds `operand` to `fetch`, and says whether there was room.
fn admit(fetch: &mut Fetch, operand: Operand<Value>) -> bool {
    fetch.merge(Fetch::of(operand)).map(|merged| *fetch = merged).is_some()
}
