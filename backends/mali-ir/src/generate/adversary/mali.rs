//! What Bifrost and Valhall share: preloads, memory and outputs, which bring fixed operands and
//! clobbers.

use rabench_allocators::Reg;

use super::constructs::{Construct, construct};
use super::{Adversary, WIDEST};
use crate::generate::draft::{
    ATTRIBUTE_TABLE, Draft, buffered_varying, load_opcode, operation, shifted, sized, store_opcode,
};
use crate::ir::{
    Comparison, Field, Format, Instruction, Isa, Modifier, Opcode, Segment, Source, Special, Stage,
    Update, Value,
};

pub(super) const STAGES: &[Stage] = {
    use Stage::*;
    &[Fragment, Fragment, Fragment, Fragment, Vertex, Vertex, Compute, Compute, Compute, Blend]
};

/// The places in `inputs`. First is the low word of the address of the thread's own memory or, in a
/// blend shader, the return address.
const ADDRESS: usize = 0;
/// Then the coverage mask, a vertex's id or buffer, or the local id.
const COVERAGE: usize = 1;
pub(super) const ID: usize = 1;

/// The uniform slot with the address of the buffer.
const BUFFER: u16 = 0;
/// A thread has 2 to this power bytes of the buffer to itself.
const THREAD_STRIDE_LOG2: u32 = 12;
/// The bytes from one output to the next.
const OUTPUT_STRIDE: u32 = 4 * WIDEST as u32;
const ANYWHERE: &[Construct] = &[
    construct(store, 0, 4),
    construct(thread_local, 2, 1),
    construct(cube_face, 2, 1),
    construct(special_function, 1, 2),
    construct(indexed_uniforms, WIDEST, 1),
];

pub(super) fn constructs(stage: Stage) -> Vec<Construct> {
    let own: &[Construct] = match stage {
        Stage::Blend => return vec![construct(cube_face, 2, 1)],
        Stage::Fragment => {
            &[construct(blend, 1, 3), construct(depth, 0, 1), construct(discard, 0, 1)]
        }
        Stage::Compute => &[construct(exchange_with_neighbour, 1, 3)],
        _ => &[],
    };
    [ANYWHERE, own].concat()
}

fn preload(adversary: &mut Adversary, number: u8) -> Value {
    adversary.define(operation(Opcode::MovI32, [Source::preload(Reg(number))]))
}

pub(super) fn enter(adversary: &mut Adversary) {
    let stage = adversary.program.stage;
    let (inputs, others): (_, &[u8]) = match (stage, adversary.program.isa) {
        (Stage::Fragment, Isa::Bifrost) => ([59, 60], &[0, 1, 2, 3, 4, 5, 6, 7, 58, 61]),
        (Stage::Fragment, Isa::Valhall) => ([59, 60], &[58, 61]),
        (Stage::Blend, _) => ([48, 60], &[0, 1, 2, 3, 4, 5, 6, 7]),
        (Stage::Compute, _) => ([60, 55], &[56, 57, 58, 59, 61, 62]),
        (_, Isa::Bifrost) => ([61, 61], &[62]),
        (_, Isa::Valhall) => ([60, 59], &[61]),
    };
    adversary.inputs = inputs.map(|number| preload(adversary, number)).into();
    let percent = adversary.one_of(&[20, 50, 100]);
    for &number in others {
        if adversary.room() > 1 && adversary.chance(percent) {
            let word = preload(adversary, number);
            adversary.live.push(word);
        }
    }
    // A blend shader's inputs stay in registers that it cannot otherwise use.
    if stage != Stage::Blend {
        let id = adversary.inputs[ADDRESS].into();
        let offset = shifted(Opcode::LshiftOrI32, id, Source::ZERO, THREAD_STRIDE_LOG2);
        let sources = [adversary.define(offset).into(), Source::uniform(BUFFER, false)];
        adversary.inputs[ADDRESS] = adversary.define(operation(Opcode::IaddU32, sources));
        adversary.reserved = adversary.inputs.len();
    }
    // The preloads may be in its way.
    let vector = adversary.load(adversary.room().clamp(1, WIDEST));
    adversary.live.push(vector);
}

pub(super) fn leave(adversary: &mut Adversary) {
    let stage = adversary.program.stage;
    while stage != Stage::Blend && adversary.owned() > WIDEST {
        // Merging first saves stores.
        for _ in 0..WIDEST.min(adversary.owned().saturating_sub(2 * WIDEST)) {
            adversary.merge();
        }
        let words = [(); WIDEST].map(|()| adversary.take());
        let vector = adversary.collect(&words);
        store_output(adversary, vector, WIDEST);
    }
    let words = adversary.take_exactly(WIDEST);
    let vector = adversary.collect(&words);
    match stage {
        Stage::Fragment | Stage::Blend => write_colour(adversary, vector, WIDEST, Source::NULL),
        _ => {
            store_output(adversary, vector, WIDEST);
            store_output(adversary, adversary.inputs[ID].into(), 1);
        }
    }
    if stage == Stage::Blend {
        let caller = adversary.inputs[ADDRESS].into();
        adversary.emit(match adversary.program.isa {
            Isa::Bifrost => operation(Opcode::Jump, [caller]),
            Isa::Valhall => {
                operation(Opcode::Branchzi, [Source::ZERO, caller]).with(Comparison::Eq)
            }
        });
    }
}

pub(super) fn load(adversary: &mut Adversary, width: usize) -> Instruction<Value> {
    let (input, index) = (adversary.inputs[ID].into(), adversary.between(0..=15) as u32);
    let typed = |instruction| sized(instruction, width).with(Format::F32);
    let is_valhall = adversary.program.isa == Isa::Valhall;
    match (adversary.program.stage, adversary.chance(50)) {
        (Stage::Blend, _) => {
            typed(operation(Opcode::LdTile, [Source::constant(index), input, Source::ZERO]))
        }
        (Stage::Fragment, true) if is_valhall => {
            buffered_varying(adversary.inputs[ID], width, index)
        }
        (Stage::Fragment, true) => typed(operation(Opcode::LdVarImm, [Source::DONT_CARE]))
            .with(Update::Store)
            .with(Modifier::Center)
            .with_immediate(Field::Index, index),
        (Stage::Vertex, true) => {
            let load = typed(operation(Opcode::LdAttrImm, [input, Source::ZERO]))
                .with_immediate(Field::AttributeIndex, index);
            if is_valhall { load.with(ATTRIBUTE_TABLE) } else { load }
        }
        // The first places are also stored to, so the order of accesses matters.
        _ => operation(load_opcode(width), own_memory(adversary))
            .with_immediate(Field::ByteOffset, OUTPUT_STRIDE * index),
    }
}

pub(super) fn own_memory(adversary: &Adversary) -> [Source<Value>; 2] {
    [adversary.inputs[ADDRESS].into(), Source::uniform(BUFFER, true)]
}

pub(super) fn next_output(adversary: &mut Adversary) -> u32 {
    adversary.outputs += 1;
    adversary.outputs - 1
}

fn store_output(adversary: &mut Adversary, vector: Source<Value>, width: usize) {
    let ([low, high], place) = (own_memory(adversary), next_output(adversary));
    let store = operation(store_opcode(width), [vector, low, high]);
    adversary.emit(store.with_immediate(Field::ByteOffset, OUTPUT_STRIDE * place));
}

/// A source of any width that a store can have, and that width.
pub(super) fn any_vector(adversary: &mut Adversary) -> (Source<Value>, usize) {
    let width = adversary.between(1..=WIDEST);
    (adversary.vector(width), width)
}

fn store(adversary: &mut Adversary) {
    let (vector, width) = any_vector(adversary);
    store_output(adversary, vector, width);
}

/// Stores a vector at `to` in `segment`, and fetches one from `from` after `between`.
fn through_memory(
    adversary: &mut Adversary,
    segment: Segment,
    [to, from]: [Source<Value>; 2],
    between: impl FnOnce(&mut Adversary),
) {
    let (vector, width) = any_vector(adversary);
    let within =
        |access: Instruction<Value>| access.with(segment).with_immediate(Field::ByteOffset, 0);
    adversary.emit(within(operation(store_opcode(width), [vector, to, Source::ZERO])));
    between(adversary);
    adversary.define_live(within(operation(load_opcode(width), [from, Source::ZERO])));
}

/// The program's own thread-local data, which spills must leave alone.
fn thread_local(adversary: &mut Adversary) {
    let address = Source::constant(OUTPUT_STRIDE * adversary.between(0..=1) as u32);
    through_memory(adversary, Segment::ThreadLocal, [address; 2], Adversary::fill);
}

fn exchange_with_neighbour(adversary: &mut Adversary) {
    // Every thread must come to a barrier.
    if adversary.depth > 0 {
        return store(adversary);
    }
    let (id, stride) = (adversary.inputs[ID].into(), OUTPUT_STRIDE.ilog2());
    let places = [0, OUTPUT_STRIDE].map(|flip| {
        adversary.define(shifted(Opcode::LshiftXorI32, id, Source::constant(flip), stride)).into()
    });
    let barrier = |adversary: &mut Adversary| adversary.emit(operation(Opcode::Barrier, []));
    through_memory(adversary, Segment::Workgroup, places, barrier);
    barrier(adversary);
}

/// One or two table look-ups, of which the second reads the first. Some targets run them apart
/// from other arithmetic.
fn special_function(adversary: &mut Adversary) {
    use Opcode::*;
    let mut word = adversary.any_word();
    for _ in 0..adversary.between(1..=2) {
        let opcode = adversary.one_of(&[FrcpF32, FrsqF32, FlogdF32, FsinTableU6, FcosTableU6]);
        word = adversary.define(operation(opcode, [word])).into();
    }
    adversary.live.extend(word.variable());
}

/// Loads from a uniform buffer at a computed index, or at two, which compete for any address
/// register.
fn indexed_uniforms(adversary: &mut Adversary) {
    let offsets = [(); 2].map(|()| {
        let offset = shifted(Opcode::LshiftAndI32, adversary.peek(), Source::constant(0xff0), 4);
        adversary.define(offset)
    });
    for _ in 0..adversary.between(1..=3) {
        let (offset, width) = (adversary.one_of(&offsets), adversary.between(1..=WIDEST));
        let load = operation(load_opcode(width), [offset.into(), Source::ZERO]);
        adversary.make_room(width + offsets.len());
        adversary.define_live(load.with(Segment::Uniform).with_immediate(Field::ByteOffset, 0));
    }
}

fn cube_face(adversary: &mut Adversary) {
    let direction = [(); 3].map(|()| adversary.any_word());
    adversary.define_pair(operation(Opcode::Cubeface, direction));
}

/// Emits an instruction that writes a coverage mask. Outside branches and loops it replaces the old
/// one, which otherwise lives on and wants the same register.
fn update_coverage(adversary: &mut Adversary, instruction: Instruction<Value>) -> Value {
    let coverage = adversary.define(instruction);
    if adversary.depth == 0 {
        adversary.inputs[COVERAGE] = coverage;
    }
    coverage
}

fn write_colour(
    adversary: &mut Adversary,
    colour: Source<Value>,
    width: usize,
    second: Source<Value>,
) {
    use Special::*;
    let mut coverage = adversary.inputs[COVERAGE];
    if adversary.program.stage == Stage::Fragment {
        let sources = [coverage.into(), adversary.any_word(), Source::special(AtestParam, false)];
        coverage = update_coverage(adversary, operation(Opcode::Atest, sources));
    }
    let targets = [BlendDescriptor0, BlendDescriptor1, BlendDescriptor2, BlendDescriptor3];
    let target = targets[next_output(adversary) as usize % targets.len()];
    let [low, high] = [false, true].map(|high| Source::special(target, high));
    let blend = operation(Opcode::Blend, [colour, coverage.into(), low, high, second])
        .with(Format::F32)
        .with_immediate(Field::SrCount, width as u32)
        .with_immediate(Field::SrCount2, WIDEST as u32);
    adversary.define(blend);
}

/// Blends in the middle of the program, so that words are live across the clobber.
fn blend(adversary: &mut Adversary) {
    let (colour, width) = any_vector(adversary);
    let second = if adversary.chance(30) { adversary.vector(WIDEST) } else { Source::NULL };
    write_colour(adversary, colour, width, second);
}

fn depth(adversary: &mut Adversary) {
    let sources = [adversary.vector(1), Source::DONT_CARE, adversary.inputs[COVERAGE].into()];
    update_coverage(adversary, operation(Opcode::ZsEmit, sources).with(Modifier::Depth));
}

/// Few bit patterns are floats so far below zero, so most fragments go on.
fn discard(adversary: &mut Adversary) {
    let sources = [adversary.peek(), Source::float(-1e33)];
    adversary.emit(operation(Opcode::DiscardF32, sources).with(Comparison::Lt));
}
