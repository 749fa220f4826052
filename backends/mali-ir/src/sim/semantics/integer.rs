//! Integer and bit operations, before their result is cut down to its subword.

use super::compute::Computation;
use super::float::split;
use super::meaning::Integer;
use super::subwords::{Class, Type, extend};
use crate::ir::Round;

impl Computation {
    #[inline]
    pub(super) fn integer(&self, operation: Integer, subword: u8) -> i64 {
        let (ty, arguments) = (self.ty, &self.arguments);
        let integer = |source: usize| arguments[source].integer(ty, subword);
        let limited = |number| if self.saturate { ty.saturate(number) } else { number };
        let distance = || integer(2) & i64::from(ty.bits - 1);
        let a = integer(0);
        let signed = || extend(a as u32, ty.bits, Class::Signed);
        match operation {
            Integer::Move => (arguments[0].word >> ty.shift(subword)).into(),
            Integer::Pack => arguments[usize::from(subword)].integer(ty, 0),
            Integer::PackBytes => a & 0xff | (integer(1) & 0xff) << 8 | integer(2) << 16,
            Integer::Add => limited(a + integer(1)),
            Integer::AddImmediate => a + self.immediate.integer(ty, subword),
            Integer::AddCarry => a + integer(1) + (integer(2) & 1),
            Integer::Subtract => limited(a - integer(1)),
            Integer::SubtractBorrow => a - integer(1) - (integer(2) & 1),
            Integer::Average => (a + integer(1) + i64::from(self.round == Some(Round::Up))) >> 1,
            Integer::Multiply => a.wrapping_mul(integer(1)),
            Integer::DotProduct => {
                let bytes = Type { bits: 8, subwords: 4, ..ty };
                let byte = |source: usize, index| arguments[source].integer(bytes, index);
                limited((0..4).map(|n| byte(0, n) * byte(1, n)).sum::<i64>() + integer(2))
            }
            Integer::Absolute => a.abs(),
            Integer::ShiftLeft(logic) => logic.apply(a << distance(), integer(1)),
            Integer::ShiftRight(logic) => {
                let shifted = if self.arithmetic_shift { signed() } else { a };
                logic.apply(shifted >> distance(), integer(1))
            }
            Integer::ShiftArithmetic => signed() >> distance(),
            Integer::LeadingZeros => {
                let count = i64::from((a as u32).leading_zeros()) - i64::from(32 - ty.bits);
                if self.mask_count { count % i64::from(ty.bits) } else { count }
            }
            Integer::CountOnes => (a as u32).count_ones().into(),
            Integer::Reverse => (a as u32).reverse_bits().into(),
            Integer::Exponent => split(arguments[0].float(ty, subword), self.log).1.into(),
            Integer::CubeFace => self.cube_face().into(),
        }
    }
}
