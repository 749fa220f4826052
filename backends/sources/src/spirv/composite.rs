//! Builds composites and takes them apart. With constant indices that takes no instruction.

use std::ops::Range;

use rabench_mali_ir::ir::{Comparison, Opcode, Truth};
use rspirv::dr::Instruction;
use rspirv::spirv::{Op, Word};

use super::Module;
use super::operands::Operands;
use crate::builder::{Builder, Scalar, Scalars, instruction, known};
use crate::{Error, Result, ensure};

/// Whether [`rearrange`] handles `opcode`.
pub(super) fn rearranges(opcode: Op) -> bool {
    matches!(
        opcode,
        Op::CompositeConstruct | Op::CompositeExtract | Op::CompositeInsert | Op::VectorShuffle
    )
}

/// The scalars of the result, picked from those that `read` gives for the operands.
pub(super) fn rearrange(
    module: &Module,
    instruction: &Instruction,
    read: impl Fn(Word) -> Result<Scalars>,
) -> Result<Scalars> {
    let operand = |index| read(instruction.id(index)?);
    match instruction.class.opcode {
        Op::CompositeExtract => Ok(operand(0)?[span(module, instruction, 0)?].into()),
        Op::CompositeInsert => {
            let (part, mut whole, span) = (operand(0)?, operand(1)?, span(module, instruction, 1)?);
            ensure!(part.len() == span.len(), "the part does not fit");
            whole[span].copy_from_slice(&part);
            Ok(whole)
        }
        Op::VectorShuffle => {
            let both = [operand(0)?, operand(1)?].concat();
            let words = module.words_per_number(instruction.ty()?)?;
            let mut picked = Scalars::new();
            for index in 2..instruction.operands.len() {
                match instruction.literal(index)? {
                    u32::MAX => picked.extend((0..words).map(|_| Scalar::ZERO)),
                    component => picked.extend_from_slice(
                        both.chunks(words).nth(component as usize).ok_or_else(|| {
                            Error::failed(format!("there is no component {component}"))
                        })?,
                    ),
                }
            }
            Ok(picked)
        }
        _ => {
            let (mut whole, count) = (Scalars::new(), module.scalar_count(instruction.ty()?)?);
            for index in 0..instruction.operands.len() {
                whole.extend(operand(index)?);
                ensure!(whole.len() <= count, "it has more than its type's {count} scalars");
            }
            Ok(whole)
        }
    }
}

/// Which scalars of operand `composite` the literals after it name.
fn span(module: &Module, instruction: &Instruction, composite: usize) -> Result<Range<usize>> {
    let (mut ty, mut start) = (module.type_of(instruction.id(composite)?)?, 0);
    for index in composite + 1..instruction.operands.len() {
        let (part, offset) = module.part(ty, instruction.literal(index)?)?;
        (ty, start) = (part, start + offset);
    }
    Ok(start..start + module.scalar_count(ty)?)
}

/// Where the part that a path names lies among the scalars of the whole.
pub(super) struct Place {
    /// Its first scalar, if every run-time index is zero.
    pub start: usize,
    pub scalars: usize,
    pub indices: Vec<RunTimeIndex>,
}

pub(super) struct RunTimeIndex {
    pub index: Scalar,
    /// How many elements it chooses from.
    pub count: usize,
    /// How many scalars an element has.
    pub stride: usize,
}

impl Place {
    /// A constant index that is out of bounds is treated like one that is known only at run time,
    /// since the access may never happen.
    pub fn new(module: &Module, mut ty: Word, path: &[Scalar]) -> Result<Self> {
        let (mut start, mut indices) = (0, Vec::new());
        module.scalar_count(ty)?;
        for &index in path {
            match (module.kind(ty)?.elements(), known(index)) {
                (Some((element, count)), at) if at.is_none_or(|at| at as usize >= count) => {
                    let stride = module.scalar_count(element)?;
                    ensure!(stride > 0, "type %{element} holds no numbers");
                    indices.push(RunTimeIndex { index, count, stride });
                    ty = element;
                }
                (_, at) => {
                    let (part, offset) = module.part(ty, at.unwrap_or(u32::MAX))?;
                    (ty, start) = (part, start + offset);
                }
            }
        }
        Ok(Self { start, scalars: module.scalar_count(ty)?, indices })
    }

    /// Each run of scalars that it can be, and the condition on which it is that one.
    pub fn choices(&self, builder: &mut Builder) -> Vec<Choice> {
        let mut choices = vec![Choice { start: self.start, condition: None }];
        for &RunTimeIndex { index, count, stride } in &self.indices {
            let tests: Vec<Scalar> =
                (0..count).map(|element| equals(builder, index, element as u32)).collect();
            for outer in std::mem::take(&mut choices) {
                choices.extend(tests.iter().enumerate().map(|(element, &test)| Choice {
                    start: outer.start + element * stride,
                    condition: Some(outer.condition.map_or(test, |outer| builder.and(outer, test))),
                }));
            }
        }
        choices
    }

    /// Selects its scalars from those that `scalar` gives. Out of bounds, it is the first choice.
    pub fn read(
        &self,
        builder: &mut Builder,
        mut scalar: impl FnMut(&mut Builder, usize) -> Scalar,
    ) -> Scalars {
        let mut chosen: Scalars =
            (0..self.scalars).map(|component| scalar(builder, self.start + component)).collect();
        for choice in self.choices(builder).iter().skip(1) {
            for (component, chosen) in chosen.iter_mut().enumerate() {
                let other = scalar(builder, choice.start + component);
                *chosen = choice.select(builder, other, *chosen);
            }
        }
        chosen
    }
}

pub(super) struct Choice {
    pub start: usize,
    /// None if it is the only choice.
    pub condition: Option<Scalar>,
}

impl Choice {
    pub fn select(&self, builder: &mut Builder, if_chosen: Scalar, otherwise: Scalar) -> Scalar {
        self.condition.map_or(if_chosen, |test| builder.select(test, if_chosen, otherwise))
    }
}

pub(super) fn equals(builder: &mut Builder, number: Scalar, constant: u32) -> Scalar {
    if let Some(number) = known(number) {
        return Scalar::constant(if number == constant { !0 } else { 0 });
    }
    let comparison = instruction(Opcode::IcmpI32, [number, Scalar::constant(constant)]);
    builder.emit(comparison.with(Comparison::Eq).with(Truth::AllOnes))
}
