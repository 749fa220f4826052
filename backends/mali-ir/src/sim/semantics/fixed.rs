//! Instructions that stand for a fixed function of their opcode, modifiers, immediates and
//! operands: textures, varyings, attributes, outputs, and whatever has no model.
//!
//! The function is a digest, so any wrong operand changes the result. It leaves out what a compiler
//! may change without changing the result.

use std::hash::{Hash, Hasher};

use super::sources::Sources;
use super::{Control, Results, result_words};
use crate::ir::{Field, Format, Instruction, Message, Modifier, Opcode};
use crate::sim::inputs::mix;
use crate::sim::{Environment, Kind, Origin, Place, Site};

/// The bits of `TEXC_DUAL`'s descriptor that name the register of its second result.
const DUAL_REGISTER_BITS: u32 = 0x3f << 12;

pub(super) fn perform<V: Copy>(
    instruction: &Instruction<V>,
    sources: &Sources,
    environment: &mut Environment,
    results: &mut Results,
) -> Control {
    if is_output(instruction) {
        let (invocation, unit) = (environment.invocation(), instruction.opcode.name());
        for (word, &bits) in (0..).zip(&sources.words) {
            environment.record(Place::Output { invocation, unit, word }, bits);
        }
    }
    let digest = operand_digest(instruction, sources)
        .map(|operands| mix(operands, operation_digest(instruction)));
    let input = origin(instruction).map(|origin| (origin, kind(instruction, sources)));
    results.extend((0..result_words(instruction)).map(|word| {
        let key = digest.map(|digest| mix(digest, channel(instruction, word)));
        let bits = key.map(|key| match input {
            Some((origin, kind)) => environment.input(Site { origin, key, kind }),
            None => key as u32,
        });
        bits.into()
    }));
    match digest {
        _ if !instruction.opcode.is_branch() && !instruction.opcode.is_discard() => Control::Next,
        None => Control::Undefined,
        Some(digest) => Control::decide(instruction.opcode, digest % 2 == 1),
    }
}

/// Whether what it reads is seen outside the program.
fn is_output<V: Copy>(instruction: &Instruction<V>) -> bool {
    match instruction.info().message {
        Some(Message::Atest | Message::Blend | Message::DepthStencil | Message::Atomic) => true,
        _ => instruction.results.is_empty() && !instruction.opcode.is_branch(),
    }
}

/// A digest of the source words and immediates, unless a word is undefined.
pub(super) fn operand_digest<V: Copy>(
    instruction: &Instruction<V>,
    sources: &Sources,
) -> Option<u64> {
    // An image is the same one whether its number is an immediate or the last source.
    let has_image = matches!(instruction.opcode, Opcode::LdTexImm | Opcode::LeaTexImm);
    let image = instruction.immediates.get(Field::TextureIndex).filter(|_| has_image);
    let fields = (instruction.immediates.iter())
        .filter(|(field, _)| !has_image && !matches!(field, Field::SrCount | Field::SrCount2));
    let mut digest = unordered(fields.map(|(field, value)| mix(field as u64, value.into())));
    for (index, source) in instruction.sources.iter().enumerate() {
        let is_dual_descriptor = instruction.opcode == Opcode::TexcDual && index == 3;
        let ignored = if is_dual_descriptor { DUAL_REGISTER_BITS } else { 0 };
        let signs = u64::from(source.abs) << 32 | u64::from(source.neg) << 33;
        for word in sources.of(index) {
            digest = mix(digest, u64::from(word.bits()? & !ignored) | signs);
        }
    }
    Some(image.map_or(digest, |number| mix(digest, number.into())))
}

fn operation_digest<V>(instruction: &Instruction<V>) -> u64 {
    use Modifier::{Channels, Flow, Skip, Table, Update, VectorSize};
    let telling = instruction.modifiers.iter().filter(|modifier| {
        !matches!(modifier, Channels(_) | Flow(_) | Skip | Table(_) | Update(_) | VectorSize(_))
    });
    let modifiers = telling.map(|modifier| {
        let mut digest = Digest(0);
        modifier.hash(&mut digest);
        digest.finish()
    });
    mix(instruction.opcode as u64, unordered(modifiers))
}

fn unordered(digests: impl Iterator<Item = u64>) -> u64 {
    digests.fold(0, u64::wrapping_add)
}

/// A hasher of enums that is the same on every machine.
struct Digest(u64);

impl Hasher for Digest {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |digest, &byte| mix(digest, byte.into()));
    }

    fn write_isize(&mut self, discriminant: isize) {
        self.0 = mix(self.0, discriminant as u64);
    }
}

/// Which word of the whole texel result word `word` is, so that a narrower mask gets the same ones.
fn channel<V>(instruction: &Instruction<V>, word: usize) -> u64 {
    let letter = instruction.modifiers.channels().and_then(|mask| {
        let per_word = 2 / instruction.modifiers.registers_for(2);
        mask.name().as_bytes().get(word * per_word).copied()
    });
    letter.map_or(word as u64, u64::from)
}

fn origin<V: Copy>(instruction: &Instruction<V>) -> Option<Origin> {
    match instruction.info().message? {
        Message::Varying => Some(Origin::Varying),
        Message::Attribute => Some(Origin::Attribute),
        Message::Texture | Message::VaryingTexture | Message::Tile => Some(Origin::Texel),
        _ => None,
    }
}

fn kind<V: Copy>(instruction: &Instruction<V>, sources: &Sources) -> Kind {
    match (instruction.opcode, instruction.modifiers.format()) {
        (Opcode::Texc, _) => {
            match sources.word(3, 0).bits().map(|descriptor| descriptor >> 24 & 0xf) {
                Some(0..4) => Kind::Halves,
                Some(4..8) => Kind::Float,
                _ => Kind::Integer,
            }
        }
        (Opcode::TexcDual, _) if instruction.result_width(0) <= 2 => Kind::Halves,
        (Opcode::Texs2dF16 | Opcode::TexsCubeF16 | Opcode::VarTexF16, _)
        | (_, Some(Format::F16)) => Kind::Halves,
        (_, None | Some(Format::F32)) => Kind::Float,
        (_, Some(Format::Auto | Format::F64)) => Kind::Unknown,
        (_, Some(_)) => Kind::Integer,
    }
}
