//! Which words are meant to be in registers where.

use super::{BlockSets, Columns};
use crate::{Block, Inst, OperandId, Plain, Problem, Word};

/// The parts of their live ranges that words spend in registers.
///
/// A word becomes resident where it is written, and where it is read while it is not: there it is
/// loaded. It stays until an operand releases it, or until it enters a block that does not list it.
#[derive(Clone, Copy, Debug)]
pub struct Residency<'a> {
    pub(crate) columns: &'a Columns,
    pub(crate) entries: &'a BlockSets,
    pub(crate) released: &'a [u64],
    /// In order.
    pub(crate) stored_phis: &'a [(Block, Word)],
}

impl<'a> Residency<'a> {
    /// The words that a block expects in registers, phis included, in order.
    pub fn at_entry(&self, block: Block) -> &'a [Word] {
        self.entries.lists(self.columns).get(block.index())
    }

    /// Whether `word` is among those. Asking this is cheaper than listing them.
    #[inline]
    pub fn enters(&self, block: Block, word: Word) -> bool {
        self.entries.contains(self.columns, block, word)
    }

    /// For many words: the column of one that [enters](Self::enters) `block`.
    #[inline]
    pub(crate) fn entering(&self, block: Block) -> impl Fn(Word) -> Option<usize> + use<'a> {
        let (column_of, row) = (self.columns.in_block(block), self.entries.row(block));
        move |word| column_of(word).filter(|column| row[column / 64] >> (column % 64) & 1 != 0)
    }

    /// The phis among those that have a register only to be stored from it, and give it up before
    /// the block's first instruction.
    #[inline]
    pub fn stored_at_once(&self, block: Block) -> impl Iterator<Item = Word> + use<'a> {
        let first = self.stored_phis.partition_point(|stored| stored.0 < block);
        self.stored_phis[first..].iter().take_while(move |it| it.0 == block).map(|it| it.1)
    }

    /// The components of an operand that give up their registers after its instruction, as a bit
    /// mask. If an instruction reads a word more than once, all the reads agree.
    #[inline]
    pub fn released(&self, operand: OperandId) -> u16 {
        self.wide_released(operand) as u16
    }

    /// [`released`](Self::released), with room for the components of a wide value.
    #[inline]
    pub fn wide_released(&self, operand: OperandId) -> u64 {
        self.released[operand.index()]
    }

    #[inline]
    pub(crate) fn released_of(&self, plain: &Plain<'_>) -> &'a [u64] {
        &self.released[plain.operands.clone()]
    }
}

/// Makes each access to `word` by `inst` release it, and says whether there is any.
pub(crate) fn release_at(problem: &Problem, released: &mut [u64], inst: Inst, word: Word) -> bool {
    let mut is_accessed = false;
    for operand in problem.sources(inst).chain(problem.results(inst)) {
        for (component, &other) in problem.operand_words(operand).iter().enumerate() {
            released[operand.index()] |= u64::from(other == word) << component;
            is_accessed |= other == word;
        }
    }
    is_accessed
}
