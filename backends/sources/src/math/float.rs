//! Operations that floats of both sizes have.

use half::f16;
use rabench_mali_ir::ir::{
    Clamp, Comparison, Instruction, Modifier, NanRule, Opcode, Round, Special, Swizzle, Truth,
    Value,
};

use super::{Bits, known};
use crate::builder::{Builder, Scalar, instruction};

/// Emits arithmetic on floats of one size. A 16-bit one is in both halves of a `v2f16` opcode,
/// until `pair` gives it a partner.
/// Operands may be negated in place; results are plain.
pub(crate) struct Floats<'a> {
    pub builder: &'a mut Builder,
    pub bits: Bits,
}

/// The bit of a lane's number that changes along an axis of its quad.
#[derive(Clone, Copy)]
pub(crate) enum Axis {
    X = 1,
    Y = 2,
}

/// Whether a derivative is that of the lane's own row or column, or one for the whole quad.
#[derive(Clone, Copy)]
pub(crate) enum Grain {
    Fine,
    Coarse,
}

impl Builder {
    pub(crate) fn floats(&mut self, bits: Bits) -> Floats<'_> {
        Floats { builder: self, bits }
    }
}

impl Floats<'_> {
    fn sized<T>(&self, single: T, half: T) -> T {
        if self.bits == Bits::B32 { single } else { half }
    }

    /// `a` in every subword.
    fn spread(&self, a: Scalar) -> Scalar {
        if self.bits == Bits::B32 || a.operand == Scalar::ZERO.operand {
            a
        } else {
            a.swizzled(Swizzle::H00)
        }
    }

    /// The instruction with the first of `opcodes` for 32 bits, or with the second.
    fn instruction<const N: usize>(
        &self,
        opcodes: [Opcode; 2],
        operands: [Scalar; N],
    ) -> Instruction<Value> {
        instruction(
            self.sized(opcodes[0], opcodes[1]),
            operands.map(|operand| self.spread(operand)),
        )
    }

    fn op<const N: usize>(&mut self, opcodes: [Opcode; 2], operands: [Scalar; N]) -> Scalar {
        self.builder.emit(self.instruction(opcodes, operands))
    }

    pub fn constant(&self, number: f32) -> Scalar {
        Scalar::constant(self.sized(number.to_bits(), f16::from_f32(number).to_bits().into()))
    }

    pub(super) fn known(&self, a: Scalar) -> Option<f32> {
        known(a).map(|bits| self.sized(f32::from_bits(bits), f16::from_bits(bits as u16).to_f32()))
    }

    pub fn add(&mut self, a: Scalar, b: Scalar) -> Scalar {
        self.op([Opcode::FaddF32, Opcode::FaddV2f16], [a, b])
    }

    pub fn sub(&mut self, a: Scalar, b: Scalar) -> Scalar {
        self.add(a, b.negated())
    }

    pub fn fma(&mut self, a: Scalar, b: Scalar, c: Scalar) -> Scalar {
        self.op([Opcode::FmaF32, Opcode::FmaV2f16], [a, b, c])
    }

    /// Adding -0 changes nothing, not even the sign of a zero.
    pub fn mul(&mut self, a: Scalar, b: Scalar) -> Scalar {
        self.fma(a, b, Scalar::ZERO.negated())
    }

    pub fn scale(&mut self, a: Scalar, factor: f32) -> Scalar {
        self.mul(a, self.constant(factor))
    }

    pub fn div(&mut self, a: Scalar, b: Scalar) -> Scalar {
        let inverse = self.reciprocal(b);
        if self.known(a) == Some(1.0) { inverse } else { self.mul(a, inverse) }
    }

    pub fn reciprocal(&mut self, a: Scalar) -> Scalar {
        match self.known(a) {
            Some(number) => self.constant(number.recip()),
            None => self.op([Opcode::FrcpF32, Opcode::FrcpF16], [a]),
        }
    }

    pub fn inverse_sqrt(&mut self, a: Scalar) -> Scalar {
        self.op([Opcode::FrsqF32, Opcode::FrsqF16], [a])
    }

    pub fn sqrt(&mut self, a: Scalar) -> Scalar {
        let inverse = self.inverse_sqrt(a);
        self.reciprocal(inverse)
    }

    /// `a` with its modifiers applied.
    pub fn plain(&mut self, a: Scalar) -> Scalar {
        self.op([Opcode::FabsnegF32, Opcode::FabsnegV2f16], [a])
    }

    pub fn saturate(&mut self, a: Scalar, range: Clamp) -> Scalar {
        self.builder
            .emit(self.instruction([Opcode::FclampF32, Opcode::FclampV2f16], [a]).with(range))
    }

    pub fn min(&mut self, a: Scalar, b: Scalar) -> Scalar {
        self.builder.emit(
            self.instruction([Opcode::FminF32, Opcode::FminV2f16], [a, b]).with(NanRule::Suppress),
        )
    }

    pub fn max(&mut self, a: Scalar, b: Scalar) -> Scalar {
        match [a, b].map(|operand| self.known(operand)) {
            [_, Some(0.0)] => self.saturate(a, Clamp::Positive),
            [Some(0.0), _] => self.saturate(b, Clamp::Positive),
            _ => self.builder.emit(
                self.instruction([Opcode::FmaxF32, Opcode::FmaxV2f16], [a, b])
                    .with(NanRule::Suppress),
            ),
        }
    }

    pub fn clamp(&mut self, [a, low, high]: [Scalar; 3]) -> Scalar {
        match [low, high].map(|bound| self.known(bound)) {
            [Some(0.0), Some(1.0)] => self.saturate(a, Clamp::ZeroToOne),
            [Some(-1.0), Some(1.0)] => self.saturate(a, Clamp::MinusOneToOne),
            _ => {
                let raised = self.max(a, low);
                self.min(raised, high)
            }
        }
    }

    /// To a whole number: without a `mode`, the nearest even one.
    pub fn round(&mut self, a: Scalar, mode: Option<Round>) -> Scalar {
        let round = self.instruction([Opcode::FroundF32, Opcode::FroundV2f16], [a]);
        self.builder.emit(mode.into_iter().fold(round, |round, mode| round.with(mode)))
    }

    /// What rounding takes away, and what it leaves.
    pub(super) fn split(&mut self, a: Scalar, mode: Round) -> (Scalar, Scalar) {
        let whole = self.round(a, Some(mode));
        (self.sub(a, whole), whole)
    }

    /// What is left of `a` if its quotient by `b` is rounded in `mode`.
    pub(super) fn remainder(&mut self, [a, b]: [Scalar; 2], mode: Round) -> Scalar {
        let quotient = self.div(a, b);
        let whole = self.round(quotient, Some(mode));
        self.fma(b, whole.negated(), a)
    }

    pub fn compare(&mut self, a: Scalar, test: Comparison, b: Scalar) -> Scalar {
        self.compare_as(Truth::AllOnes, a, test, b)
    }

    pub(super) fn compare_not(&mut self, a: Scalar, test: Comparison, b: Scalar) -> Scalar {
        let holds = self.compare(a, test, b);
        self.builder.not(holds)
    }

    pub(super) fn compare_as(
        &mut self,
        truth: Truth,
        a: Scalar,
        test: Comparison,
        b: Scalar,
    ) -> Scalar {
        self.builder.emit(
            self.instruction([Opcode::FcmpF32, Opcode::FcmpV2f16], [a, b]).with(test).with(truth),
        )
    }

    pub(super) fn sign(&mut self, a: Scalar) -> Scalar {
        let positive = self.compare_as(Truth::Float, Scalar::ZERO, Comparison::Lt, a);
        let negative = self.compare_as(Truth::Float, a, Comparison::Lt, Scalar::ZERO);
        self.sub(positive, negative)
    }

    pub(super) fn mix(&mut self, [from, to, t]: [Scalar; 3]) -> Scalar {
        let span = |start: f32, end: f32| self.constant(end - start);
        let arrives = |start, end| self.known(span(start, end)).is_some_and(|by| start + by == end);
        match [from, to].map(|end| self.known(end)) {
            [Some(0.0), _] => self.mul(to, t),
            [_, Some(0.0)] => self.fma(from, t.negated(), from),
            [Some(start), Some(end)] if arrives(start, end) => self.fma(span(start, end), t, from),
            // Unlike `from + t (to - from)`, this is exact at both ends.
            _ => {
                let rest = self.fma(from, t.negated(), from);
                self.fma(to, t, rest)
            }
        }
    }

    pub(super) fn smoothstep(&mut self, [start, end, x]: [Scalar; 3]) -> Scalar {
        let (progress, span) = (self.sub(x, start), self.sub(end, start));
        let share = self.div(progress, span);
        let t = self.saturate(share, Clamp::ZeroToOne);
        let slope = self.fma(t, self.constant(-2.0), self.constant(3.0));
        let square = self.mul(t, t);
        self.mul(square, slope)
    }

    pub fn derivative(&mut self, a: Scalar, axis: Axis, grain: Grain) -> Scalar {
        if known(a).is_some() {
            return Scalar::ZERO;
        }
        let step = Scalar::constant(axis as u32);
        let lanes = match grain {
            Grain::Coarse => [Scalar::ZERO, step],
            Grain::Fine => {
                let own = Scalar::special(Special::LaneId, false);
                let first = self.builder.and(own, Scalar::constant(3 & !(axis as u32)));
                [first, self.builder.iadd(first, step)]
            }
        };
        let [before, after] = lanes.map(|lane| {
            let read = instruction(Opcode::ClperI32, [a, lane]);
            self.builder.emit(read.with(Modifier::Subgroup4).with(Modifier::Zero))
        });
        self.sub(after, before)
    }

    pub(super) fn width(&mut self, a: Scalar, grain: Grain) -> Scalar {
        let [x, y] = [Axis::X, Axis::Y].map(|axis| self.derivative(a, axis, grain).absolute());
        self.add(x, y)
    }
}
