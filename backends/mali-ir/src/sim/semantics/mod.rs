//! The meaning of one instruction, the same bit for bit on every machine.

mod access;
mod compute;
mod fixed;
mod float;
mod integer;
mod lanes;
mod meaning;
mod rounding;
mod sources;
mod subwords;

use compute::Computation;
use meaning::{Float, Integer, Meaning, Operation};
use smallvec::SmallVec;
use sources::{Sources, fetch, halves, is_unused, join};
use subwords::{Argument, Type};

use super::{Environment, Word, device};
use crate::ir::{Field, Instruction, Opcode, Value};

/// The words that an instruction writes: [`Instruction::result_width`] of them for each result.
pub type Results = SmallVec<[Word; Value::MAX_WIDTH]>;

/// What an invocation does after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    /// It goes on.
    Next,
    /// It takes the branch.
    Branch,
    /// It ends. The environment has noted the discard.
    Discard,
    /// It waits for the rest of its workgroup.
    Barrier,
    /// Nobody can say: the condition, or the address written to, is undefined.
    Undefined,
}

impl Control {
    /// What the branch or discard `opcode` does, given whether its condition holds.
    fn decide(opcode: Opcode, holds: bool) -> Self {
        match holds {
            false => Control::Next,
            true if opcode.is_discard() => Control::Discard,
            true => Control::Branch,
        }
    }
}

/// Whether [`execute`] gives what the hardware would for `instruction`, from its sources alone.
pub fn is_exact<V>(instruction: &Instruction<V>) -> bool {
    match Meaning::of(instruction.opcode) {
        // The other half keeps what the register held.
        _ if instruction.modifiers.result_half().is_some() => false,
        Meaning::Compute(_, ty) | Meaning::Test(_, ty) => {
            Computation::new(instruction, ty).is_some()
        }
        meaning => meaning == Meaning::Copy,
    }
}

/// Carries out `instruction`, which is not a `PHI`, and replaces `results` with what it writes.
///
/// `read(source, variable, word)` gives the raw bits of one word of a variable source. It is asked
/// once for each word that [`Instruction::source_width`] counts. Other operands, swizzles and
/// modifiers are dealt with here. Copies, selects, stores and outputs pass undefined words
/// along; any other result is undefined if a word that it is computed from is.
#[inline]
pub fn execute<V: Copy>(
    instruction: &Instruction<V>,
    mut read: impl FnMut(usize, V, usize) -> Word,
    environment: &mut Environment,
    results: &mut Results,
) -> Control {
    results.clear();
    let meaning = Meaning::of(instruction.opcode);
    let ty = match meaning {
        Meaning::Compute(_, ty) | Meaning::Test(_, ty) => Some(ty),
        Meaning::CubeFace => Some(Type::F32),
        _ => None,
    };
    let control = if let Some(mut computation) = ty.and_then(|ty| Computation::new(instruction, ty))
    {
        let mut undefined = 0;
        for (index, source) in instruction.sources.iter().enumerate() {
            if !is_unused(instruction, index) {
                match fetch(instruction, (index, 0), &mut read, environment).bits() {
                    Some(bits) => computation.arguments[index] = Argument::new(source, bits),
                    None => undefined |= 1 << index,
                }
            }
        }
        compute(instruction.opcode, meaning, &computation, undefined, results)
    } else if meaning == Meaning::Copy {
        // A `_` has no width, but still has its place in a vector.
        let width = result_words(instruction) / instruction.sources.len();
        for index in 0..instruction.sources.len() {
            for word in 0..width {
                results.push(fetch(instruction, (index, word), &mut read, environment));
            }
        }
        Control::Next
    } else {
        let sources = Sources::gather(instruction, read, environment);
        perform(instruction, meaning, &sources, environment, results)
    };
    if control == Control::Discard && environment.discard() { Control::Next } else { control }
}

/// The meanings that take one word of each source. Bit n of `undefined` is set if source n is.
#[inline]
fn compute(
    opcode: Opcode,
    meaning: Meaning,
    computation: &Computation,
    undefined: u8,
    results: &mut Results,
) -> Control {
    let word = |operation| match undefined {
        0 => computation.word(operation).into(),
        _ => selected(operation, computation, undefined),
    };
    match meaning {
        Meaning::Test(..) if undefined != 0 => return Control::Undefined,
        Meaning::Test(test, _) => return Control::decide(opcode, computation.holds(test)),
        Meaning::Compute(operation, _) => results.push(word(operation)),
        _ => results.extend(
            [Operation::Float(Float::CubeMajor), Operation::Integer(Integer::CubeFace)].map(word),
        ),
    }
    Control::Next
}

/// The result of an operation with `undefined` sources: defined only if it selects other ones.
#[cold]
fn selected(operation: Operation, computation: &Computation, undefined: u8) -> Word {
    let choices = match operation {
        Operation::Mux => 0b0011,
        Operation::Select => 0b1100,
        _ => 0,
    };
    let [with_zeros, with_ones] = [0, u32::MAX].map(|bits| {
        let mut trial = *computation;
        for index in (0..trial.arguments.len()).filter(|index| undefined >> index & 1 == 1) {
            trial.arguments[index] = Argument::plain(bits);
        }
        trial.word(operation)
    });
    (undefined & !choices == 0 && with_zeros == with_ones).then_some(with_zeros).into()
}

/// The meanings that take vectors or reach the environment.
fn perform<V: Copy>(
    instruction: &Instruction<V>,
    meaning: Meaning,
    sources: &Sources,
    environment: &mut Environment,
    results: &mut Results,
) -> Control {
    match meaning {
        Meaning::Barrier => Control::Barrier,
        Meaning::CrossLane => {
            results.push(lanes::perform(instruction, sources, environment).into());
            Control::Next
        }
        _ if device::load(instruction, &sources.words, environment, results).is_some() => {
            Control::Next
        }
        Meaning::Access(access) => {
            access::perform(access, instruction, sources, environment, results)
                .map_or(Control::Undefined, |()| Control::Next)
        }
        Meaning::ShiftAdd64 => {
            let [a, b] = [0, 1].map(|index| join(sources.word(index, 0), sources.word(index, 1)));
            let shift = instruction.immediates.get(Field::Shift).unwrap_or(0);
            results.extend(halves(a.zip(b).map(|(a, b)| a.wrapping_add(b.wrapping_shl(shift)))));
            Control::Next
        }
        _ => fixed::perform(instruction, sources, environment, results),
    }
}

fn result_words<V: Copy>(instruction: &Instruction<V>) -> usize {
    (0..instruction.results.len()).map(|index| instruction.result_width(index)).sum()
}

/// Whether `opcode` is more than a fixed function.
#[cfg(test)]
pub(super) fn is_modelled(opcode: Opcode) -> bool {
    Meaning::of(opcode) != Meaning::Fixed
}
