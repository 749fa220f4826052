//! Fetching an instruction's source words.

use smallvec::SmallVec;

use super::subwords::Argument;
use crate::ir::{Instruction, Operand, Value};
use crate::sim::{Environment, Word};

/// The raw bits of word `word` of source `index`.
#[inline]
pub(super) fn fetch<V: Copy>(
    instruction: &Instruction<V>,
    (index, word): (usize, usize),
    read: &mut impl FnMut(usize, V, usize) -> Word,
    environment: &Environment,
) -> Word {
    match instruction.sources[index].operand {
        Operand::Variable(variable) => read(index, variable, word),
        Operand::Uniform { slot, .. } if word == 1 => {
            environment.operand(&Operand::<V>::Uniform { slot, high: true })
        }
        Operand::Special { slot, .. } if word == 1 => {
            environment.operand(&Operand::<V>::Special { slot, high: true })
        }
        ref other => environment.operand(other),
    }
}

/// Whether source `index` is one that the instruction has no use for. It reads as zero.
#[inline]
pub(super) fn is_unused<V: Copy>(instruction: &Instruction<V>, index: usize) -> bool {
    match instruction.sources[index].operand {
        Operand::Null => true,
        Operand::DontCare => !instruction.is_staging_source(index),
        _ => false,
    }
}

/// All the words that an instruction reads, swizzled.
pub(super) struct Sources {
    pub words: SmallVec<[Word; Value::MAX_WIDTH]>,
    /// Where each source's words end.
    ends: SmallVec<[usize; 5]>,
}

impl Sources {
    pub fn gather<V: Copy>(
        instruction: &Instruction<V>,
        mut read: impl FnMut(usize, V, usize) -> Word,
        environment: &Environment,
    ) -> Self {
        let (mut words, mut ends) = (SmallVec::new(), SmallVec::new());
        for (index, source) in instruction.sources.iter().enumerate() {
            for word in 0..instruction.source_width(index) {
                words.push(if is_unused(instruction, index) {
                    0.into()
                } else {
                    let raw = fetch(instruction, (index, word), &mut read, environment);
                    raw.bits().map(|bits| Argument::new(source, bits).word).into()
                });
            }
            ends.push(words.len());
        }
        Self { words, ends }
    }

    /// The words of source `index`.
    pub fn of(&self, index: usize) -> &[Word] {
        &self.words[index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]]
    }

    /// Word `word` of source `index`, or zero if there is none.
    pub fn word(&self, index: usize, word: usize) -> Word {
        self.of(index).get(word).copied().unwrap_or(0.into())
    }

    /// The 64 bits in source `index` and the next.
    pub fn pair(&self, index: usize) -> Option<u64> {
        join(self.word(index, 0), self.word(index + 1, 0))
    }
}

pub(super) fn join(low: Word, high: Word) -> Option<u64> {
    Some(u64::from(low.bits()?) | u64::from(high.bits()?) << 32)
}

/// The low and the high word.
pub(super) fn halves(number: Option<u64>) -> [Word; 2] {
    [0, 32].map(|shift| number.map(|number| (number >> shift) as u32).into())
}
