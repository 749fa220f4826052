//! Scalar floating-point operations, of both sizes.

use std::f64::consts::PI;
use std::ops::RangeInclusive;

use super::*;

const INFINITY: f64 = f64::INFINITY;
/// Zeros, ties, the least 16- and 32-bit denormals, large numbers and those that are none.
const EDGES: [f64; 16] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    -0.5,
    2.5,
    -3.5,
    6e-8,
    -1.4e-45,
    65504.0,
    -3e38,
    3e9,
    INFINITY,
    -INFINITY,
    f64::NAN,
];

/// How far a 32-bit result may be off. A 16-bit one may also be off by four of its last places.
#[derive(Clone, Copy)]
enum Tolerance {
    Relative(f64),
    /// Absolute for results below 1, and relative above.
    Absolute(f64),
}
use Tolerance::{Absolute, Relative};

fn arguments(numbers: &[f64], bits: Bits) -> Vec<Argument> {
    numbers.iter().map(|&number| (scalar(bits), vec![encode(number, bits)])).collect()
}

fn results(function: impl Function, numbers: &[f64], bits: Bits) -> Vec<f64> {
    let runs = run(function, scalar(bits), &arguments(numbers, bits));
    runs.iter().map(|words| decode(words[0], bits)).collect()
}

/// Seeded numbers in `ranges`, and every combination of their ends and of the round numbers within.
fn samples<const N: usize>(ranges: &[RangeInclusive<f64>; N], bits: Bits) -> Vec<[f64; N]> {
    let mut rng = rng();
    let marks = ranges.each_ref().map(|range| {
        let round = [-1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 3.0, 7.0].into_iter();
        round
            .filter(|x| range.contains(x))
            .chain([*range.start(), *range.end()])
            .collect::<Vec<_>>()
    });
    let seeded = (0..200).map(|_| ranges.clone().map(|range| rng.random_range(range)));
    let all = seeded.chain(combinations(marks.each_ref().map(Vec::as_slice)));
    all.map(|numbers| numbers.map(|number| nearest(number, bits))).collect()
}

/// Seeded numbers, and every combination of [`EDGES`].
fn with_edges<const N: usize>(bits: Bits) -> Vec<[f64; N]> {
    let edges = EDGES.map(|edge| nearest(edge, bits));
    [samples(&[const { -40.0..=40.0 }; N], bits), combinations([&edges[..]; N])].concat()
}

/// Equal as numbers, or both NaN.
fn same(a: f64, b: f64) -> bool {
    a == b || a.is_nan() && b.is_nan()
}

/// Checks that the result is the correctly rounded one.
#[track_caller]
fn exact<const N: usize>(function: impl Function, reference: impl Fn([f64; N]) -> f64) {
    for bits in SIZES {
        for numbers in with_edges(bits) {
            let expected = nearest(reference(numbers), bits);
            for got in results(function, &numbers, bits) {
                assert!(same(got, expected), "{function:?}{numbers:?} is {got}, not {expected}");
            }
        }
    }
}

#[track_caller]
fn close<const N: usize>(
    function: impl Function,
    ranges: [RangeInclusive<f64>; N],
    tolerance: Tolerance,
    reference: impl Fn([f64; N]) -> f64,
) {
    for (bits, rounding, least) in [(B32, 0.0, 1.2e-38), (B16, 4.0 / 1024.0, 6.2e-5)] {
        for numbers in samples(&ranges, bits) {
            let expected = reference(numbers);
            let allowed = match tolerance {
                Relative(share) => (share + rounding) * expected.abs().max(least),
                Absolute(error) => (error + rounding) * expected.abs().max(1.0),
            };
            for got in results(function, &numbers, bits) {
                let fine = same(got, nearest(expected, bits)) || (got - expected).abs() <= allowed;
                assert!(fine, "{function:?}{numbers:?} in {bits:?} is {got}, not {expected}");
            }
        }
    }
}

#[test]
fn basic_operations_are_correctly_rounded() {
    exact(Op::FNegate, |[a]| -a);
    exact(Op::FAdd, |[a, b]| a + b);
    exact(Op::FSub, |[a, b]| a - b);
    exact(Op::FMul, |[a, b]| a * b);
    exact(GLOp::FAbs, |[a]| a.abs());
    exact(GLOp::FSign, |[a]| if a.abs() > 0.0 { a.signum() } else { 0.0 });
    exact(GLOp::Round, |[a]| a.round_ties_even());
    exact(GLOp::RoundEven, |[a]| a.round_ties_even());
    exact(GLOp::Trunc, |[a]| a.trunc());
    exact(GLOp::Floor, |[a]| a.floor());
    exact(GLOp::Ceil, |[a]| a.ceil());
    exact(GLOp::Fract, |[a]| a - a.floor());
    exact(GLOp::Step, |[edge, a]| f64::from(a >= edge));
    for [min, max, clamp] in
        [[GLOp::FMin, GLOp::FMax, GLOp::FClamp], [GLOp::NMin, GLOp::NMax, GLOp::NClamp]]
    {
        exact(min, |[a, b]| a.min(b));
        exact(max, |[a, b]| a.max(b));
        exact(clamp, |[a, low, high]| a.max(low).min(high));
    }
}

#[test]
fn a_multiply_add_rounds_once() {
    for bits in SIZES {
        for [a, b, c] in with_edges(bits) {
            // Going through 64 bits would round a 32-bit result twice.
            let expected = match bits {
                B32 => (a as f32).mul_add(b as f32, c as f32).into(),
                _ => nearest(a.mul_add(b, c), bits),
            };
            for got in results(GLOp::Fma, &[a, b, c], bits) {
                assert!(same(got, expected), "{a} * {b} + {c} is {got}, not {expected}");
            }
        }
    }
}

#[test]
fn products_keep_the_sign_of_zero() {
    for bits in SIZES {
        let minus_zero = [encode(-0.0, bits)];
        assert_words(Op::FMul, scalar(bits), &arguments(&[0.0, -3.0], bits), &minus_zero);
        assert_words(Op::FNegate, scalar(bits), &arguments(&[0.0], bits), &minus_zero);
    }
}

#[test]
fn quotients_and_blends() {
    close(Op::FDiv, [-50.0..=50.0, -50.0..=50.0], Relative(2e-7), |[a, b]| a / b);
    close(GLOp::Radians, [-720.0..=720.0], Relative(2e-7), |[a]| a.to_radians());
    close(GLOp::Degrees, [-7.0..=7.0], Relative(2e-7), |[a]| a.to_degrees());
    let ends = -2.0..=2.0;
    close(GLOp::FMix, [ends.clone(), ends, 0.0..=1.0], Absolute(3e-7), |[a, b, t]| a + t * (b - a));
    close(GLOp::SmoothStep, [-1.0..=0.5, 1.0..=3.0, -2.0..=4.0], Absolute(5e-7), |[a, b, x]| {
        let t = ((x - a) / (b - a)).clamp(0.0, 1.0);
        t * t * (3.0 - 2.0 * t)
    });
    for bits in SIZES {
        assert_eq!(results(GLOp::FMix, &[60000.0, 0.0009765625, 1.0], bits), [0.0009765625; 4]);
        for [a, b] in combinations([&[7.25, -7.25, 0.5, 0.0], &[3.0, -3.0, 0.375]]) {
            assert_eq!(results(Op::FRem, &[a, b], bits), [a % b; 3]);
            assert_eq!(results(Op::FMod, &[a, b], bits), [(a % b + b) % b; 3]);
        }
    }
}

#[test]
fn powers_and_logarithms() {
    close(GLOp::Sqrt, [0.0..=1000.0], Relative(2e-7), |[a]| a.sqrt());
    close(GLOp::InverseSqrt, [0.0..=1000.0], Relative(2e-7), |[a]| a.sqrt().recip());
    close(GLOp::Exp2, [-140.0..=140.0], Relative(2e-7), |[a]| a.exp2());
    close(GLOp::Exp, [-20.0..=20.0], Relative(2e-6), |[a]| a.exp());
    for range in [0.0..=2.0, 1e-30..=6e4] {
        close(GLOp::Log2, [range.clone()], Relative(3e-7), |[a]| a.log2());
        close(GLOp::Log, [range], Relative(3e-7), |[a]| a.ln());
    }
    close(GLOp::Pow, [0.01..=8.0, -4.0..=8.0], Relative(5e-6), |[a, b]| a.powf(b));
    close(GLOp::Pow, [0.0..=1.0, 0.1..=64.0], Absolute(5e-6), |[a, b]| a.powf(b));
}

#[test]
fn trigonometry() {
    for range in [-PI..=PI, -100.0..=100.0] {
        close(GLOp::Sin, [range.clone()], Absolute(3e-5), |[a]| a.sin());
        close(GLOp::Cos, [range], Absolute(3e-5), |[a]| a.cos());
    }
    close(GLOp::Tan, [-1.5..=1.5], Absolute(5e-4), |[a]| a.tan());
    close(GLOp::Asin, [-1.0..=1.0], Relative(1.5e-4), |[a]| a.asin());
    close(GLOp::Acos, [-1.0..=1.0], Relative(1e-4), |[a]| a.acos());
    close(GLOp::Atan, [-20.0..=20.0], Relative(1.5e-4), |[a]| a.atan());
    close(GLOp::Atan2, [-9.0..=9.0, -9.0..=9.0], Relative(1.5e-4), |[y, x]| y.atan2(x));
    close(GLOp::Sinh, [-10.0..=10.0], Absolute(2e-6), |[a]| a.sinh());
    close(GLOp::Cosh, [-10.0..=10.0], Relative(2e-6), |[a]| a.cosh());
    close(GLOp::Tanh, [-4.0..=4.0], Absolute(3e-7), |[a]| a.tanh());
    close(GLOp::Asinh, [-50.0..=50.0], Absolute(5e-7), |[a]| a.asinh());
    close(GLOp::Acosh, [1.0..=50.0], Absolute(5e-7), |[a]| a.acosh());
    close(GLOp::Atanh, [-1.0..=1.0], Absolute(5e-7), |[a]| a.atanh());
}

#[test]
fn elementary_functions_have_their_limits() {
    use GLOp::*;
    type Reference = fn(f64) -> f64;
    let functions: [(GLOp, Reference); 9] = [
        (Sqrt, f64::sqrt),
        (Exp, f64::exp),
        (Exp2, f64::exp2),
        (Log, f64::ln),
        (Log2, f64::log2),
        (Sinh, f64::sinh),
        (Cosh, f64::cosh),
        (Tanh, f64::tanh),
        (Asinh, f64::asinh),
    ];
    for ((function, reference), bits) in functions.into_iter().flat_map(|f| SIZES.map(|b| (f, b))) {
        for a in [0.0, INFINITY, -INFINITY, f64::NAN] {
            // Roots and logarithms of negative numbers are undefined.
            if a < 0.0 && reference(a).is_nan() {
                continue;
            }
            for got in results(function, &[a], bits) {
                assert!(same(got, reference(a)), "{function:?}({a}) is {got}");
            }
        }
    }
}

#[test]
fn comparisons_are_ordered_or_unordered() {
    #[track_caller]
    fn check<const N: usize>(op: Op, holds: impl Fn([f64; N]) -> bool) {
        for bits in SIZES {
            for numbers in with_edges(bits) {
                let truth = if holds(numbers) { u32::MAX } else { 0 };
                assert_words(op, scalar(B32), &arguments(&numbers, bits), &[truth]);
            }
        }
    }
    type Test = fn(&f64, &f64) -> bool;
    let tests: [(Op, Op, Test); 6] = [
        (Op::FOrdEqual, Op::FUnordEqual, f64::eq),
        (Op::FOrdNotEqual, Op::FUnordNotEqual, f64::ne),
        (Op::FOrdLessThan, Op::FUnordLessThan, f64::lt),
        (Op::FOrdGreaterThan, Op::FUnordGreaterThan, f64::gt),
        (Op::FOrdLessThanEqual, Op::FUnordLessThanEqual, f64::le),
        (Op::FOrdGreaterThanEqual, Op::FUnordGreaterThanEqual, f64::ge),
    ];
    for (ordered, unordered, test) in tests {
        check(ordered, |[a, b]| !a.is_nan() && !b.is_nan() && test(&a, &b));
        check(unordered, |[a, b]| a.is_nan() || b.is_nan() || test(&a, &b));
    }
    check(Op::IsNan, |[a]| a.is_nan());
    check(Op::IsInf, |[a]| a.is_infinite());
}

#[test]
fn floats_come_apart_and_go_together_again() {
    for bits in SIZES {
        for [a] in with_edges(bits).into_iter().filter(|[a]| a.is_finite()) {
            for words in run(GLOp::ModfStruct, scalar(bits), &arguments(&[a], bits)) {
                assert_eq!(
                    [decode(words[0], bits), decode(words[1], bits)],
                    [a.fract(), a.trunc()]
                );
            }
            let (mantissa, exponent) = libm::frexp(a);
            for words in run(GLOp::FrexpStruct, scalar(bits), &arguments(&[a], bits)) {
                assert_eq!((decode(words[0], bits), words[1] as i32), (mantissa, exponent));
            }
            for exponent_bits in SIZES {
                let mut parts = arguments(&[mantissa], bits);
                parts.push((scalar(exponent_bits), vec![exponent as u32]));
                assert_words(GLOp::Ldexp, scalar(bits), &parts, &[encode(a, bits)]);
            }
        }
    }
}

#[test]
fn conversions_from_floats() {
    for (from, to) in SIZES.into_iter().flat_map(|from| SIZES.map(|to| (from, to))) {
        for [a] in with_edges(from).into_iter().filter(|[a]| !a.is_nan()) {
            let argument = arguments(&[a], from);
            assert_words(Op::FConvert, scalar(to), &argument, &[encode(a, to)]);
            assert_words(Op::ConvertFToS, scalar(to), &argument, &[a as i32 as u32]);
            assert_words(Op::ConvertFToU, scalar(to), &argument, &[a as u32]);
        }
    }
    for [a] in with_edges(B32) {
        let half = f16::from_f64(a);
        let expected = if half.is_finite() && !half.is_normal() { 0.0 } else { half.into() };
        assert!(results(Op::QuantizeToF16, &[a], B32).iter().all(|&got| same(got, expected)));
    }
}

/// The simulator has each lane of a quad hold the bits of the lane before it, plus 0x20002.
#[test]
fn derivatives_subtract_neighbouring_lanes() {
    use Op::*;
    for (bits, step) in [(B32, 0x20002), (B16, 2)] {
        let [x, y] = [1, 2].map(|lane| decode(encode(-3.0, bits) + lane * step, bits) + 3.0);
        for (ops, expected) in [
            ([DPdx, DPdxFine, DPdxCoarse], x),
            ([DPdy, DPdyFine, DPdyCoarse], y),
            ([Fwidth, FwidthFine, FwidthCoarse], x.abs() + y.abs()),
        ] {
            for op in ops {
                assert_eq!(results(op, &[-3.0], bits), [expected, 0.0], "{op:?}");
            }
        }
    }
}
