//! Correct rounding to 16 and 32 bits in every mode, from IEEE 754 double arithmetic alone.
//!
//! A product of two such floats is exact in an `f64`. A sum is not, so it is rounded to odd, which
//! keeps enough for a second rounding to give what a single one would.

use half::f16;

use crate::ir::Round;

/// `a + b`, rounded to odd. `mode` decides only the sign of a zero.
#[inline]
pub(super) fn sum(a: f64, b: f64, mode: Option<Round>) -> f64 {
    let sum = a + b;
    if sum == 0.0 && mode == Some(Round::Down) {
        return -(-a - b);
    }
    // Knuth's two-sum. The error is NaN if the sum is not finite.
    let b_part = sum - a;
    let error = (a - (sum - b_part)) + (b - b_part);
    if error.abs() > 0.0 {
        let overshot = (error < 0.0) != (sum < 0.0);
        f64::from_bits((sum.to_bits() - u64::from(overshot)) | 1)
    } else {
        sum
    }
}

/// `number` times two to the `exponent`. Past the limit, any result overflows or vanishes anyway.
#[inline]
pub(super) fn scale(number: f64, exponent: i64) -> f64 {
    const LIMIT: i64 = 600;
    number * f64::from_bits(((exponent.clamp(-LIMIT, LIMIT) + 1023) as u64) << 52)
}

/// The whole number that `mode` picks.
pub(super) fn to_whole(number: f64, mode: Option<Round>) -> f64 {
    match mode {
        None => number.round_ties_even(),
        Some(Round::Up) => number.ceil(),
        Some(Round::Down) => number.floor(),
        Some(Round::ToZero) => number.trunc(),
        Some(Round::NearestAway) => number.round(),
        Some(Round::ToOdd) if number.floor() % 2.0 == 0.0 => number.ceil(),
        Some(Round::ToOdd) => number.floor(),
    }
}

/// The float of 16 or 32 `bits` that `mode` picks. Every NaN becomes the positive quiet one.
#[inline]
pub(super) fn encode(number: f64, bits: u8, mode: Option<Round>) -> u32 {
    match (bits, mode) {
        (16, _) if number.is_nan() => 0x7e00,
        (16, _) => f16::from_f32(HALF.round(number, mode) as f32).to_bits().into(),
        _ if number.is_nan() => 0x7fc0_0000,
        (_, None) => (number as f32).to_bits(),
        (_, Some(_)) => (SINGLE.round(number, mode) as f32).to_bits(),
    }
}

struct Precision {
    fraction_bits: i64,
    min_exponent: i64,
    max: f64,
}

const HALF: Precision = Precision { fraction_bits: 10, min_exponent: -14, max: 65504.0 };
const SINGLE: Precision = Precision { fraction_bits: 23, min_exponent: -126, max: f32::MAX as f64 };

impl Precision {
    fn round(&self, number: f64, mode: Option<Round>) -> f64 {
        let exponent = (number.to_bits() >> 52 & 0x7ff) as i64 - 1023;
        let last_place = exponent.max(self.min_exponent) - self.fraction_bits;
        // Scaling by the last place must stay within `scale`'s limit.
        let last_place = last_place.min(-self.min_exponent);
        let rounded = scale(to_whole(scale(number, -last_place), mode), last_place);
        if rounded.abs() <= self.max || number.is_infinite() {
            return rounded;
        }
        let overflows = match mode {
            None | Some(Round::NearestAway) => true,
            Some(Round::Up) => number > 0.0,
            Some(Round::Down) => number < 0.0,
            Some(Round::ToZero | Round::ToOdd) => false,
        };
        (if overflows { f64::INFINITY } else { self.max }).copysign(number)
    }
}
