//! Dot products of integers, packed as four bytes in a word or as vectors.

use rabench_mali_ir::ir::{Isa, Modifier, Opcode};
use rspirv::spirv::Op;

use super::call::{Call, Selector};
use super::convert::BYTES;
use super::integer::Sign::{self, Signed, Unsigned};
use super::{Bits, Operand};
use crate::builder::{Builder, Scalar, Scalars, instruction};

pub(super) fn selector(op: Op) -> Option<Selector> {
    Some(match op {
        Op::SDot | Op::SDotAccSat => |c| dot(c, [Signed; 2]),
        Op::UDot | Op::UDotAccSat => |c| dot(c, [Unsigned; 2]),
        Op::SUDot | Op::SUDotAccSat => |c| dot(c, [Signed, Unsigned]),
        _ => return None,
    })
}

fn dot(call: &mut Call, signs: [Sign; 2]) -> Option<Scalars> {
    let (([first, second], rest), b) = (call.operands.split_first_chunk()?, &mut *call.builder);
    let sum = match (packed(b, first).zip(packed(b, second)), b.program.isa) {
        (Some((x, y)), Isa::Valhall) if signs[0] == signs[1] => {
            let opcode = if signs[0] == Signed { Opcode::IdpaddV4s8 } else { Opcode::IdpaddV4u8 };
            b.op(opcode, [x, y, Scalar::ZERO])
        }
        (Some((x, y)), _) if signs[0] == signs[1] => {
            let extension =
                if signs[0] == Signed { Modifier::SignExtend } else { Modifier::ZeroExtend };
            let products = BYTES.map(|byte| {
                b.emit(
                    instruction(Opcode::ImulI32, [x, y].map(|it| it.swizzled(byte)))
                        .with(extension),
                )
            });
            products.into_iter().reduce(|sum, product| b.iadd(sum, product))?
        }
        _ => {
            let [x, y] =
                [(first, signs[0]), (second, signs[1])].map(|(it, sign)| extended(b, it, sign));
            let products: Scalars = x.into_iter().zip(y).map(|(x, y)| b.imul(x, y)).collect();
            products.into_iter().reduce(|sum, product| b.iadd(sum, product))?
        }
    };
    let total = rest.first().map_or(sum, |start| {
        saturating_sum(b, signs[0], [sum, start.scalars[0]], start.shape.bits)
    });
    call.finish([total])
}

fn packed(b: &mut Builder, operand: &Operand) -> Option<Scalar> {
    match operand.scalars[..] {
        [word] => Some(word),
        _ => (operand.shape.bits == Bits::B8).then(|| b.pack(&operand.scalars, Bits::B8)),
    }
}

fn extended(b: &mut Builder, operand: &Operand, sign: Sign) -> Scalars {
    let (numbers, bits) = match operand.scalars[..] {
        [word] => ((0..4).map(|at| b.unpack(&[word], Bits::B8, at)).collect(), Bits::B8),
        _ => (operand.scalars.clone(), operand.shape.bits),
    };
    numbers.into_iter().map(|number| b.extend(number, bits, sign)).collect()
}

/// Narrower numbers are added at the top of a word, where they saturate alike.
fn saturating_sum(b: &mut Builder, sign: Sign, terms: [Scalar; 2], bits: Bits) -> Scalar {
    let opcode = if sign == Signed { Opcode::IaddS32 } else { Opcode::IaddU32 };
    let spare = Scalar::constant(32 - bits.count());
    let terms = terms.map(|term| b.shl(term, spare));
    let sum = b.emit(instruction(opcode, terms).with(Modifier::Saturate));
    b.shr(sum, spare)
}
