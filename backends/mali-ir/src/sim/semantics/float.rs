//! Floating-point operations, before their result is clamped and rounded.

use std::f64::consts::{LOG2_E, PI};

use super::compute::Computation;
use super::meaning::Float;
use super::rounding::{scale, sum, to_whole};
use super::subwords::{Class, Type};

/// `FEXP` takes a fixed-point number with so many bits after the point.
const EXP_FRACTION_BITS: i64 = 24;
/// Where a word keeps a cube's face: +x, -x, +y, -y, +z or -z.
const FACE_SHIFT: u32 = 29;

impl Computation {
    #[inline]
    pub(super) fn float(&self, operation: Float, subword: u8) -> f64 {
        let float = |source: usize| self.arguments[source].float(self.ty, subword);
        let signed = |source: usize| {
            self.arguments[source].integer(self.ty.with_class(Class::Signed), subword)
        };
        let add = |a, b| sum(a, b, self.round);
        let face = || self.arguments[2].word >> FACE_SHIFT;
        let a = float(0);
        match operation {
            Float::Move => a,
            Float::Pack => self.arguments[usize::from(subword)].float(Type::F32, 0),
            Float::Add => add(a, float(1)),
            Float::AddImmediate => add(a, self.immediate.float(self.ty, subword)),
            Float::AddScaled => scale(add(a, float(1)), signed(2)),
            Float::AddMantissa => add(a, split(float(1), true).0),
            Float::MultiplyAdd => add(a * float(1), float(2)),
            Float::MultiplyAddScaled => scale(add(a * float(1), float(2)), signed(3)),
            Float::Scale => scale(a, signed(1)),
            Float::Min => -self.max(-a, -float(1)),
            Float::Max => self.max(a, float(1)),
            Float::Round => to_whole(a, self.round),
            Float::Reciprocal => 1.0 / a,
            Float::ReciprocalRoot => 1.0 / a.sqrt(),
            Float::Mantissa => split(a, self.log).0,
            Float::Exp2 => exp2(signed(0), float(1)),
            Float::LogQuotient => log_quotient(split(a, true).0),
            Float::SineTable => sine_table(self.arguments[0].word),
            Float::CosineTable => sine_table(self.arguments[0].word.wrapping_add(16)),
            Float::CubeMajor => float(self.major_axis()).abs(),
            Float::CubeS => match face() {
                0 => -a,
                1 => a,
                5 => -float(1),
                _ => float(1),
            },
            Float::CubeT => match face() {
                2 => float(1),
                3 => -float(1),
                _ => -a,
            },
        }
    }

    /// +0 counts as greater than -0.
    fn max(&self, a: f64, b: f64) -> f64 {
        match (a.is_nan(), b.is_nan()) {
            (false, false) => std::cmp::max_by(a, b, f64::total_cmp),
            _ if self.propagate_nan => f64::NAN,
            (true, _) => b,
            (_, true) => a,
        }
    }

    /// Which of the first three arguments has the largest magnitude. The later wins a tie.
    fn major_axis(&self) -> usize {
        let [x, y, z, _] = self.arguments.map(|argument| argument.float(Type::F32, 0).abs());
        if z >= x && z >= y { 2 } else { usize::from(y >= x) }
    }

    /// The face of a cube at which the first three arguments point.
    pub(super) fn cube_face(&self) -> u32 {
        let axis = self.major_axis();
        (2 * axis as u32 + u32::from(self.arguments[axis].float(Type::F32, 0) < 0.0)) << FACE_SHIFT
    }
}

/// A mantissa and an exponent. The mantissa's size is in [0.5, 1) or, `for_log`, in [0.75, 1.5).
/// Zero, infinity and NaN are their own mantissas.
pub(super) fn split(number: f64, for_log: bool) -> (f64, i32) {
    match libm::frexp(number) {
        _ if !number.is_normal() => (number, 0),
        (mantissa, exponent) if for_log && mantissa.abs() < 0.75 => (2.0 * mantissa, exponent - 1),
        parts => parts,
    }
}

/// `unrounded` is the float from which `fixed` was converted. It stands in where that failed.
fn exp2(fixed: i64, unrounded: f64) -> f64 {
    let fits = unrounded.abs() <= f64::from(i32::MAX);
    libm::exp2(scale(if fits { fixed as f64 } else { unrounded }, -EXP_FRACTION_BITS))
}

/// The factor that takes `mantissa - 1` to its binary logarithm.
fn log_quotient(mantissa: f64) -> f64 {
    if mantissa == 1.0 || mantissa == f64::INFINITY {
        LOG2_E
    } else {
        libm::log2(mantissa) / (mantissa - 1.0)
    }
}

/// The sine of so many 64ths of a turn, exactly zero at each half turn.
fn sine_table(steps: u32) -> f64 {
    let sine = libm::sin(f64::from(steps % 32) * (PI / 32.0));
    if steps & 32 == 0 { sine } else { 0.0 - sine }
}
