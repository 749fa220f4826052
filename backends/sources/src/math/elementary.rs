//! Exponentials, logarithms and trigonometry, on 32-bit floats.
//!
//! The polynomials are from Abramowitz and Stegun, "Handbook of mathematical functions", 4.4.

use std::f32::consts::{FRAC_2_PI, FRAC_PI_2, LN_2, LOG2_E, PI};

use rabench_mali_ir::ir::{Clamp, Comparison, Modifier, MuxTest, Opcode};

use super::float::Floats;
use crate::builder::{Scalar, instruction};

const ONE: Scalar = Scalar::float(1.0);
/// How many instructions a general power takes.
const POWER_COST: u32 = 8;

#[derive(Clone, Copy)]
pub(super) enum Wave {
    Sine,
    Cosine,
}

impl Floats<'_> {
    /// `a b 2^exponent`
    fn scaled_product(&mut self, a: Scalar, b: Scalar, exponent: i32) -> Scalar {
        let exponent = Scalar::constant(exponent as u32);
        self.builder.op(Opcode::FmaRscaleF32, [a, b, Scalar::ZERO.negated(), exponent])
    }

    /// `2^(a b)`. `FEXP` takes its argument with 24 bits after the point.
    pub(super) fn exp2_of_product(&mut self, a: Scalar, b: Scalar) -> Scalar {
        let scaled = self.scaled_product(a, b, 24);
        let fixed = self.builder.op(Opcode::F32ToS32, [scaled]);
        self.builder.op(Opcode::FexpF32, [fixed, scaled])
    }

    pub(super) fn exp(&mut self, a: Scalar) -> Scalar {
        self.exp2_of_product(a, Scalar::float(LOG2_E))
    }

    /// For `a = m 2^e`, `FLOGD` gives `log2(m) / (m - 1)`.
    pub fn log2(&mut self, a: Scalar) -> Scalar {
        let exponent = self.builder.emit(instruction(Opcode::FrexpeF32, [a]).with(Modifier::Log));
        let exponent = self.builder.s32_to_f32(exponent);
        let above_one = self.builder.op(Opcode::FaddLscaleF32, [Scalar::float(-1.0), a]);
        let quotient = self.builder.op(Opcode::FlogdF32, [a]);
        self.fma(quotient, above_one, exponent)
    }

    pub(super) fn log(&mut self, a: Scalar) -> Scalar {
        let binary = self.log2(a);
        self.scale(binary, LN_2)
    }

    pub(super) fn pow(&mut self, [base, exponent]: [Scalar; 2]) -> Scalar {
        let is_cheap = |n: u32| n > 0 && n.ilog2() + n.count_ones() <= POWER_COST;
        match (self.known(base), self.known(exponent)) {
            (_, Some(0.0)) => ONE,
            (_, Some(0.5)) => self.sqrt(base),
            (_, Some(-0.5)) => self.inverse_sqrt(base),
            (_, Some(-1.0)) => self.reciprocal(base),
            (_, Some(n)) if n.fract() == 0.0 && is_cheap(n as u32) => self.power(base, n as u32),
            (Some(base), _) if base > 0.0 => {
                self.exp2_of_product(exponent, Scalar::float(libm::log2f(base)))
            }
            _ => {
                let log = self.log2(base);
                self.exp2_of_product(exponent, log)
            }
        }
    }

    /// By squaring, for a positive `exponent`.
    fn power(&mut self, base: Scalar, exponent: u32) -> Scalar {
        (0..exponent.ilog2()).rev().fold(base, |power, bit| {
            let square = self.mul(power, power);
            if exponent >> bit & 1 == 1 { self.mul(square, base) } else { square }
        })
    }

    /// A Taylor series of second order around the nearest 64th of a turn, which the tables hold.
    pub(super) fn wave(&mut self, wave: Wave, angle: Scalar) -> Scalar {
        /// Floats around this one are a 16th apart, so that quarter turns added to it leave 64ths
        /// of a turn in the lowest bits.
        const BIAS: Scalar = Scalar::float((3 << 18) as f32);
        let index = self.fma(angle, Scalar::float(FRAC_2_PI), BIAS);
        let quarter_turns = self.sub(index, BIAS);
        let offset = self.fma(quarter_turns, Scalar::float(-FRAC_PI_2), angle);
        let [sine, cosine] =
            [Opcode::FsinTableU6, Opcode::FcosTableU6].map(|table| self.builder.op(table, [index]));
        let (value, slope) = match wave {
            Wave::Sine => (sine, cosine),
            Wave::Cosine => (cosine, sine.negated()),
        };
        let half_square = self.scaled_product(offset, offset, -1);
        let bend = self.mul(half_square.negated(), value);
        // The offset of a huge angle is not small, and the clamp keeps its result finite.
        let change = instruction(Opcode::FmaF32, [offset, slope, bend]).with(Clamp::MinusOneToOne);
        let change = self.builder.emit(change);
        self.add(change, value)
    }

    pub(super) fn tan(&mut self, angle: Scalar) -> Scalar {
        let [sine, cosine] = [Wave::Sine, Wave::Cosine].map(|wave| self.wave(wave, angle));
        self.div(sine, cosine)
    }

    /// The coefficients start with that of the highest power.
    fn polynomial(&mut self, x: Scalar, coefficients: &[f32]) -> Scalar {
        let coefficients = coefficients.iter().copied().map(Scalar::float);
        coefficients.reduce(|sum, next| self.fma(sum, x, next)).unwrap_or(Scalar::ZERO)
    }

    fn copy_sign(&mut self, magnitude: Scalar, sign: Scalar) -> Scalar {
        self.builder.mux(MuxTest::Bit, Scalar::float(-0.0), sign, magnitude)
    }

    /// `angle`, mirrored in the y axis if `x` is negative.
    fn mirror(&mut self, angle: Scalar, x: Scalar) -> Scalar {
        let mirrored = self.sub(Scalar::float(PI), angle);
        self.builder.mux(MuxTest::Negative, x, mirrored, angle)
    }

    /// The angle of `(|x|, |y|)`.
    fn first_quadrant_angle(&mut self, y: Scalar, x: Scalar) -> Scalar {
        let [y, x] = [y, x].map(Scalar::absolute);
        let (short, long) = (self.min(x, y), self.max(x, y));
        let ratio = self.div(short, long);
        // At the origin the ratio is NaN, which this makes zero.
        let ratio = self.saturate(ratio, Clamp::ZeroToOne);
        let square = self.mul(ratio, ratio);
        let series =
            self.polynomial(square, &[0.020_835_1, -0.085_133, 0.180_141, -0.330_299_5, 0.999_866]);
        let shallow = self.mul(series, ratio);
        let steep = self.sub(Scalar::float(FRAC_PI_2), shallow);
        let is_steep = self.compare(x, Comparison::Lt, y);
        self.builder.select(is_steep, steep, shallow)
    }

    pub(super) fn atan2(&mut self, [y, x]: [Scalar; 2]) -> Scalar {
        let angle = self.first_quadrant_angle(y, x);
        let angle = self.mirror(angle, x);
        self.copy_sign(angle, y)
    }

    /// [`atan2`](Self::atan2) for an `x` that is not negative.
    pub(super) fn atan(&mut self, y: Scalar, x: Scalar) -> Scalar {
        let angle = self.first_quadrant_angle(y, x);
        self.copy_sign(angle, y)
    }

    /// Unlike `pi / 2 - acos(sine)`, this is precise near zero.
    pub(super) fn asin(&mut self, sine: Scalar) -> Scalar {
        let square = self.fma(sine.negated(), sine, ONE);
        let cosine = self.sqrt(square);
        self.atan(sine, cosine)
    }

    pub(super) fn acos(&mut self, cosine: Scalar) -> Scalar {
        let size = cosine.absolute();
        let series = self.polynomial(size, &[-0.018_729_3, 0.074_261, -0.212_114_4, 1.570_728_8]);
        let rest = self.sub(ONE, size);
        let root = self.sqrt(rest);
        let angle = self.mul(root, series);
        self.mirror(angle, cosine)
    }

    /// `(e^a + sign e^-a) / 2`: the hyperbolic cosine for 1, and the sine for -1.
    pub(super) fn hyperbolic(&mut self, a: Scalar, sign: f32) -> Scalar {
        let rising = self.exp(a);
        let falling = self.reciprocal(rising);
        let half = self.scale(rising, 0.5);
        self.fma(falling, Scalar::float(sign / 2.0), half)
    }

    /// `1 - 2 / (e^2a + 1)`, which is right even where the power overflows.
    pub(super) fn tanh(&mut self, a: Scalar) -> Scalar {
        let power = self.exp2_of_product(a, Scalar::float(2.0 * LOG2_E));
        let sum = self.add(power, ONE);
        let inverse = self.reciprocal(sum);
        self.fma(inverse, Scalar::float(-2.0), ONE)
    }

    /// `ln(|a| + sqrt(a^2 + offset))`: the inverse hyperbolic cosine for -1.
    pub(super) fn area(&mut self, a: Scalar, offset: f32) -> Scalar {
        let square = self.fma(a, a, Scalar::float(offset));
        let root = self.sqrt(square);
        let sum = self.add(a.absolute(), root);
        self.log(sum)
    }

    pub(super) fn asinh(&mut self, a: Scalar) -> Scalar {
        let size = self.area(a, 1.0);
        self.copy_sign(size, a)
    }

    pub(super) fn atanh(&mut self, a: Scalar) -> Scalar {
        let (above, below) = (self.add(ONE, a), self.sub(ONE, a));
        let ratio = self.div(above, below);
        let log = self.log2(ratio);
        self.scale(log, LN_2 / 2.0)
    }
}
