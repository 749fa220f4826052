//! Integers of 64 bits, as pairs of words.

use std::array;

use rabench_mali_ir::ir::Comparison::{Eq, Lt};
use rabench_mali_ir::ir::{MuxTest, Opcode, Round};
use rspirv::spirv::{GlslStd450Op as GLOp, Op};

use super::call::{Call, Selector};
use super::integer::Sign::{self, Signed, Unsigned};
use super::integer::{ONE, ONES, TOP_BIT_INDEX, WORD_BITS};
use super::{Bits, known};
use crate::builder::{Builder, Scalar, Scalars};

/// The lower word and the upper.
type Wide = [Scalar; 2];

const ZERO: Wide = [Scalar::ZERO; 2];
const WORD: f32 = (1_u64 << 32) as f32;

pub(super) fn core(op: Op) -> Option<Selector> {
    Some(match op {
        Op::IAdd => |c| c.wide(Unsigned, |i, [a, b]| i.wide_add(a, b)),
        Op::ISub => |c| c.wide(Unsigned, |i, [a, b]| i.wide_sub(a, b)),
        Op::SNegate => |c| c.wide(Unsigned, |i, [a]| i.wide_sub(ZERO, a)),
        Op::IMul => |c| c.wide(Unsigned, |i, [a, b]| i.wide_mul(a, b)),
        Op::UDiv => |c| c.wide(Unsigned, |i, [n, d]| i.wide_divide(n, d).0),
        Op::UMod => |c| c.wide(Unsigned, |i, [n, d]| i.wide_divide(n, d).1),
        Op::SDiv => |c| c.wide(Signed, |i, [n, d]| i.wide_signed_divide(n, d).0),
        Op::SRem => |c| c.wide(Signed, |i, [n, d]| i.wide_signed_divide(n, d).1),
        Op::SMod => |c| c.wide(Signed, |i, [n, d]| i.wide_modulo(n, d)),
        Op::Not => |c| c.wide(Unsigned, |i, [a]| a.map(|word| i.not(word))),
        Op::BitwiseAnd => |c| c.wide(Unsigned, |i, [a, b]| [0, 1].map(|at| i.and(a[at], b[at]))),
        Op::BitwiseOr => |c| c.wide(Unsigned, |i, [a, b]| [0, 1].map(|at| i.or(a[at], b[at]))),
        Op::BitwiseXor => |c| c.wide(Unsigned, |i, [a, b]| [0, 1].map(|at| i.xor(a[at], b[at]))),
        Op::ShiftLeftLogical => |c| c.wide(Unsigned, |i, [a, by]| i.wide_shl(a, by[0])),
        Op::ShiftRightLogical => |c| c.wide(Unsigned, |i, [a, by]| i.wide_shr(Unsigned, a, by[0])),
        Op::ShiftRightArithmetic => |c| c.wide(Signed, |i, [a, by]| i.wide_shr(Signed, a, by[0])),
        Op::BitCount => |c| {
            c.wide(Unsigned, |i, [a]| {
                let [low, high] = a.map(|word| i.op(Opcode::PopcountI32, [word]));
                [i.iadd(low, high), Scalar::ZERO]
            })
        },
        Op::IEqual => |c| c.wide(Unsigned, |i, [a, b]| [i.wide_equal(a, b); 2]),
        Op::INotEqual => |c| c.wide_not(Unsigned, |i, a, b| i.wide_equal(a, b)),
        Op::ULessThan => |c| c.wide(Unsigned, |i, [a, b]| [i.wide_less(Unsigned, a, b); 2]),
        Op::UGreaterThan => |c| c.wide(Unsigned, |i, [a, b]| [i.wide_less(Unsigned, b, a); 2]),
        Op::ULessThanEqual => |c| c.wide_not(Unsigned, |i, a, b| i.wide_less(Unsigned, b, a)),
        Op::UGreaterThanEqual => |c| c.wide_not(Unsigned, |i, a, b| i.wide_less(Unsigned, a, b)),
        Op::SLessThan => |c| c.wide(Signed, |i, [a, b]| [i.wide_less(Signed, a, b); 2]),
        Op::SGreaterThan => |c| c.wide(Signed, |i, [a, b]| [i.wide_less(Signed, b, a); 2]),
        Op::SLessThanEqual => |c| c.wide_not(Signed, |i, a, b| i.wide_less(Signed, b, a)),
        Op::SGreaterThanEqual => |c| c.wide_not(Signed, |i, a, b| i.wide_less(Signed, a, b)),
        Op::UConvert | Op::ConvertUToPtr | Op::ConvertPtrToU => |c| c.wide(Unsigned, |_, [a]| a),
        Op::SConvert => |c| c.wide(Signed, |_, [a]| a),
        Op::ConvertUToF => |c| c.float_from_wide(Unsigned),
        Op::ConvertSToF => |c| c.float_from_wide(Signed),
        Op::ConvertFToU | Op::ConvertFToS => |c| {
            let bits = c.bits();
            c.wide(Unsigned, |i, [a]| {
                let float = i.widen_float(a[0], bits);
                i.wide_from_float(float)
            })
        },
        _ => return None,
    })
}

pub(super) fn glsl(op: GLOp) -> Option<Selector> {
    Some(match op {
        GLOp::SAbs => |c| c.wide(Signed, |i, [a]| i.wide_negate_if(a[1], a)),
        GLOp::SSign => {
            |c| c.wide(Signed, |i, [a]| i.wide_clamp(Signed, [a, [ONES; 2], [ONE, Scalar::ZERO]]))
        }
        GLOp::SMin => |c| c.wide(Signed, |i, [a, b]| i.wide_sorted(Signed, a, b)[0]),
        GLOp::SMax => |c| c.wide(Signed, |i, [a, b]| i.wide_sorted(Signed, a, b)[1]),
        GLOp::SClamp => |c| c.wide(Signed, |i, operands| i.wide_clamp(Signed, operands)),
        GLOp::UMin => |c| c.wide(Unsigned, |i, [a, b]| i.wide_sorted(Unsigned, a, b)[0]),
        GLOp::UMax => |c| c.wide(Unsigned, |i, [a, b]| i.wide_sorted(Unsigned, a, b)[1]),
        GLOp::UClamp => |c| c.wide(Unsigned, |i, operands| i.wide_clamp(Unsigned, operands)),
        _ => return None,
    })
}

impl Call<'_> {
    /// Component by component. A narrower operand is extended by `sign`, and a narrower result is the
    /// lower word.
    fn wide<const N: usize>(
        &mut self,
        sign: Sign,
        mut emit: impl FnMut(&mut Builder, [Wide; N]) -> Wide,
    ) -> Option<Scalars> {
        let (operands, result, mut scalars) = (self.exactly::<N>()?, self.result, Scalars::new());
        for component in 0..result.rows {
            let numbers = array::from_fn(|index| {
                let (shape, words, b) =
                    (operands[index].shape, &operands[index].scalars, &mut *self.builder);
                match (shape.bits, component % shape.rows, sign) {
                    (Bits::B64, at, _) => [words[2 * at], words[2 * at + 1]],
                    (bits, at, Unsigned) => [b.zero_extend(words[at], bits), Scalar::ZERO],
                    (bits, at, Signed) => {
                        let low = b.sign_extend(words[at], bits);
                        [low, b.sar(low, TOP_BIT_INDEX)]
                    }
                }
            });
            scalars
                .extend(emit(self.builder, numbers).into_iter().take(result.len() / result.rows));
        }
        self.finish(scalars)
    }

    fn wide_not(
        &mut self,
        sign: Sign,
        test: fn(&mut Builder, Wide, Wide) -> Scalar,
    ) -> Option<Scalars> {
        self.wide(sign, |builder, [a, b]| {
            let holds = test(builder, a, b);
            [builder.not(holds); 2]
        })
    }

    /// The top 32 bits that count, with a 1 at their end for any below them, round as all 64 do.
    fn float_from_wide(&mut self, sign: Sign) -> Option<Scalars> {
        let bits = self.result.bits;
        self.wide(sign, |b, [a]| {
            let size = if sign == Signed { b.wide_negate_if(a[1], a) } else { a };
            let zeros = b.op(Opcode::ClzU32, [size[1]]);
            let [rest, top] = b.wide_shl(size, zeros);
            let sticky = b.imin(Unsigned, rest, ONE);
            let (top, exponent) = (b.or(top, sticky), b.isub(WORD_BITS, zeros));
            let top = b.u32_to_f32(top);
            let mut float = b.op(Opcode::LdexpF32, [top, exponent]);
            if sign == Signed {
                float = b.mux(MuxTest::Bit, Scalar::float(-0.0), a[1], float);
            }
            [b.narrow_float(float, bits); 2]
        })
    }
}

impl Builder {
    pub(crate) fn wide_add(&mut self, a: Wide, b: Wide) -> Wide {
        let (low, high) = (self.iadd(a[0], b[0]), self.iadd(a[1], b[1]));
        let carry = self.borrow(low, b[0]);
        [low, self.iadd(high, carry)]
    }

    fn wide_sub(&mut self, a: Wide, b: Wide) -> Wide {
        let (high, borrow) = (self.isub(a[1], b[1]), self.borrow(a[0], b[0]));
        [self.isub(a[0], b[0]), self.isub(high, borrow)]
    }

    fn wide_mul(&mut self, a: Wide, b: Wide) -> Wide {
        let terms = [
            self.multiply_high(Unsigned, a[0], b[0]),
            self.imul(a[0], b[1]),
            self.imul(a[1], b[0]),
        ];
        let partial = self.iadd(terms[0], terms[1]);
        [self.imul(a[0], b[0]), self.iadd(partial, terms[2])]
    }

    fn wide_select(&mut self, condition: Scalar, if_true: Wide, if_false: Wide) -> Wide {
        [0, 1].map(|at| self.select(condition, if_true[at], if_false[at]))
    }

    fn wide_equal(&mut self, a: Wide, b: Wide) -> Scalar {
        let [low, high] = [0, 1].map(|at| self.icmp(Unsigned, a[at], Eq, b[at]));
        self.and(low, high)
    }

    fn wide_less(&mut self, sign: Sign, a: Wide, b: Wide) -> Scalar {
        let (low, high) = (self.icmp(Unsigned, a[0], Lt, b[0]), self.icmp(sign, a[1], Lt, b[1]));
        let is_tied = self.icmp(Unsigned, a[1], Eq, b[1]);
        self.select(is_tied, low, high)
    }

    /// The lesser and the greater.
    fn wide_sorted(&mut self, sign: Sign, a: Wide, b: Wide) -> [Wide; 2] {
        let is_less = self.wide_less(sign, a, b);
        [self.wide_select(is_less, a, b), self.wide_select(is_less, b, a)]
    }

    fn wide_clamp(&mut self, sign: Sign, [a, low, high]: [Wide; 3]) -> Wide {
        let [_, raised] = self.wide_sorted(sign, a, low);
        self.wide_sorted(sign, raised, high)[0]
    }

    /// `a`, negated if the word `sign` is negative.
    fn wide_negate_if(&mut self, sign: Scalar, a: Wide) -> Wide {
        let negated = self.wide_sub(ZERO, a);
        [0, 1].map(|at| self.mux(MuxTest::Negative, sign, negated[at], a[at]))
    }

    /// The hardware takes a distance modulo 32. So the bits that cross go by 1 and then by the
    /// distance's complement, which leaves none for a distance of 0.
    fn wide_shl(&mut self, [low, high]: Wide, by: Scalar) -> Wide {
        let (halved, rest) = (self.shr(low, ONE), self.xor(by, TOP_BIT_INDEX));
        let (crossing, high, low) = (self.shr(halved, rest), self.shl(high, by), self.shl(low, by));
        let (high, is_far) = (self.or(high, crossing), self.and(by, WORD_BITS));
        self.wide_select(is_far, [Scalar::ZERO, low], [low, high])
    }

    fn wide_shr(&mut self, sign: Sign, [low, high]: Wide, by: Scalar) -> Wide {
        let (doubled, rest) = (self.shl(high, ONE), self.xor(by, TOP_BIT_INDEX));
        let (crossing, low) = (self.shl(doubled, rest), self.shr(low, by));
        let (low, is_far) = (self.or(low, crossing), self.and(by, WORD_BITS));
        let (high, fill) = match sign {
            Signed => (self.sar(high, by), self.sar(high, TOP_BIT_INDEX)),
            Unsigned => (self.shr(high, by), Scalar::ZERO),
        };
        self.wide_select(is_far, [high, fill], [low, high])
    }

    /// The quotient and the remainder, by long division. The remainder is at most the part of `n`
    /// that has been brought down, so doubling it cannot overflow.
    fn wide_divide(&mut self, n: Wide, d: Wide) -> (Wide, Wide) {
        let constant =
            known(d[0]).zip(known(d[1])).map(|(low, high)| u64::from(high) << 32 | u64::from(low));
        if let Some(power) = constant.filter(|it| it.is_power_of_two()) {
            let masks = [0, 32].map(|shift| Scalar::constant(((power - 1) >> shift) as u32));
            let quotient = self.wide_shr(Unsigned, n, Scalar::constant(power.ilog2()));
            return (quotient, [0, 1].map(|at| self.and(n[at], masks[at])));
        }
        let (mut quotient, mut remainder) = (ZERO, ZERO);
        for (word, bit) in (0..64).rev().map(|at| (at / 32, at as u32 % 32)) {
            let shifted = self.shr(n[word], Scalar::constant(bit));
            let brought = [self.and(shifted, ONE), self.shr(remainder[0], TOP_BIT_INDEX)];
            remainder = [0, 1].map(|at| {
                let doubled = self.shl(remainder[at], ONE);
                self.or(doubled, brought[at])
            });
            let (is_short, reduced) =
                (self.wide_less(Unsigned, remainder, d), self.wide_sub(remainder, d));
            remainder = self.wide_select(is_short, remainder, reduced);
            let digit = self.select(is_short, Scalar::ZERO, Scalar::constant(1 << bit));
            quotient[word] = self.or(quotient[word], digit);
        }
        (quotient, remainder)
    }

    /// Rounds towards zero.
    fn wide_signed_divide(&mut self, n: Wide, d: Wide) -> (Wide, Wide) {
        let sizes = [n, d].map(|it| match known(it[1]) {
            Some(..0x8000_0000) => it,
            _ => self.wide_negate_if(it[1], it),
        });
        let ((quotient, remainder), signs) =
            (self.wide_divide(sizes[0], sizes[1]), self.xor(n[1], d[1]));
        (self.wide_negate_if(signs, quotient), self.wide_negate_if(n[1], remainder))
    }

    /// Has the sign of `d`.
    fn wide_modulo(&mut self, n: Wide, d: Wide) -> Wide {
        let (_, remainder) = self.wide_signed_divide(n, d);
        let (moved, signs) = (self.wide_add(remainder, d), self.xor(remainder[1], d[1]));
        let modulo = [0, 1].map(|at| self.mux(MuxTest::Negative, signs, moved[at], remainder[at]));
        let any_bit = self.or(remainder[0], remainder[1]);
        self.wide_select(any_bit, modulo, ZERO)
    }

    fn wide_from_float(&mut self, a: Scalar) -> Wide {
        let mut f = self.floats(Bits::B32);
        let words = f.scale(a.absolute(), WORD.recip());
        let words = f.round(words, Some(Round::ToZero));
        let rest = f.fma(words, Scalar::float(-WORD), a.absolute());
        let size = [rest, words].map(|float| self.truncate(Opcode::F32ToU32, float));
        self.wide_negate_if(a, size)
    }
}
