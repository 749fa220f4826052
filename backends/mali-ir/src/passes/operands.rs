//! What several passes ask of sources and modifiers.

use smallvec::SmallVec;

use super::rewrite::{Inst, Src};
use crate::ir::{Clamp, Modifier, Modifiers, Opcode, Operand, Source, Swizzle};

/// The addend that changes nothing, in the form that takes no constant.
pub(super) const MINUS_ZERO: Src = Source { neg: true, ..Source::ZERO };

/// How a word holds floats.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Subwords {
    Single,
    Halves,
}

impl Subwords {
    /// Whether `source` is −0.0 in every subword.
    pub fn is_minus_zero(self, source: Src) -> bool {
        let signs = if self == Subwords::Single { 0x8000_0000 } else { 0x8000_8000 };
        source == MINUS_ZERO || source == Source::constant(signs)
    }
}

/// Whether `source` gives its operand's bits as they are.
pub(super) fn is_plain(source: Src) -> bool {
    source.swizzle == Swizzle::IDENTITY && !source.abs && !source.neg
}

/// The bits of `source` if it is a constant without modifiers.
pub(super) fn constant_bits(source: Src) -> Option<u32> {
    match source.operand {
        Operand::Constant(bits) if is_plain(source) => Some(bits),
        _ => None,
    }
}

/// The half that goes to each subword, unless `swizzle` is of bytes.
pub(super) fn halves(swizzle: Swizzle) -> Option<[usize; 2]> {
    [[0, 0], [0, 1], [1, 0], [1, 1]].into_iter().find(|&halves| swizzle_of(halves) == swizzle)
}

pub(super) fn swizzle_of([low, high]: [usize; 2]) -> Swizzle {
    [[Swizzle::H00, Swizzle::H01], [Swizzle::H10, Swizzle::H11]][low][high]
}

/// What a `source` of a `v2` instruction comes to, if the result is read with `swizzle`.
pub(super) fn through(swizzle: Swizzle, source: Src) -> Option<Src> {
    if swizzle == Swizzle::IDENTITY || source.operand == Operand::Constant(0) {
        return Some(source);
    }
    let inner = halves(source.swizzle)?;
    Some(source.swizzled(swizzle_of(halves(swizzle)?.map(|half| inner[half]))))
}

/// Whether each half of a result depends only on the same half of each source, once swizzled.
pub(super) fn is_on_halves(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(opcode, FaddV2f16 | FmaV2f16 | FminV2f16 | FmaxV2f16 | FroundV2f16 | FcmpV2f16)
        || matches!(opcode, FabsnegV2f16 | FclampV2f16 | SwzV2i16 | MuxV2i16)
        || matches!(opcode, IaddV2u16 | IsubV2u16 | ImulV2i16)
}

/// Whether `inst` gives the same in both halves.
pub(super) fn replicates(inst: &Inst) -> bool {
    let is_replicated = |source: &Src| match source.operand {
        Operand::Constant(bits) if bits >> 16 == bits & 0xffff => halves(source.swizzle).is_some(),
        _ => matches!(source.swizzle, Swizzle::H00 | Swizzle::H11),
    };
    inst.modifiers.result_half().is_none()
        && match inst.opcode {
            Opcode::V2f32ToV2f16 => inst.sources[0] == inst.sources[1],
            opcode => is_on_halves(opcode) && inst.sources.iter().all(is_replicated),
        }
}

/// Whether no source of `inst` is swizzled, so that each is a whole word.
pub(super) fn reads_whole_words(inst: &Inst) -> bool {
    inst.sources.iter().all(|source| source.swizzle == Swizzle::IDENTITY)
}

/// The number that a 32-bit float operation reads from `source`, if it is a constant.
pub(super) fn float_constant(source: Src) -> Option<f32> {
    let (Operand::Constant(bits), Swizzle::H01) = (source.operand, source.swizzle) else {
        return None;
    };
    let number = if source.abs { f32::from_bits(bits).abs() } else { f32::from_bits(bits) };
    Some(if source.neg { -number } else { number })
}

/// What `outer` reads, given that its operand is a float move of `inner`. Swizzles are left aside.
pub(super) fn compose_signs(outer: Src, inner: Src) -> Src {
    let unsigned = if outer.abs { inner.absolute() } else { inner };
    if outer.neg { unsigned.negated() } else { unsigned }
}

/// The clamp that does what `first` and then `second` do: the one to the ranges' intersection.
pub(super) fn compose_clamps(first: Option<Clamp>, second: Clamp) -> Clamp {
    if first.is_none_or(|first| first == second) { second } else { Clamp::ZeroToOne }
}

/// Whether `inst` has no modifier but a clamp, and so rounds in the ordinary way.
pub(super) fn at_most_clamps(inst: &Inst) -> bool {
    inst.modifiers.iter().all(|modifier| matches!(modifier, Modifier::Clamp(_)))
}

pub(super) fn has_no_modifiers(inst: &Inst) -> bool {
    inst.modifiers.iter().next().is_none()
}

/// `first`, if any, and then those of `modifiers` for which `is_replaced` does not hold. `None` if
/// they are too many.
pub(super) fn replace_modifier(
    modifiers: &Modifiers,
    is_replaced: impl Fn(Modifier) -> bool,
    first: Option<Modifier>,
) -> Option<Modifiers> {
    let mut all = first.into_iter().chain(modifiers.iter().filter(|&old| !is_replaced(old)));
    let mut replaced = Modifiers::default();
    all.all(|modifier| replaced.try_push(modifier)).then_some(replaced)
}

/// How many of an arithmetic instruction's `sources` must go through a register, given that it can
/// read one uniform slot or two constants besides zero.
pub(super) fn moves_needed(sources: &[Src]) -> usize {
    let mut admitted = SmallVec::<[Operand<_>; 2]>::new();
    let is_moved = |source: &&Src| {
        let operand = match source.operand {
            Operand::Uniform { slot, .. } => Operand::Uniform { slot, high: false },
            Operand::Special { slot, .. } => Operand::Special { slot, high: false },
            Operand::Constant(bits) if bits != 0 => source.operand,
            _ => return false,
        };
        let is_constant = matches!(operand, Operand::Constant(_));
        match admitted[..] {
            _ if admitted.contains(&operand) => {}
            [] => admitted.push(operand),
            [Operand::Constant(_)] if is_constant => admitted.push(operand),
            _ => return true,
        }
        false
    };
    sources.iter().filter(is_moved).count()
}
