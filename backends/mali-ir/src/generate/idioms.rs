//! What the generator can emit within a block. A new shape of code is a function and a row here.

use super::draft::{Draft, load_opcode, operation, shifted};
use super::generator::Generator;
use crate::ir::{
    Channels, Clamp, Comparison, Field, Format, Instruction, Isa, Modifier, MuxTest, NanRule,
    Opcode, Round, Segment, Source, Stage, Swizzle, Truth, Value,
};

/// A few instructions that leave at least one float owned.
struct Idiom {
    emit: fn(&mut Generator),
    /// The most words that it adds to those that are live, even for a moment.
    room: usize,
    /// How often it is chosen while pressure should rise, and otherwise.
    weights: [usize; 2],
}

const IDIOMS: &[Idiom] = &[
    Idiom { emit: multiply_add, room: 0, weights: [40, 50] },
    Idiom { emit: binary, room: 0, weights: [20, 30] },
    Idiom { emit: unary, room: 0, weights: [6, 6] },
    Idiom { emit: select, room: 1, weights: [5, 6] },
    Idiom { emit: half_precision, room: 2, weights: [2, 1] },
    Idiom { emit: convert_integer, room: 1, weights: [2, 1] },
    Idiom { emit: Generator::load_input, room: 4, weights: [8, 1] },
    Idiom { emit: load_uniforms, room: 4, weights: [4, 1] },
    Idiom { emit: simple_texture, room: 4, weights: [4, 1] },
    Idiom { emit: staged_texture, room: 4, weights: [3, 1] },
    Idiom { emit: Generator::side_effect, room: 4, weights: [0, 2] },
];

impl Generator {
    /// Emits one of the idioms for which there is room.
    pub(super) fn idiom(&mut self) {
        let (room, column) = (self.room(), usize::from(!self.is_growing()));
        let weight = |idiom: &Idiom| if idiom.room <= room { idiom.weights[column] } else { 0 };
        let mut ticket = self.between(1..=IDIOMS.iter().map(weight).sum());
        for idiom in IDIOMS {
            if ticket <= weight(idiom) {
                (idiom.emit)(self);
                break;
            }
            ticket -= weight(idiom);
        }
        self.update_goal();
    }

    /// Emits `load` and makes its words live, but for some that the program ignores.
    pub(super) fn define_vector(&mut self, load: Instruction<Value>) {
        let vector = self.define(load);
        for (index, word) in self.split(vector).into_iter().enumerate() {
            if index == 0 || self.chance(90) {
                self.floats.push(word);
            }
        }
    }

    /// A mask that says whether a live float passes some test.
    pub(super) fn condition(&mut self) -> Value {
        let comparison = self.one_of(&[Comparison::Lt, Comparison::Ge]);
        let compare = operation(Opcode::FcmpF32, [self.peek(), self.parameter()]);
        self.define(compare.with(comparison).with(Truth::AllOnes))
    }

    /// One of the live integers, times 2 to the power of `shift`.
    pub(super) fn scaled_integer(&mut self, index: usize, shift: u32) -> Source<Value> {
        let integer = self.integers[index].into();
        self.define(shifted(Opcode::LshiftOrI32, integer, Source::ZERO, shift)).into()
    }
}

/// Emits floating-point arithmetic, now and then with a source modifier or a clamp.
fn arithmetic(generator: &mut Generator, mut instruction: Instruction<Value>) {
    let first = &mut instruction.sources[0];
    match generator.between(1..=20) {
        1..=3 => *first = first.negated(),
        4 => *first = first.absolute(),
        _ => {}
    }
    if instruction.info().clamp && generator.chance(15) {
        instruction = instruction.with(Clamp::ZeroToOne);
    }
    if matches!(instruction.opcode, Opcode::FminF32 | Opcode::FmaxF32) {
        instruction = instruction.with(NanRule::Suppress);
    }
    generator.define_float(instruction);
}

/// `count` sources, of which the second may be a uniform or a constant.
fn mixed_operands(generator: &mut Generator, count: usize) -> Vec<Source<Value>> {
    if generator.chance(50) {
        return generator.operands(count);
    }
    let mut sources = generator.operands(count - 1);
    sources.insert(1, generator.parameter());
    sources
}

fn multiply_add(generator: &mut Generator) {
    let count = generator.between(2..=3);
    let mut sources = mixed_operands(generator, count);
    // A multiply adds -0.0, which keeps the sign of a zero product.
    sources.resize(3, Source::ZERO.negated());
    arithmetic(generator, operation(Opcode::FmaF32, sources));
}

fn binary(generator: &mut Generator) {
    let opcode =
        generator.one_of(&[Opcode::FaddF32, Opcode::FaddF32, Opcode::FminF32, Opcode::FmaxF32]);
    let sources = mixed_operands(generator, 2);
    arithmetic(generator, operation(opcode, sources));
}

fn unary(generator: &mut Generator) {
    let source = generator.operands(1)[0];
    let instruction = match generator.between(1..=3) {
        1 => operation(Opcode::FrcpF32, [source]),
        2 => operation(Opcode::FrsqF32, [source.absolute()]),
        _ => operation(Opcode::FroundF32, [source]).with(Round::Down),
    };
    generator.define_float(instruction);
}

fn select(generator: &mut Generator) {
    let condition = generator.condition();
    let mut sources = mixed_operands(generator, 2);
    sources.push(condition.into());
    generator.define_float(operation(Opcode::MuxI32, sources).with(MuxTest::IntZero));
}

/// Packs two floats into halves, works on both at once, and unpacks them.
fn half_precision(generator: &mut Generator) {
    let floats = generator.operands(2);
    let pair = Source::from(generator.define(operation(Opcode::V2f32ToV2f16, floats)));
    let sources = [pair, pair.swizzled(Swizzle::H10), pair];
    let result = Source::from(generator.define(operation(Opcode::FmaV2f16, sources)));
    for half in [Swizzle::H00, Swizzle::H11] {
        generator.define_float(operation(Opcode::F16ToF32, [result.swizzled(half)]));
    }
}

fn convert_integer(generator: &mut Generator) {
    let index = generator.between(0..=generator.integers.len() - 1);
    generator.define_float(operation(Opcode::U32ToF32, [generator.integers[index].into()]));
}

/// Loads from a uniform buffer: an array element by the innermost integer, or a plain member.
fn load_uniforms(generator: &mut Generator) {
    let offset = if generator.chance(40) {
        generator.scaled_integer(generator.integers.len() - 1, 4)
    } else {
        Source::constant(16 * generator.between(16..=255) as u32)
    };
    let load = operation(load_opcode(generator.between(1..=4)), [offset, Source::ZERO]);
    generator.define_vector(load.with(Segment::Uniform).with_immediate(Field::ByteOffset, 0));
}

/// Only a fragment has the neighbours from which a level of detail is computed.
fn texture(
    generator: &Generator,
    opcode: Opcode,
    sources: Vec<Source<Value>>,
) -> Instruction<Value> {
    match generator.settings.stage {
        Stage::Fragment => operation(opcode, sources),
        _ => operation(opcode, sources).with(Modifier::LodMode),
    }
}

/// Valhall's `TEX_SINGLE`, which stages all of its `count` coordinates.
fn single_texture(generator: &mut Generator, count: usize, shape: &[Modifier]) {
    /// The tables of textures and of samplers, in the two halves of a handle.
    const TABLES: u32 = 0x2000_1800;
    let (coordinates, unit) = (generator.operands(count), generator.between(0..=7) as u32);
    let handle = Source::constant(TABLES | unit << 16 | unit);
    let sources = [generator.collect(&coordinates), handle, Source::ZERO];
    let level = match generator.settings.stage {
        Stage::Fragment => Modifier::ComputedLod,
        _ => Modifier::ZeroLod,
    };
    let sample = (shape.iter().copied())
        .fold(operation(Opcode::TexSingle, sources), Instruction::with)
        .with(Channels::Rgba)
        .with(level)
        .with(Format::F32)
        .with_immediate(Field::SrCount, count as u32);
    generator.define_vector(sample);
}

fn simple_texture(generator: &mut Generator) {
    if generator.settings.isa == Isa::Valhall {
        return single_texture(generator, 2, &[Modifier::Dim2]);
    }
    let (coordinates, unit) = (generator.operands(2), generator.between(0..=7) as u32);
    let sample = texture(generator, Opcode::Texs2dF32, coordinates)
        .with_immediate(Field::SamplerIndex, unit)
        .with_immediate(Field::TextureIndex, unit);
    generator.define_vector(sample);
}

/// A look-up with further arguments. The result of `TEXC` is tied to their vector.
fn staged_texture(generator: &mut Generator) {
    /// The top byte of a descriptor: all four channels, as 32-bit floats.
    const RGBA_F32: u32 = 0xf4 << 24;
    if generator.settings.isa == Isa::Valhall {
        let shape = [Modifier::Dim2, Modifier::ArrayEnable, Modifier::Shadow];
        let count = generator.between(3..=4);
        return single_texture(generator, count, &shape[..count - 1]);
    }
    let count = generator.between(1..=3);
    let mut sources = generator.operands(count + 2);
    let staging = generator.collect(&sources.split_off(2));
    sources.insert(0, staging);
    sources.push(Source::constant(RGBA_F32 | generator.between(0..=7) as u32));
    let sample = texture(generator, Opcode::Texc, sources)
        .with_immediate(Field::SrCount, count as u32)
        .with_immediate(Field::SrCount2, 0);
    generator.define_vector(sample);
}
