//! Lays stage inputs and outputs out in slots, each of which holds one scalar or vector.

use rabench_mali_ir::ir::Format;
use rspirv::spirv::{BuiltIn, Decoration, Word};

use super::messages::{Sample, Vector};
use crate::spirv::module::{Module, Variable};
use crate::spirv::types::TypeKind;
use crate::{Error, Result};

/// The decorations that a variable or member passes on to all its parts.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Qualifiers {
    pub built_in: Option<BuiltIn>,
    pub sample: Option<Sample>,
}

impl Qualifiers {
    /// These, with what is said of `id` or of its `member`.
    pub fn with(self, module: &Module, id: Word, member: Option<u32>) -> Self {
        let samples = [
            (Decoration::Flat, Sample::Flat),
            (Decoration::Sample, Sample::Own),
            (Decoration::Centroid, Sample::Centroid),
        ];
        let own = samples.iter().find(|(kind, _)| module.decoration(id, member, *kind).is_some());
        Self {
            built_in: module.built_in(id, member).or(self.built_in),
            sample: own.map(|&(_, sample)| sample).or(self.sample),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    pub vector: Vector,
    pub qualifiers: Qualifiers,
}

/// The slots of a value of type `ty`, in the order of its scalars.
pub(super) fn slots(module: &Module, ty: Word, qualifiers: Qualifiers) -> Result<Vec<Slot>> {
    let count = module.scalar_count(ty)?;
    Ok(match *module.kind(ty)? {
        _ if count == 0 => Vec::new(),
        TypeKind::Array { element, count }
        | TypeKind::Matrix { column: element, columns: count } => {
            slots(module, element, qualifiers)?.repeat(count)
        }
        TypeKind::Struct { ref members } => {
            let member =
                |(index, &member)| slots(module, member, qualifiers.with(module, ty, Some(index)));
            (0..).zip(members).map(member).collect::<Result<Vec<_>>>()?.concat()
        }
        // A vector of 64-bit numbers can take two.
        _ => {
            let (format, starts) = (format(module, ty)?, (0..count).step_by(4));
            starts
                .map(|start| Slot {
                    vector: Vector { format, count: (count - start).min(4) },
                    qualifiers,
                })
                .collect()
        }
    })
}

/// What a link between stages knows each slot of `variable` by: a name, and its place among the
/// slots of that name.
pub(super) fn names(module: &Module, variable: &Variable) -> Result<Vec<(String, u32)>> {
    let is_block = module.decoration(variable.ty, None, Decoration::Block).is_some();
    let own = module.name(if is_block { variable.ty } else { variable.id }).unwrap_or("");
    let mut names: Vec<(String, u32)> = Vec::new();
    for slot in slots(module, variable.ty, Qualifiers::default().with(module, variable.id, None))? {
        let name = slot.qualifiers.built_in.map_or(own.to_owned(), |it| format!("{it:?}"));
        let place = names.last().filter(|last| last.0 == name).map_or(0, |last| last.1 + 1);
        names.push((name, place));
    }
    Ok(names)
}

/// How many slots a value of type `ty` takes.
pub(super) fn slot_count(module: &Module, ty: Word) -> Result<u32> {
    Ok(slots(module, ty, Qualifiers::default())?.len() as u32)
}

/// The register format of a scalar or of a vector's elements.
pub fn format(module: &Module, ty: Word) -> Result<Format> {
    Ok(match module.scalar_kind(ty)? {
        TypeKind::Float { bits: 16 } => Format::F16,
        TypeKind::Float { bits: 64 } => Format::U32,
        TypeKind::Float { .. } => Format::F32,
        TypeKind::Int { bits: 16, signed: true } => Format::S16,
        TypeKind::Int { bits: 16, signed: false } => Format::U16,
        TypeKind::Int { signed: true, .. } => Format::S32,
        TypeKind::Int { .. } | TypeKind::Bool => Format::U32,
        _ => return Err(Error::failed(format!("type %{ty} is not made of numbers"))),
    })
}
