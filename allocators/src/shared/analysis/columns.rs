//! A dense numbering of the words that cross blocks.
//!
//! The live sets are a bit matrix with a row for each block. A word that crosses blocks holds a
//! column from the block that defines it to the last one in which it can be live, and then another
//! word can have it. So there are about as many columns as live words, however long the program is,
//! and a set of live words is a few limbs. Work at a block's edges then costs next to nothing for
//! the words that only pass through.
//!
//! A word is live only in blocks that its definition dominates, and those come later. It can be
//! live after its last read only on the way to a back edge that leads to or above that read, so
//! its range runs on to the latches of such edges.

use super::sets::BlockSets;
use crate::shared::lists::{Lists, reset};
use crate::{Block, Ids, Origin, Problem, Word};

const NONE: u32 = u32::MAX;

/// A word's column, and the first and last block in which it holds it.
#[derive(Clone, Copy, Debug)]
struct ColumnRange {
    column: u32,
    first: u32,
    last: u32,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Columns {
    /// By word.
    ranges: Vec<ColumnRange>,
    crossing: Vec<Word>,
    /// By instruction, to save a search for each of those.
    block_of: Vec<Block>,
    /// By block: the words that it defines.
    defined: Lists<Word>,
    /// By column: its words in order, each with its first block.
    holders: Lists<(Block, Word)>,
    /// By block: the columns of its phis.
    phis: BlockSets,
    /// By block: the column of each phi of its successor, and that of the source that it gives.
    copies: Lists<(u32, u32)>,
    /// Each target of a back edge, with its last predecessor.
    loops: Vec<(u32, u32)>,
    /// By block, the first of the columns that it is the last to use; and by column, the next.
    expiring: Vec<u32>,
    next_expiring: Vec<u32>,
    free: Vec<u32>,
}

impl Columns {
    pub(super) fn start(&mut self, problem: &Problem) {
        reset(
            &mut self.ranges,
            problem.word_count(),
            ColumnRange { column: NONE, first: NONE, last: 0 },
        );
        self.crossing.clear();
        self.block_of.clear();
        for block in problem.blocks() {
            self.block_of.resize(problem.terminator(block).index() + 1, block);
        }
    }

    /// Notes that `word`, which is no constant, has to reach `block`.
    #[inline]
    pub(super) fn note(&mut self, problem: &Problem, word: Word, block: Block) {
        let range = &mut self.ranges[word.index()];
        if range.first == NONE {
            range.first = match problem.origin(word) {
                Origin::Result(inst) => self.block_of[inst.index()].0,
                _ => problem.defining_block(word).0,
            };
            self.crossing.push(word);
        }
        range.last = range.last.max(block.0);
    }

    /// Gives a column to each word that was noted, to each phi, and to each variable source of one.
    pub(super) fn assign(&mut self, problem: &Problem) {
        self.loops.clear();
        for block in problem.blocks() {
            problem.phi_words(block).for_each(|phi| self.note(problem, phi, block));
            for (_, source) in problem.phi_copies(block) {
                if problem.is_variable(source) {
                    self.note(problem, source, block);
                }
            }
            self.loops.extend(problem.last_latch(block).map(|latch| (block.0, latch.0)));
        }
        let first = |&word: &Word| (self.ranges[word.index()].first as usize, word);
        self.defined.group(problem.blocks().len(), self.crossing.iter().map(first));
        self.colour_ranges();
        let holder = |&word: &Word| {
            let ColumnRange { column, first, .. } = self.ranges[word.index()];
            (column as usize, (Block(first), word))
        };
        self.holders.group(self.next_expiring.len(), self.defined.items().iter().map(holder));

        self.phis.reshape(self.blocks(), self.count().div_ceil(64));
        self.copies.clear();
        let column = |word: Word| self.ranges.get(word.index()).map_or(NONE, |range| range.column);
        for block in problem.blocks() {
            problem.phi_words(block).for_each(|phi| self.phis.insert(block, column(phi) as usize));
            let copies =
                problem.phi_copies(block).map(|(phi, source)| (column(phi), column(source)));
            self.copies.close_with(copies.filter(|&(_, source)| source != NONE));
        }
    }

    /// Extends each range over the loops that it enters, and gives it a column. Ranges are
    /// intervals and are taken in order of their starts, so taking any free column uses the fewest
    /// possible.
    fn colour_ranges(&mut self) {
        reset(&mut self.expiring, self.defined.count(), NONE);
        self.next_expiring.clear();
        self.free.clear();
        let mut later_loops = &self.loops[..];
        for block in 0..self.defined.count() {
            if let [(header, _), rest @ ..] = later_loops
                && *header as usize == block
            {
                later_loops = rest;
            }
            for word in self.defined.get(block) {
                let ColumnRange { column, last, .. } = &mut self.ranges[word.index()];
                for &(header, latch) in later_loops {
                    if header > *last {
                        break;
                    }
                    *last = latch.max(*last);
                }
                *column = self.free.pop().unwrap_or_else(|| {
                    self.next_expiring.push(NONE);
                    self.next_expiring.len() as u32 - 1
                });
                self.next_expiring[*column as usize] =
                    std::mem::replace(&mut self.expiring[*last as usize], *column);
            }
            let mut column = self.expiring[block];
            while column != NONE {
                self.free.push(column);
                column = self.next_expiring[column as usize];
            }
        }
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.holders.count()
    }

    #[inline]
    pub fn blocks(&self) -> usize {
        self.defined.count()
    }

    /// The column of a word that crosses blocks.
    #[inline]
    pub fn of(&self, word: Word) -> Option<usize> {
        self.ranges.get(word.index()).filter(|it| it.column != NONE).map(|it| it.column as usize)
    }

    /// The column of `word`, if it holds one in `block`.
    #[inline]
    pub fn at(&self, block: Block, word: Word) -> Option<usize> {
        self.in_block(block)(word)
    }

    /// [`at`](Self::at) for many words of one block.
    #[inline]
    pub fn in_block(&self, block: Block) -> impl Fn(Word) -> Option<usize> {
        let ranges = &self.ranges[..];
        move |word| {
            let range = ranges.get(word.index())?;
            (range.first <= block.0 && block.0 <= range.last).then_some(range.column as usize)
        }
    }

    /// The word that holds `column` in `block`. Some word must.
    #[inline]
    pub fn holder(&self, block: Block, column: usize) -> Word {
        let holders = self.holders.get(column);
        let word = holders[holders.partition_point(|&(first, _)| first <= block) - 1].1;
        debug_assert_eq!(self.at(block, word), Some(column), "the column is in use in {block}");
        word
    }

    /// The blocks in which a word that crosses blocks holds its column.
    pub fn blocks_of(&self, word: Word) -> Ids<Block> {
        Ids::new(self.ranges[word.index()].first..self.ranges[word.index()].last + 1)
    }

    /// Each word that has a column, with that, in order.
    pub fn words(&self) -> impl Iterator<Item = (Word, usize)> + Clone {
        (0..self.ranges.len()).map(Word::new).filter_map(|word| Some((word, self.of(word)?)))
    }

    /// The words with columns that `block` defines, each with its column.
    #[inline]
    pub fn defined_in(&self, block: Block) -> impl Iterator<Item = (Word, usize)> {
        let column = |&word: &Word| (word, self.ranges[word.index()].column as usize);
        self.defined.get(block.index()).iter().map(column)
    }

    /// The columns of the phis of `block`.
    #[inline]
    pub fn phis(&self, block: Block) -> &[u64] {
        self.phis.row(block)
    }

    /// The column of each phi that follows `predecessor`, with that of its source if it has one.
    #[inline]
    pub fn copies(&self, predecessor: Block) -> impl Iterator<Item = (usize, usize)> {
        self.copies.get(predecessor.index()).iter().map(|&(a, b)| (a as usize, b as usize))
    }

    /// Solves a backward problem: what a block's entry needs is needed at the exits before it,
    /// where a phi's source stands for the phi. What is needed at an exit and `passes` through its
    /// block is needed at the entry too.
    pub(super) fn flow_back(
        &self,
        problem: &Problem,
        passes: &BlockSets,
        entries: &mut BlockSets,
        exits: &mut BlockSets,
    ) {
        // The loops over a row are most of the work, unless their length is known.
        match self.count().div_ceil(64) {
            1 => self.flow_rows_back(1, problem, passes, entries, exits),
            2 => self.flow_rows_back(2, problem, passes, entries, exits),
            limbs => self.flow_rows_back(limbs, problem, passes, entries, exits),
        }
    }

    #[inline(always)]
    fn flow_rows_back(
        &self,
        limbs: usize,
        problem: &Problem,
        passes: &BlockSets,
        entries: &mut BlockSets,
        exits: &mut BlockSets,
    ) {
        let (phis, passes) = (self.phis.rows(), passes.rows());
        let (entries, exits) = (entries.rows_mut(), exits.rows_mut());
        let row = |block: Block| block.index() * limbs..(block.index() + 1) * limbs;
        // Sets only grow, and each round settles the paths that take one more back edge.
        let mut is_unsettled = true;
        while std::mem::take(&mut is_unsettled) {
            for block in problem.blocks().rev() {
                let exit = &mut exits[row(block)];
                for &successor in problem.successors(block) {
                    let (entry, phis) = (&entries[row(successor)], &phis[row(successor)]);
                    (0..limbs).for_each(|limb| exit[limb] |= entry[limb] & !phis[limb]);
                    for (phi, source) in self.copies(block) {
                        exit[source / 64] |= (entry[phi / 64] >> (phi % 64) & 1) << (source % 64);
                    }
                }
                let (entry, passes, mut gained) =
                    (&mut entries[row(block)], &passes[row(block)], 0);
                for limb in 0..limbs {
                    gained |= exit[limb] & passes[limb] & !entry[limb];
                    entry[limb] |= exit[limb] & passes[limb];
                }
                is_unsettled |= gained != 0 && problem.is_loop_header(block);
            }
        }
    }
}
