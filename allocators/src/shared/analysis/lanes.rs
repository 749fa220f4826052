//! Short names for the words that cross blocks.
//!
//! Such a word holds a lane from the block that defines it to the last one in which it can be live,
//! and then another word can have it. So there are about as many lanes as live words, however long
//! the program is, and a set of live words is a few machine words. Work at a block's edges then
//! costs next to nothing for the words that only pass through.
//!
//! A word is live only in blocks that its definition dominates, and those come later. It can be
//! live after its last read only on the way to a back edge that leads to or above that read, so
//! its tenure runs on to the latches of such edges.

use super::sets::BlockSets;
use crate::shared::lists::{Lists, reset};
use crate::{Block, Ids, Origin, Problem, Word};

const NONE: u32 = u32::MAX;

/// A word's lane, and the first and last block in which it holds it.
#[derive(Clone, Copy, Debug)]
struct Tenure {
    lane: u32,
    first: u32,
    last: u32,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Lanes {
    /// By word.
    tenures: Vec<Tenure>,
    crossing: Vec<Word>,
    /// By instruction, to save a search for each of those.
    block_of: Vec<Block>,
    /// By block: the words that it defines.
    born: Lists<Word>,
    /// By lane: its words in order, each with its first block.
    holders: Lists<(Block, Word)>,
    /// By block: the lanes of its phis.
    phis: BlockSets,
    /// By block: the lane of each phi of its successor, and that of the source that it gives.
    copies: Lists<(u32, u32)>,
    /// Each target of a back edge, with its last predecessor.
    loops: Vec<(u32, u32)>,
    /// By block, the first of the lanes that it is the last to use; and by lane, the next.
    expiring: Vec<u32>,
    next_expiring: Vec<u32>,
    free: Vec<u32>,
}

impl Lanes {
    pub(super) fn start(&mut self, problem: &Problem) {
        reset(&mut self.tenures, problem.word_count(), Tenure { lane: NONE, first: NONE, last: 0 });
        self.crossing.clear();
        self.block_of.clear();
        for block in problem.blocks() {
            self.block_of.resize(problem.terminator(block).index() + 1, block);
        }
    }

    /// Notes that `word`, which is no constant, has to reach `block`.
    #[inline]
    pub(super) fn note(&mut self, problem: &Problem, word: Word, block: Block) {
        let tenure = &mut self.tenures[word.index()];
        if tenure.first == NONE {
            tenure.first = match problem.origin(word) {
                Origin::Result(inst) => self.block_of[inst.index()].0,
                _ => problem.birthplace(word).0,
            };
            self.crossing.push(word);
        }
        tenure.last = tenure.last.max(block.0);
    }

    /// Gives a lane to each word that was noted, to each phi, and to each variable source of one.
    pub(super) fn assign(&mut self, problem: &Problem) {
        self.loops.clear();
        for block in problem.blocks() {
            problem.phi_words(block).for_each(|phi| self.note(problem, phi, block));
            for (_, source) in problem.phi_copies(block) {
                if problem.is_variable(source) {
                    self.note(problem, source, block);
                }
            }
            let latch = problem.predecessors(block).last().filter(|&&last| last >= block);
            self.loops.extend(latch.map(|latch| (block.0, latch.0)));
        }
        let first = |&word: &Word| (self.tenures[word.index()].first as usize, word);
        self.born.group(problem.blocks().len(), self.crossing.iter().map(first));
        self.deal();
        let holder = |&word: &Word| {
            let Tenure { lane, first, .. } = self.tenures[word.index()];
            (lane as usize, (Block(first), word))
        };
        self.holders.group(self.next_expiring.len(), self.born.items().iter().map(holder));

        self.phis.reshape(self.blocks(), self.count().div_ceil(64));
        self.copies.clear();
        let lane = |word: Word| self.tenures.get(word.index()).map_or(NONE, |tenure| tenure.lane);
        for block in problem.blocks() {
            problem.phi_words(block).for_each(|phi| self.phis.insert(block, lane(phi) as usize));
            let copies = problem.phi_copies(block).map(|(phi, source)| (lane(phi), lane(source)));
            self.copies.close_with(copies.filter(|&(_, source)| source != NONE));
        }
    }

    /// Colours the tenures, which are intervals.
    fn deal(&mut self) {
        reset(&mut self.expiring, self.born.count(), NONE);
        self.next_expiring.clear();
        self.free.clear();
        let mut later_loops = &self.loops[..];
        for block in 0..self.born.count() {
            if let [(header, _), rest @ ..] = later_loops
                && *header as usize == block
            {
                later_loops = rest;
            }
            for word in self.born.get(block) {
                let Tenure { lane, last, .. } = &mut self.tenures[word.index()];
                for &(header, latch) in later_loops {
                    if header > *last {
                        break;
                    }
                    *last = latch.max(*last);
                }
                *lane = self.free.pop().unwrap_or_else(|| {
                    self.next_expiring.push(NONE);
                    self.next_expiring.len() as u32 - 1
                });
                self.next_expiring[*lane as usize] =
                    std::mem::replace(&mut self.expiring[*last as usize], *lane);
            }
            let mut lane = self.expiring[block];
            while lane != NONE {
                self.free.push(lane);
                lane = self.next_expiring[lane as usize];
            }
        }
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.holders.count()
    }

    #[inline]
    pub fn blocks(&self) -> usize {
        self.born.count()
    }

    /// The lane of a word that crosses blocks.
    #[inline]
    pub fn of(&self, word: Word) -> Option<usize> {
        self.tenures.get(word.index()).filter(|it| it.lane != NONE).map(|it| it.lane as usize)
    }

    /// The lane of `word`, if it holds one in `block`.
    #[inline]
    pub fn at(&self, block: Block, word: Word) -> Option<usize> {
        self.in_block(block)(word)
    }

    /// [`at`](Self::at) for many words of one block.
    #[inline]
    pub fn in_block(&self, block: Block) -> impl Fn(Word) -> Option<usize> {
        let tenures = &self.tenures[..];
        move |word| {
            let tenure = tenures.get(word.index())?;
            (tenure.first <= block.0 && block.0 <= tenure.last).then_some(tenure.lane as usize)
        }
    }

    /// The word that holds `lane` in `block`. Some word must.
    #[inline]
    pub fn holder(&self, block: Block, lane: usize) -> Word {
        let holders = self.holders.get(lane);
        holders[holders.partition_point(|&(first, _)| first <= block) - 1].1
    }

    /// The blocks in which a word that crosses blocks holds its lane.
    pub fn tenure(&self, word: Word) -> Ids<Block> {
        Ids::new(self.tenures[word.index()].first..self.tenures[word.index()].last + 1)
    }

    /// Each word that has a lane, with that, in order.
    pub fn words(&self) -> impl Iterator<Item = (Word, usize)> + Clone {
        (0..self.tenures.len()).map(Word::new).filter_map(|word| Some((word, self.of(word)?)))
    }

    /// The words with lanes that `block` defines, each with its lane.
    #[inline]
    pub fn born(&self, block: Block) -> impl Iterator<Item = (Word, usize)> {
        let lane = |&word: &Word| (word, self.tenures[word.index()].lane as usize);
        self.born.get(block.index()).iter().map(lane)
    }

    /// The lanes of the phis of `block`.
    #[inline]
    pub fn phis(&self, block: Block) -> &[u64] {
        self.phis.row(block)
    }

    /// The lane of each phi that follows `predecessor`, with that of its source if it has one.
    #[inline]
    pub fn copies(&self, predecessor: Block) -> impl Iterator<Item = (usize, usize)> {
        self.copies.get(predecessor.index()).iter().map(|&(a, b)| (a as usize, b as usize))
    }

    /// Solves a backward problem: what a block's entry needs is needed at the exits before it, where
    /// a phi's source stands for the phi. What is needed at an exit and `passes` through its block is
    /// needed at the entry too.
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
