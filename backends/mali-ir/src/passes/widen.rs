//! Folds conversions from 16-bit floats into the 32-bit instructions that read them.
//!
//! Before: the program is valid. After: it is valid and computes the same, bit for bit. An
//! `F16_TO_F32` is gone if each of its readers can widen a half itself. With one that cannot, the
//! half would only live longer beside it.

use super::operands::has_no_modifiers;
use super::rewrite::{Inst, Src};
use crate::ir::{Opcode, Program, Swizzle};

pub fn fold_widening(program: &mut Program) {
    let mut halves: Vec<Option<Src>> = vec![None; program.value_count()];
    let mut conversions =
        program.instructions().filter(|it| it.opcode == Opcode::F16ToF32).peekable();
    if conversions.peek().is_none() {
        return;
    }
    for inst in conversions.filter(|inst| has_no_modifiers(inst)) {
        let is_half =
            |it: &Src| matches!(it.swizzle, Swizzle::H00 | Swizzle::H11) && !it.abs && !it.neg;
        halves[inst.results[0].index()] = Some(inst.sources[0]).filter(is_half);
    }
    for inst in program.instructions() {
        let others = (0..inst.sources.len()).filter(|&index| !widens(inst, index));
        others
            .filter_map(|index| inst.sources[index].variable())
            .for_each(|it| halves[it.index()] = None);
    }
    for block in &mut program.blocks {
        block
            .instructions
            .retain(|inst| inst.results.first().is_none_or(|it| halves[it.index()].is_none()));
        for source in block.instructions.iter_mut().flat_map(|inst| &mut inst.sources) {
            if let Some(half) = source.variable().and_then(|value| halves[value.index()]) {
                *source = source.with_operand(half.operand).swizzled(half.swizzle);
            }
        }
    }
}

/// Whether source `index` of `inst` can be a half, on both Malis.
fn widens(inst: &Inst, index: usize) -> bool {
    use Opcode::{FaddF32, FmaF32, FroundF32};
    matches!(inst.opcode, FaddF32 | FmaF32 | FroundF32)
        && index < 2
        && inst.sources[index].swizzle == Swizzle::IDENTITY
        && crate::sim::is_exact(inst)
}
