//! Conversions between types, and packing several numbers into a word.

use half::f16;
use rabench_mali_ir::ir::{Clamp, Modifier, Opcode, Round, Swizzle};

use super::call::Call;
use super::integer::Sign;
use super::{Bits, known};
use crate::builder::{Builder, Scalar, Scalars, instruction};

const HALVES: [Swizzle; 2] = [Swizzle::H00, Swizzle::H11];
const BYTES: [Swizzle; 4] = [Swizzle::B0, Swizzle::B1, Swizzle::B2, Swizzle::B3];

impl Builder {
    /// Makes a word of `a` with `opcode`, which `fold` stands for if `a` is a constant.
    fn widen(&mut self, a: Scalar, bits: Bits, opcode: Opcode, fold: fn(u16) -> u32) -> Scalar {
        match (bits, known(a)) {
            (Bits::B32, _) => a,
            (Bits::B16, Some(half)) => Scalar::constant(fold(half as u16)),
            (Bits::B16, None) => self.op(opcode, [a.swizzled(Swizzle::H00)]),
        }
    }

    pub(crate) fn sign_extend(&mut self, a: Scalar, bits: Bits) -> Scalar {
        self.widen(a, bits, Opcode::S16ToS32, |half| half as i16 as u32)
    }

    pub(crate) fn zero_extend(&mut self, a: Scalar, bits: Bits) -> Scalar {
        self.widen(a, bits, Opcode::U16ToU32, u32::from)
    }

    /// From a float of `bits` to one of 32.
    pub(crate) fn widen_float(&mut self, a: Scalar, bits: Bits) -> Scalar {
        self.widen(a, bits, Opcode::F16ToF32, |half| f16::from_bits(half).to_f32().to_bits())
    }

    /// From a float of 32 bits to one of `bits`.
    pub(crate) fn narrow_float(&mut self, a: Scalar, bits: Bits) -> Scalar {
        if bits == Bits::B32 { a } else { self.op(Opcode::V2f32ToV2f16, [a, a]) }
    }

    /// Converts a float to an integer with `opcode`, rounding towards zero.
    pub(crate) fn truncate(&mut self, opcode: Opcode, a: Scalar) -> Scalar {
        self.emit(instruction(opcode, [a]).with(Round::ToZero))
    }

    pub(crate) fn s32_to_f32(&mut self, a: Scalar) -> Scalar {
        self.op(Opcode::S32ToF32, [a])
    }

    pub(crate) fn u32_to_f32(&mut self, a: Scalar) -> Scalar {
        self.op(Opcode::U32ToF32, [a])
    }

    pub(crate) fn pack_halves(&mut self, low: Scalar, high: Scalar) -> Scalar {
        self.op(Opcode::MkvecV2i16, [low, high].map(|half| half.swizzled(Swizzle::H00)))
    }

    pub(crate) fn high_half(&mut self, a: Scalar) -> Scalar {
        self.op(Opcode::SwzV2i16, [a.swizzled(Swizzle::H11)])
    }

    /// Rounds to a normal 16-bit float or to zero.
    pub(super) fn quantize(&mut self, a: Scalar) -> Scalar {
        let half = self.emit(instruction(Opcode::V2f32ToV2f16, [a, a]).with(Modifier::FlushToZero));
        self.widen_float(half, Bits::B16)
    }
}

/// The integer that stands for 1.0 in a word of `count` normalised numbers.
fn unit(sign: Sign, count: usize) -> f32 {
    ((1 << (32 / count - usize::from(sign == Sign::Signed))) - 1) as f32
}

impl Call<'_> {
    pub fn integer_from_float(&mut self, single: Opcode, half: Opcode) -> Option<Scalars> {
        match self.bits() {
            Bits::B32 => self.each(|b, [a]| b.truncate(single, a)),
            Bits::B16 => self.each(|b, [a]| b.truncate(half, a.swizzled(Swizzle::H00))),
        }
    }

    /// A 16-bit result is rounded only once, since an integer that 32 bits round overflows it.
    pub fn float_from_integer(&mut self, sign: Sign) -> Option<Scalars> {
        let wide = match sign {
            Sign::Signed => self.signed(|b, [a]| b.s32_to_f32(a)),
            Sign::Unsigned => self.unsigned(|b, [a]| b.u32_to_f32(a)),
        };
        Some(wide?.into_iter().map(|a| self.builder.narrow_float(a, self.result.bits)).collect())
    }

    pub fn bitcast(&mut self) -> Option<Scalars> {
        let [operand] = self.exactly()?;
        let (from, b) = (&operand.scalars, &mut *self.builder);
        let scalars: Scalars = match (operand.shape.bits, self.result.bits) {
            (Bits::B32, Bits::B16) => from.iter().flat_map(|&a| [a, b.high_half(a)]).collect(),
            (Bits::B16, Bits::B32) => (from.chunks(2))
                .map(|pair| Some(b.pack_halves(pair[0], *pair.get(1)?)))
                .collect::<Option<_>>()?,
            _ => from.clone(),
        };
        self.finish(scalars)
    }

    /// Makes a word of the `N` components of the only operand.
    pub fn pack<const N: usize>(
        &mut self,
        emit: impl FnOnce(&mut Builder, [Scalar; N]) -> Scalar,
    ) -> Option<Scalars> {
        let [vector] = self.exactly()?;
        let word = emit(self.builder, vector.scalars[..].try_into().ok()?);
        self.finish([word])
    }

    /// Converts each of the `count` halves or bytes of the only operand.
    pub fn unpack(
        &mut self,
        count: usize,
        mut emit: impl FnMut(&mut Builder, Scalar) -> Scalar,
    ) -> Option<Scalars> {
        let [operand] = self.exactly()?;
        let [word] = operand.scalars[..] else { return None };
        let parts = if count == 2 { &HALVES[..] } else { &BYTES };
        let scalars: Scalars =
            parts.iter().map(|&part| emit(self.builder, word.swizzled(part))).collect();
        self.finish(scalars)
    }

    pub fn pack_normalized<const N: usize>(&mut self, sign: Sign) -> Option<Scalars> {
        let (range, convert) = match sign {
            Sign::Signed => (Clamp::MinusOneToOne, Opcode::F32ToS32),
            Sign::Unsigned => (Clamp::ZeroToOne, Opcode::F32ToU32),
        };
        let (join, lowest) =
            if N == 2 { (Opcode::MkvecV2i16, HALVES[0]) } else { (Opcode::MkvecV4i8, BYTES[0]) };
        self.pack::<N>(|builder, components| {
            let parts = components.map(|component| {
                let mut floats = builder.floats(Bits::B32);
                let limited = floats.saturate(component, range);
                let scaled = floats.scale(limited, unit(sign, N));
                builder.op(convert, [scaled]).swizzled(lowest)
            });
            builder.op(join, parts)
        })
    }

    pub fn unpack_normalized(&mut self, sign: Sign, count: usize) -> Option<Scalars> {
        let convert = match (sign, count) {
            (Sign::Signed, 2) => Opcode::S16ToF32,
            (Sign::Signed, _) => Opcode::S8ToF32,
            (Sign::Unsigned, 2) => Opcode::U16ToF32,
            (Sign::Unsigned, _) => Opcode::U8ToF32,
        };
        self.unpack(count, |builder, part| {
            let whole = builder.op(convert, [part]);
            let mut floats = builder.floats(Bits::B32);
            let scaled = floats.scale(whole, unit(sign, count).recip());
            // The most negative integer is beyond -1.
            if sign == Sign::Signed {
                floats.saturate(scaled, Clamp::MinusOneToOne)
            } else {
                scaled
            }
        })
    }
}
