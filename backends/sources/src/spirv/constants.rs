//! Evaluates constants. Specialisation constants take the values that the user gives, or else
//! their defaults.

use half::f16;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, Op, Word};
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

/// A decimal or hexadecimal integer, or a truth value.
pub(crate) fn parse_integer(text: &str) -> Option<i128> {
    match text.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16).ok(),
        None => text.parse().ok().or_else(|| text.parse::<bool>().ok().map(i128::from)),
    }
}

fn words(number: u64, bits: u32) -> impl Iterator<Item = Scalar> {
    (0..bits).step_by(32).map(move |shift| Scalar::constant((number >> shift) as u32))
}

impl Module {
    /// Whether the specialisation constant `id` is the one that a user calls `name`.
    pub(super) fn is_called(&self, id: Word, name: &str) -> bool {
        let number = self.decoration_word(id, None, Decoration::SpecId);
        number.is_some() && (name.parse().ok() == number || self.name(id) == Some(name))
    }

    /// What `text` stands for in the type `ty`.
    pub(super) fn parse_constant(&self, ty: Word, name: &str, text: &str) -> Result<Scalars> {
        let (integer, float) = (parse_integer(text), text.parse::<f64>().ok());
        let (number, kind) = match *self.kind(ty)? {
            TypeKind::Bool => (
                integer.filter(|it| (0..=1).contains(it)).map(|it| -it as u64),
                "true or false".to_owned(),
            ),
            TypeKind::Int { bits, signed } => {
                let least = if signed { -(1_i128 << (bits - 1)) } else { 0 };
                let most = least + (1 << bits) - 1;
                (
                    integer.filter(|it| (least..=most).contains(it)).map(|it| it as u64),
                    format!("an integer from {least} to {most}"),
                )
            }
            TypeKind::Float { bits: 16 } => {
                (float.map(|it| f16::from_f64(it).to_bits().into()), "a number".to_owned())
            }
            TypeKind::Float { bits: 32 } => {
                (float.map(|it| (it as f32).to_bits().into()), "a number".to_owned())
            }
            _ => (float.map(f64::to_bits), "a number".to_owned()),
        };
        let number =
            number.ok_or_else(|| Error::failed(format!("{name} takes {kind}, not {text:?}")))?;
        Ok(words(number, self.bits(ty)?).collect())
    }

    pub(super) fn read_constant(&self, declaration: &Instruction) -> Result<Scalars> {
        let count = self.scalar_count(declaration.ty()?)?;
        let scalars = match (declaration.class.opcode, &declaration.operands[..]) {
            (Op::ConstantTrue | Op::SpecConstantTrue, _) => smallvec![Scalar::constant(!0)],
            (Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull | Op::Undef, _) => {
                smallvec![Scalar::ZERO; count]
            }
            (Op::Constant | Op::SpecConstant, &[Operand::LiteralBit64(number)]) => {
                words(number, 64).collect()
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
        let (bits, mut scalars) = (self.bits(ty)?, Scalars::new());
        for component in 0..self.scalar_count(ty)? / bits.div_ceil(32) as usize {
            let mut numbers = [Number { word: 0, bits: 32 }; 3];
            for (index, number) in numbers.iter_mut().enumerate().take(operands.len()) {
                let id = instruction.id(index)?;
                let bits = self.bits(self.type_of(id)?)?;
                // The condition of a select can be one for all components.
                let own =
                    self.constant(id)?.chunks(bits.div_ceil(32) as usize).cycle().nth(component);
                let own = own.into_iter().flatten().rev().map(|&it| known(it).unwrap_or(0));
                *number =
                    Number { word: own.fold(0, |high, low| high << 32 | u64::from(low)), bits };
            }
            if matches!(opcode, Op::FConvert) && bits.max(numbers[0].bits) == 64 {
                return Err(Error::skipped("64-bit floats"));
            }
            let number = evaluate(opcode, numbers, bits)
                .ok_or_else(|| Error::failed("it cannot be evaluated"))?;
            scalars.extend(words(number, bits));
        }
        Ok(scalars)
    }

    pub fn words_per_number(&self, ty: Word) -> Result<usize> {
        Ok(self.bits(ty)?.div_ceil(32) as usize)
    }

    /// How many bits the numbers of `ty` have.
    pub fn bits(&self, ty: Word) -> Result<u32> {
        Ok(match *self.scalar_kind(ty)? {
            TypeKind::Int { bits, .. } | TypeKind::Float { bits } => bits,
            TypeKind::Pointer { .. } => 64,
            _ => 32,
        })
    }
}

#[derive(Clone, Copy)]
struct Number {
    word: u64,
    bits: u32,
}

impl Number {
    fn unsigned(self) -> i128 {
        (self.word & (u64::MAX >> (64 - self.bits))).into()
    }

    fn signed(self) -> i128 {
        self.unsigned() << (128 - self.bits) >> (128 - self.bits)
    }
}

/// The result, of `bits` bits. A division by zero is undefined, and gives zero.
fn evaluate(opcode: Op, [first, second, third]: [Number; 3], bits: u32) -> Option<u64> {
    let (a, b) = (first.unsigned(), second.unsigned());
    let (x, y) = (first.signed(), second.signed());
    let truth = |holds: bool| -i128::from(holds);
    let distance = b & i128::from(first.bits - 1);
    let half = f16::from_f32(f32::from_bits(first.word as u32));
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
        Op::ShiftRightLogical => a >> distance,
        Op::ShiftRightArithmetic => x >> distance,
        Op::ShiftLeftLogical => a << distance,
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
    Some(result as u64)
}
