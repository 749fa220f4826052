//! Chooses the values that are held in 16 bits.

use half::f16;

use super::super::operands::{constant_bits, is_plain, reads_whole_words};
use super::super::rewrite::{Inst, Src};
use super::forms::{arithmetic, is_narrow_blend, load};
use crate::ir::{Class, Opcode, Operand, Program, Truth, Value};

/// By value: whether its floats are 16-bit ones.
pub(super) fn choose(program: &Program) -> Vec<bool> {
    let mut is_narrow = vec![false; program.value_count()];
    for inst in program.instructions() {
        if let [result] = inst.results[..] {
            is_narrow[result.index()] =
                program.is_relaxed(result) && (computes_float(inst) || load(inst).is_some());
        }
    }
    follow_splits(program, &mut is_narrow);
    choose_copies(program, &mut is_narrow);
    spare_loads(program, &mut is_narrow);
    follow_splits(program, &mut is_narrow);
    is_narrow
}

fn computes_float(inst: &Inst) -> bool {
    let is_mask = inst.opcode == Opcode::FcmpF32 && !inst.modifiers.contains(Truth::Float);
    arithmetic(inst.opcode).is_some() && reads_whole_words(inst) && !is_mask
}

/// The sources that `inst` hands on unchanged, if it is a phi, a select or a derivative's `CLPER`.
pub(super) fn copied(inst: &Inst) -> Option<std::ops::Range<usize>> {
    use Opcode::*;
    let range = match inst.opcode {
        Phi => 0..inst.sources.len(),
        MuxI32 if !inst.modifiers.contains(crate::ir::MuxTest::Bit) => 0..2,
        CselF32 | CselI32 | CselS32 | CselU32 => 2..4,
        ClperI32 => 0..1,
        _ => return None,
    };
    inst.sources[range.clone()].iter().copied().all(is_plain).then_some(range)
}

pub(super) fn reads_narrow(source: Src, is_narrow: &[bool]) -> bool {
    source.variable().is_some_and(|value| is_narrow[value.index()])
}

/// Whether `source` loses nothing in 16 bits.
fn fits(source: Src, is_narrow: &[bool]) -> bool {
    let is_half = |bits| f16::from_f32(f32::from_bits(bits)).to_f32().to_bits() == bits;
    let constant = constant_bits(Src::new(source.operand));
    reads_narrow(source, is_narrow)
        || constant.is_some_and(is_half)
        || source.operand == Operand::DontCare
}

/// Whether `inst` is a comparison that gives the same on 16 bits, and saves a conversion.
pub(super) fn compares_narrow(inst: &Inst, is_narrow: &[bool]) -> bool {
    inst.opcode == Opcode::FcmpF32
        && reads_whole_words(inst)
        && !inst.modifiers.contains(Truth::Float)
        && inst.modifiers.contains(Truth::AllOnes)
        && inst.sources.iter().all(|&source| fits(source, is_narrow))
        && inst.variables_read().next().is_some()
}

fn follow_splits(program: &Program, is_narrow: &mut [bool]) {
    for split in program.instructions().filter(|inst| inst.opcode == Opcode::SplitI32) {
        let of_vector = reads_narrow(split.sources[0], is_narrow);
        split.results.iter().for_each(|word| is_narrow[word.index()] = of_vector);
    }
}

/// A copy is narrow if something narrow reaches it, and it is relaxed or nothing else loses by it.
fn choose_copies(program: &Program, is_narrow: &mut [bool]) {
    let copies = program
        .instructions()
        .filter_map(|it| Some((*it.results.first()?, &it.sources[copied(it)?])));
    let copies: Vec<(Value, &[Src])> =
        copies.filter(|(result, _)| program.width(*result) == 1).collect();
    type Flips<'a> = &'a dyn Fn(Value, &[Src], &[bool]) -> bool;
    let mut settle = |from: bool, flips: Flips| {
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &(result, sources) in &copies {
                if is_narrow[result.index()] == from && flips(result, sources, is_narrow) {
                    (is_narrow[result.index()], has_changed) = (!from, true);
                }
            }
        }
    };
    settle(false, &|_, sources, is_narrow| sources.iter().any(|&it| reads_narrow(it, is_narrow)));
    settle(true, &|result, sources, is_narrow| {
        !program.is_relaxed(result) && !sources.iter().all(|&it| fits(it, is_narrow))
    });
}

/// As in Mesa, a varying that anything reads in 32 bits, such as a texture's coordinate, keeps them.
/// A texel does only if nothing reads it in 16, or if it is read as a whole vector.
fn spare_loads(program: &Program, is_narrow: &mut [bool]) {
    let mut vectors: Vec<_> = (0..program.value_count()).map(Value::new).collect();
    let (splits, others): (Vec<_>, Vec<_>) =
        program.instructions().partition(|inst| inst.opcode == Opcode::SplitI32);
    for split in splits {
        let vector = split.sources[0].variable().expect("only a value can be split");
        split.results.iter().for_each(|word| vectors[word.index()] = vector);
    }
    // What only a narrow `BLEND` or its alpha test reads can be narrow too.
    let mut is_colour = vec![false; program.value_count()];
    for blend in others.iter().filter(|inst| is_narrow_blend(program, inst)) {
        blend.sources[0].variable().into_iter().for_each(|it| is_colour[it.index()] = true);
    }
    let mut reads = vec![Reads::default(); program.value_count()];
    for inst in &others {
        let result = inst.results.first().map(|result| result.index());
        let is_output = is_narrow_blend(program, inst)
            || result.is_some_and(|it| is_colour[it]) && inst.opcode == Opcode::CollectI32;
        let takes_halves = is_output
            || inst.opcode == Opcode::Atest
            || compares_narrow(inst, is_narrow)
            || result.is_some_and(|it| is_narrow[it]) && load(inst).is_none();
        for value in inst.variables_read() {
            let reads = &mut reads[vectors[value.index()].index()];
            reads.narrow |= takes_halves;
            reads.wide |= !takes_halves;
            reads.whole |= program.width(value) > 1 && !is_output;
        }
    }
    for inst in others.into_iter().filter(|inst| load(inst).is_some()) {
        let (result, is_texel) = (inst.results[0].index(), inst.opcode.class() == Class::Texture);
        let Reads { narrow, wide, whole } = reads[result];
        is_narrow[result] &= narrow && !whole && (is_texel || !wide);
    }
}

/// How the words of a load are read.
#[derive(Clone, Copy, Default)]
struct Reads {
    narrow: bool,
    wide: bool,
    /// As a vector of 32-bit floats.
    whole: bool,
}
