//! What every generator does: draw choices, and append to a program.

use std::ops::RangeInclusive;

use rand::Rng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use crate::ir::{
    BlockId, Field, Format, Instruction, Modifier, Opcode, Program, Segment, Source, Swizzle,
    Update, Value, VectorSize,
};

/// A program that is being written, from its first block to its last.
pub(super) trait Draft {
    fn program(&mut self) -> &mut Program;

    fn rng(&mut self) -> &mut ChaCha8Rng;

    /// Called for each instruction that is emitted.
    fn count_instruction(&mut self) {}

    fn chance(&mut self, percent: u32) -> bool {
        self.rng().random_ratio(percent, 100)
    }

    fn between(&mut self, range: RangeInclusive<usize>) -> usize {
        self.rng().random_range(range)
    }

    fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(self.rng()).expect("there is something to choose from")
    }

    /// The block that is being filled, which is always the last.
    fn block(&mut self) -> BlockId {
        BlockId::new(self.program().blocks.len() - 1)
    }

    /// Starts a new block that `predecessors` lead to.
    fn start_block(&mut self, predecessors: &[BlockId]) {
        let block = self.program().new_block();
        predecessors.iter().for_each(|&from| self.program().add_edge(from, block));
    }

    fn emit(&mut self, instruction: Instruction<Value>) {
        let block = self.block();
        self.program()[block].instructions.push(instruction);
        self.count_instruction();
    }

    /// Emits `instruction` with a new result.
    fn define(&mut self, mut instruction: Instruction<Value>) -> Value {
        let result = self.program().new_value(instruction.result_width(0));
        instruction.results.push(result);
        self.emit(instruction);
        result
    }

    /// Makes a vector of `words`.
    fn collect(&mut self, words: &[Source<Value>]) -> Source<Value> {
        match words {
            [word] if word.variable().is_some() => *word,
            _ => self.define(operation(Opcode::CollectI32, words.iter().copied())).into(),
        }
    }

    /// Stores `width` words as an output of the vertex with this buffer `index`, as Valhall does.
    fn store_in_vertex_buffer(
        &mut self,
        index: Value,
        vector: Source<Value>,
        width: usize,
        location: u32,
    ) {
        let address = self.define(operation(Opcode::LeaBufImm, [index.into()]));
        let address = self.split(address).into_iter().map(Source::from);
        let store = operation(store_opcode(width), [vector].into_iter().chain(address));
        self.emit(store.with(Segment::Varying).with_immediate(Field::ByteOffset, 16 * location));
    }

    /// Takes `vector` apart into its words.
    fn split(&mut self, vector: Value) -> Vec<Value> {
        let width = self.program().width(vector);
        if width == 1 {
            return vec![vector];
        }
        let words: Vec<_> = (0..width).map(|_| self.program().new_value(1)).collect();
        self.emit(Instruction::new(Opcode::SplitI32, words.iter().copied(), [vector.into()]));
        words
    }
}

/// An instruction that has no results yet.
pub(super) fn operation(
    opcode: Opcode,
    sources: impl IntoIterator<Item = Source<Value>>,
) -> Instruction<Value> {
    Instruction::new(opcode, [], sources)
}

/// `opcode` on `first`, shifted by `amount`, and `second`.
pub(super) fn shifted(
    opcode: Opcode,
    first: Source<Value>,
    second: Source<Value>,
    amount: u32,
) -> Instruction<Value> {
    operation(opcode, [first, second, Source::constant(amount).swizzled(Swizzle::B0)])
}

/// `instruction` on a vector of `elements`.
pub(super) fn sized(instruction: Instruction<Value>, elements: usize) -> Instruction<Value> {
    VectorSize::of(elements).into_iter().fold(instruction, Instruction::with)
}

/// Valhall's load of `width` floats of a varying, at the centre of the pixel.
pub(super) fn buffered_varying(sample: Value, width: usize, location: u32) -> Instruction<Value> {
    sized(operation(Opcode::LdVarBufImmF32, [sample.into()]), width)
        .with(Update::Store)
        .with(Format::F32)
        .with(Format::F32)
        .with(Modifier::Center)
        .with_immediate(Field::Index, 16 * location)
}

/// Valhall's resource table of attributes.
pub(super) const ATTRIBUTE_TABLE: Modifier = Modifier::Table(1);

/// The load of `width` words.
pub(super) fn load_opcode(width: usize) -> Opcode {
    Opcode::LOADS[width - 1]
}

/// The store of `width` words.
pub(super) fn store_opcode(width: usize) -> Opcode {
    Opcode::STORES[width - 1]
}
