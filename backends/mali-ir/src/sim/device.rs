//! The fixed-function hardware around a Bifrost program, for tests with known answers.
//!
//! Without a [`Device`], what a varying or a texture gives and where an output goes are digests,
//! which serve to compare two runs but mean nothing.

use half::f16;

use super::{Environment, Results, Word};
use crate::ir::{Field, Format, Instruction, Message, Modifier, Opcode};

/// What a message asks for.
#[derive(Clone, Copy, Debug)]
pub enum Port {
    /// In this slot.
    Attribute(u32),
    Varying(u32),
    /// A varying that is not interpolated.
    Flat(u32),
    Depth,
    /// One over the fragment's w.
    Perspective,
    /// A sample of the 2D texture with this number.
    Texture(u32, [f32; 2]),
}

pub trait Device {
    /// Four 32-bit numbers.
    fn read(&self, invocation: usize, port: Port) -> [u32; 4];
}

/// The global address of a vertex's output.
pub const fn output_address(slot: u32) -> u64 {
    0x7e << 56 | (slot as u64) << 4
}

/// The global address of a texel of a 2D storage image.
pub const fn texel_address(image: u32, [x, y]: [u32; 2]) -> u64 {
    0x7d << 56 | (image as u64) << 36 | ((y << 16 | x) as u64) << 4
}

/// Whether `inst` has a meaning with a [`Device`].
pub fn supports<V: Copy>(inst: &Instruction<V>) -> bool {
    use Message::{Attribute, Texture, Tile, Varying, VaryingTexture};
    let words = [Word::from(0); 4];
    !matches!(inst.info().message, Some(Attribute | Texture | Tile | Varying | VaryingTexture))
        || port(inst, &words).is_some()
        || address(inst, &words).is_some()
}

fn port<V>(inst: &Instruction<V>, words: &[Word]) -> Option<Port> {
    use Opcode::*;
    let (field, word) = (|name| inst.immediates.get(name), |at: usize| words.get(at)?.bits());
    Some(match inst.opcode {
        LdAttrImm => Port::Attribute(field(Field::AttributeIndex)?),
        LdAttr => Port::Attribute(word(2)?),
        LdVarImm => Port::Varying(field(Field::Index)?),
        LdVar => Port::Varying(word(1)?),
        LdVarFlatImm => Port::Flat(field(Field::Index)?),
        LdVarFlat => Port::Flat(word(0)?),
        LdVarSpecial if inst.modifiers.contains(Modifier::FragZ) => Port::Depth,
        LdVarSpecial if inst.modifiers.contains(Modifier::FragW) => Port::Perspective,
        Texs2dF32 | Texs2dF16 => {
            Port::Texture(field(Field::TextureIndex)?, [word(0)?, word(1)?].map(f32::from_bits))
        }
        _ => return None,
    })
}

pub(super) fn address<V>(inst: &Instruction<V>, words: &[Word]) -> Option<u64> {
    let word = |at: usize| words.get(at)?.bits();
    Some(match inst.opcode {
        Opcode::LeaAttrImm => output_address(inst.immediates.get(Field::AttributeIndex)?),
        Opcode::LeaAttr => output_address(word(2)?),
        Opcode::LeaAttrTex => texel_address(word(2)?, [word(0)? & 0xffff, word(0)? >> 16]),
        _ => return None,
    })
}

/// Carries out `inst`, if there is a device and `inst` reads it.
pub(super) fn load<V: Copy>(
    inst: &Instruction<V>,
    words: &[Word],
    environment: &Environment,
    results: &mut Results,
) -> Option<()> {
    let numbers = environment.device()?.read(environment.invocation(), port(inst, words)?);
    let half = |at: usize| u32::from(f16::from_f32(f32::from_bits(numbers[at])).to_bits());
    let is_half = inst.opcode == Opcode::Texs2dF16 || inst.modifiers.format() == Some(Format::F16);
    let word =
        |at: usize| if is_half { half(2 * at) | half(2 * at + 1) << 16 } else { numbers[at] };
    results.extend((0..inst.result_width(0)).map(|at| Word::from(word(at))));
    Some(())
}
