//! Which words are meant to be in registers where.

use crate::lists::Lists;
use crate::{Block, OperandId, Plain, Word};

/// The parts of their live ranges that words spend in registers.
///
/// A word becomes resident where it is written, and where it is read while it is not: there it is
/// loaded. It stays until an operand releases it, or until it enters a block that does not list it.
#[derive(Clone, Copy, Debug)]
pub struct Residency<'a> {
    pub(super) entries: &'a Lists<Word>,
    pub(super) released: &'a [u16],
    /// Beside `entries`, or empty if there are none.
    pub(super) stored_phis: &'a [bool],
}

impl<'a> Residency<'a> {
    /// From an allocator's own spill decisions: `entries` by block, and `released` by operand.
    pub(crate) fn new(entries: &'a Lists<Word>, released: &'a [u16]) -> Self {
        Self { entries, released, stored_phis: &[] }
    }

    /// The words that a block expects in registers, phis included, in order.
    #[inline]
    pub fn at_entry(&self, block: Block) -> &'a [Word] {
        self.entries.get(block.index())
    }

    /// The phis among those that have a register only to be stored from it, and give it up before
    /// the block's first instruction.
    #[inline]
    pub fn stored_at_once(&self, block: Block) -> impl Iterator<Item = Word> + use<'a> {
        let stored = self.stored_phis.get(self.entries.range(block.index())).unwrap_or_default();
        self.at_entry(block).iter().zip(stored).filter(|entry| *entry.1).map(|entry| *entry.0)
    }

    /// The components of an operand that give up their registers after its instruction, as a bit
    /// mask. If an instruction reads a word more than once, all the reads agree.
    #[inline]
    pub fn released(&self, operand: OperandId) -> u16 {
        self.released[operand.index()]
    }

    #[inline]
    pub(crate) fn released_of(&self, plain: &Plain<'_>) -> &'a [u16] {
        &self.released[plain.operands.clone()]
    }

    /// Numbers the words of [`at_entry`](Self::at_entry) through all blocks.
    #[inline]
    pub(crate) fn entry_number(&self, block: Block, position: usize) -> usize {
        self.entries.range(block.index()).start + position
    }
}
