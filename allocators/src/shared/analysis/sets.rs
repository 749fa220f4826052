//! A set of [columns](super::columns) for each block.

use std::sync::OnceLock;

use super::columns::Columns;
use crate::shared::lists::{Lists, reset};
use crate::{Block, Word};

/// One bit for each block and column.
#[derive(Clone, Debug, Default)]
pub(crate) struct BlockSets {
    blocks: usize,
    limbs: usize,
    bits: Vec<u64>,
    /// The same as lists of words, if anyone has asked for those.
    lists: OnceLock<Lists<Word>>,
}

impl BlockSets {
    /// Makes every set empty.
    pub fn reset(&mut self, columns: &Columns) {
        self.reshape(columns.blocks(), columns.count().div_ceil(64));
    }

    pub(super) fn reshape(&mut self, blocks: usize, limbs: usize) {
        (self.blocks, self.limbs) = (blocks, limbs);
        reset(&mut self.bits, blocks * limbs, 0);
        self.lists.take();
    }

    #[inline]
    pub fn row(&self, block: Block) -> &[u64] {
        &self.bits[block.index() * self.limbs..][..self.limbs]
    }

    /// Only for sets that are being filled: it does not renew the lists.
    #[inline]
    pub(super) fn row_mut(&mut self, block: Block) -> &mut [u64] {
        debug_assert!(self.lists.get().is_none(), "the lists would go stale");
        &mut self.bits[block.index() * self.limbs..][..self.limbs]
    }

    /// All rows, one after the other.
    pub(super) fn rows(&self) -> &[u64] {
        &self.bits
    }

    pub(super) fn rows_mut(&mut self) -> &mut [u64] {
        &mut self.bits
    }

    #[inline]
    pub fn has(&self, block: Block, column: usize) -> bool {
        self.bits[block.index() * self.limbs + column / 64] >> (column % 64) & 1 != 0
    }

    #[inline]
    pub fn insert(&mut self, block: Block, column: usize) {
        self.bits[block.index() * self.limbs + column / 64] |= 1 << (column % 64);
    }

    #[inline]
    pub(super) fn remove(&mut self, block: Block, column: usize) {
        self.bits[block.index() * self.limbs + column / 64] &= !(1 << (column % 64));
    }

    /// Takes `word` out of one set.
    pub(super) fn remove_from(&mut self, columns: &Columns, block: Block, word: Word) {
        if let Some(column) = columns.at(block, word) {
            self.remove(block, column);
            self.lists.take();
        }
    }

    /// Takes `word` out of every set.
    pub fn remove_word(&mut self, columns: &Columns, word: Word) {
        if let Some(column) = columns.of(word) {
            columns.blocks_of(word).for_each(|block| self.remove(block, column));
            self.lists.take();
        }
    }

    #[inline]
    pub fn contains(&self, columns: &Columns, block: Block, word: Word) -> bool {
        columns.at(block, word).is_some_and(|column| self.has(block, column))
    }

    #[inline]
    pub fn count(&self, block: Block) -> usize {
        count_ones(self.row(block).iter().copied())
    }

    /// The members of one set, in no particular order.
    pub fn words<'a>(
        &'a self,
        columns: &'a Columns,
        block: Block,
    ) -> impl Iterator<Item = Word> + 'a {
        ones(self.row(block).iter().copied()).map(move |column| columns.holder(block, column))
    }

    /// The members of every set, in order.
    pub fn lists(&self, columns: &Columns) -> &Lists<Word> {
        self.lists.get_or_init(|| {
            let members = columns.words().flat_map(|(word, column)| {
                let blocks = columns.blocks_of(word).filter(move |&block| self.has(block, column));
                blocks.map(move |block| (block.index(), word))
            });
            let mut lists = Lists::default();
            lists.group(self.blocks, members);
            lists
        })
    }
}

#[inline]
pub(crate) fn count_ones(limbs: impl Iterator<Item = u64>) -> usize {
    limbs.map(|limb| limb.count_ones() as usize).sum()
}

/// The positions of the bits that are set.
#[inline]
pub(crate) fn ones(limbs: impl IntoIterator<Item = u64>) -> impl Iterator<Item = usize> {
    limbs.into_iter().enumerate().flat_map(|(index, mut limb)| {
        std::iter::from_fn(move || {
            let bit = (limb != 0).then(|| 64 * index + limb.trailing_zeros() as usize);
            limb &= limb.wrapping_sub(1);
            bit
        })
    })
}
