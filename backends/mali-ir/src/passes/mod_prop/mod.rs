//! Folds float moves into the modifiers of the instructions around them.
//!
//! Before: the program is valid. After: it is valid and computes the same, bit for bit. `abs`,
//! `neg` and 16-bit swizzles have moved forward into each source that accepts them, which leaves
//! the move for dead code elimination. A clamp has moved back into a producer that has no other
//! reader and accepts one.
//!
//! This is Rosenzweig's pass from Mesa's "pan/bi: Propagate fabs/neg/sat" (2021), with three
//! departures that keep it exact: adding +0.0 is not a move, a clamp of halves that a swizzle changes stays, and
//! readers are counted before the walk, so that those on back edges count.

#[cfg(test)]
mod tests;

use super::operands::{
    Subwords, at_most_clamps, compose_clamps, compose_signs, halves, has_no_modifiers,
    is_on_halves, is_plain, replace_modifier, replicates, swizzle_of,
};
use super::pseudo_moves;
use super::rewrite::{Inst, Rewriter, Src, rewrite};
use crate::ir::{Clamp, Modifier, Opcode, Program, Swizzle};
use crate::sim;

/// An instruction that only applies modifiers to one source.
struct Move {
    subwords: Subwords,
    source: Src,
    clamp: Option<Clamp>,
}

pub fn propagate_modifiers(program: &mut Program) {
    rewrite(program, |rewriter, mut inst| {
        for index in 0..inst.sources.len() {
            forward(rewriter, &mut inst, index)
                .or_else(|| forward_byte(rewriter, &mut inst, index));
        }
        if backward(rewriter, &inst).is_none() {
            rewriter.keep(inst);
        }
    });
}

impl Move {
    fn of(inst: &Inst) -> Option<Self> {
        use Opcode::*;
        let subwords = match inst.opcode {
            FabsnegF32 | FclampF32 | FaddF32 => Subwords::Single,
            FabsnegV2f16 | FclampV2f16 | FaddV2f16 => Subwords::Halves,
            SwzV2i16 if has_no_modifiers(inst) && !inst.sources[0].abs && !inst.sources[0].neg => {
                Subwords::Halves
            }
            _ => return None,
        };
        let adds_nothing = inst.sources.get(1).is_none_or(|&addend| subwords.is_minus_zero(addend));
        let (source, clamp) = (inst.sources[0], inst.modifiers.clamp());
        (adds_nothing && at_most_clamps(inst)).then_some(Self { subwords, source, clamp })
    }
}

/// Makes source `index` of `inst` read through the move that defines it.
fn forward(rewriter: &Rewriter, inst: &mut Inst, index: usize) -> Option<()> {
    let outer = inst.sources[index];
    let definition = rewriter.definition(outer)?;
    let inner = Move::of(definition)?;
    // A float move can change the bits of what is no float.
    let as_bits = definition.opcode == Opcode::SwzV2i16 && swizzles_integers(inst.opcode, index);
    let subwords = if as_bits { Subwords::Halves } else { source_subwords(inst, index)? };
    if inner.clamp.is_some()
        || subwords != inner.subwords
        || !(sim::is_exact(inst) || as_bits && inst.opcode == Opcode::Atest)
    {
        return None;
    }
    // Without a swizzle, it reads a 32-bit float.
    if inst.opcode == Opcode::Atest && outer.swizzle == Swizzle::IDENTITY {
        return None;
    }
    let swizzle = match (inner.subwords, halves(outer.swizzle)?, halves(inner.source.swizzle)?) {
        (Subwords::Single, [0, 1], [0, 1]) => Swizzle::IDENTITY,
        (Subwords::Single, ..) => return None,
        (_, [low, _], inner)
            if !is_on_halves(inst.opcode) && inst.opcode != Opcode::FmaRscaleV2f16 =>
        {
            swizzle_of([inner[low]; 2])
        }
        (_, outer, inner) => swizzle_of(outer.map(|half| inner[half])),
    };
    let mut changed = inst.clone();
    let source = compose_signs(outer, inner.source).swizzled(swizzle);
    changed.sources[index] = source;
    // A clamp takes signs as the addition that it stands for.
    if matches!(inst.opcode, Opcode::FclampF32 | Opcode::FclampV2f16) && (source.abs || source.neg)
    {
        pseudo_moves::lower(&mut changed);
    }
    let accepts = |sources: u8| sources >> index & 1 == 1;
    let fits = (!source.abs || accepts(changed.info().abs_sources))
        && (!source.neg || accepts(changed.info().neg_sources));
    (fits && is_encodable(&changed)).then(|| *inst = changed)
}

/// Makes a conversion read its byte from where a swizzle took it.
fn forward_byte(rewriter: &Rewriter, inst: &mut Inst, index: usize) -> Option<()> {
    use Opcode::{MkvecV4i8, S8ToF32, S8ToS32, SwzV4i8, U8ToF32, U8ToU32};
    let is_byte = |source: Src| {
        matches!(source.swizzle, Swizzle::B0 | Swizzle::B1 | Swizzle::B2 | Swizzle::B3)
            && !source.neg
    };
    let takes_bytes = matches!(inst.opcode, S8ToF32 | S8ToS32 | U8ToF32 | U8ToU32 | MkvecV4i8);
    let outer = Some(inst.sources[index]).filter(|&outer| takes_bytes && is_byte(outer))?;
    let inner =
        rewriter.definition(outer).filter(|it| it.opcode == SwzV4i8 && has_no_modifiers(it))?;
    is_byte(inner.sources[0]).then(|| inst.sources[index] = inner.sources[0])
}

/// Whether source `index` takes any swizzle of halves on both Malis, and is not read as floats.
fn swizzles_integers(opcode: Opcode, index: usize) -> bool {
    use Opcode::*;
    matches!(opcode, MkvecV2i16 | MuxV2i16 | ImulV2i16 | SwzV2i16)
        || matches!(opcode, S16ToS32 | U16ToU32 | S16ToF32 | U16ToF32)
        || matches!((opcode, index), (IaddV2u16 | IsubV2u16 | Atest, 1))
}

/// Gives the clamp that `inst` is to the producer of its source.
fn backward(rewriter: &mut Rewriter, inst: &Inst) -> Option<()> {
    let Move { subwords, source, clamp } = Move::of(inst)?;
    let mut producer = rewriter.definition(source).filter(|_| clamp.is_some())?.clone();
    let is_spread = source.swizzle == Swizzle::H00 && replicates(&producer);
    let is_whole = is_plain(if is_spread { source.swizzled(Swizzle::IDENTITY) } else { source });
    if !is_whole || rewriter.other_reads(source) > 0 || clamped_subwords(&producer)? != subwords {
        return None;
    }
    let clamp = compose_clamps(producer.modifiers.clamp(), clamp?);
    let is_clamp = |modifier| matches!(modifier, Modifier::Clamp(_));
    producer.modifiers = replace_modifier(&producer.modifiers, is_clamp, Some(clamp.into()))?;
    if !is_encodable(&producer) || !sim::is_exact(&producer) {
        return None;
    }
    *rewriter.definition_mut(source)? = producer;
    rewriter.replace(inst.results[0], source.operand);
    Some(())
}

/// How source `index` is read, if as floats whose modifiers are independent of other sources'.
fn source_subwords(inst: &Inst, index: usize) -> Option<Subwords> {
    use Opcode::*;
    match (inst.opcode, index) {
        // These are exponents.
        (FmaRscaleF32 | FmaRscaleV2f16, 3) | (FaddRscaleF32, 2) => None,
        (FabsnegF32 | FclampF32 | FaddF32 | FmaF32 | FminF32 | FmaxF32 | FcmpF32, _)
        | (V2f32ToV2f16, _)
        | (FroundF32 | FrcpF32 | FrsqF32 | FmaRscaleF32 | FaddRscaleF32 | FaddLscaleF32, _) => {
            Some(Subwords::Single)
        }
        (FabsnegV2f16 | FclampV2f16 | FaddV2f16 | FmaV2f16 | FminV2f16 | FmaxV2f16, _)
        | (FcmpV2f16 | FroundV2f16 | FmaRscaleV2f16, _) => Some(Subwords::Halves),
        (opcode, _) => reads_one_half(opcode).then_some(Subwords::Halves),
    }
}

fn reads_one_half(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(opcode, FrcpF16 | FrsqF16 | F16ToF32 | F16ToS32 | F16ToU32)
}

/// How the result is laid out, if it can be clamped freely. That of the `RSCALE` opcodes cannot.
fn clamped_subwords(inst: &Inst) -> Option<Subwords> {
    use Opcode::*;
    match inst.opcode {
        FclampF32 | FaddF32 | FmaF32 | FminF32 | FmaxF32 => Some(Subwords::Single),
        FclampV2f16 | FaddV2f16 | FmaV2f16 | V2f32ToV2f16 => Some(Subwords::Halves),
        _ => None,
    }
}

/// Some 16-bit opcodes encode a second `abs` in the order of their sources, which must then differ.
fn is_encodable(inst: &Inst) -> bool {
    use Opcode::*;
    let orders_sources = matches!(inst.opcode, FcmpV2f16 | FminV2f16 | FmaxV2f16)
        || (inst.opcode == FaddV2f16 && inst.modifiers.clamp().is_some());
    !orders_sources
        || !matches!(&inst.sources[..], [a, b] if a.abs && b.abs && a.operand == b.operand)
}
