//! Rules for 32-bit integers and bits. All are exact.

use super::super::operands::{has_no_modifiers, is_plain};
use super::super::rewrite::{Inst, Src};
use super::{Folder, bits, copy};
use crate::ir::{Modifier, Opcode, Operand, Source, Swizzle};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Logic {
    And,
    Or,
    Xor,
}

/// Each operation after a shift to the left, and after one to the right.
const SHIFTS: [(Logic, [Opcode; 2]); 3] = [
    (Logic::And, [Opcode::LshiftAndI32, Opcode::RshiftAndI32]),
    (Logic::Or, [Opcode::LshiftOrI32, Opcode::RshiftOrI32]),
    (Logic::Xor, [Opcode::LshiftXorI32, Opcode::RshiftXorI32]),
];

fn shift(opcode: Opcode, shifted: Src, other: Src, distance: u32) -> Inst {
    Inst::new(opcode, [], [shifted, other, Source::constant(distance).swizzled(Swizzle::B0)])
}

/// The distance of the shift `inst`, if it is a constant.
fn distance(inst: &Inst) -> Option<u32> {
    let source = inst.sources[2];
    let is_low_byte = matches!(source.swizzle, Swizzle::H01 | Swizzle::B0) && !source.neg;
    match source.operand {
        Operand::Constant(bits) if is_low_byte => Some(bits % 32),
        _ => None,
    }
}

/// The bits that a bitwise operation reads from `source`, if it is a constant.
fn mask(source: Src) -> Option<u32> {
    bits(Src { neg: false, ..source }).map(|bits| if source.neg { !bits } else { bits })
}

/// The source of a commutative operation that is not constant, and the other one's bits.
fn with_constant(inst: &Inst) -> Option<(Src, u32)> {
    let (a, b) = (inst.sources[0], inst.sources[1]);
    let (x, constant) = mask(b).map(|b| (a, b)).or_else(|| mask(a).map(|a| (b, a)))?;
    (is_plain(x) && has_no_modifiers(inst)).then_some((x, constant))
}

impl Folder<'_, '_, '_> {
    pub(super) fn integer(&mut self, inst: &Inst) -> Option<Inst> {
        use Opcode::*;
        match inst.opcode {
            IaddS32 | IaddU32 => self.offset(inst.opcode, with_constant(inst)?),
            IsubS32 | IsubU32 if has_no_modifiers(inst) => match inst.sources[..] {
                [a, b] if a == b => Some(copy(Source::ZERO)),
                [a, b] => {
                    let negative = Source::constant(bits(b)?.wrapping_neg());
                    Some(Inst::new(IaddS32, [], [a, negative]))
                }
                _ => None,
            },
            ImulI32 => self.multiple(with_constant(inst)?),
            ArshiftI32 if distance(inst) == Some(0) && has_no_modifiers(inst) => {
                is_plain(inst.sources[0]).then(|| copy(inst.sources[0]))
            }
            _ if has_no_modifiers(inst) => match self.bitwise(inst) {
                Some((logic, operands)) => self.logic(logic, operands),
                None => self.shifted_offset(inst),
            },
            _ => None,
        }
    }

    /// `source` as another plus a constant.
    fn as_offset(&self, source: Src) -> Option<(Src, u32)> {
        let inst = self.rewriter.definition(source)?;
        matches!(inst.opcode, Opcode::IaddS32 | Opcode::IaddU32).then(|| with_constant(inst))?
    }

    fn offset(&self, opcode: Opcode, (x, offset): (Src, u32)) -> Option<Inst> {
        if offset == 0 {
            return Some(copy(x));
        }
        let (base, inner) = self.as_offset(x)?;
        Some(Inst::new(opcode, [], [base, Source::constant(offset.wrapping_add(inner))]))
    }

    fn multiple(&mut self, (x, factor): (Src, u32)) -> Option<Inst> {
        let times = |x| Inst::new(Opcode::ImulI32, [], [x, Source::constant(factor)]);
        match factor {
            0 => Some(copy(Source::ZERO)),
            u32::MAX => Some(Inst::new(Opcode::IsubS32, [], [Source::ZERO, x])),
            _ if factor.is_power_of_two() => {
                Some(shift(Opcode::LshiftOrI32, x, Source::ZERO, factor.ilog2()))
            }
            _ => self.distribute(x, factor, times),
        }
    }

    fn shifted_offset(&mut self, inst: &Inst) -> Option<Inst> {
        let is_left_shift = inst.opcode == Opcode::LshiftOrI32 && inst.sources[1] == Source::ZERO;
        let distance = is_left_shift.then(|| distance(inst))??;
        let shifted = |x| shift(inst.opcode, x, Source::ZERO, distance);
        self.distribute(inst.sources[0], 1 << distance, shifted)
    }

    /// Scales an index before adding its constant part, which then joins the address's other
    /// constants and leaves the scaling for neighbouring elements to share.
    fn distribute(&mut self, x: Src, factor: u32, scale: impl Fn(Src) -> Inst) -> Option<Inst> {
        let is_private = is_plain(x) && self.rewriter.other_reads(x) == 0;
        let (base, offset) = self.as_offset(x).filter(|_| is_private)?;
        let scaled = self.rewriter.emit(scale(base));
        Some(Inst::new(
            Opcode::IaddS32,
            [],
            [scaled, Source::constant(offset.wrapping_mul(factor))],
        ))
    }

    /// The operation and operands of `inst`, if it is bitwise and shifts nothing. It may invert its
    /// result.
    pub(super) fn bitwise(&self, inst: &Inst) -> Option<(Logic, [Src; 2])> {
        let (logic, _) = SHIFTS.into_iter().find(|(_, opcodes)| opcodes.contains(&inst.opcode))?;
        let operands = [inst.sources[0], inst.sources[1]];
        let are_words = operands.iter().all(|source| is_plain(Src { neg: false, ..*source }));
        (are_words && distance(inst)? == 0).then_some((logic, operands))
    }

    /// The word whose bits `inst` inverts, if that is all it does.
    pub(super) fn negated(&self, inst: &Inst) -> Option<Src> {
        let (logic, [a, b]) = self.bitwise(inst)?;
        let (x, constant) = mask(b).map(|b| (a, b)).or_else(|| mask(a).map(|a| (b, a)))?;
        let inverts = match (logic, constant) {
            (Logic::Or | Logic::Xor, 0) | (Logic::And, u32::MAX) => false,
            (Logic::Xor, u32::MAX) => true,
            _ => return None,
        };
        let flips = inverts ^ x.neg ^ inst.modifiers.contains(Modifier::NotResult);
        flips.then_some(Src { neg: false, ..x })
    }

    /// The word and the constant whose AND `inst` is.
    pub(super) fn masked(&self, inst: &Inst) -> Option<(Src, Src)> {
        self.bitwise(inst).filter(|&(logic, _)| logic == Logic::And)?;
        with_constant(inst).map(|(word, mask)| (word, Source::constant(mask)))
    }

    fn logic(&self, logic: Logic, [a, b]: [Src; 2]) -> Option<Inst> {
        let [left, right] = SHIFTS.into_iter().find(|&(other, _)| other == logic)?.1;
        for (x, other) in [(a, b), (b, a)] {
            match (logic, mask(other)) {
                (Logic::And, Some(constant @ 0)) | (Logic::Or, Some(constant @ u32::MAX)) => {
                    return Some(copy(Source::constant(constant)));
                }
                (Logic::Xor, _) if x == other => return Some(copy(Source::ZERO)),
                (Logic::And, Some(u32::MAX)) | (Logic::Or | Logic::Xor, Some(0)) if !x.neg => {
                    return Some(copy(x));
                }
                _ if x == other && !x.neg => return Some(copy(x)),
                _ => {}
            }
        }
        // The second operand can be inverted, and the first shifted, at no cost.
        [(a, b), (b, a)].into_iter().find_map(|(other, x)| {
            let inner = self.rewriter.definition(x)?;
            if let Some(word) = self.negated(inner).filter(|_| !other.neg) {
                return Some(shift(left, other, Src { neg: !x.neg, ..word }, 0));
            }
            let opcode = match inner.opcode {
                Opcode::LshiftOrI32 => left,
                Opcode::RshiftOrI32 => right,
                _ => return None,
            };
            let is_shift = inner.sources[1] == Source::ZERO && has_no_modifiers(inner);
            (is_shift && !x.neg && self.rewriter.other_reads(x) == 0)
                .then(|| Inst::new(opcode, [], [inner.sources[0], other, inner.sources[2]]))
        })
    }
}
