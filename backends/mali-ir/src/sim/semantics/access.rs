//! Loads, stores, atomics and the addresses that they take.

use super::fixed::operand_digest;
use super::meaning::Access;
use super::sources::{Sources, halves};
use super::subwords::{Class, extend};
use super::{Results, result_words};
use crate::ir::{Atomic, Field, Instruction, Modifier, Opcode, Segment};
use crate::sim::inputs::mix;
use crate::sim::{Environment, Space, Word, device};

/// Elements that `LEA_*` points at are this far apart, which is more than one of them takes.
const ELEMENT_ALIGNMENT: u64 = 256;

type Location = (Space, u64);

/// Carries out `access`. `None` if it would write to an undefined address.
pub(super) fn perform<V: Copy>(
    access: Access,
    instruction: &Instruction<V>,
    sources: &Sources,
    environment: &mut Environment,
    results: &mut Results,
) -> Option<()> {
    let width = result_words(instruction);
    let at = |index| sources.pair(index).map(|address| locate(instruction, address));
    match access {
        Access::Load(bytes) => load(instruction, at(0), bytes, environment, results),
        Access::LoadUniform(bytes) => {
            let location = at(0).map(|(_, address)| (Space::Uniform, address));
            load(instruction, location, bytes, environment, results);
        }
        Access::LoadElement => {
            let location = element_address(instruction, sources, environment).map(Space::resolve);
            load(instruction, location, 4 * width, environment, results);
        }
        Access::LoadConverted => {
            load(instruction, converted(sources, 0), 4 * width, environment, results);
        }
        Access::Store(bytes) => store(at(1)?, bytes, sources, environment),
        Access::StoreConverted => {
            store(converted(sources, 1)?, 4 * sources.of(0).len(), sources, environment);
        }
        Access::Atomic => {
            let location = at(usize::from(instruction.info().reads_staging))?;
            results.push(atomic(instruction, location, sources, environment));
        }
        Access::SegmentAddress => {
            let offset = sources.word(0, 0).bits();
            let base = segment(instruction).map_or(0, Space::base);
            results.extend(halves(offset.map(|offset| base + u64::from(offset))));
        }
        Access::ElementAddress => {
            let address = element_address(instruction, sources, environment);
            results.extend(halves(address));
            results.push(address.map(conversion).into());
        }
    }
    results.resize(width, 0.into());
    Some(())
}

/// The space that a segment modifier names.
fn segment<V>(instruction: &Instruction<V>) -> Option<Space> {
    instruction.modifiers.iter().find_map(|modifier| match modifier {
        Modifier::Segment(Segment::Uniform) => Some(Space::Uniform),
        Modifier::Segment(Segment::Workgroup) => Some(Space::Workgroup),
        Modifier::Segment(Segment::ThreadLocal) => Some(Space::ThreadLocal),
        _ => None,
    })
}

fn locate<V>(instruction: &Instruction<V>, address: u64) -> Location {
    let offset = instruction.immediates.get(Field::ByteOffset).unwrap_or(0) as i32;
    let address = address.wrapping_add_signed(offset.into());
    match segment(instruction) {
        None => Space::resolve(address),
        // Bifrost leaves the upper word zero, and Valhall puts that of the segment's base there.
        Some(space) if Space::resolve(address).0 == space => Space::resolve(address),
        Some(space) => (space, address),
    }
}

fn element_address<V: Copy>(
    instruction: &Instruction<V>,
    sources: &Sources,
    environment: &Environment,
) -> Option<u64> {
    match environment.device() {
        Some(_) => device::address(instruction, &sources.words),
        None => Some(operand_digest(instruction, sources)? & !(ELEMENT_ALIGNMENT - 1)),
    }
}

/// The conversion descriptor that belongs with `address`.
fn conversion(address: u64) -> u32 {
    mix(0, address) as u32
}

/// The address in sources `index` and the next, displaced if a wrong descriptor follows them.
fn converted(sources: &Sources, index: usize) -> Option<Location> {
    let address = sources.pair(index)?;
    let mismatch = sources.word(index + 2, 0).bits()? ^ conversion(address);
    Some(Space::resolve(address ^ u64::from(mismatch) << 32))
}

/// The address and size of each piece of up to a word.
fn pieces(address: u64, bytes: usize) -> impl Iterator<Item = (u64, usize)> {
    (0..bytes)
        .step_by(4)
        .map(move |done| (address.wrapping_add(done as u64), (bytes - done).min(4)))
}

fn load<V>(
    instruction: &Instruction<V>,
    location: Option<Location>,
    bytes: usize,
    environment: &Environment,
    results: &mut Results,
) {
    let Some((space, address)) = location else {
        return results.resize(bytes.div_ceil(4), Word::UNDEFINED);
    };
    let is_signed = instruction.modifiers.contains(Modifier::SignExtend);
    let class = if is_signed { Class::Signed } else { Class::Unsigned };
    results.extend(pieces(address, bytes).map(|(address, bytes)| {
        let bits = environment.load(space, address, bytes).bits();
        bits.map(|bits| extend(bits, 8 * bytes as u8, class) as u32).into()
    }));
}

fn store(
    (space, address): Location,
    bytes: usize,
    sources: &Sources,
    environment: &mut Environment,
) {
    for ((address, bytes), &word) in pieces(address, bytes).zip(sources.of(0)) {
        environment.store(space, address, bytes, word);
    }
}

/// Updates a word, and returns what it was.
fn atomic<V: Copy>(
    instruction: &Instruction<V>,
    (space, address): Location,
    sources: &Sources,
    environment: &mut Environment,
) -> Word {
    let named = instruction.modifiers.iter().find_map(|modifier| match modifier {
        Modifier::Atomic(operation) => Some(operation),
        _ => None,
    });
    let operation = match instruction.opcode {
        Opcode::AxchgI32 => Atomic::Exchange,
        Opcode::AcmpxchgI32 | Opcode::AcmpstoreI32 => Atomic::CompareExchange,
        _ => named.unwrap_or(Atomic::Add),
    };
    let argument = if instruction.info().reads_staging { sources.word(0, 0) } else { 1.into() };
    let old = environment.load(space, address, 4);
    let new = update(operation, old.bits(), argument.bits(), sources.word(0, 1).bits());
    environment.store(space, address, 4, new.into());
    old
}

fn update(
    operation: Atomic,
    old: Option<u32>,
    argument: Option<u32>,
    expected: Option<u32>,
) -> Option<u32> {
    Some(match operation {
        Atomic::Exchange => argument?,
        Atomic::CompareExchange if old? == expected? => argument?,
        Atomic::CompareExchange => old?,
        Atomic::Add | Atomic::AddSigned | Atomic::AddUnsigned | Atomic::Increment => {
            old?.wrapping_add(argument?)
        }
        Atomic::Decrement => old?.wrapping_sub(argument?),
        Atomic::MinSigned => (old? as i32).min(argument? as i32) as u32,
        Atomic::MaxSigned | Atomic::MaxSignedOne => (old? as i32).max(argument? as i32) as u32,
        Atomic::MinUnsigned => old?.min(argument?),
        Atomic::MaxUnsigned | Atomic::MaxUnsignedOne => old?.max(argument?),
        Atomic::And => old? & argument?,
        Atomic::Or | Atomic::OrOne => old? | argument?,
        Atomic::Xor => old? ^ argument?,
    })
}
