//! Which words of the constant file a program writes, as a preamble does with its results.

use std::ops::Range;

use super::{Instruction, Kind, Opcode, Operand, Register};

/// Follows the instructions of one block.
#[derive(Default)]
pub struct ConstantWrites {
    a1: Option<u32>,
}

impl ConstantWrites {
    /// How many words an operand can name.
    pub const WORDS: usize = 1 << 14;

    /// The words that the block's next instruction may write.
    pub fn of(&mut self, inst: &Instruction) -> Range<usize> {
        let immediate = |source: Option<&Operand>| match source?.kind {
            Kind::Immediate(bits) => Some(bits),
            _ => None,
        };
        let names_a1 =
            |operands: &[Operand]| operands.iter().any(|it| it.register() == Some(Register::A1));
        if names_a1(&inst.results) {
            self.a1 = immediate(inst.sources.first());
        }
        if !inst.opcode.writes_constants() {
            return 0..0;
        }
        let base = if names_a1(&inst.sources) { self.a1 } else { Some(0) };
        match (inst.opcode, base, immediate(inst.sources.first())) {
            (Opcode::Stc, Some(base), Some(offset)) => {
                let first = (base as usize + offset as usize).min(Self::WORDS);
                first..(first + inst.sources[1].width()).min(Self::WORDS)
            }
            // Any other is taken to write all, since most do not print their sizes.
            _ => 0..Self::WORDS,
        }
    }
}
