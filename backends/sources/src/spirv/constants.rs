//! Evaluates constants. Specialisation constants take their defaults.

use half::f16;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Op, Word};
use smallvec::smallvec;

use super::operands::Operands;
use super::types::TypeKind;
use super::{Module, composite};
use crate::builder::{Scalar, Scalars, known};
use crate::{Error, Result, ensure};

/// Whether an `OpSpecConstantOp` can stand for `opcode`.
pub(super) fn can_specialize(opcode: Op) -> bool {
    let one = Number { word: 1, bits: 32 };
    composite::rearranges(opcode) || evaluate(opcode, [one; 3], 32).is_some()
}

impl Module {
    pub(super) fn read_constant(&self, declaration: &Instruction) -> Result<Scalars> {
        let count = self.scalar_count(declaration.ty()?)?;
        let scalars = match (declaration.class.opcode, &declaration.operands[..]) {
            (Op::ConstantTrue | Op::SpecConstantTrue, _) => smallvec![Scalar::constant(!0)],
            (Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull | Op::Undef, _) => {
                smallvec![Scalar::ZERO; count]
            }
            (Op::Constant | Op::SpecConstant, _) => {
                smallvec![Scalar::constant(declaration.literal(0)?)]
            }
            (Op::ConstantComposite | Op::SpecConstantComposite, operands) => {
                self.specialize(declaration, Op::CompositeConstruct, operands)?
            }
            (Op::SpecConstantOp, [Operand::LiteralSpecConstantOpInteger(opcode), rest @ ..]) => {
                self.specialize(declaration, *opcode, rest)?
            }
            _ => return Err(declaration.unsupported()),
        };
        ensure!(scalars.len() == count, "it has {} scalars, not {count}", scalars.len());
        Ok(scalars)
    }

    fn specialize(
        &self,
        result: &Instruction,
        opcode: Op,
        operands: &[Operand],
    ) -> Result<Scalars> {
        let ty = result.ty()?;
        let instruction = Instruction::new(opcode, Some(ty), None, operands.to_vec());
        if composite::rearranges(opcode) {
            return composite::rearrange(self, &instruction, |id| Ok(self.constant(id)?.into()));
        }
        let component = |component: usize| {
            let mut numbers = [Number { word: 0, bits: 32 }; 3];
            for (index, number) in numbers.iter_mut().enumerate().take(operands.len()) {
                let id = instruction.id(index)?;
                let scalars = self.constant(id)?;
                // The condition of a select can be one for all components.
                let word = scalars.get(component).or(scalars.first()).copied().and_then(known);
                *number = Number { word: word.unwrap_or(0), bits: self.bits(self.type_of(id)?)? };
            }
            let word = evaluate(opcode, numbers, self.bits(ty)?);
            word.map(Scalar::constant).ok_or_else(|| Error::failed("it cannot be evaluated"))
        };
        (0..self.scalar_count(ty)?).map(component).collect()
    }

    /// How many bits of a word the scalars of `ty` take.
    pub fn bits(&self, ty: Word) -> Result<u32> {
        Ok(match *self.scalar_kind(ty)? {
            TypeKind::Int { bits, .. } | TypeKind::Float { bits } => bits,
            _ => 32,
        })
    }
}

#[derive(Clone, Copy)]
struct Number {
    word: u32,
    bits: u32,
}

impl Number {
    fn unsigned(self) -> i64 {
        (self.word & (u32::MAX >> (32 - self.bits))).into()
    }

    fn signed(self) -> i64 {
        self.unsigned() << (64 - self.bits) >> (64 - self.bits)
    }
}

/// The result, of `bits` bits. A division by zero is undefined, and gives zero.
fn evaluate(opcode: Op, [first, second, third]: [Number; 3], bits: u32) -> Option<u32> {
    let (a, b) = (first.unsigned(), second.unsigned());
    let (x, y) = (first.signed(), second.signed());
    let truth = |holds: bool| -i64::from(holds);
    let half = f16::from_f32(f32::from_bits(first.word));
    let result = match opcode {
        Op::UConvert => a,
        Op::SConvert => x,
        Op::FConvert if bits == 16 => half.to_bits().into(),
        Op::FConvert => f16::from_bits(a as u16).to_f32().to_bits().into(),
        Op::QuantizeToF16 => half.to_f32().to_bits().into(),
        Op::SNegate => -x,
        Op::Not | Op::LogicalNot => !a,
        Op::IAdd => a + b,
        Op::ISub => a - b,
        Op::IMul => x * y,
        Op::UDiv => a.checked_div(b).unwrap_or(0),
        Op::SDiv => x.checked_div(y).unwrap_or(0),
        Op::UMod => a.checked_rem(b).unwrap_or(0),
        Op::SRem => x.checked_rem(y).unwrap_or(0),
        Op::SMod => x.checked_rem(y).map_or(0, |remainder| (remainder + y) % y),
        Op::ShiftRightLogical => a >> (b & 31),
        Op::ShiftRightArithmetic => x >> (b & 31),
        Op::ShiftLeftLogical => a << (b & 31),
        Op::BitwiseOr | Op::LogicalOr => a | b,
        Op::BitwiseXor => a ^ b,
        Op::BitwiseAnd | Op::LogicalAnd => a & b,
        Op::Select => (if a != 0 { second } else { third }).word.into(),
        Op::IEqual | Op::LogicalEqual => truth(a == b),
        Op::INotEqual | Op::LogicalNotEqual => truth(a != b),
        Op::ULessThan => truth(a < b),
        Op::SLessThan => truth(x < y),
        Op::UGreaterThan => truth(a > b),
        Op::SGreaterThan => truth(x > y),
        Op::ULessThanEqual => truth(a <= b),
        Op::SLessThanEqual => truth(x <= y),
        Op::UGreaterThanEqual => truth(a >= b),
        Op::SGreaterThanEqual => truth(x >= y),
        _ => return None,
    };
    Some(result as u32)
}
