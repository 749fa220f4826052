//! Steps that simplify an instruction but keep it.

use super::Sites;
use super::instructions::StandIns;
use crate::ir::{
    Field, Instruction, Modifier, Opcode, Operand, Program, Source, Value, VectorSize,
};

/// Takes the last word off vectors. Where a vector is both written and read, its readers go first.
pub(super) fn narrow(program: &mut Program, sites: &mut Sites) {
    let mut stand_ins = StandIns::new(program);
    for id in program.block_ids() {
        for index in 0..program[id].instructions.len() {
            let inst = &program[id].instructions[index];
            let Some(narrow) = narrowed(inst).filter(|_| sites.take()) else { continue };
            for &lost in &inst.results[narrow.results.len()..] {
                stand_ins.set(lost, Operand::Constant(0));
            }
            for (position, &result) in narrow.results.iter().enumerate() {
                program.set_width(result, narrow.result_width(position));
            }
            program[id].instructions[index] = narrow;
        }
    }
    stand_ins.apply(program);
}

fn narrowed(inst: &Instruction<Value>) -> Option<Instruction<Value>> {
    use Opcode::*;
    let mut inst = inst.clone();
    match inst.opcode {
        CollectI32 if inst.sources.len() > 1 => _ = inst.sources.pop(),
        SplitI32 if inst.results.len() > 1 => _ = inst.results.pop(),
        LoadI128 => inst.opcode = LoadI96,
        LoadI96 => inst.opcode = LoadI64,
        LoadI64 => inst.opcode = LoadI32,
        StoreI128 => inst.opcode = StoreI96,
        StoreI96 => inst.opcode = StoreI64,
        StoreI64 => inst.opcode = StoreI32,
        Texc | Blend => {
            let count = inst.immediates.get(Field::SrCount).filter(|&count| count > 1)?;
            inst = inst.with_immediate(Field::SrCount, count - 1);
        }
        _ => {
            let smaller = VectorSize::of(inst.modifiers.vector_size()?.elements() - 1);
            edit_modifiers(&mut inst, |modifier| match modifier {
                Modifier::VectorSize(_) => smaller.map(Modifier::from),
                other => Some(other),
            });
        }
    }
    Some(inst)
}

/// Replaces one-word sources with zero. A message keeps the constants that describe it, and a
/// branch its condition.
pub(super) fn zero(program: &mut Program, sites: &mut Sites) {
    for inst in program.instructions_mut() {
        if inst.opcode == Opcode::SplitI32 || inst.opcode.is_branch() {
            continue;
        }
        for index in 0..inst.sources.len() {
            let is_data = match inst.sources[index].operand {
                Operand::Variable(_) => inst.source_width(index) == 1,
                Operand::Constant(1..) | Operand::Uniform { .. } => inst.info().message.is_none(),
                _ => false,
            };
            if is_data && sites.take() {
                inst.sources[index] = Source::ZERO;
            }
        }
    }
}

/// Drops the modifiers of sources, and those that an opcode can do without.
pub(super) fn drop_modifiers(program: &mut Program, sites: &mut Sites) {
    use Modifier::*;
    for inst in program.instructions_mut().filter(|inst| !inst.opcode.is_branch()) {
        edit_modifiers(inst, |modifier| {
            let is_optional = matches!(modifier, Clamp(_) | Round(_) | Saturate | NotResult | Skip);
            (!(is_optional && sites.take())).then_some(modifier)
        });
        for source in &mut inst.sources {
            let plain = Source::new(source.operand);
            if *source != plain && sites.take() {
                *source = plain;
            }
        }
    }
}

fn edit_modifiers(inst: &mut Instruction<Value>, edit: impl FnMut(Modifier) -> Option<Modifier>) {
    let old = std::mem::take(&mut inst.modifiers);
    *inst = old.iter().filter_map(edit).fold(inst.clone(), Instruction::with);
}
