//! Exact integer division, for which the hardware has no instruction. Dividing by zero gives some
//! number, as SPIR-V allows.

use rabench_mali_ir::ir::{MuxTest, Opcode};

use super::integer::ONE;
use super::integer::Sign::{Signed, Unsigned};
use super::{Bits, known};
use crate::builder::{Builder, Scalar};

/// The largest magnitude of a signed word.
const SIGNED_LIMIT: u32 = 1 << 31;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Quotient,
    Remainder,
}

impl Builder {
    pub(crate) fn unsigned_quotient(&mut self, [n, d]: [Scalar; 2]) -> Scalar {
        self.divide(Part::Quotient, n, d, u32::MAX)
    }

    pub(super) fn unsigned_remainder(&mut self, [n, d]: [Scalar; 2]) -> Scalar {
        self.divide(Part::Remainder, n, d, u32::MAX)
    }

    /// Rounds towards zero.
    pub(super) fn signed_quotient(&mut self, [n, d]: [Scalar; 2]) -> Scalar {
        let sign = if positive(d).is_some() { n } else { self.xor(n, d) };
        self.divide_magnitudes(Part::Quotient, [n, d], sign)
    }

    /// Has the sign of `n`.
    pub(super) fn signed_remainder(&mut self, [n, d]: [Scalar; 2]) -> Scalar {
        self.divide_magnitudes(Part::Remainder, [n, d], n)
    }

    /// Has the sign of `d`.
    pub(super) fn signed_modulo(&mut self, [n, d]: [Scalar; 2]) -> Scalar {
        if positive(d).is_some_and(u32::is_power_of_two) {
            return self.unsigned_remainder([n, d]);
        }
        let remainder = self.signed_remainder([n, d]);
        let moved = self.iadd(remainder, d);
        if positive(d).is_some() {
            return self.mux(MuxTest::Negative, remainder, moved, remainder);
        }
        let signs = self.xor(remainder, d);
        let modulo = self.if_less(Signed, [signs, Scalar::ZERO, moved, remainder]);
        self.select(remainder, modulo, Scalar::ZERO)
    }

    /// The result is negative if `sign` is.
    fn divide_magnitudes(&mut self, part: Part, operands: [Scalar; 2], sign: Scalar) -> Scalar {
        let [n, d] = operands.map(|operand| self.iabs(operand));
        let magnitude = self.divide(part, n, d, SIGNED_LIMIT);
        let negated = self.ineg(magnitude);
        self.mux(MuxTest::Negative, sign, negated, magnitude)
    }

    /// Unsigned, for an `n` of at most `limit`.
    fn divide(&mut self, part: Part, n: Scalar, d: Scalar, limit: u32) -> Scalar {
        match (known(d), part) {
            (None | Some(0), _) => self.divide_by_variable(part, n, d),
            (Some(d), Part::Quotient) => self.divide_by_constant(n, d, limit),
            (Some(d), Part::Remainder) if d.is_power_of_two() => {
                self.and(n, Scalar::constant(d - 1))
            }
            (Some(divisor), Part::Remainder) => {
                let quotient = self.divide_by_constant(n, divisor, limit);
                self.left_over(n, d, quotient)
            }
        }
    }

    fn left_over(&mut self, n: Scalar, d: Scalar, quotient: Scalar) -> Scalar {
        let taken = self.imul(quotient, d);
        self.isub(n, taken)
    }

    /// Granlund and Montgomery, "Division by invariant integers using multiplication" (1994).
    fn divide_by_constant(&mut self, n: Scalar, d: u32, limit: u32) -> Scalar {
        let shift = Scalar::constant(d.ilog2());
        if d.is_power_of_two() {
            return self.shr(n, shift);
        }
        let (scale, d) = (1_u128 << (32 + d.ilog2()), u128::from(d));
        let factor = scale.div_ceil(d);
        let scaled = if (factor * d - scale) * u128::from(limit) < scale {
            self.multiply_high(Unsigned, n, Scalar::constant(factor as u32))
        } else {
            // One more bit is always enough. That 33rd bit adds `n`, halved so as not to overflow.
            let low_word = Scalar::constant((2 * scale).div_ceil(d) as u32);
            let product = self.multiply_high(Unsigned, n, low_word);
            let gap = self.isub(n, product);
            let half_gap = self.shr(gap, ONE);
            self.iadd(product, half_gap)
        };
        self.shr(scaled, shift)
    }

    /// Rodeheffer, "Software integer division" (2008): a float gives 2^32 / d from below, and one
    /// Newton step improves that until the quotient is short by at most two.
    fn divide_by_variable(&mut self, part: Part, n: Scalar, d: Scalar) -> Scalar {
        /// Two floats below 2^32, which outweighs the rounding errors of the estimate.
        const UNDER_WORD: Scalar = Scalar::float(4_294_966_784.0);
        let divisor = self.u32_to_f32(d);
        let estimate = self.floats(Bits::B32).div(UNDER_WORD, divisor);
        let estimate = self.truncate(Opcode::F32ToU32, estimate);
        let error = self.left_over(Scalar::ZERO, d, estimate);
        let step = self.multiply_high(Unsigned, estimate, error);
        let inverse = self.iadd(estimate, step);

        let mut quotient = self.multiply_high(Unsigned, n, inverse);
        let mut remainder = self.left_over(n, d, quotient);
        for is_last in [false, true] {
            if part == Part::Quotient {
                let next = self.iadd(quotient, ONE);
                quotient = self.if_less(Unsigned, [remainder, d, quotient, next]);
            }
            if part == Part::Remainder || !is_last {
                let next = self.isub(remainder, d);
                remainder = self.if_less(Unsigned, [remainder, d, remainder, next]);
            }
        }
        if part == Part::Quotient { quotient } else { remainder }
    }
}

fn positive(scalar: Scalar) -> Option<u32> {
    known(scalar).filter(|&bits| bits as i32 > 0)
}
