//! Bifrost's own messages, which bring tied operands.

use super::constructs::{Construct, construct};
use super::mali::{self, ID, any_vector, next_output, own_memory};
use super::{Adversary, Dialect};
use crate::generate::draft::{Draft, operation, sized};
use crate::ir::{Atomic, Field, Format, Instruction, Isa, Modifier, Opcode, Source, Stage, Value};

/// Programs for Bifrost v6 and v7, and for the targets that borrow its instructions.
pub static BIFROST: Dialect = Dialect {
    isa: Isa::Bifrost,
    stages: mali::STAGES,
    constants: &[0, 1, 0x3f80_0000, 0x9e37_79b9, 0xdead_beef],
    constructs,
};

/// The top byte of a texture descriptor: all four channels, as 32-bit or as 16-bit floats.
const RGBA: [u32; 2] = [0xf4 << 24, 0xf0 << 24];
/// A descriptor of two textures.
const DUAL: u32 = 0xf9f0_0015;

const TEXTURES: &[Construct] = &[construct(staged_texture, 2, 3), construct(dual_texture, 6, 2)];

fn constructs(stage: Stage) -> Vec<Construct> {
    let own: &[Construct] = match stage {
        Stage::Blend => return Vec::new(),
        Stage::Fragment => &[],
        Stage::Compute => &[construct(atomic, 2, 4)],
        _ => &[construct(store_varying, 3, 3)],
    };
    [TEXTURES, own].concat()
}

/// Each has a result tied to a source: as wide, narrower or wider.
fn atomic(adversary: &mut Adversary) {
    let (opcode, width) = adversary.one_of(&[
        (Opcode::AxchgI32, 1),
        (Opcode::AcmpxchgI32, 2),
        (Opcode::AtomReturnI32, 1),
    ]);
    let [low, high] = own_memory(adversary);
    let access = operation(opcode, [adversary.vector(width), low, high]);
    if opcode != Opcode::AtomReturnI32 {
        return adversary.define_live(access);
    }
    let pair = adversary.define(access.with(Atomic::Add).with_immediate(Field::SrCount, 2));
    let words = adversary.split(pair).into_iter().map(Source::from);
    adversary.define_live(operation(Opcode::AtomPostI32, words).with(Atomic::Add));
}

/// A texture instruction whose first result is tied to a source of `count` words, if there is one.
fn texture(
    adversary: &mut Adversary,
    opcode: Opcode,
    count: Option<usize>,
    descriptor: u32,
) -> Instruction<Value> {
    let staging = count.map_or(Source::NULL, |count| adversary.vector(count));
    let sources = [staging, adversary.any_word(), adversary.take(), Source::constant(descriptor)];
    operation(opcode, sources).with(Modifier::LodMode)
}

fn staged_texture(adversary: &mut Adversary) {
    let (count, descriptor) = (adversary.between(1..=6), adversary.one_of(&RGBA));
    let sample = texture(adversary, Opcode::Texc, Some(count), descriptor)
        .with_immediate(Field::SrCount, count as u32)
        .with_immediate(Field::SrCount2, 0);
    let texel = adversary.define(sample);
    adversary.keep(texel);
}

fn dual_texture(adversary: &mut Adversary) {
    let [first, second] = [(); 2].map(|()| adversary.one_of(&[2, 4]));
    let sample = texture(adversary, Opcode::TexcDual, None, DUAL)
        .with_immediate(Field::SrCount, first)
        .with_immediate(Field::SrCount2, second);
    adversary.define_pair(sample);
}

fn store_varying(adversary: &mut Adversary) {
    let place = operation(Opcode::LeaAttrImm, [adversary.inputs[ID].into(), Source::ZERO])
        .with(Format::F32)
        .with_immediate(Field::AttributeIndex, next_output(adversary));
    let (place, (vector, width)) = (adversary.define(place), any_vector(adversary));
    let place = adversary.split(place).into_iter().map(Source::from);
    let store = operation(Opcode::StCvt, [vector].into_iter().chain(place));
    adversary.emit(sized(store.with(Format::F32), width));
}
