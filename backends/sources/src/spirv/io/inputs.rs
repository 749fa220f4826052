//! Reads vertex attributes and varyings.
//!
//! A variable need not have a location, so it gets its slots when it is first read.

use std::collections::BTreeMap;

use rabench_mali_ir::ir::{Comparison, Format, Opcode, Stage};
use rspirv::spirv::Word;

use super::messages::{self, Offset, Sample};
use super::slots::{Qualifiers, Slot, names, slot_count, slots};
use super::{built_ins, one};
use crate::builder::{Builder, Scalar, Scalars, instruction, known};
use crate::spirv::context::{Context, Pointer};
use crate::spirv::module::{Module, Variable};
use crate::spirv::types::TypeKind;
use crate::{Error, Result};

#[derive(Default)]
pub(super) struct Inputs {
    first_slots: BTreeMap<Word, u32>,
    next_slot: u32,
}

impl Inputs {
    /// Reads what `pointer` points to, at `sample` instead of where its declaration says.
    ///
    /// A vector is loaded whole, so that reads of its components are common subexpressions.
    pub fn load(
        &mut self,
        cx: &mut Context,
        pointer: &Pointer,
        sample: Option<Sample>,
    ) -> Result<Scalars> {
        let module = cx.module;
        let mut qualifiers = Qualifiers::default().with(module, pointer.variable.id, None);
        if let Some(name) = qualifiers.built_in.filter(|&name| !built_ins::is_varying(name)) {
            let scalars = built_ins::read(cx, name)?;
            return Ok(component(&mut cx.builder, scalars, pointer.path.first().copied()));
        }
        let first = self.first_slot(module, pointer.variable)?;
        if let Some(reflection) = &mut cx.reflection {
            reflection.inputs.extend(names(module, &pointer.variable)?.into_iter().zip(first..));
        }
        let mut first = Offset::from(first);
        let (mut ty, mut element) = (pointer.variable.ty, None);
        for &index in &pointer.path {
            let part = module.part_type(ty, known(index))?;
            match (module.kind(ty)?, known(index)) {
                (TypeKind::Vector { .. }, _) => {
                    element = Some(index);
                    break;
                }
                (TypeKind::Struct { members }, Some(member)) => {
                    qualifiers = qualifiers.with(module, ty, Some(member));
                    for &earlier in &members[..member as usize] {
                        first = first.plus(slot_count(module, earlier)?);
                    }
                }
                _ => first = first.step(&mut cx.builder, index, slot_count(module, part)?),
            }
            ty = part;
        }
        let mut scalars = Scalars::new();
        for (index, slot) in (0..).zip(slots(module, ty, qualifiers)?) {
            scalars.extend(load_slot(&mut cx.builder, first.plus(index), slot, sample)?);
        }
        let words = if element.is_some() { module.words_per_number(ty)? } else { 1 };
        let word = |word| {
            component(
                &mut cx.builder,
                scalars.iter().copied().skip(word).step_by(words).collect(),
                element,
            )
        };
        Ok((0..words).flat_map(word).collect())
    }

    fn first_slot(&mut self, module: &Module, variable: Variable) -> Result<u32> {
        if !self.first_slots.contains_key(&variable.id) {
            self.first_slots.insert(variable.id, self.next_slot);
            self.next_slot = self.next_slot.saturating_add(slot_count(module, variable.ty)?);
        }
        Ok(self.first_slots[&variable.id])
    }
}

fn load_slot(b: &mut Builder, at: Offset, slot: Slot, sample: Option<Sample>) -> Result<Scalars> {
    let is_float = matches!(slot.vector.format, Format::F16 | Format::F32);
    let sample = match slot.qualifiers.sample {
        _ if !is_float => Sample::Flat,
        Some(Sample::Flat) => Sample::Flat,
        declared => sample.or(declared).unwrap_or(Sample::Centre),
    };
    match b.program.stage {
        Stage::Vertex => Ok(messages::load_attribute(b, at, slot.vector)),
        Stage::Fragment => Ok(messages::load_varying(b, at, slot.vector, sample)),
        _ => Err(Error::failed("a compute shader has no inputs but built-in ones")),
    }
}

/// The element of `vector` at `index`, or its last if there is no such; without an index, all.
fn component(b: &mut Builder, vector: Scalars, index: Option<Scalar>) -> Scalars {
    let (Some(index), Some((&last, others))) = (index, vector.split_last()) else { return vector };
    one(match known(index) {
        Some(index) => others.get(index as usize).copied().unwrap_or(last),
        None => (0..).zip(others).fold(last, |rest, (position, &element)| {
            let sources = [index, Scalar::constant(position), element, rest];
            b.emit(instruction(Opcode::CselI32, sources).with(Comparison::Eq))
        }),
    })
}
