//! Integers of both sizes, truth values and packed words. Every result here is exact.

use super::*;

const EDGES: [u32; 16] = [
    0,
    1,
    2,
    3,
    7,
    10,
    641,
    0x7fff,
    0x8000,
    0xffff,
    0x1_0001,
    0x7fff_ffff,
    0x8000_0000,
    0x8000_0001,
    0xffff_fff9,
    0xffff_ffff,
];

/// A word, read both ways.
#[derive(Clone, Copy)]
struct Number {
    signed: i128,
    unsigned: i128,
    bits: u32,
}

impl Number {
    fn new(word: u32, bits: Bits) -> Self {
        let signed = if bits == B32 { (word as i32).into() } else { (word as i16).into() };
        Self { signed, unsigned: (word & mask(bits)).into(), bits: mask(bits).count_ones() }
    }
}

/// Seeded words of every magnitude and either sign, and every combination of [`EDGES`].
fn samples<const N: usize>() -> Vec<[u32; N]> {
    let mut rng = rng();
    let mut word = || (rng.random::<i32>() >> rng.random_range(0..32)) as u32;
    (0..500).map(|_| [(); N].map(|()| word())).chain(combinations([&EDGES[..]; N])).collect()
}

/// `reference` gives `None` where the result is undefined.
#[track_caller]
fn check_members<const N: usize, const M: usize>(
    function: impl Function,
    result: fn(Bits) -> Shape,
    samples: &[[u32; N]],
    reference: impl Fn([Number; N]) -> Option<[i128; M]>,
) {
    for (bits, words) in samples.iter().flat_map(|words| SIZES.map(|bits| (bits, words))) {
        if let Some(expected) = reference(words.map(|word| Number::new(word, bits))) {
            let arguments = words.map(|word| (scalar(bits), vec![word]));
            assert_words(function, result(bits), &arguments, &expected.map(|it| it as u32));
        }
    }
}

#[track_caller]
fn check<const N: usize>(function: impl Function, reference: impl Fn([Number; N]) -> i128) {
    check_members(function, scalar, &samples(), |numbers| Some([reference(numbers)]));
}

#[test]
fn arithmetic_wraps() {
    check(Op::SNegate, |[a]| -a.signed);
    check(Op::IAdd, |[a, b]| a.signed + b.signed);
    check(Op::ISub, |[a, b]| a.signed - b.signed);
    check(Op::IMul, |[a, b]| a.signed * b.signed);
    check(GLOp::SAbs, |[a]| a.signed.abs());
    check(GLOp::SSign, |[a]| a.signed.signum());
    check(GLOp::SMin, |[a, b]| a.signed.min(b.signed));
    check(GLOp::SMax, |[a, b]| a.signed.max(b.signed));
    check(GLOp::UMin, |[a, b]| a.unsigned.min(b.unsigned));
    check(GLOp::UMax, |[a, b]| a.unsigned.max(b.unsigned));
    check(GLOp::SClamp, |[a, low, high]| a.signed.max(low.signed).min(high.signed));
    check(GLOp::UClamp, |[a, low, high]| a.unsigned.max(low.unsigned).min(high.unsigned));
}

#[test]
fn extended_arithmetic_keeps_what_overflows() {
    let wide = |op, whole: fn(Number, Number) -> i128| {
        check_members(op, scalar, &samples(), |[a, b]| Some([whole(a, b), whole(a, b) >> a.bits]));
    };
    wide(Op::IAddCarry, |a, b| a.unsigned + b.unsigned);
    wide(Op::UMulExtended, |a, b| a.unsigned * b.unsigned);
    wide(Op::SMulExtended, |a, b| a.signed * b.signed);
    check_members(Op::ISubBorrow, scalar, &samples(), |[a, b]| {
        Some([a.unsigned - b.unsigned, (a.unsigned < b.unsigned).into()])
    });
}

#[test]
fn division_is_exact_by_variables_and_by_constants() {
    // An inexact reciprocal shows first around the largest multiples of the divisor.
    let mut pairs = samples::<2>();
    let divisors = (1..40).chain(samples().into_iter().map(|[d]| d).take(150)).filter(|&d| d > 0);
    for d in divisors {
        let multiples = [u32::MAX, i32::MAX as u32].map(|limit| limit / d * d);
        pairs.extend(multiples.iter().flat_map(|&n| [[n, d], [n.wrapping_sub(1), d]]));
    }
    let divide = |op, reference: fn(Number, Number) -> i128| {
        check_members(op, scalar, &pairs, |[n, d]| (d.unsigned != 0).then(|| [reference(n, d)]));
    };
    divide(Op::UDiv, |n, d| n.unsigned / d.unsigned);
    divide(Op::UMod, |n, d| n.unsigned % d.unsigned);
    divide(Op::SDiv, |n, d| n.signed / d.signed);
    divide(Op::SRem, |n, d| n.signed % d.signed);
    divide(Op::SMod, |n, d| (n.signed % d.signed + d.signed) % d.signed);
}

#[test]
fn bits_are_combined_and_counted() {
    let highest = |number: i128| number.checked_ilog2().map_or(-1, i128::from);
    check(Op::Not, |[a]| !a.signed);
    check(Op::BitwiseAnd, |[a, b]| a.signed & b.signed);
    check(Op::BitwiseOr, |[a, b]| a.signed | b.signed);
    check(Op::BitwiseXor, |[a, b]| a.signed ^ b.signed);
    check(Op::BitCount, |[a]| a.unsigned.count_ones().into());
    check(Op::BitReverse, |[a]| a.unsigned.reverse_bits() >> (128 - a.bits));
    check(GLOp::FindILsb, |[a]| if a.signed == 0 { -1 } else { a.signed.trailing_zeros().into() });
    check(GLOp::FindUMsb, |[a]| highest(a.unsigned));
    check(GLOp::FindSMsb, |[a]| highest(a.signed.max(!a.signed)));
}

#[test]
fn shifts_and_fields() {
    let words = [0x9e37_79b9, 0x61c8_8647];
    let (all, some) = (Vec::from_iter(0..=32), [0, 1, 5, 8, 15, 16, 17, 27, 31, 32]);
    let shift = |op, reference: fn(Number, i128) -> i128| {
        check_members(op, scalar, &combinations([&words, &all]), |[a, by]| {
            (by.unsigned < a.bits.into()).then(|| [reference(a, by.unsigned)])
        });
    };
    shift(Op::ShiftLeftLogical, |a, by| a.unsigned << by);
    shift(Op::ShiftRightLogical, |a, by| a.unsigned >> by);
    shift(Op::ShiftRightArithmetic, |a, by| a.signed >> by);

    let field = |at: Number, count: Number| {
        let fits = at.unsigned + count.unsigned <= at.bits.into();
        fits.then_some(((1 << count.unsigned) - 1) << at.unsigned)
    };
    let fields = combinations([&words, &some, &some]);
    check_members(Op::BitFieldUExtract, scalar, &fields, |[a, at, count]| {
        Some([(a.unsigned & field(at, count)?) >> at.unsigned])
    });
    check_members(Op::BitFieldSExtract, scalar, &fields, |[a, at, count]| {
        let (bits, range) = ((a.unsigned & field(at, count)?) >> at.unsigned, 1 << count.unsigned);
        Some([if 2 * bits >= range { bits - range } else { bits }])
    });
    let insertions = combinations([&words, &words, &some, &some]);
    check_members(Op::BitFieldInsert, scalar, &insertions, |[base, new, at, count]| {
        let field = field(at, count)?;
        Some([base.unsigned & !field | new.unsigned << at.unsigned & field])
    });
}

#[test]
fn comparisons_give_all_ones() {
    let compare = |op, holds: fn(Number, Number) -> bool| {
        let truth = |_| scalar(B32);
        check_members(op, truth, &samples(), |[a, b]| Some([-i128::from(holds(a, b))]));
    };
    compare(Op::IEqual, |a, b| a.signed == b.signed);
    compare(Op::INotEqual, |a, b| a.signed != b.signed);
    compare(Op::SLessThan, |a, b| a.signed < b.signed);
    compare(Op::SGreaterThan, |a, b| a.signed > b.signed);
    compare(Op::SLessThanEqual, |a, b| a.signed <= b.signed);
    compare(Op::SGreaterThanEqual, |a, b| a.signed >= b.signed);
    compare(Op::ULessThan, |a, b| a.unsigned < b.unsigned);
    compare(Op::UGreaterThan, |a, b| a.unsigned > b.unsigned);
    compare(Op::ULessThanEqual, |a, b| a.unsigned <= b.unsigned);
    compare(Op::UGreaterThanEqual, |a, b| a.unsigned >= b.unsigned);
}

#[test]
fn logic_follows_its_truth_tables() {
    let truths = |truths: &[bool]| -> Argument {
        let words = truths.iter().map(|&truth| if truth { u32::MAX } else { 0 });
        (vector(B32, truths.len()), words.collect())
    };
    let check = |op, arguments: &[Argument], expected| {
        let (shape, words) = truths(&[expected]);
        assert_words(op, shape, arguments, &words);
    };
    for [a, b, c] in combinations([&[false, true][..]; 3]) {
        let pair = [truths(&[a]), truths(&[b])];
        check(Op::LogicalNot, &pair[..1], !a);
        check(Op::LogicalAnd, &pair, a && b);
        check(Op::LogicalOr, &pair, a || b);
        check(Op::LogicalEqual, &pair, a == b);
        check(Op::LogicalNotEqual, &pair, a != b);
        check(Op::Any, &[truths(&[a, b, c])], a || b || c);
        check(Op::All, &[truths(&[a, b, c])], a && b && c);
    }
}

#[test]
fn conversions_from_integers() {
    for [word] in samples() {
        for (from, to) in SIZES.into_iter().flat_map(|from| SIZES.map(|to| (from, to))) {
            let (a, argument) = (Number::new(word, from), [(scalar(from), vec![word])]);
            assert_words(Op::SConvert, scalar(to), &argument, &[a.signed as u32]);
            assert_words(Op::UConvert, scalar(to), &argument, &[a.unsigned as u32]);
            assert_words(Op::ConvertSToF, scalar(to), &argument, &[encode(a.signed as f64, to)]);
            assert_words(Op::ConvertUToF, scalar(to), &argument, &[encode(a.unsigned as f64, to)]);
        }
        let (pair, halves) = (vector(B16, 2), vec![word, word >> 16]);
        assert_words(Op::Bitcast, scalar(B32), &[(scalar(B32), vec![word])], &[word]);
        assert_words(Op::Bitcast, pair, &[(scalar(B32), vec![word])], &halves);
        assert_words(Op::Bitcast, scalar(B32), &[(pair, halves)], &[word]);
    }
}

/// Unpacking may be off by a last place.
#[test]
fn normalised_numbers_are_packed_and_unpacked() {
    use GLOp::*;
    let mut rng = rng();
    for (pack, unpack, count, low, unit) in [
        (PackUnorm4x8, UnpackUnorm4x8, 4, 0.0, 255.0),
        (PackSnorm4x8, UnpackSnorm4x8, 4, -1.0, 127.0),
        (PackUnorm2x16, UnpackUnorm2x16, 2, 0.0, 65535.0),
        (PackSnorm2x16, UnpackSnorm2x16, 2, -1.0, 32767.0_f32),
    ] {
        let (shape, size) = (vector(B32, count), 32 / count);
        for [word] in samples() {
            let numbers: Vec<f32> = (0..count).map(|_| rng.random_range(-1.2..1.2)).collect();
            let packed = numbers.iter().rev().fold(0, |word, number| {
                let whole = (number.clamp(low, 1.0) * unit).round_ties_even() as i32;
                word << size | whole as u32 & ((1 << size) - 1)
            });
            let words = numbers.into_iter().map(f32::to_bits).collect();
            assert_words(pack, scalar(B32), &[(shape, words)], &[packed]);

            let runs = run(unpack, shape, &[(scalar(B32), vec![word])]);
            for (index, &got) in runs.iter().flat_map(|words| words.iter().enumerate()) {
                let (top, spare) = (word << (32 - size * (index + 1)), 32 - size);
                let whole = if low < 0.0 { top as i32 >> spare } else { (top >> spare) as i32 };
                let expected = (whole as f32 / unit).max(-1.0);
                assert!(got.abs_diff(expected.to_bits()) <= 1, "{unpack:?} of {word:#x}");
            }
        }
    }
}

#[test]
fn halves_are_packed_and_unpacked() {
    let pair = vector(B32, 2);
    for numbers in combinations([&[0.0, -0.1, 1e-7, 1000.3, 1e9][..]; 2]) {
        let [low, high] = numbers.map(|number| encode(number, B16));
        let (singles, word) = (numbers.map(|number| encode(number, B32)), low | high << 16);
        assert_words(GLOp::PackHalf2x16, scalar(B32), &[(pair, singles.into())], &[word]);
        let widened = [low, high].map(|half| encode(decode(half, B16), B32));
        assert_words(GLOp::UnpackHalf2x16, pair, &[(scalar(B32), vec![word])], &widened);
    }
}
