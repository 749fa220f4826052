//! Valhall's own instructions, which bring aligned vectors, pairs, the limits on uniforms and
//! constants, and reads that look like the last but are not.

use super::constructs::{Construct, construct};
use super::mali::{self, ID, any_vector, next_output, own_memory};
use super::{Adversary, Dialect, WIDEST};
use crate::generate::draft::{Draft, operation};
use crate::ir::{
    Atomic, Channels, Comparison, Field, Format, Instruction, Isa, Modifier, Opcode, Source, Stage,
    Value,
};

/// Programs for Valhall.
pub static VALHALL: Dialect = Dialect {
    isa: Isa::Valhall,
    stages: mali::STAGES,
    // In the constant table: whole, negated, as a byte, as a half twice, and as a widened half.
    // Then two that are not in it.
    constants: &[
        0,
        0x3f80_0000,
        0xbf80_0000,
        7,
        0x3c00_3c00,
        0x3f00_0000,
        0x9e37_79b9,
        0xdead_beef,
    ],
    constructs,
};

const ARITHMETIC: &[Construct] =
    &[construct(many_parameters, 1, 2), construct(add_immediate, 0, 1)];
const VECTORS: &[Construct] = &[
    construct(texture, WIDEST, 4),
    construct(read_staging_again, 2 * WIDEST, 3),
    construct(add_64_bits, 2, 1),
];

fn constructs(stage: Stage) -> Vec<Construct> {
    let own: &[Construct] = match stage {
        Stage::Blend => return ARITHMETIC.to_vec(),
        Stage::Fragment => &[],
        Stage::Compute => &[construct(atomic, 2, 4)],
        _ => &[construct(store_varying, 2, 3)],
    };
    [ARITHMETIC, VECTORS, own].concat()
}

/// More uniform slots and constants than one instruction can read.
fn many_parameters(adversary: &mut Adversary) {
    let [a, b, c, d] = [(); 4].map(|()| adversary.parameter());
    let instruction = match adversary.between(0..=2) {
        0 => operation(Opcode::FmaF32, [a, b.negated(), c]),
        1 => operation(Opcode::FmaV2f16, [a, b, c]),
        _ => operation(Opcode::CselU32, [a, b, c, d]).with(Comparison::Lt),
    };
    adversary.define_live(instruction);
}

fn add_immediate(adversary: &mut Adversary) {
    let amount = adversary.one_of(adversary.dialect.constants);
    let sum = operation(Opcode::IaddImmI32, [adversary.take()]);
    adversary.define_live(sum.with_immediate(Field::Index, amount));
}

/// The halves of a 64-bit operand, seldom as the hardware needs them.
fn pair(adversary: &mut Adversary) -> [Source<Value>; 2] {
    let slot = [false, true].map(|high| Source::uniform(2, high));
    match adversary.between(0..=6) {
        0 => slot,
        1 => [slot[1], slot[0]],
        2 => [adversary.take(); 2],
        3 => [adversary.take(), adversary.parameter()],
        4 => [adversary.parameter(), adversary.any_word()],
        5 => [adversary.peek(), adversary.take()],
        // Neighbours in a vector, which start at an even word or not.
        _ => {
            let vector = adversary.vector(3).variable().expect("a vector is a value");
            let (words, first) = (adversary.split(vector), adversary.between(0..=1));
            adversary.live.push(words[2 - 2 * first]);
            [words[first].into(), words[first + 1].into()]
        }
    }
}

/// A texture instruction on `count` words of `staging`. Its result is a vector of its own.
fn look_up(adversary: &mut Adversary, staging: Source<Value>, count: usize) -> Value {
    let (opcode, mode) = adversary.one_of(&[
        (Opcode::TexSingle, Some(Modifier::ComputedLod)),
        (Opcode::TexSingle, Some(Modifier::ZeroLod)),
        (Opcode::TexGather, Some(Modifier::GatherG)),
        (Opcode::TexFetch, None),
    ]);
    let channels = adversary.one_of(&[
        Channels::G,
        Channels::Ra,
        Channels::Rgb,
        Channels::Rgba,
        Channels::Rgba,
    ]);
    let ([low, high], format) =
        (pair(adversary), adversary.one_of(&[Format::F32, Format::F32, Format::F16]));
    let message = operation(opcode, [staging, low, high]).with(Modifier::Dim2).with(channels);
    let message = mode.into_iter().fold(message, Instruction::with).with(format);
    adversary.define(message.with_immediate(Field::SrCount, count as u32))
}

fn texture(adversary: &mut Adversary) {
    let count = adversary.between(1..=6);
    let staging = adversary.vector(count);
    let texel = look_up(adversary, staging, count);
    adversary.keep(texel);
}

/// Reads a staging vector for the last time while a message may still be reading it: at once, in a
/// second message, or in whichever block comes to it.
fn read_staging_again(adversary: &mut Adversary) {
    let count = adversary.between(1..=WIDEST);
    let words = adversary.assorted_words(count);
    let staging = adversary.define(operation(Opcode::CollectI32, words));
    let texel = look_up(adversary, staging.into(), count);
    let again = match adversary.between(0..=2) {
        0 => {
            let words = adversary.split(staging);
            let sources = [adversary.one_of(&words).into(), adversary.any_word()];
            adversary.define(operation(Opcode::IaddU32, sources))
        }
        1 => look_up(adversary, staging.into(), count),
        _ => staging,
    };
    adversary.live.extend([texel, again]);
}

/// Its sources and its result are pairs of registers, of which only one half may die.
fn add_64_bits(adversary: &mut Adversary) {
    let base = if adversary.chance(30) { Source::uniform(3, false) } else { adversary.vector(2) };
    let sum = operation(Opcode::ShaddxS64, [base, adversary.vector(2)]);
    adversary.define_live(sum.with_immediate(Field::Shift, 0));
}

/// A result is tied to a source that is as wide or wider, unless the argument is implied.
fn atomic(adversary: &mut Adversary) {
    let [low, high] = own_memory(adversary);
    let kind = adversary.one_of(&[
        Atomic::Add,
        Atomic::Exchange,
        Atomic::CompareExchange,
        Atomic::Increment,
    ]);
    let access = match kind {
        Atomic::Increment => operation(Opcode::Atom1ReturnI32, [low, high]),
        _ => {
            let arguments = adversary.vector(1 + usize::from(kind == Atomic::CompareExchange));
            operation(Opcode::AtomReturnI32, [arguments, low, high])
        }
    };
    adversary.define_live(access.with(kind).with_immediate(Field::SrCount, 1));
}

fn store_varying(adversary: &mut Adversary) {
    let ((vector, width), location) = (any_vector(adversary), next_output(adversary));
    adversary.store_in_vertex_buffer(adversary.inputs[ID], vector, width, location);
}
