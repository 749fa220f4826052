//! Instructions that work on each subword: their modifiers, comparisons, selects and conversions.

use std::cmp::Ordering;

use super::meaning::{Operation, Test};
use super::rounding::{encode, to_whole};
use super::subwords::{Argument, Class, Type};
use crate::ir::{Clamp, Comparison, Field, Instruction, Modifier, MuxTest, NanRule, Round, Truth};

/// An instruction's modifiers, decoded, with its arguments.
#[derive(Clone, Copy)]
pub(super) struct Computation {
    pub ty: Type,
    pub arguments: [Argument; 4],
    /// The `index` field, which `FADD_IMM` and `IADD_IMM` add.
    pub immediate: Argument,
    pub round: Option<Round>,
    clamp: Option<Clamp>,
    comparison: Comparison,
    truth: Truth,
    mux: MuxTest,
    flush_to_zero: bool,
    invert: bool,
    /// The first bit of the half that it writes, if it writes only one.
    half: Option<u8>,
    pub propagate_nan: bool,
    pub saturate: bool,
    pub arithmetic_shift: bool,
    pub mask_count: bool,
    pub log: bool,
}

impl Computation {
    /// With arguments of zero. `None` if a modifier has no model.
    #[inline]
    pub fn new<V>(instruction: &Instruction<V>, ty: Type) -> Option<Self> {
        let mut this = Self {
            ty,
            arguments: [Argument::ZERO; 4],
            immediate: Argument::plain(instruction.immediates.get(Field::Index).unwrap_or(0)),
            round: None,
            clamp: None,
            comparison: Comparison::Eq,
            truth: Truth::Integer,
            mux: MuxTest::IntZero,
            flush_to_zero: false,
            invert: false,
            half: None,
            propagate_nan: false,
            saturate: false,
            arithmetic_shift: false,
            mask_count: false,
            log: false,
        };
        for modifier in instruction.modifiers.iter() {
            match modifier {
                Modifier::Round(round) => this.round = Some(round),
                Modifier::Clamp(clamp) => this.clamp = Some(clamp),
                Modifier::Comparison(comparison) if comparison != Comparison::Total => {
                    this.comparison = comparison;
                }
                Modifier::Truth(truth) => this.truth = truth,
                Modifier::MuxTest(mux) => this.mux = mux,
                Modifier::FlushToZero => this.flush_to_zero = true,
                Modifier::LowHalf => this.half = Some(0),
                Modifier::HighHalf => this.half = Some(16),
                Modifier::NotResult => this.invert = true,
                Modifier::NanRule(NanRule::Propagate) => this.propagate_nan = true,
                Modifier::Saturate | Modifier::SaturateFlag => this.saturate = true,
                Modifier::Arithmetic => this.arithmetic_shift = true,
                Modifier::Mask => this.mask_count = true,
                Modifier::Log => this.log = true,
                Modifier::SignExtend => this.ty.class = Class::Signed,
                Modifier::NanRule(NanRule::Suppress) | Modifier::ZeroExtend | Modifier::Flow(_) => {
                }
                Modifier::Precise | Modifier::Atomic(_) => {}
                _ => return None,
            }
        }
        Some(this)
    }

    /// The result of `operation`. Bits outside its subwords are zero.
    #[inline]
    pub fn word(&self, operation: Operation) -> u32 {
        let mut word = 0;
        for subword in 0..self.ty.subwords {
            word |= (self.subword(operation, subword) & self.ty.mask()) << self.ty.shift(subword);
        }
        let word = if self.invert { !word } else { word };
        match self.half {
            None => word,
            Some(shift) if self.narrows(operation) => word << shift,
            Some(shift) => word & 0xffff << shift,
        }
    }

    /// Whether `operation` rounds a 32-bit float to the half that it writes.
    #[inline]
    fn narrows(&self, operation: Operation) -> bool {
        self.half.is_some() && self.ty == Type::F32 && matches!(operation, Operation::Float(_))
    }

    #[inline]
    fn subword(&self, operation: Operation, subword: u8) -> u32 {
        let [a, b, ..] = self.arguments;
        let integer = |source: usize| self.arguments[source].integer(self.ty, subword);
        match operation {
            Operation::Float(float) => {
                let bits = if self.narrows(operation) { 16 } else { self.ty.bits };
                self.encode(self.float(float, subword), bits)
            }
            Operation::Integer(operation) => self.integer(operation, subword) as u32,
            Operation::Convert(from) => self.convert(from, subword),
            Operation::Compare(logic) => {
                let truth = if self.compare(a, b, subword) { self.true_value() } else { 0 };
                logic.map_or(truth, |logic| logic.apply(truth.into(), integer(2)) as u32)
            }
            Operation::Select => integer(if self.compare(a, b, subword) { 2 } else { 3 }) as u32,
            Operation::Mux => {
                let (test, sign) = (integer(2), 1 << (self.ty.bits - 1));
                let from_first = match self.mux {
                    MuxTest::IntZero => -i64::from(test == 0),
                    MuxTest::FloatZero => -i64::from(test & !sign == 0),
                    MuxTest::Negative => -i64::from(test & sign != 0),
                    MuxTest::Bit => test,
                };
                (integer(0) & from_first | integer(1) & !from_first) as u32
            }
        }
    }

    /// Whether a branch is taken or a discard happens.
    #[inline]
    pub fn holds(&self, test: Test) -> bool {
        let [a, b, ..] = self.arguments;
        match test {
            Test::Always => true,
            Test::Pair => self.compare(a, b, 0),
            Test::Zero => self.compare(a, Argument::ZERO, 0),
            Test::NonZero => a.integer(self.ty, 0) != 0,
        }
    }

    fn compare(&self, a: Argument, b: Argument, subword: u8) -> bool {
        use Ordering::{Equal, Greater, Less};
        let order = match self.ty.class {
            Class::Float => a.float(self.ty, subword).partial_cmp(&b.float(self.ty, subword)),
            _ => Some(a.integer(self.ty, subword).cmp(&b.integer(self.ty, subword))),
        };
        match self.comparison {
            Comparison::Eq => order == Some(Equal),
            Comparison::Ne => order != Some(Equal),
            Comparison::Lt => order == Some(Less),
            Comparison::Gt => order == Some(Greater),
            Comparison::Le => matches!(order, Some(Less | Equal)),
            Comparison::Ge => matches!(order, Some(Greater | Equal)),
            Comparison::OrderedNe => matches!(order, Some(Less | Greater)),
            Comparison::Total => unreachable!("`new` refuses it"),
        }
    }

    fn true_value(&self) -> u32 {
        match self.truth {
            Truth::AllOnes => u32::MAX,
            Truth::Integer => 1,
            Truth::Float => encode(1.0, self.ty.bits, None),
        }
    }

    /// A float that is out of an integer's range saturates, and NaN gives zero.
    fn convert(&self, from: Type, subword: u8) -> u32 {
        let number = match from.class {
            Class::Float => self.arguments[0].float(from, subword),
            _ => self.arguments[0].integer(from, subword) as f64,
        };
        match self.ty.class {
            Class::Float => self.encode(number, self.ty.bits),
            _ => self.ty.saturate(to_whole(number, self.round) as i64) as u32,
        }
    }

    /// Clamps, and rounds to `size` bits. NaN, and -0 at a bound of zero, give the lower bound.
    #[inline]
    fn encode(&self, number: f64, size: u8) -> u32 {
        let within = |low: f64, high| if number > low { number.min(high) } else { low };
        let clamped = match self.clamp {
            None => number,
            Some(Clamp::ZeroToOne) => within(0.0, 1.0),
            Some(Clamp::MinusOneToOne) => within(-1.0, 1.0),
            Some(Clamp::Positive) => within(0.0, f64::INFINITY),
        };
        let bits = encode(clamped, size, self.round);
        let (sign, least_normal) = if size == 16 { (1 << 15, 1 << 10) } else { (1 << 31, 1 << 23) };
        if self.flush_to_zero && bits & !sign < least_normal { bits & sign } else { bits }
    }
}
