//! Which sources an allocator may load again wherever it likes.
//!
//! Immediates and the constant file qualify, except for the words that the preamble stores, until
//! it has stored them.

use crate::ir3::{ConstantWrites, Kind, Operand, Program};

pub(super) struct Stored {
    /// By word of the constant file, or empty.
    words: Vec<bool>,
    /// How many blocks there are up to the last that stores any.
    blocks: usize,
}

impl Stored {
    pub fn of(program: &Program) -> Self {
        let (mut stored, mut is_all) = (Self { words: Vec::new(), blocks: 0 }, false);
        for (index, block) in program.blocks.iter().enumerate() {
            let mut writes = ConstantWrites::default();
            let written = block.instructions.iter().map(|inst| writes.of(inst));
            for words in written.filter(|words| !words.is_empty()) {
                stored.words.resize(ConstantWrites::WORDS, false);
                stored.blocks = index + 1;
                if !is_all {
                    is_all = words.len() == ConstantWrites::WORDS;
                    stored.words[words].fill(true);
                }
            }
        }
        stored
    }

    /// Whether `source` has the same bits from the start of `block` on, without taking a register.
    pub fn is_constant(&self, source: &Operand, block: usize) -> bool {
        match source.kind {
            Kind::Immediate(_) => true,
            Kind::Constant(word) => block >= self.blocks || !self.words[usize::from(word)],
            _ => false,
        }
    }
}
