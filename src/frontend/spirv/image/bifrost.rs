//! Selects Bifrost's instructions for textures and storage images.

use super::lookup::{Detail, Lookup, Operation, Shape, Texel};
use crate::frontend::builder::known;
use crate::frontend::builder::{Builder, Scalar, Scalars, instruction};
use crate::frontend::math::Bits;
use crate::frontend::spirv::io::messages::{self, Address, Offset, Vector};
use crate::ir::{Clamp, Field, Format, Instruction, Modifier, MuxTest, Opcode, Swizzle, Value};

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

/// A level of detail has 8 bits after the point, and no texture has more levels than this.
const LEVEL_LIMIT: f32 = 16.0;
const LEVEL_FRACTION: u32 = 8;

/// The four channels that `lookup` gives.
pub(super) fn look_up(b: &mut Builder, lookup: &Lookup) -> Scalars {
    let message = short_form(b, lookup).unwrap_or_else(|| general_form(b, lookup));
    let mut channels = b.emit_vector(message);
    if lookup.format == Format::F16 {
        channels = messages::unpack(b, &channels, 0, 4);
    }
    match lookup.operation {
        // The hardware goes row by row, and SPIR-V around the square.
        Operation::Gather { .. } => [2, 3, 1, 0].iter().map(|&texel| channels[texel]).collect(),
        _ => channels,
    }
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
        Shape::Cube => {
            // A coordinate in [0, 1] leaves its top three bits to the face.
            let [s, t, face] = cube_coordinates(b, at);
            let merge = instruction(Opcode::MuxI32, [s, face, Scalar::constant(u32::MAX >> 3)]);
            (0, [b.emit(merge.with(MuxTest::Bit)), t], None)
        }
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
    let staging = if staged.is_empty() { Scalar::NULL } else { messages::stage(b, &staged, false) };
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

/// Two levels in fixed point, a half each.
fn level_word(b: &mut Builder, levels: [Scalar; 2]) -> Scalar {
    let one = (1 << LEVEL_FRACTION) as f32;
    let [low, high] = levels.map(|level| match known(level).map(f32::from_bits) {
        Some(level) => {
            Scalar::constant((level.clamp(-LEVEL_LIMIT, LEVEL_LIMIT) * one) as i32 as u32)
        }
        None => {
            let factors = [level, Scalar::float(1.0 / LEVEL_LIMIT), Scalar::ZERO.negated()];
            let share = b.emit(instruction(Opcode::FmaF32, factors).with(Clamp::MinusOneToOne));
            let steps = b.floats(Bits::B32).scale(share, LEVEL_LIMIT * one);
            b.truncate(Opcode::F32ToS32, steps)
        }
    });
    match known(low).zip(known(high)) {
        Some((low, high)) => Scalar::constant(low & 0xffff | high << 16),
        None => b.pack_halves(low, high),
    }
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
    let constant =
        bytes.iter().rev().try_fold(0, |word, &byte| Some(word << 8 | known(byte)? & 0xff));
    match constant {
        Some(0) => None,
        Some(word) => Some(Scalar::constant(word)),
        None if has_offset(lookup) => {
            Some(b.op(Opcode::MkvecV4i8, bytes.map(|byte| byte.swizzled(Swizzle::B0))))
        }
        None => Some(shifted(b, bytes[3], 24)),
    }
}

/// Where `direction` meets the cube: two coordinates in [0, 1], and the face in the top bits.
fn cube_coordinates(b: &mut Builder, direction: &[Scalar]) -> [Scalar; 3] {
    let [x, y, z] = [0, 1, 2].map(|axis| direction[axis]);
    let mut choice = instruction(Opcode::Cubeface, [x, y, z]);
    let [major, face] = [(); 2].map(|()| Scalar::from(b.add_result(&mut choice)));
    b.push(choice);
    let minor = [b.op(Opcode::CubeSsel, [z, x, face]), b.op(Opcode::CubeTsel, [y, z, face])];
    let inverse = b.op(Opcode::FrcpF32, [major]);
    let scale = b.floats(Bits::B32).scale(inverse, 0.5);
    let [s, t] = minor.map(|minor| {
        b.emit(
            instruction(Opcode::FmaF32, [scale, minor, Scalar::float(0.5)]).with(Clamp::ZeroToOne),
        )
    });
    [s, t, face]
}

fn below(number: Scalar, limit: u32) -> Option<u32> {
    known(number).filter(|&number| number < limit)
}

fn shifted(b: &mut Builder, number: Scalar, distance: u32) -> Scalar {
    match known(number) {
        Some(number) => Scalar::constant(number << distance),
        None => b.shl(number, Scalar::constant(distance)),
    }
}

pub(super) fn read(b: &mut Builder, texel: &Texel, vector: Vector) -> Scalars {
    let load = on_texel(b, Opcode::LdAttrTex, texel);
    vector.receive(b, load)
}

pub(super) fn write(b: &mut Builder, texel: &Texel, vector: Vector, channels: &[Scalar]) {
    let is_16_bit = vector.format.is_16_bit();
    let (place, data) = (locate(b, texel, vector.format), messages::stage(b, channels, is_16_bit));
    let format = if is_16_bit { vector.format } else { Format::Auto };
    let store = instruction(Opcode::StCvt, [data].into_iter().chain(place));
    b.push(Vector { format, ..vector }.qualify(store));
}

/// Where `texel` is in global memory.
pub(super) fn address(b: &mut Builder, texel: &Texel) -> Address {
    let place = locate(b, texel, Format::Auto);
    Address { segment: None, buffer: place[1], offset: Offset::default().step(b, place[0], 1) }
}

/// The two words of an address, and one that describes the format in memory.
fn locate(b: &mut Builder, texel: &Texel, format: Format) -> Scalars {
    let locate = on_texel(b, Opcode::LeaAttrTex, texel);
    b.emit_vector(locate.with(Modifier::Table(2)).with(format))
}

fn on_texel(b: &mut Builder, opcode: Opcode, texel: &Texel) -> Instruction<Value> {
    let within_slice = texel.row.map_or(texel.column, |row| b.pack_halves(texel.column, row));
    instruction(opcode, [within_slice, texel.slice, texel.image])
}
