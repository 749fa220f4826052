//! Runs each selected sequence in the simulator, and compares it with Rust's own arithmetic.

mod float;
mod integer;
mod linear;

use half::f16;
use rabench_mali_ir::ir;
use rabench_mali_ir::ir::{Isa, Program, Stage};
use rabench_mali_ir::sim::{Environment, Inputs, Origin, Results, Word, execute};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Bits::{B16, B32};
use super::*;
use crate::builder::Scalar;

const SIZES: [Bits; 2] = [B32, B16];
/// What lies beside a 16-bit operand, and must not matter.
const JUNK: u32 = 0xdead_0000;

trait Function: Copy + Debug {
    fn emit(self, _: &mut Builder, _: Shape, _: &[Operand]) -> Option<Result<Scalars>>;
}

impl Function for Op {
    fn emit(self, b: &mut Builder, to: Shape, from: &[Operand]) -> Option<Result<Scalars>> {
        core(b, self, to, from)
    }
}

impl Function for GLOp {
    fn emit(self, b: &mut Builder, to: Shape, from: &[Operand]) -> Option<Result<Scalars>> {
        glsl(b, self, to, from)
    }
}

fn rng() -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(450)
}

fn vector(bits: Bits, rows: usize) -> Shape {
    Shape { bits, rows, columns: 1 }
}

fn scalar(bits: Bits) -> Shape {
    vector(bits, 1)
}

fn mask(bits: Bits) -> u32 {
    if bits == B32 { u32::MAX } else { 0xffff }
}

fn encode(number: f64, bits: Bits) -> u32 {
    if bits == B32 { (number as f32).to_bits() } else { f16::from_f64(number).to_bits().into() }
}

fn decode(word: u32, bits: Bits) -> f64 {
    if bits == B32 { f32::from_bits(word).into() } else { f16::from_bits(word as u16).into() }
}

/// The nearest float of `bits`.
fn nearest(number: f64, bits: Bits) -> f64 {
    decode(encode(number, bits), bits)
}

type Argument = (Shape, Vec<u32>);

/// Selects `function` for arguments of which the first `variables` are uniforms, and the others
/// constants.
fn compile(
    function: impl Function,
    result: Shape,
    arguments: &[Argument],
    variables: usize,
) -> (Program, Scalars, Inputs) {
    let (mut builder, mut inputs) = (Builder::new(Stage::Fragment, Isa::Bifrost), Inputs::new(0));
    let mut slot = 0;
    let mut operand = |(index, (shape, words)): (usize, &Argument)| {
        let source = |word| {
            let word = word & mask(shape.bits) | JUNK & !mask(shape.bits);
            slot += 1;
            inputs.set(Origin::Uniform, 2 * u64::from(slot), [word]);
            if index < variables { Scalar::uniform(slot, false) } else { Scalar::constant(word) }
        };
        Operand { shape: *shape, scalars: words.iter().copied().map(source).collect() }
    };
    let operands: Vec<_> = arguments.iter().enumerate().map(&mut operand).collect();
    let scalars = function.emit(&mut builder, result, &operands).unwrap().unwrap();
    builder.program.validate().unwrap();
    (builder.program, scalars, inputs)
}

/// The results with no operand constant, with only the last, and so on up to all.
fn run(function: impl Function, result: Shape, arguments: &[Argument]) -> Vec<Vec<u32>> {
    let run = |variables| {
        let (program, scalars, inputs) = compile(function, result, arguments, variables);
        let mut environment = Environment::new(&inputs);
        let (mut values, mut results) = (Vec::<Word>::new(), Results::new());
        for instruction in program.instructions() {
            assert_encodable(instruction);
            let read = |_, value: ir::Value, _| values[value.index()];
            execute(instruction, read, &mut environment, &mut results);
            values.extend(results.iter().copied());
        }
        let word = |scalar: &Scalar| {
            assert_eq!(*scalar, Scalar::new(scalar.operand), "{function:?} leaves a modifier");
            let direct = || environment.operand(&scalar.operand);
            scalar.variable().map_or_else(direct, |value| values[value.index()]).bits().unwrap()
        };
        scalars.iter().map(word).collect()
    };
    (0..=arguments.len()).rev().map(run).collect()
}

/// The simulator obeys any modifier, even one that the hardware has no bit for.
fn assert_encodable(instruction: &ir::Instruction<ir::Value>) {
    let info = instruction.info();
    let inverts = if info.name.contains("SHIFT_") { 0b10 } else { 0 };
    for (index, source) in instruction.sources.iter().enumerate() {
        assert!(!source.abs || info.abs_sources >> index & 1 == 1, "{instruction:?}");
        assert!(!source.neg || (info.neg_sources | inverts) >> index & 1 == 1, "{instruction:?}");
    }
    assert!(instruction.modifiers.clamp().is_none() || info.clamp, "{instruction:?}");
}

/// Checks that the results are `expected`, in as many bits as `result` has.
#[track_caller]
fn assert_words(function: impl Function, result: Shape, arguments: &[Argument], expected: &[u32]) {
    let cut = |words: &[u32]| words.iter().map(|word| word & mask(result.bits)).collect::<Vec<_>>();
    for words in run(function, result, arguments) {
        assert_eq!(cut(&words), cut(expected), "{function:?} of {arguments:x?}");
    }
}

/// Every way to take one element of each list.
fn combinations<T: Copy + Default, const N: usize>(lists: [&[T]; N]) -> Vec<[T; N]> {
    let combination = |mut number: usize| {
        lists.map(|list| {
            let element = list[number % list.len()];
            number /= list.len();
            element
        })
    };
    (0..lists.iter().map(|list| list.len()).product()).map(combination).collect()
}

#[test]
fn common_sequences_are_as_short_as_mesas() {
    fn length(function: impl Function, shape: Shape, operands: &[u32], variables: usize) -> usize {
        let arguments: Vec<_> = operands.iter().map(|&word| (shape, vec![word])).collect();
        compile(function, shape, &arguments, variables).0.instructions().count()
    }
    use GLOp::*;
    let lengths = [(Exp2, 3), (Exp, 3), (Log2, 5), (Sin, 9), (Cos, 9), (Sqrt, 2), (Fract, 2)];
    for (function, expected) in lengths {
        assert_eq!(length(function, scalar(B32), &[0], 1), expected, "{function:?}");
    }
    let [one, four] = [1.0, 4.0].map(f32::to_bits);
    assert_eq!(length(Pow, scalar(B32), &[0, 0], 2), 8);
    assert_eq!(length(Pow, scalar(B32), &[0, four], 1), 2);
    assert_eq!(length(FClamp, scalar(B32), &[0, 0, one], 1), 1);
    assert_eq!(length(Op::FDiv, scalar(B32), &[0, four], 1), 1);
    assert_eq!(length(Op::UDiv, scalar(B32), &[0, 8], 1), 1);
    assert_eq!(length(Op::UDiv, scalar(B32), &[0, 10], 1), 9);
    assert_eq!(length(Op::SMod, scalar(B32), &[0, 8], 1), 1);
}

#[test]
fn only_pointers_doubles_and_a_reserved_number_are_left_out_of_glsl() {
    use GLOp::*;
    let functions = (0..100).filter_map(GLOp::from_u32);
    let left_out: Vec<_> = functions.filter(|&op| glsl_set::selector(op).is_none()).collect();
    let interpolations = [InterpolateAtCentroid, InterpolateAtSample, InterpolateAtOffset];
    let others = [Modf, IMix, Frexp, PackDouble2x32, UnpackDouble2x32];
    assert_eq!(left_out, [&others[..], &interpolations].concat());
}

#[test]
fn operands_that_do_not_fit_give_an_error_and_never_a_panic() {
    fn try_shapes(function: impl Function) {
        let mut rng = rng();
        let mut emit = |count| {
            let mut shape = || Shape {
                bits: SIZES[rng.random_range(0..2)],
                rows: [0, 1, 1, 2, 2, 3, 4, 5][rng.random_range(0..8)],
                columns: [0, 1, 1, 1, 1, 2, 3][rng.random_range(0..7)],
            };
            let operand = |shape: Shape| Operand {
                shape,
                scalars: Scalars::from_elem(Scalar::DONT_CARE, shape.rows * shape.columns),
            };
            let operands: Vec<_> = (0..count).map(|_| operand(shape())).collect();
            function
                .emit(&mut Builder::new(Stage::Fragment, Isa::Bifrost), shape(), &operands)
                .unwrap()
        };
        for count in (0..=5).cycle().take(1200) {
            let fails = emit(count).is_err();
            assert!(fails || (1..=4).contains(&count), "{function:?} takes {count} operands");
        }
    }
    (0..400).filter_map(Op::from_u32).filter(|&op| is_arithmetic(op)).for_each(try_shapes);
    let functions = (0..100).filter_map(GLOp::from_u32);
    functions.filter(|&op| glsl_set::selector(op).is_some()).for_each(try_shapes);
}
