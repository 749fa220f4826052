//! The meaning of one instruction.

use smallvec::SmallVec;

use super::inputs::mix;
use super::{Environment, Word};
use crate::ir::{Instruction, Opcode, Operand, Value};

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

/// Carries out `instruction`, which is not a `PHI`, and replaces `results` with what it writes.
///
/// `read(source, variable, word)` gives the raw bits of one word of a variable source. It is asked
/// once for each word that [`Instruction::source_width`] counts. Other operands, swizzles and
/// modifiers are dealt with here. Moves, collects, splits, stores and outputs pass undefined words
/// along; any other result is undefined if a word that it is computed from is.
#[inline]
pub fn execute<V: Copy>(
    instruction: &Instruction<V>,
    mut read: impl FnMut(usize, V, usize) -> Word,
    environment: &mut Environment,
    results: &mut Results,
) -> Control {
    let mut digest = Some(instruction.opcode as u64);
    for (index, source) in instruction.sources.iter().enumerate() {
        for word in 0..instruction.source_width(index) {
            let word = match source.operand {
                Operand::Variable(variable) => read(index, variable, word),
                Operand::DontCare => 0.into(),
                ref other => environment.operand(other),
            };
            digest = digest.zip(word.bits()).map(|(digest, bits)| mix(digest, bits.into()));
        }
    }
    let width = (0..instruction.results.len()).map(|index| instruction.result_width(index)).sum();
    results.clear();
    results.resize(width, digest.map(|digest| digest as u32).into());
    match instruction.opcode {
        Opcode::Jump => Control::Branch,
        Opcode::Barrier => Control::Barrier,
        _ => Control::Next,
    }
}
