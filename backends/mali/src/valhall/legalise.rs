//! Makes a program one that Valhall can encode, keeping every bit of its results.
//!
//! Before: opcodes may be Bifrost's, and sources are unrestricted. After: every opcode is Valhall's,
//! and an instruction reads no inline constant, and no more uniforms and table entries than it can.
//! Each source in excess has gone through a `MOV`. Identities and the halves of a register pair stay
//! unrestricted, since each of their words is loaded on its own.

use rabench_mali_ir::backend::legal::{jump_where_one_way, load_sources};
use rabench_mali_ir::backend::{TargetError, is_identity};
use rabench_mali_ir::ir::{Instruction, Program, Source, Value};
use smallvec::SmallVec;

use super::{constants, isa, select, uniforms};

pub(super) fn legalise(program: &mut Program) -> Result<(), TargetError> {
    jump_where_one_way(program, isa::jump);
    select::select(program)?;
    program.instructions_mut().filter(|inst| !is_identity(inst.opcode)).for_each(place_constants);
    let release = program.release;
    load_sources(program, |inst| {
        if is_identity(inst.opcode) {
            SmallVec::new()
        } else {
            uniforms::excess_sources(inst, release)
        }
    });
    Ok(())
}

fn place_constants(inst: &mut Instruction<Value>) {
    if let Some(fused) = constants::add_immediate(inst) {
        *inst = fused;
    }
    let pair = isa::register_pair(inst);
    for index in 0..inst.sources.len() {
        if isa::is_half(pair, index) {
            // An unused source reads as zero, which its register must then hold.
            if inst.sources[index].operand.is_undefined() {
                inst.sources[index] = Source::ZERO;
            }
        } else if !isa::needs_register(inst, index)
            && let Some(entry) = constants::look_up(inst, index)
        {
            inst.sources[index] = entry;
        }
    }
}
