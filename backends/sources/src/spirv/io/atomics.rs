//! Atomic updates of a word of memory.

use rabench_mali_ir::ir::{Atomic, Field, Isa, Opcode, Special};
use rspirv::dr::Instruction;
use rspirv::spirv::Op;

use super::messages::{Address, stage};
use crate::Result;
use crate::builder::{Builder, Scalar, instruction, known};
use crate::math::Bits;
use crate::spirv::context::Context;
use crate::spirv::operands::Operands;

/// What the hardware does for `opcode`, if that is an atomic update.
pub fn operation(opcode: Op) -> Option<Atomic> {
    Some(match opcode {
        Op::AtomicIAdd | Op::AtomicISub | Op::AtomicIIncrement | Op::AtomicIDecrement => {
            Atomic::Add
        }
        Op::AtomicSMin => Atomic::MinSigned,
        Op::AtomicSMax => Atomic::MaxSigned,
        Op::AtomicUMin => Atomic::MinUnsigned,
        Op::AtomicUMax => Atomic::MaxUnsigned,
        Op::AtomicAnd => Atomic::And,
        Op::AtomicOr => Atomic::Or,
        Op::AtomicXor => Atomic::Xor,
        Op::AtomicExchange => Atomic::Exchange,
        Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => Atomic::CompareExchange,
        _ => return None,
    })
}

/// Carries out `inst`, whose [`operation`] is given, and returns what was at `address`.
pub fn lower(
    cx: &mut Context,
    inst: &Instruction,
    operation: Atomic,
    address: Address,
) -> Result<Scalar> {
    let operand = |index| cx.scalar(inst.id(index)?);
    let arguments = match inst.class.opcode {
        Op::AtomicIIncrement => vec![Scalar::constant(1)],
        Op::AtomicIDecrement => vec![Scalar::constant(u32::MAX)],
        Op::AtomicISub => {
            let amount = operand(3)?;
            vec![cx.builder.ineg(amount)]
        }
        _ if operation == Atomic::CompareExchange => vec![operand(4)?, operand(5)?],
        _ => vec![operand(3)?],
    };
    let b = &mut cx.builder;
    Ok(match b.program.isa {
        Isa::Bifrost => on_bifrost(b, operation, &arguments, address),
        Isa::Valhall => on_valhall(b, operation, &arguments, address),
    })
}

fn on_bifrost(
    b: &mut Builder,
    operation: Atomic,
    arguments: &[Scalar],
    address: Address,
) -> Scalar {
    let (data, offset) = (stage(b, arguments, Bits::B32), address.offset.scalar(b));
    let exchange = |opcode| address.qualify(instruction(opcode, [data, offset, address.buffer]));
    match operation {
        Atomic::Exchange => b.emit(exchange(Opcode::AxchgI32)),
        Atomic::CompareExchange => b.emit(exchange(Opcode::AcmpxchgI32)),
        _ => {
            // These know only global addresses.
            let mut global = [offset, address.buffer];
            if address.segment.is_some() {
                let widen = address.qualify(instruction(Opcode::SegAddI64, global));
                global.copy_from_slice(&b.emit_vector(widen));
            }
            let update = instruction(Opcode::AtomReturnI32, [data, global[0], global[1]]);
            // The lanes of a warp share one access, from which each then works out its own result.
            let shared = b.emit_vector(update.with(operation).with_immediate(Field::SrCount, 2));
            b.emit(instruction(Opcode::AtomPostI32, shared).with(operation))
        }
    }
}

fn on_valhall(
    b: &mut Builder,
    operation: Atomic,
    arguments: &[Scalar],
    address: Address,
) -> Scalar {
    let mut global = [address.offset.scalar(b), address.buffer];
    // The only segment with atomics is the workgroup's.
    if address.segment.is_some() {
        let [low, high] =
            [false, true].map(|high| Scalar::special(Special::WorkgroupPointer, high));
        global = [b.iadd(low, global[0]), high];
    }
    let update = match implying(operation, arguments[0]) {
        Some(operation) => instruction(Opcode::Atom1ReturnI32, global).with(operation),
        None => {
            let sources = [stage(b, arguments, Bits::B32), global[0], global[1]];
            instruction(Opcode::AtomReturnI32, sources).with(operation)
        }
    };
    b.emit(update.with_immediate(Field::SrCount, 1))
}

/// The form of `operation` that has `argument` built in, if there is one.
fn implying(operation: Atomic, argument: Scalar) -> Option<Atomic> {
    Some(match (operation, known(argument)?) {
        (Atomic::Add, 1) => Atomic::Increment,
        (Atomic::Add, u32::MAX) => Atomic::Decrement,
        (Atomic::MaxSigned, 1) => Atomic::MaxSignedOne,
        (Atomic::MaxUnsigned, 1) => Atomic::MaxUnsignedOne,
        (Atomic::Or, 1) => Atomic::OrOne,
        _ => return None,
    })
}
