//! The sequence for each of SPIR-V's own arithmetic opcodes.
//!
//! Comparisons are turned into "less" and "at least", so that equal ones are spelled alike.

use rabench_mali_ir::ir::Comparison::{Eq, Ge, Lt, Ne, OrderedNe};
use rabench_mali_ir::ir::{Opcode, Round};
use rspirv::spirv::Op;

use super::Bits;
use super::call::{Call, Selector};
use super::float::Axis::{X, Y};
use super::float::Grain::{Coarse, Fine};
use super::integer::Sign::{self, Signed, Unsigned};
use crate::builder::{Builder, Scalar, Scalars};

pub(super) fn selector(op: Op) -> Option<Selector> {
    [float, float_test, integer, integer_test, conversion, super::dot::selector]
        .iter()
        .find_map(|table| table(op))
}

fn float(op: Op) -> Option<Selector> {
    Some(match op {
        Op::FNegate => |c| c.float(|f, [a]| f.plain(a.negated())),
        Op::FAdd => |c| c.float(|f, [a, b]| f.add(a, b)),
        Op::FSub => |c| c.float(|f, [a, b]| f.sub(a, b)),
        Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar => {
            |c| c.float(|f, [a, b]| f.mul(a, b))
        }
        Op::FDiv => |c| c.float(|f, [a, b]| f.div(a, b)),
        Op::FRem => |c| c.float(|f, operands| f.remainder(operands, Round::ToZero)),
        Op::FMod => |c| c.float(|f, operands| f.remainder(operands, Round::Down)),

        Op::Dot => |c| c.vectors(|f, [a, b]| [f.dot(a, b)]),
        Op::Transpose => |c| c.matrices(|_, [a]| Some(a.transposed().into_scalars())),
        Op::MatrixTimesVector | Op::MatrixTimesMatrix => {
            |c| c.matrices(|f, [a, b]| f.product(&a, &b))
        }
        Op::VectorTimesMatrix => |c| c.matrices(|f, [a, b]| f.product(&a.transposed(), &b)),
        Op::OuterProduct => |c| c.matrices(|f, [a, b]| f.product(&a, &b.transposed())),

        Op::DPdx | Op::DPdxFine => |c| c.float(|f, [a]| f.derivative(a, X, Fine)),
        Op::DPdy | Op::DPdyFine => |c| c.float(|f, [a]| f.derivative(a, Y, Fine)),
        Op::Fwidth | Op::FwidthFine => |c| c.float(|f, [a]| f.width(a, Fine)),
        Op::DPdxCoarse => |c| c.float(|f, [a]| f.derivative(a, X, Coarse)),
        Op::DPdyCoarse => |c| c.float(|f, [a]| f.derivative(a, Y, Coarse)),
        Op::FwidthCoarse => |c| c.float(|f, [a]| f.width(a, Coarse)),
        _ => return None,
    })
}

fn float_test(op: Op) -> Option<Selector> {
    Some(match op {
        Op::FOrdEqual => |c| c.float(|f, [a, b]| f.compare(a, Eq, b)),
        Op::FOrdNotEqual => |c| c.float(|f, [a, b]| f.compare(a, OrderedNe, b)),
        Op::FOrdLessThan => |c| c.float(|f, [a, b]| f.compare(a, Lt, b)),
        Op::FOrdGreaterThan => |c| c.float(|f, [a, b]| f.compare(b, Lt, a)),
        Op::FOrdLessThanEqual => |c| c.float(|f, [a, b]| f.compare(b, Ge, a)),
        Op::FOrdGreaterThanEqual => |c| c.float(|f, [a, b]| f.compare(a, Ge, b)),
        Op::FUnordEqual => |c| c.float(|f, [a, b]| f.compare_not(a, OrderedNe, b)),
        Op::FUnordNotEqual => |c| c.float(|f, [a, b]| f.compare(a, Ne, b)),
        Op::FUnordLessThan => |c| c.float(|f, [a, b]| f.compare_not(a, Ge, b)),
        Op::FUnordGreaterThan => |c| c.float(|f, [a, b]| f.compare_not(b, Ge, a)),
        Op::FUnordLessThanEqual => |c| c.float(|f, [a, b]| f.compare_not(b, Lt, a)),
        Op::FUnordGreaterThanEqual => |c| c.float(|f, [a, b]| f.compare_not(a, Lt, b)),
        Op::IsNan => |c| c.float(|f, [a]| f.compare(a, Ne, a)),
        Op::IsInf => |c| c.float(|f, [a]| f.compare(a.absolute(), Eq, f.constant(f32::INFINITY))),
        _ => return None,
    })
}

/// Where the low half of a result depends only on low halves, 16-bit operands are not extended.
fn integer(op: Op) -> Option<Selector> {
    Some(match op {
        Op::SNegate => |c| c.each(|i, [a]| i.ineg(a)),
        Op::IAdd => |c| c.each(|i, [a, b]| i.iadd(a, b)),
        Op::ISub => |c| c.each(|i, [a, b]| i.isub(a, b)),
        Op::IMul => |c| c.each(|i, [a, b]| i.imul(a, b)),
        Op::UDiv => |c| c.unsigned(Builder::unsigned_quotient),
        Op::UMod => |c| c.unsigned(Builder::unsigned_remainder),
        Op::SDiv => |c| c.signed(Builder::signed_quotient),
        Op::SRem => |c| c.signed(Builder::signed_remainder),
        Op::SMod => |c| c.signed(Builder::signed_modulo),
        Op::IAddCarry => add_with_carry,
        Op::ISubBorrow => |c| {
            let difference = c.each(|i, [a, b]| i.isub(a, b))?;
            Some(difference.into_iter().chain(c.unsigned(|i, [a, b]| i.borrow(a, b))?).collect())
        },
        Op::UMulExtended => |c| multiply_extended(c, Unsigned),
        Op::SMulExtended => |c| multiply_extended(c, Signed),

        Op::Not | Op::LogicalNot => |c| c.each(|i, [a]| i.not(a)),
        Op::BitwiseAnd | Op::LogicalAnd => |c| c.each(|i, [a, b]| i.and(a, b)),
        Op::BitwiseOr | Op::LogicalOr => |c| c.each(|i, [a, b]| i.or(a, b)),
        Op::BitwiseXor | Op::LogicalNotEqual => |c| c.each(|i, [a, b]| i.xor(a, b)),
        Op::Any => |c| c.reduce(Builder::or),
        Op::All => |c| c.reduce(Builder::and),
        Op::ShiftLeftLogical => |c| c.each(|i, [a, b]| i.shl(a, b)),
        Op::ShiftRightLogical => |c| c.unsigned(|i, [a, b]| i.shr(a, b)),
        Op::ShiftRightArithmetic => |c| c.signed(|i, [a, b]| i.sar(a, b)),
        Op::BitFieldInsert => |c| c.unsigned(Builder::insert_field),
        Op::BitFieldUExtract => |c| c.unsigned(Builder::unsigned_field),
        Op::BitFieldSExtract => |c| c.unsigned(Builder::signed_field),
        Op::BitCount => |c| c.unsigned(|i, [a]| i.op(Opcode::PopcountI32, [a])),
        Op::BitReverse => |c| {
            let bits = c.bits();
            c.each(|i, [a]| {
                let reversed = i.op(Opcode::BitrevI32, [a]);
                i.unpack(&[reversed], bits, bits.per_word() - 1)
            })
        },
        _ => return None,
    })
}

fn integer_test(op: Op) -> Option<Selector> {
    Some(match op {
        Op::IEqual | Op::LogicalEqual => |c| c.unsigned(|i, [a, b]| i.icmp(Unsigned, a, Eq, b)),
        Op::INotEqual => |c| c.unsigned(|i, [a, b]| i.icmp(Unsigned, a, Ne, b)),
        Op::ULessThan => |c| c.unsigned(|i, [a, b]| i.icmp(Unsigned, a, Lt, b)),
        Op::UGreaterThan => |c| c.unsigned(|i, [a, b]| i.icmp(Unsigned, b, Lt, a)),
        Op::ULessThanEqual => |c| c.unsigned(|i, [a, b]| i.icmp(Unsigned, b, Ge, a)),
        Op::UGreaterThanEqual => |c| c.unsigned(|i, [a, b]| i.icmp(Unsigned, a, Ge, b)),
        Op::SLessThan => |c| c.signed(|i, [a, b]| i.icmp(Signed, a, Lt, b)),
        Op::SGreaterThan => |c| c.signed(|i, [a, b]| i.icmp(Signed, b, Lt, a)),
        Op::SLessThanEqual => |c| c.signed(|i, [a, b]| i.icmp(Signed, b, Ge, a)),
        Op::SGreaterThanEqual => |c| c.signed(|i, [a, b]| i.icmp(Signed, a, Ge, b)),
        _ => return None,
    })
}

fn conversion(op: Op) -> Option<Selector> {
    Some(match op {
        Op::ConvertFToS => |c| c.integer_from_float(Opcode::F32ToS32, Opcode::F16ToS32),
        Op::ConvertFToU => |c| c.integer_from_float(Opcode::F32ToU32, Opcode::F16ToU32),
        Op::ConvertSToF => |c| c.float_from_integer(Signed),
        Op::ConvertUToF => |c| c.float_from_integer(Unsigned),
        Op::SConvert => |c| resize(c, Signed),
        Op::UConvert | Op::ConvertUToPtr | Op::ConvertPtrToU => |c| resize(c, Unsigned),
        Op::FConvert => |c| c.single(|_, [a]| a),
        Op::QuantizeToF16 => |c| c.each(|builder, [a]| builder.quantize(a)),
        Op::Bitcast => |c| c.bitcast(),
        _ => return None,
    })
}

/// A narrower integer is the lower part of the same word.
fn resize(call: &mut Call, sign: Sign) -> Option<Scalars> {
    match sign {
        _ if call.result.bits.count() <= call.bits().count() => call.each(|_, [a]| a),
        Signed => call.signed(|_, [a]| a),
        Unsigned => call.unsigned(|_, [a]| a),
    }
}

/// A sum has carried if it is less than a term.
fn add_with_carry(call: &mut Call) -> Option<Scalars> {
    let bits = call.bits();
    call.each_pair(|builder, [a, b]| {
        let sum = builder.iadd(a, b);
        let [wrapped, term] = [sum, a].map(|number| builder.zero_extend(number, bits));
        (sum, builder.borrow(wrapped, term))
    })
}

fn multiply_extended(call: &mut Call, sign: Sign) -> Option<Scalars> {
    let bits = call.bits();
    call.each_pair(|builder, factors: [Scalar; 2]| {
        let [a, b] = factors.map(|factor| builder.extend(factor, bits, sign));
        let low = builder.imul(a, b);
        match bits {
            Bits::B8 | Bits::B16 => (low, builder.unpack(&[low], bits, 1)),
            _ => (low, builder.multiply_high(sign, a, b)),
        }
    })
}
