//! Conversions between types, and packing several numbers into a word.

use half::f16;
use rabench_mali_ir::ir::{Clamp, Modifier, Opcode, Round, Swizzle};

use super::call::Call;
use super::integer::Sign;
use super::{Bits, known};
use crate::builder::{Builder, Scalar, Scalars, instruction};

const HALVES: [Swizzle; 2] = [Swizzle::H00, Swizzle::H11];
pub(super) const BYTES: [Swizzle; 4] = [Swizzle::B0, Swizzle::B1, Swizzle::B2, Swizzle::B3];

impl Builder {
    /// Makes a word of the byte or the half in `a`.
    pub(crate) fn extend(&mut self, a: Scalar, bits: Bits, sign: Sign) -> Scalar {
        let opcodes = match sign {
            Sign::Signed => [Opcode::S8ToS32, Opcode::S16ToS32],
            Sign::Unsigned => [Opcode::U8ToU32, Opcode::U16ToU32],
        };
        let spare = 32_u32.saturating_sub(bits.count());
        match (bits, known(a), sign) {
            (Bits::B32 | Bits::B64, ..) => a,
            (_, Some(word), Sign::Signed) => {
                Scalar::constant(((word << spare) as i32 >> spare) as u32)
            }
            (_, Some(word), Sign::Unsigned) => Scalar::constant(word << spare >> spare),
            (Bits::B8, ..) => self.op(opcodes[0], [a.swizzled(Swizzle::B0)]),
            (Bits::B16, ..) => self.op(opcodes[1], [a.swizzled(Swizzle::H00)]),
        }
    }

    pub(super) fn sign_extend(&mut self, a: Scalar, bits: Bits) -> Scalar {
        self.extend(a, bits, Sign::Signed)
    }

    pub(crate) fn zero_extend(&mut self, a: Scalar, bits: Bits) -> Scalar {
        self.extend(a, bits, Sign::Unsigned)
    }

    /// From a float of `bits` to one of 32.
    pub(crate) fn widen_float(&mut self, a: Scalar, bits: Bits) -> Scalar {
        match (bits, known(a)) {
            (Bits::B16, Some(half)) => Scalar::float(f16::from_bits(half as u16).to_f32()),
            (Bits::B16, None) => self.op(Opcode::F16ToF32, [a.swizzled(Swizzle::H00)]),
            _ => a,
        }
    }

    /// Up to a word's worth of numbers of `bits`, in one word.
    pub(crate) fn pack(&mut self, numbers: &[Scalar], bits: Bits) -> Scalar {
        match (numbers, bits) {
            (&[low, high], Bits::B16) if high != Scalar::DONT_CARE => self.pack_halves(low, high),
            ([_, _, ..], Bits::B8) => {
                let byte =
                    |at: usize| numbers.get(at).unwrap_or(&Scalar::ZERO).swizzled(Swizzle::B0);
                self.op(Opcode::MkvecV4i8, [0, 1, 2, 3].map(byte))
            }
            _ => numbers[0],
        }
    }

    /// The number of `bits` at `index` among those in `words`.
    pub(crate) fn unpack(&mut self, words: &[Scalar], bits: Bits, index: usize) -> Scalar {
        let per_word = bits.per_word();
        match (words[index / per_word], index % per_word) {
            (word, 0) => word,
            (word, _) if bits == Bits::B16 => self.high_half(word),
            (word, byte) => self.op(Opcode::SwzV4i8, [word.swizzled(BYTES[byte])]),
        }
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
            Bits::B16 => self.each(|b, [a]| b.truncate(half, a.swizzled(Swizzle::H00))),
            _ => self.each(|b, [a]| b.truncate(single, a)),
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
        let [from_bits, to_bits] = [operand.shape.bits, self.result.bits];
        let size = |bits: Bits| bits.count().min(32) as usize;
        let scalars: Scalars = if size(from_bits) >= size(to_bits) {
            let parts = size(from_bits) / size(to_bits);
            let places = from.iter().flat_map(|&word| (0..parts).map(move |part| (word, part)));
            places.map(|(word, part)| b.unpack(&[word], to_bits, part)).collect()
        } else {
            let groups = from.chunks_exact(size(to_bits) / size(from_bits));
            groups.remainder().is_empty().then_some(())?;
            groups.map(|parts| b.pack(parts, from_bits)).collect()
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
        self.pack::<N>(|builder, components| {
            let parts = components.map(|component| {
                let mut floats = builder.floats(Bits::B32);
                let limited = floats.saturate(component, range);
                let scaled = floats.scale(limited, unit(sign, N));
                builder.op(convert, [scaled])
            });
            builder.pack(&parts, Bits::of(32 / N as u32))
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
