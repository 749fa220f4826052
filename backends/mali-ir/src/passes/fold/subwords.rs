//! Rules for packing, unpacking and converting halves and bytes, and for 16-bit floats.

use half::f16;

use super::super::operands::{halves, has_no_modifiers, is_plain, replicates, swizzle_of};
use super::super::rewrite::{Inst, Src};
use super::{Folder, copy};
use crate::ir::{Opcode, Operand, Source, Swizzle};

/// The number in both halves of `source`, if it is a constant.
fn half_constant(source: Src) -> Option<f32> {
    let Operand::Constant(bits) = source.operand else { return None };
    let [low, high] =
        halves(source.swizzle)?.map(|half| f16::from_bits((bits >> (16 * half)) as u16));
    (low == high && !source.abs && !source.neg).then(|| low.to_f32())
}

impl Folder<'_, '_, '_> {
    pub(super) fn subwords(&self, inst: &Inst) -> Option<Inst> {
        use Opcode::*;
        let has_signs = |source: &Src| source.abs || source.neg;
        match (inst.opcode, &inst.sources[..]) {
            _ if !has_no_modifiers(inst) => None,
            (FmaV2f16, &[a, b, c]) => {
                let term = [(a, b), (b, a)].into_iter().find(|it| half_constant(it.1) == Some(1.0));
                Some(Inst::new(FaddV2f16, [], [term?.0, c]))
            }
            (FaddV2f16, &[a, b]) => {
                let is_zero = |source: Src| source.operand == Operand::Constant(0);
                let (term, _) = [(a, b), (b, a)].into_iter().find(|it| is_zero(it.1))?;
                Some(Inst::new(if has_signs(&term) { FabsnegV2f16 } else { SwzV2i16 }, [], [term]))
            }
            (_, sources) if sources.iter().any(has_signs) => None,
            (SwzV2i16, &[source]) => {
                let changes_nothing = is_plain(source)
                    || halves(source.swizzle).is_some()
                        && self.rewriter.definition(source).is_some_and(replicates);
                changes_nothing.then(|| copy(Source::new(source.operand)))
            }
            (MkvecV2i16, &[low, high]) if low.operand == high.operand => {
                let swizzle = swizzle_of([halves(low.swizzle)?[0], halves(high.swizzle)?[0]]);
                Some(Inst::new(SwzV2i16, [], [low.swizzled(swizzle)]))
            }
            (V2f32ToV2f16, &[low, high]) => {
                let narrow = |source| self.extended(source, &[F16ToF32]).map(|(_, half)| half);
                Some(Inst::new(MkvecV2i16, [], [narrow(low)?, narrow(high)?]))
            }
            (U32ToF32 | S32ToF32, &[source]) => {
                let (extension, part) =
                    self.extended(source, &[U8ToU32, U16ToU32, S8ToS32, S16ToS32])?;
                let opcode = match (extension, inst.opcode) {
                    (U8ToU32, _) => U8ToF32,
                    (U16ToU32, _) => U16ToF32,
                    (S8ToS32, S32ToF32) => S8ToF32,
                    (S16ToS32, S32ToF32) => S16ToF32,
                    _ => return None,
                };
                Some(Inst::new(opcode, [], [part]))
            }
            _ => None,
        }
    }

    /// The opcode and the source from which `source` was extended, if that is among `opcodes`.
    fn extended(&self, source: Src, opcodes: &[Opcode]) -> Option<(Opcode, Src)> {
        let inst = self.rewriter.definition(source).filter(|it| opcodes.contains(&it.opcode))?;
        let part = inst.sources[0];
        let is_bare = is_plain(source) && has_no_modifiers(inst) && !part.abs && !part.neg;
        (is_bare && part.swizzle != Swizzle::IDENTITY).then_some((inst.opcode, part))
    }
}
