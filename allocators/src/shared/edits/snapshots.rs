//! What the registers hold at one end of each block.

use crate::shared::lists::{Lists, differences};
use crate::{Block, Reg, Word};

/// For each block, a word for each register from r0 up, as far as any is in use. Two such rows
/// nearly agree across an edge, so they are copied and compared whole.
#[derive(Clone, Debug, Default)]
pub(super) struct Snapshots {
    rows: Lists<Word>,
    row: Vec<Word>,
}

impl Snapshots {
    pub fn clear(&mut self) {
        self.rows.clear();
    }

    /// Adds the next block's.
    #[inline]
    pub fn push(&mut self, row: &[Word]) {
        self.rows.close_with_slice(row);
    }

    pub fn push_pairs(&mut self, registers: impl IntoIterator<Item = (Word, Reg)>) {
        self.row.clear();
        for (word, reg) in registers {
            self.row.resize(self.row.len().max(reg.index() + 1), Word::UNDEFINED);
            self.row[reg.index()] = word;
        }
        self.rows.close_with_slice(&self.row);
    }

    #[inline]
    pub fn row(&self, block: Block) -> &[Word] {
        self.rows.get(block.index())
    }

    pub fn pairs(&self, block: Block) -> impl Iterator<Item = (Word, Reg)> + Clone {
        self.row(block).iter().copied().zip((0..=u8::MAX).map(Reg)).filter(|it| it.0.is_defined())
    }

    /// The lowest register that holds `word`, which is defined.
    #[inline]
    pub fn find(&self, block: Block, word: Word) -> Option<Reg> {
        const RUN: usize = 16;
        let has_it = |run: &[Word]| run.iter().fold(false, |any, &other| any | (other == word));
        let start = RUN * self.row(block).chunks(RUN).position(has_it)?;
        let offset = self.row(block)[start..].iter().position(|&other| other == word)?;
        Some(Reg((start + offset) as u8))
    }
}

/// Visits each register in which `wanted` has a word that `held` does not have there.
#[inline]
pub(super) fn for_each_missing(wanted: &[Word], held: &[Word], mut visit: impl FnMut(Word, Reg)) {
    let common = wanted.len().min(held.len());
    let mut visit = |index: usize| {
        if wanted[index].is_defined() {
            visit(wanted[index], Reg(index as u8));
        }
    };
    differences(&wanted[..common], &held[..common], |word| word.0, &mut visit);
    (common..wanted.len()).for_each(visit);
}
