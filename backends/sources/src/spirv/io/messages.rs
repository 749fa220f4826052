//! Selects Mali's instructions for varyings, attributes and memory.

use rabench_allocators::Reg;
use rabench_mali_ir::ir::{
    BlockId, Buffer, Field, Format, Instruction, Isa, Modifier, Opcode, Segment, Source, Swizzle,
    Update, Value, VectorSize,
};
use smallvec::SmallVec;

use crate::builder::{Builder, Scalar, Scalars, instruction, known};
use crate::math::Bits;

/// On Valhall, which of the hardware's buffers of outputs is this vertex's.
const VERTEX_BUFFER: Reg = Reg(59);
/// The samples of a fragment that its tests and blending start from.
pub const COVERAGE: Reg = Reg(60);
/// The samples that a fragment covers, in the low half, and its own sample, in the high half.
pub(super) const SAMPLE: Reg = Reg(61);

/// The slots below these fit in an instruction's immediate field.
const IMMEDIATE_ATTRIBUTES: u32 = 16;
const IMMEDIATE_VARYINGS: u32 = 20;
/// Valhall finds a varying by its byte offset, and so does its store.
const SLOT_BYTES: u32 = 16;
const IMMEDIATE_VARYING_BYTES: u32 = 1 << 8;
const IMMEDIATE_STORE_BYTES: u32 = 1 << 15;
/// Valhall's resource table of attributes.
const ATTRIBUTES: u8 = 1;

/// A sum of a number known at run time, if any, and a constant. It wraps.
#[derive(Clone, Copy, Debug, Default)]
pub struct Offset {
    variable: Option<Scalar>,
    constant: u32,
}

impl Offset {
    pub fn plus(self, constant: u32) -> Self {
        Self { constant: self.constant.wrapping_add(constant), ..self }
    }

    /// Adds `index` times `stride`.
    pub fn step(self, b: &mut Builder, index: Scalar, stride: u32) -> Self {
        if let Some(index) = known(index) {
            return self.plus(index.wrapping_mul(stride));
        }
        let term = match stride {
            1 => index,
            _ => b.imul(index, Scalar::constant(stride)),
        };
        Self { variable: Some(self.variable.map_or(term, |sum| b.iadd(sum, term))), ..self }
    }

    pub fn scalar(self, b: &mut Builder) -> Scalar {
        match (self.variable, self.constant) {
            (None, constant) => Scalar::constant(constant),
            (Some(variable), 0) => variable,
            (Some(variable), constant) => b.iadd(variable, Scalar::constant(constant)),
        }
    }

    fn times(self, b: &mut Builder, factor: u32) -> Self {
        let constant = Self::from(self.constant.wrapping_mul(factor));
        self.variable.map_or(constant, |variable| constant.step(b, variable, factor))
    }

    fn known(self) -> Option<u32> {
        self.variable.is_none().then_some(self.constant)
    }
}

impl From<u32> for Offset {
    fn from(constant: u32) -> Self {
        Self { variable: None, constant }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Address {
    /// None for global memory.
    pub segment: Option<Segment>,
    /// The upper word: a buffer's number.
    pub buffer: Scalar,
    pub offset: Offset,
}

impl Address {
    /// A place in the driver's own uniform buffer.
    pub fn system(offset: Offset) -> Self {
        Self { segment: Some(Segment::Uniform), buffer: Scalar::constant(Buffer::SYSTEM), offset }
    }

    pub fn plus(self, bytes: u32) -> Self {
        Self { offset: self.offset.plus(bytes), ..self }
    }

    /// `inst` as an access to this address's segment.
    pub fn qualify(self, inst: Instruction<Value>) -> Instruction<Value> {
        self.segment.into_iter().fold(inst, Instruction::with)
    }
}

/// Up to four numbers that one message moves.
#[derive(Clone, Copy, Debug)]
pub struct Vector {
    pub format: Format,
    pub count: usize,
}

impl Vector {
    pub fn qualify(self, inst: Instruction<Value>) -> Instruction<Value> {
        VectorSize::of(self.count).into_iter().fold(inst.with(self.format), Instruction::with)
    }

    /// Emits `inst`, which loads such a vector.
    pub fn receive(self, b: &mut Builder, inst: Instruction<Value>) -> Scalars {
        let words = b.emit_vector(self.qualify(inst));
        (0..self.count).map(|at| b.unpack(&words, bits_of(self.format), at)).collect()
    }
}

/// Where in a pixel a varying is interpolated.
#[derive(Clone, Copy, Debug)]
pub(super) enum Sample {
    /// Nowhere: it has the value at one vertex.
    Flat,
    Centre,
    Centroid,
    /// At the invocation's own sample.
    Own,
    Numbered(Scalar),
    /// So many pixels from the centre.
    Offset([Scalar; 2]),
}

/// What the hardware left in `reg`. It is read once, at the entry.
pub fn preload(b: &mut Builder, reg: Reg) -> Scalar {
    let source = Source::preload(reg);
    let entry = b.program[BlockId::ENTRY].instructions.iter();
    let mut moves = entry.take_while(|inst| inst.opcode == Opcode::MovI32);
    if let Some(earlier) = moves.find(|inst| inst.sources[0] == source) {
        return earlier.results[0].into();
    }
    let value = b.program.new_value(1);
    b.program[BlockId::ENTRY].instructions.insert(0, Instruction::mov(value, source));
    value.into()
}

/// The vertex and the instance, each counted from the first of the draw.
pub(super) fn vertex_ids(b: &mut Builder) -> [Scalar; 2] {
    let registers = match b.program.isa {
        Isa::Bifrost => [Reg(61), Reg(62)],
        Isa::Valhall => [Reg(60), Reg(61)],
    };
    registers.map(|reg| preload(b, reg))
}

/// The first of `opcodes` with `slot` in `field` if it is below `limit`, and otherwise the second
/// with `slot` as its last source.
fn on_slot(
    b: &mut Builder,
    opcodes: [Opcode; 2],
    sources: &[Scalar],
    slot: Offset,
    (field, limit): (Field, u32),
) -> Instruction<Value> {
    let sources = sources.iter().copied();
    match slot.known().filter(|&slot| slot < limit) {
        Some(slot) => instruction(opcodes[0], sources).with_immediate(field, slot),
        None => instruction(opcodes[1], sources.chain([slot.scalar(b)])),
    }
}

fn on_attribute(b: &mut Builder, opcodes: [Opcode; 2], slot: Offset) -> Instruction<Value> {
    let ids = vertex_ids(b);
    on_slot(b, opcodes, &ids, slot, (Field::AttributeIndex, IMMEDIATE_ATTRIBUTES))
}

pub(super) fn load_attribute(b: &mut Builder, slot: Offset, vector: Vector) -> Scalars {
    let load = on_attribute(b, [Opcode::LdAttrImm, Opcode::LdAttr], slot);
    let table = (b.program.isa == Isa::Valhall).then_some(Modifier::Table(ATTRIBUTES));
    vector.receive(b, table.into_iter().fold(load, Instruction::with))
}

pub(super) fn load_varying(b: &mut Builder, slot: Offset, vector: Vector, at: Sample) -> Scalars {
    let load = match b.program.isa {
        Isa::Bifrost => varying_by_slot(b, slot, at),
        Isa::Valhall => varying_in_buffer(b, slot, vector.format, at),
    };
    vector.receive(b, load)
}

fn varying_by_slot(b: &mut Builder, slot: Offset, at: Sample) -> Instruction<Value> {
    let field = (Field::Index, IMMEDIATE_VARYINGS);
    if let Sample::Flat = at {
        return on_slot(b, [Opcode::LdVarFlatImm, Opcode::LdVarFlat], &[], slot, field);
    }
    let (mode, place) = interpolation(b, at);
    let load = on_slot(b, [Opcode::LdVarImm, Opcode::LdVar], &[place], slot, field);
    load.with(Update::Store).with(mode)
}

fn varying_in_buffer(
    b: &mut Builder,
    slot: Offset,
    format: Format,
    at: Sample,
) -> Instruction<Value> {
    let (opcodes, flat) = match format.is_16_bit() {
        true => ([Opcode::LdVarBufImmF16, Opcode::LdVarBufF16], Modifier::Flat16),
        false => ([Opcode::LdVarBufImmF32, Opcode::LdVarBufF32], Modifier::Flat32),
    };
    let in_memory = if let Sample::Flat = at { flat } else { format.into() };
    let ((mode, place), bytes) = (interpolation(b, at), slot.times(b, SLOT_BYTES));
    let load = on_slot(b, opcodes, &[place], bytes, (Field::Index, IMMEDIATE_VARYING_BYTES));
    load.with(Update::Store).with(in_memory).with(mode)
}

/// The modifier and the source with which a varying load says where to interpolate.
fn interpolation(b: &mut Builder, at: Sample) -> (Modifier, Scalar) {
    match at {
        Sample::Flat | Sample::Centre => match b.program.isa {
            Isa::Bifrost => (Modifier::Center, Source::DONT_CARE),
            Isa::Valhall => (Modifier::Center, preload(b, SAMPLE)),
        },
        Sample::Centroid => (Modifier::Centroid, preload(b, SAMPLE)),
        Sample::Own => (Modifier::Sample, preload(b, SAMPLE)),
        Sample::Numbered(number) => (Modifier::Sample, b.pack_halves(Scalar::ZERO, number)),
        Sample::Offset(offset) => {
            // The hardware counts 256ths of a pixel from its corner.
            let [x, y] = offset.map(|pixels| {
                let steps =
                    b.floats(Bits::B32).fma(pixels, Scalar::float(256.0), Scalar::float(128.0));
                b.truncate(Opcode::F32ToS32, steps)
            });
            (Modifier::Explicit, b.pack_halves(x, y))
        }
    }
}

/// Loads `count` floats of the varying that the hardware makes under `name`.
pub(super) fn load_special_varying(b: &mut Builder, name: Modifier, count: usize) -> Scalars {
    let load = instruction(Opcode::LdVarSpecial, [Scalar::ZERO]).with(name).with(Update::Clobber);
    Vector { format: Format::F32, count }.receive(b, load.with(Modifier::Center))
}

/// Stores a vertex's output. `segment` says whether it is for the tiler or for the fragments.
pub(super) fn store_varying(
    b: &mut Builder,
    slot: u32,
    segment: Segment,
    format: Format,
    scalars: &[Scalar],
) {
    let data = stage(b, scalars, bits_of(format));
    if b.program.isa == Isa::Valhall {
        let index = preload(b, VERTEX_BUFFER);
        let start = b.emit_vector(instruction(Opcode::LeaBufImm, [index]));
        let bytes = slot.wrapping_mul(SLOT_BYTES);
        let near = bytes % IMMEDIATE_STORE_BYTES;
        let offset = Offset::from(bytes - near).step(b, start[0], 1);
        let at = Address { segment: Some(segment), buffer: start[1], offset };
        let store = access(b, store_opcode(scalars, bits_of(format)), Some(data), at);
        return b.push(store.with_immediate(Field::ByteOffset, near));
    }
    let locate = on_attribute(b, [Opcode::LeaAttrImm, Opcode::LeaAttr], slot.into());
    let address = b.emit_vector(locate.with(format));
    let store = instruction(Opcode::StCvt, [data].into_iter().chain(address));
    b.push(Vector { format, count: scalars.len() }.qualify(store));
}

/// The load and the store of so many bytes.
pub fn access_opcodes(bytes: usize) -> [Opcode; 2] {
    use Opcode::*;
    match bytes {
        1 => [LoadI8, StoreI8],
        2 => [LoadI16, StoreI16],
        3 => [LoadI24, StoreI24],
        4 => [LoadI32, StoreI32],
        6 => [LoadI48, StoreI48],
        8 => [LoadI64, StoreI64],
        12 => [LoadI96, StoreI96],
        16 => [LoadI128, StoreI128],
        _ => unreachable!("an access moves up to four numbers"),
    }
}

fn access(
    b: &mut Builder,
    opcode: Opcode,
    data: Option<Scalar>,
    at: Address,
) -> Instruction<Value> {
    let sources = data.into_iter().chain([at.offset.scalar(b), at.buffer]);
    at.qualify(instruction(opcode, sources)).with_immediate(Field::ByteOffset, 0)
}

/// Loads up to four words.
pub fn load_words(b: &mut Builder, at: Address, count: usize) -> Scalars {
    load_bytes(b, at, 4 * count)
}

/// Loads up to four numbers of `bits`.
pub(super) fn load(b: &mut Builder, at: Address, count: usize, bits: Bits) -> Scalars {
    let size = bits.count() as usize / 8;
    // Only whole words can be pushed.
    let pushable = at.offset.known().filter(|_| at.segment == Some(Segment::Uniform));
    let skipped = pushable.map_or(0, |offset| offset as usize % 4 / size);
    let bytes = (size * (skipped + count)).next_multiple_of(pushable.map_or(1, |_| 4));
    let words = load_bytes(b, at.plus(((size * skipped) as u32).wrapping_neg()), bytes);
    (skipped..skipped + count).map(|index| b.unpack(&words, bits, index)).collect()
}

fn load_bytes(b: &mut Builder, at: Address, bytes: usize) -> Scalars {
    let load = access(b, access_opcodes(bytes)[0], None, at);
    b.emit_vector(load)
}

/// Stores up to four numbers.
pub fn store(b: &mut Builder, at: Address, scalars: &[Scalar], bits: Bits) {
    let data = stage(b, scalars, bits);
    let store = access(b, store_opcode(scalars, bits), Some(data), at);
    b.push(store);
}

fn store_opcode(scalars: &[Scalar], bits: Bits) -> Opcode {
    access_opcodes(scalars.len() * bits.count() as usize / 8)[1]
}

/// A staging source that holds `scalars`.
pub fn stage(b: &mut Builder, scalars: &[Scalar], bits: Bits) -> Scalar {
    let words: SmallVec<[Scalar; 4]> =
        scalars.chunks(bits.per_word()).map(|it| b.pack(it, bits)).collect();
    match words[..] {
        [word] if word.variable().is_some() => word,
        _ => b.collect(&words),
    }
}

/// The size of the numbers in registers of this format.
pub fn bits_of(format: Format) -> Bits {
    if format.is_16_bit() { Bits::B16 } else { Bits::B32 }
}

/// The lower or the upper half of `word`, as the source of a conversion.
pub(super) fn half(word: Scalar, index: usize) -> Scalar {
    word.swizzled([Swizzle::H00, Swizzle::H11][index])
}
