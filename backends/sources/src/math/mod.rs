//! Instruction selection for SPIR-V's pure arithmetic.
//!
//! Two tables, [`core_set`] and [`glsl_set`], name the sequence for each operation. The
//! sequences are scalar, and as precise as Vulkan requires. Negation, absolute value and saturation
//! come out as `FABSNEG` and `FCLAMP`, for modifier propagation to fold.

mod call;
mod convert;
mod core_set;
mod division;
mod dot;
mod elementary;
mod float;
mod glsl_set;
mod integer;
mod linear;
#[cfg(test)]
mod tests;
mod wide;

use std::fmt::Debug;

use call::{Call, Selector};
pub(super) use float::{Axis, Grain};
pub(super) use glsl_set::can_relax;
pub(super) use integer::Sign;
use rspirv::spirv::{GlslStd450Op as GLOp, Op};

use super::builder::{Builder, Scalars, known};
use super::{Error, Result};

/// The size of a scalar. A truth value has 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Bits {
    B8,
    B16,
    B32,
    /// An integer of two scalars, the lower word first.
    B64,
}

impl Bits {
    pub fn of(count: u32) -> Self {
        [Self::B8, Self::B16, Self::B64]
            .into_iter()
            .find(|it| it.count() == count)
            .unwrap_or(Self::B32)
    }

    pub fn count(self) -> u32 {
        8 << self as u32
    }

    /// How many scalars a word of memory holds.
    pub fn per_word(self) -> usize {
        (32 / self.count() as usize).max(1)
    }
}

/// As much of a numeric type as the opcode leaves open. A vector has one column, and a matrix is
/// stored column after column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shape {
    pub bits: Bits,
    pub rows: usize,
    pub columns: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Operand {
    pub shape: Shape,
    pub scalars: Scalars,
}

/// Whether [`core`] selects `op`.
pub(super) fn is_arithmetic(op: Op) -> bool {
    core_set::selector(op).is_some()
}

/// Emits `op`, unless it is not arithmetic. Where it returns a struct of two members, `result` is
/// the shape of the first, and the second's scalars follow the first's.
pub(super) fn core(
    builder: &mut Builder,
    op: Op,
    result: Shape,
    operands: &[Operand],
) -> Option<Result<Scalars>> {
    let call = Call { builder, result, operands };
    Some(match call.is_wide() && op != Op::Bitcast {
        true => wide::core(op).map_or_else(|| Err(too_wide(op)), |it| emit(op, it, call)),
        false => emit(op, core_set::selector(op)?, call),
    })
}

fn too_wide(op: impl Debug) -> Error {
    Error::skipped(format!("{op:?} on 64 bits"))
}

/// [`core`] for GLSL.std.450, less the functions that take pointers or 64-bit floats.
pub(super) fn glsl(
    builder: &mut Builder,
    op: GLOp,
    result: Shape,
    operands: &[Operand],
) -> Option<Result<Scalars>> {
    let call = Call { builder, result, operands };
    Some(match call.is_wide() {
        true => wide::glsl(op).map_or_else(|| Err(too_wide(op)), |it| emit(op, it, call)),
        false => emit(op, glsl_set::selector(op)?, call),
    })
}

fn emit(op: impl Debug, selector: Selector, call: Call) -> Result<Scalars> {
    call.select(selector)
        .ok_or_else(|| Error::failed(format!("the operands of {op:?} do not fit it or its result")))
}
