//! Takes arrays out of memory once unrolling has made their indices constant.
//!
//! Before and after: the program is valid, and it computes the same, except that an item that was
//! never written reads as zero. A load from a constant table at a constant address has become its
//! words. A thread-local array whose every access has a constant address has become SSA values.

use super::operands::constant_bits;
use super::rewrite::{Inst, drop_unreachable, reverse_postorder};
use crate::ir::{Buffer, Field, Message, Opcode, Program, Segment, Source};
use crate::ssa::{Ssa, TooLarge};

pub fn promote_arrays(program: &mut Program) {
    let Some(mut interface) = program.interface.take() else { return };
    if !interface.tables.is_empty() {
        program.instructions_mut().for_each(|inst| _ = fold_table(inst, &interface.tables));
    }
    let mut is_constant: Vec<_> = interface.arrays.iter().map(|&bytes| bytes > 0).collect();
    if is_constant.contains(&true) {
        for inst in program.instructions() {
            if let Some(array) = array_of(inst) {
                is_constant[array as usize] &= address(inst).is_some();
            }
        }
    }
    if is_constant.contains(&true)
        && let Ok(promoted) = promote(program.clone(), &is_constant)
    {
        *program = promoted;
        let arrays = interface.arrays.iter_mut().zip(is_constant);
        arrays.filter(|&(_, is_gone)| is_gone).for_each(|(bytes, _)| *bytes = 0);
    }
    program.interface = Some(interface);
}

/// The number of the array that `inst` loads from or stores to.
pub(super) fn array_of(inst: &Inst) -> Option<u32> {
    let is_access = matches!(inst.info().message, Some(Message::Load | Message::Store));
    let is_local = is_access && inst.modifiers.contains(Segment::ThreadLocal);
    inst.immediates.get(Field::Index).filter(|_| is_local)
}

/// The address of an access in words, if it is constant.
fn address(inst: &Inst) -> Option<usize> {
    Some(constant_bits(inst.sources[inst.sources.len() - 2])? as usize / 4)
}

fn fold_table(inst: &mut Inst, tables: &[u32]) -> Option<()> {
    if !inst.loads_uniforms() || constant_bits(inst.sources[1]) != Some(Buffer::TABLES) {
        return None;
    }
    let words = tables.get(address(inst)?..)?.get(..inst.result_width(0))?;
    let words = words.iter().copied().map(Source::constant);
    *inst = Inst::new(Opcode::CollectI32, [inst.results[0]], words);
    Some(())
}

fn promote(mut program: Program, is_constant: &[bool]) -> Result<Program, TooLarge> {
    drop_unreachable(&mut program);
    let mut ssa = Ssa::default();
    for block in reverse_postorder(&program) {
        for inst in std::mem::take(&mut program[block].instructions) {
            let array = array_of(&inst).filter(|&array| is_constant[array as usize]);
            let Some((array, first)) = array.and_then(|array| Some((array, address(&inst)?)))
            else {
                program[block].instructions.push(inst);
                continue;
            };
            let slots = (first..).map(|word| (array, word));
            let replacement = match (inst.results.first(), inst.source_width(0)) {
                (Some(&result), _) => {
                    let slots = slots.take(program.width(result));
                    let words: Vec<_> = slots.map(|it| ssa.read(&mut program, block, it)).collect();
                    Inst::new(Opcode::CollectI32, [result], words)
                }
                (None, width) => {
                    let words: Vec<_> = (0..width).map(|_| program.new_value(1)).collect();
                    slots.zip(&words).for_each(|(slot, &word)| ssa.write(block, slot, word.into()));
                    let opcode = if width == 1 { Opcode::MovI32 } else { Opcode::SplitI32 };
                    Inst::new(opcode, words, [inst.sources[0]])
                }
            };
            program[block].instructions.push(replacement);
        }
    }
    ssa.finish(&mut program)?;
    Ok(program)
}
