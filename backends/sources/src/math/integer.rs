//! Operations on 32-bit integers and truth values.

use rabench_mali_ir::ir::{Comparison, Modifier, MuxTest, Opcode, Swizzle, Truth};

use super::known;
use crate::builder::{Builder, Scalar, instruction};

pub(super) const ONES: Scalar = Scalar::constant(u32::MAX);
pub(super) const ONE: Scalar = Scalar::constant(1);
pub(super) const TOP_BIT_INDEX: Scalar = Scalar::constant(31);
pub(super) const WORD_BITS: Scalar = Scalar::constant(32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sign {
    Signed,
    Unsigned,
}

impl Builder {
    pub(crate) fn iadd(&mut self, a: Scalar, b: Scalar) -> Scalar {
        self.op(Opcode::IaddS32, [a, b])
    }

    pub(crate) fn isub(&mut self, a: Scalar, b: Scalar) -> Scalar {
        self.op(Opcode::IsubS32, [a, b])
    }

    pub(crate) fn imul(&mut self, a: Scalar, b: Scalar) -> Scalar {
        match [a, b].map(|factor| known(factor).filter(|bits| bits.is_power_of_two())) {
            [_, Some(power)] => self.shl(a, Scalar::constant(power.ilog2())),
            [Some(power), _] => self.shl(b, Scalar::constant(power.ilog2())),
            _ => self.op(Opcode::ImulI32, [a, b]),
        }
    }

    pub(crate) fn ineg(&mut self, a: Scalar) -> Scalar {
        self.isub(Scalar::ZERO, a)
    }

    pub(super) fn iabs(&mut self, a: Scalar) -> Scalar {
        match known(a) {
            Some(bits) => Scalar::constant((bits as i32).unsigned_abs()),
            None => self.op(Opcode::IabsS32, [a]),
        }
    }

    /// Each bitwise opcode shifts `a` and then combines it with `b`.
    fn bitwise(&mut self, opcode: Opcode, a: Scalar, distance: Scalar, b: Scalar) -> Scalar {
        self.op(opcode, [a, b, distance.swizzled(Swizzle::B0)])
    }

    pub(crate) fn shl(&mut self, a: Scalar, distance: Scalar) -> Scalar {
        self.bitwise(Opcode::LshiftOrI32, a, distance, Scalar::ZERO)
    }

    /// Shifts zeros in.
    pub(crate) fn shr(&mut self, a: Scalar, distance: Scalar) -> Scalar {
        self.bitwise(Opcode::RshiftOrI32, a, distance, Scalar::ZERO)
    }

    /// Shifts the sign in.
    pub(crate) fn sar(&mut self, a: Scalar, distance: Scalar) -> Scalar {
        self.bitwise(Opcode::ArshiftI32, a, distance, Scalar::NULL)
    }

    pub(crate) fn and(&mut self, a: Scalar, b: Scalar) -> Scalar {
        self.bitwise(Opcode::LshiftAndI32, a, Scalar::ZERO, b)
    }

    pub(crate) fn or(&mut self, a: Scalar, b: Scalar) -> Scalar {
        self.bitwise(Opcode::LshiftOrI32, a, Scalar::ZERO, b)
    }

    pub(crate) fn xor(&mut self, a: Scalar, b: Scalar) -> Scalar {
        self.bitwise(Opcode::LshiftXorI32, a, Scalar::ZERO, b)
    }

    pub(crate) fn not(&mut self, a: Scalar) -> Scalar {
        self.or(Scalar::ZERO, a.negated())
    }

    /// `passed` if `tested` passes `test`, and otherwise `failed`.
    pub(crate) fn mux(
        &mut self,
        test: MuxTest,
        tested: Scalar,
        passed: Scalar,
        failed: Scalar,
    ) -> Scalar {
        self.emit(instruction(Opcode::MuxI32, [passed, failed, tested]).with(test))
    }

    pub(crate) fn select(
        &mut self,
        condition: Scalar,
        if_true: Scalar,
        if_false: Scalar,
    ) -> Scalar {
        self.mux(MuxTest::IntZero, condition, if_false, if_true)
    }

    pub(crate) fn icmp(&mut self, sign: Sign, a: Scalar, test: Comparison, b: Scalar) -> Scalar {
        let opcode = match (test, sign) {
            (Comparison::Eq | Comparison::Ne, _) => Opcode::IcmpI32,
            (_, Sign::Signed) => Opcode::IcmpS32,
            (_, Sign::Unsigned) => Opcode::IcmpU32,
        };
        self.emit(instruction(opcode, [a, b]).with(Truth::AllOnes).with(test))
    }

    /// 1 if `a` is below `b` as an unsigned number, and otherwise 0.
    pub(crate) fn borrow(&mut self, a: Scalar, b: Scalar) -> Scalar {
        self.emit(instruction(Opcode::IcmpU32, [a, b]).with(Truth::Integer).with(Comparison::Lt))
    }

    /// The third operand if the first is less than the second, and otherwise the fourth.
    pub(super) fn if_less(&mut self, sign: Sign, operands: [Scalar; 4]) -> Scalar {
        let opcode = if sign == Sign::Signed { Opcode::CselS32 } else { Opcode::CselU32 };
        self.emit(instruction(opcode, operands).with(Comparison::Lt))
    }

    pub(crate) fn imin(&mut self, sign: Sign, a: Scalar, b: Scalar) -> Scalar {
        self.if_less(sign, [a, b, a, b])
    }

    pub(crate) fn imax(&mut self, sign: Sign, a: Scalar, b: Scalar) -> Scalar {
        self.if_less(sign, [a, b, b, a])
    }

    pub(super) fn iclamp(&mut self, sign: Sign, [a, low, high]: [Scalar; 3]) -> Scalar {
        let raised = self.imax(sign, a, low);
        self.imin(sign, raised, high)
    }

    /// The upper word of the 64-bit product, from the four products of halves.
    pub(super) fn multiply_high(&mut self, sign: Sign, a: Scalar, b: Scalar) -> Scalar {
        use Swizzle::{H00 as LOW, H11 as HIGH};
        let [low, cross, other_cross, high] = [(LOW, LOW), (HIGH, LOW), (LOW, HIGH), (HIGH, HIGH)]
            .map(|(of_a, of_b)| instruction(Opcode::ImulI32, [a.swizzled(of_a), b.swizzled(of_b)]))
            .map(|product| self.emit(product.with(Modifier::ZeroExtend)));
        // A product of halves has room for two more halves, so nothing carries out.
        let mut add = |to, word: Scalar, half| self.op(Opcode::IaddU32, [to, word.swizzled(half)]);
        let cross = add(cross, low, HIGH);
        let other_cross = add(other_cross, cross, LOW);
        let high = add(high, cross, HIGH);
        let unsigned = add(high, other_cross, HIGH);
        if sign == Sign::Unsigned {
            return unsigned;
        }
        // Read as unsigned, a negative factor is 2^32 too large.
        [(a, b), (b, a)].into_iter().fold(unsigned, |high, (factor, other)| {
            let excess = self.mux(MuxTest::Negative, factor, other, Scalar::ZERO);
            self.isub(high, excess)
        })
    }

    /// The lowest `count` bits, which can be all 32.
    fn low_bits(&mut self, count: Scalar) -> Scalar {
        if let Some(count) = known(count) {
            return Scalar::constant(!u32::MAX.checked_shl(count).unwrap_or(0));
        }
        let mask = self.bitwise(Opcode::LshiftXorI32, ONES, count, ONES);
        self.if_less(Sign::Unsigned, [count, WORD_BITS, mask, ONES])
    }

    pub(super) fn insert_field(&mut self, [base, field, offset, count]: [Scalar; 4]) -> Scalar {
        let mask = self.low_bits(count);
        let [mask, field] = [mask, field].map(|bits| self.shl(bits, offset));
        self.mux(MuxTest::Bit, mask, field, base)
    }

    pub(super) fn unsigned_field(&mut self, [base, offset, count]: [Scalar; 3]) -> Scalar {
        let mask = self.low_bits(count);
        self.bitwise(Opcode::RshiftAndI32, base, offset, mask)
    }

    pub(super) fn signed_field(&mut self, [base, offset, count]: [Scalar; 3]) -> Scalar {
        let spare = self.isub(WORD_BITS, count);
        let above = self.isub(spare, offset);
        let at_top = self.shl(base, above);
        let field = self.sar(at_top, spare);
        self.select(count, field, Scalar::ZERO)
    }

    /// The index of the highest one, or -1.
    pub(crate) fn highest_one(&mut self, a: Scalar) -> Scalar {
        let zeros = self.op(Opcode::ClzU32, [a]);
        self.isub(TOP_BIT_INDEX, zeros)
    }

    /// The index of the lowest one, or -1.
    pub(crate) fn lowest_one(&mut self, a: Scalar) -> Scalar {
        let negated = self.ineg(a);
        let alone = self.and(a, negated);
        self.highest_one(alone)
    }

    /// The index of the highest bit that differs from the sign, or -1.
    pub(super) fn highest_unlike_sign(&mut self, a: Scalar) -> Scalar {
        let sign = self.sar(a, TOP_BIT_INDEX);
        let differing = self.xor(a, sign);
        self.highest_one(differing)
    }
}
