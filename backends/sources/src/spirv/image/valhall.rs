//! Selects Valhall's instructions for textures and storage images.

use rabench_mali_ir::ir::{Channels, Field, Format, Instruction, Modifier, Opcode, Swizzle, Value};

use super::lookup::{Detail, Lookup, Operation, Shape, Texel};
use super::words::{below, cube_words, known_bytes, level_word, shifted};
use crate::builder::{Builder, Scalar, Scalars, instruction, known};
use crate::math::Bits;
use crate::spirv::io::messages;

/// The driver's resource tables.
const SAMPLERS: u32 = 3;
const TEXTURES: u32 = 4;
const IMAGES: u8 = 5;
/// A half of a handle has a table above a number of so many bits.
const NUMBER_BITS: u32 = 11;
/// The images below this fit in an instruction's immediate field.
const IMMEDIATE_IMAGES: u32 = 16;

/// All operands are staged. Modifiers say which there are.
pub(super) fn look_up(b: &mut Builder, lookup: &Lookup) -> Instruction<Value> {
    let (shape, mut staged) = match lookup.shape {
        Shape::Line => (Modifier::Dim1, lookup.position.clone()),
        Shape::Plane => (Modifier::Dim2, lookup.position.clone()),
        Shape::Volume => (Modifier::Dim3, lookup.position.clone()),
        Shape::Cube => (Modifier::Cube, Scalars::from_slice(&cube_words(b, &lookup.position))),
    };
    let ((opcode, mode, level), offset) = (operation(b, lookup.operation), offset_word(b, lookup));
    staged.extend([lookup.layer, lookup.reference, offset, level].into_iter().flatten());
    // The lower half of a 32-bit integer serves as a 16-bit one.
    let format = match lookup.format {
        Format::U16 => Format::U32,
        Format::S16 => Format::S32,
        format => format,
    };
    let modifiers = [
        offset.and(Some(Modifier::TexelOffset)),
        lookup.reference.and(Some(Modifier::Shadow)),
        lookup.layer.and(Some(Modifier::ArrayEnable)),
        Some(shape),
        Some(Channels::Rgba.into()),
        mode,
        Some(format.into()),
    ];
    let sources = [messages::stage(b, &staged, Bits::B32), handle(b, lookup), Scalar::ZERO];
    let message = instruction(opcode, sources).with_immediate(Field::SrCount, staged.len() as u32);
    modifiers.into_iter().flatten().fold(message, Instruction::with)
}

/// The opcode and the modifier for `operation`, and the word that holds a sample's level of detail.
fn operation(b: &mut Builder, operation: Operation) -> (Opcode, Option<Modifier>, Option<Scalar>) {
    use Modifier::{GatherA, GatherB, GatherG, GatherR};
    let (mode, levels) = match operation {
        Operation::Fetch { .. } => return (Opcode::TexFetch, None, None),
        Operation::Gather { channel } => {
            let mode = [GatherR, GatherG, GatherB, GatherA][channel as usize];
            return (Opcode::TexGather, Some(mode), None);
        }
        Operation::Sample(Detail::Computed) => (Modifier::ComputedLod, None),
        Operation::Sample(Detail::Zero) => (Modifier::ZeroLod, None),
        Operation::Sample(Detail::Explicit(level)) => {
            (Modifier::Explicit, Some([level, Scalar::ZERO]))
        }
        Operation::Sample(Detail::Biased { bias, floor }) => {
            (Modifier::ComputedBias, Some([bias, floor]))
        }
    };
    (Opcode::TexSingle, Some(mode), levels.map(|levels| level_word(b, levels)))
}

/// The sampler in the lower half and the texture in the upper, each with its table.
fn handle(b: &mut Builder, lookup: &Lookup) -> Scalar {
    let mut constant = (SAMPLERS | TEXTURES << 16) << NUMBER_BITS;
    let parts = [(lookup.sampler, 0), (lookup.texture, 16)];
    for (number, shift) in parts {
        constant |= known(number).unwrap_or(0) << shift;
    }
    let computed = parts.into_iter().filter(|&(number, _)| known(number).is_none());
    computed.fold(Scalar::constant(constant), |rest, (number, shift)| {
        b.op(Opcode::LshiftOrI32, [number, rest, Scalar::constant(shift).swizzled(Swizzle::B0)])
    })
}

/// A byte for each axis of the offset and one for a fetch's level, unless all are zero. A sample's
/// number takes the place of the third axis, which a multisampled texture lacks.
fn offset_word(b: &mut Builder, lookup: &Lookup) -> Option<Scalar> {
    let mut bytes = [Scalar::ZERO; 4];
    if let Operation::Fetch { level, sample } = lookup.operation {
        bytes[2..].copy_from_slice(&[sample, level]);
    }
    bytes[..lookup.offset.len()].copy_from_slice(&lookup.offset);
    match known_bytes(bytes) {
        Some(0) => None,
        Some(word) => Some(Scalar::constant(word)),
        None if bytes[..3] == [Scalar::ZERO; 3] => Some(shifted(b, bytes[3], 24)),
        None => {
            let [x, y, z, level] = bytes.map(|byte| byte.swizzled(Swizzle::B0));
            let upper = b.op(Opcode::MkvecV2i8, [z, level, Scalar::ZERO]);
            Some(b.op(Opcode::MkvecV2i8, [x, y, upper]))
        }
    }
}

pub(super) fn read(b: &mut Builder, texel: &Texel) -> Instruction<Value> {
    on_texel(b, [Opcode::LdTexImm, Opcode::LdTex], texel)
}

pub(super) fn locate(b: &mut Builder, texel: &Texel) -> Instruction<Value> {
    on_texel(b, [Opcode::LeaTexImm, Opcode::LeaTex], texel)
}

/// The first of `opcodes` if the image's number can be an immediate, and otherwise the second.
fn on_texel(b: &mut Builder, opcodes: [Opcode; 2], texel: &Texel) -> Instruction<Value> {
    let (place, slice) = (texel.within_slice(b), shifted(b, texel.slice, 16));
    let access = match below(texel.image, IMMEDIATE_IMAGES) {
        Some(image) => {
            instruction(opcodes[0], [place, slice]).with_immediate(Field::TextureIndex, image)
        }
        None => instruction(opcodes[1], [place, slice, texel.image]),
    };
    access.with(Modifier::Table(IMAGES))
}
