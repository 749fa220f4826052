//! Selects Bifrost's instructions for textures and storage images.

use rabench_mali_ir::ir::{Field, Format, Instruction, Modifier, Opcode, Value};

use super::lookup::{Detail, Lookup, Operation, Shape, Texel};
use super::words::{
    LEVEL_FRACTION, below, cube_coordinates, cube_words, known_bytes, level_word, shifted,
};
use crate::builder::{Builder, Scalar, Scalars, instruction};
use crate::math::Bits;
use crate::spirv::io::messages;

/// Where the fields of `TEXC`'s descriptor start. The sampler's number is at the bottom.
mod bit {
    pub const NUMBER: u32 = 4;
    pub const BOTH_NUMBERS: u32 = 11;
    pub const OPERATION: u32 = 12;
    pub const OFFSET: u32 = 15;
    pub const COMPARISON: u32 = 16;
    pub const LAYER: u32 = 17;
    pub const SHAPE: u32 = 18;
    pub const MODE: u32 = 20;
    pub const FORMAT: u32 = 24;
    pub const CHANNELS: u32 = 28;
}

pub(super) fn look_up(b: &mut Builder, lookup: &Lookup) -> Instruction<Value> {
    short_form(b, lookup).unwrap_or_else(|| general_form(b, lookup))
}

/// `TEXS_2D` or `TEXS_CUBE`, which need no staging source, if one can do `lookup`.
fn short_form(b: &mut Builder, lookup: &Lookup) -> Option<Instruction<Value>> {
    use Opcode::{Texs2dF16, Texs2dF32, TexsCubeF16, TexsCubeF32};
    let Operation::Sample(detail) = lookup.operation else { return None };
    let (opcode, limit) = match (lookup.shape, detail, lookup.format) {
        _ if lookup.layer.or(lookup.reference).is_some() || has_offset(lookup) => return None,
        (Shape::Plane, Detail::Computed | Detail::Zero, Format::F32) => (Texs2dF32, 8),
        (Shape::Plane, Detail::Computed | Detail::Zero, Format::F16) => (Texs2dF16, 8),
        (Shape::Cube, Detail::Computed, Format::F32) => (TexsCubeF32, 4),
        (Shape::Cube, Detail::Computed, Format::F16) => (TexsCubeF16, 4),
        _ => return None,
    };
    let (sampler, texture) = (below(lookup.sampler, limit)?, below(lookup.texture, limit)?);
    let message = match lookup.shape {
        Shape::Cube => instruction(opcode, cube_coordinates(b, &lookup.position)),
        _ => instruction(opcode, lookup.position.iter().copied()),
    };
    let message = if detail == Detail::Zero { message.with(Modifier::LodMode) } else { message };
    let message = message.with_immediate(Field::SamplerIndex, sampler);
    Some(message.with_immediate(Field::TextureIndex, texture))
}

/// `TEXC`. Its descriptor says which operands its staging source holds.
fn general_form(b: &mut Builder, lookup: &Lookup) -> Instruction<Value> {
    let at = &lookup.position;
    let (shape, [s, t], depth) = match lookup.shape {
        Shape::Cube => (0, cube_words(b, at), None),
        Shape::Line => (1, [at[0], at[0]], None),
        Shape::Plane => (2, [at[0], at[1]], None),
        Shape::Volume => (3, [at[0], at[1]], Some(at[2])),
    };
    let ((operation, level), offset) = (operation(b, lookup.operation), offset_word(b, lookup));
    let (numbers, [sampler, texture]) = numbers(lookup);
    // The lower half of a 32-bit integer serves as a 16-bit one.
    let format = match lookup.format {
        Format::F16 => 0,
        Format::U16 | Format::U32 => 14,
        Format::S16 | Format::S32 => 15,
        _ => 4,
    };
    let descriptor = numbers
        | operation
        | u32::from(offset.is_some()) << bit::OFFSET
        | u32::from(lookup.reference.is_some()) << bit::COMPARISON
        | u32::from(lookup.layer.is_some()) << bit::LAYER
        | shape << bit::SHAPE
        | format << bit::FORMAT
        | 0b1111 << bit::CHANNELS;
    let staged = [depth, level, lookup.reference, lookup.layer, offset, sampler, texture];
    let staged: Scalars = staged.into_iter().flatten().collect();
    let staging =
        if staged.is_empty() { Scalar::NULL } else { messages::stage(b, &staged, Bits::B32) };
    let message = instruction(Opcode::Texc, [staging, s, t, Scalar::constant(descriptor)])
        .with_immediate(Field::SrCount, staged.len() as u32)
        .with_immediate(Field::SrCount2, 0);
    match lookup.operation {
        Operation::Sample(Detail::Computed | Detail::Biased { .. }) => message,
        _ => message.with(Modifier::LodMode),
    }
}

/// The descriptor's bits for `operation`, and the word that holds its level of detail.
fn operation(b: &mut Builder, operation: Operation) -> (u32, Option<Scalar>) {
    const FETCH: u32 = 6;
    const FILTER: u32 = 7;
    let (unit, mode, level) = match operation {
        Operation::Fetch { level, .. } => (FETCH, 1, Some(shifted(b, level, LEVEL_FRACTION))),
        Operation::Gather { channel } => (FETCH, 4 + channel, Some(Scalar::ZERO)),
        Operation::Sample(Detail::Explicit(level)) => {
            (FILTER, 4, Some(level_word(b, [level, Scalar::ZERO])))
        }
        Operation::Sample(Detail::Biased { bias, floor }) => {
            (FILTER, 5, Some(level_word(b, [bias, floor])))
        }
        Operation::Sample(Detail::Zero) => (FILTER, 6, None),
        Operation::Sample(Detail::Computed) => (FILTER, 7, None),
    };
    (unit << bit::OPERATION | mode << bit::MODE, level)
}

/// The descriptor's bits for the sampler's and the texture's numbers, and those that are staged.
fn numbers(&Lookup { sampler, texture, .. }: &Lookup) -> (u32, [Option<Scalar>; 2]) {
    const ONE_TEXTURE: u32 = 0b1100;
    let (low, number, staged) = match (below(sampler, 128), below(texture, 128)) {
        (Some(sampler @ ..16), Some(texture)) => {
            return (sampler | texture << bit::NUMBER | 1 << bit::BOTH_NUMBERS, [None, None]);
        }
        (Some(sampler), Some(texture)) if sampler == texture => (0, texture, [None, None]),
        (Some(sampler), _) => (1, sampler, [None, Some(texture)]),
        (None, Some(texture)) => (2, texture, [Some(sampler), None]),
        (None, None) => (3, 0, [Some(sampler), Some(texture)]),
    };
    (ONE_TEXTURE | low | number << bit::NUMBER, staged)
}

fn has_offset(lookup: &Lookup) -> bool {
    lookup.offset.iter().any(|&step| step != Scalar::ZERO)
}

/// A byte for each axis of the offset and one for the sample, unless all are zero.
fn offset_word(b: &mut Builder, lookup: &Lookup) -> Option<Scalar> {
    let mut bytes = [Scalar::ZERO; 4];
    bytes[..lookup.offset.len()].copy_from_slice(&lookup.offset);
    if let Operation::Fetch { sample, .. } = lookup.operation {
        bytes[3] = sample;
    }
    match known_bytes(bytes) {
        Some(0) => None,
        Some(word) => Some(Scalar::constant(word)),
        None if has_offset(lookup) => Some(b.pack(&bytes, Bits::B8)),
        None => Some(shifted(b, bytes[3], 24)),
    }
}

pub(super) fn read(b: &mut Builder, texel: &Texel) -> Instruction<Value> {
    on_texel(b, Opcode::LdAttrTex, texel)
}

pub(super) fn locate(b: &mut Builder, texel: &Texel, format: Format) -> Instruction<Value> {
    on_texel(b, Opcode::LeaAttrTex, texel).with(Modifier::Table(2)).with(format)
}

fn on_texel(b: &mut Builder, opcode: Opcode, texel: &Texel) -> Instruction<Value> {
    instruction(opcode, [texel.within_slice(b), texel.slice, texel.image])
}
