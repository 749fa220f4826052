//! For each word: who reads it, and the crowded points at which it is live.

use crate::shared::analysis::{Liveness, ones};
use crate::shared::excess::{Excess, Run, Side};
use crate::shared::lists::{Lists, reset};
use crate::{Block, Inst, Origin, Problem, Word};

#[derive(Clone, Debug, Default)]
pub(super) struct LiveRanges {
    /// By word, in order. A block's terminator reads what it gives to phis.
    reads: Lists<Inst>,
    /// By word, in order.
    runs: Lists<(u32, u32)>,
    /// By instruction.
    blocks: Vec<Block>,
    /// Scratch: the items of those lists, and by word, where its present run began.
    found_reads: Vec<(usize, Inst)>,
    found_runs: Vec<(usize, (u32, u32))>,
    starts: Vec<u32>,
}

impl LiveRanges {
    pub fn compute(&mut self, problem: &Problem, liveness: &Liveness, excess: &Excess) {
        self.blocks.clear();
        self.found_reads.clear();
        self.found_runs.clear();
        reset(&mut self.starts, problem.word_count(), 0);
        let mut previous = None;
        for block in problem.blocks() {
            self.blocks.resize(problem.terminator(block).index() + 1, block);
            self.cross(
                liveness,
                previous.replace(block),
                block,
                excess.rank(problem.first_inst(block), Side::Entry),
            );
            problem.insts(block).for_each(|inst| self.step(problem, liveness, excess, inst));
            let given = problem.phi_copies(block).filter(|&(phi, source)| {
                problem.is_variable(source) && liveness.is_live(problem, phi)
            });
            self.found_reads
                .extend(given.map(|(_, source)| (source.index(), problem.terminator(block))));
        }
        if let Some(last) = previous {
            let end = excess.rank(problem.terminator(last), Side::Past);
            liveness.live_out.words(&liveness.columns, last).for_each(|word| self.end(word, end));
        }
        self.reads.group(problem.word_count(), self.found_reads.iter().copied());
        self.runs.group(problem.word_count(), self.found_runs.iter().copied());
    }

    /// Ends the runs of the words that `previous` leaves live and that `block`, the next in order,
    /// lacks. Begins those that it adds.
    fn cross(&mut self, liveness: &Liveness, previous: Option<Block>, block: Block, now: u32) {
        let (columns, entering) = (&liveness.columns, liveness.live_in.row(block));
        // A column can pass to a phi, whose run is a new one.
        let phis = columns.phis(block);
        for (limb, &entering) in entering.iter().enumerate() {
            let leaving = previous.map_or(0, |it| liveness.live_out.row(it)[limb]);
            let staying = leaving & entering & !phis[limb];
            for column in ones([leaving & !staying]).map(|bit| 64 * limb + bit) {
                self.end(columns.holder(previous.unwrap_or(block), column), now);
            }
            for column in ones([entering & !staying]).map(|bit| 64 * limb + bit) {
                self.starts[columns.holder(block, column).index()] = now;
            }
        }
    }

    #[inline]
    fn step(&mut self, problem: &Problem, liveness: &Liveness, excess: &Excess, inst: Inst) {
        let first = self.found_reads.len();
        for source in problem.sources(inst) {
            for (component, &word) in problem.operand_words(source).iter().enumerate() {
                if problem.is_variable(word)
                    && !self.found_reads[first..].contains(&(word.index(), inst))
                {
                    self.found_reads.push((word.index(), inst));
                    if liveness.wide_ending(source) >> component & 1 != 0 {
                        self.end(word, excess.rank(inst, Side::Before));
                    }
                }
            }
        }
        for result in problem.results(inst) {
            let start = excess.rank(inst, Side::Past);
            problem.operand_words(result).iter().for_each(|word| self.starts[word.index()] = start);
        }
    }

    #[inline]
    fn end(&mut self, word: Word, end: u32) {
        let start = self.starts[word.index()];
        self.found_runs.extend((start < end).then_some((word.index(), (start, end))));
    }

    #[inline]
    pub fn reads(&self, word: Word) -> &[Inst] {
        self.reads.get(word.index())
    }

    #[inline]
    pub fn runs(&self, word: Word) -> &[(u32, u32)] {
        self.runs.get(word.index())
    }

    #[inline]
    pub fn block_of(&self, inst: Inst) -> Block {
        self.blocks[inst.index()]
    }

    /// The block that defines `word`, and the instruction after which it is there.
    pub fn definition(&self, problem: &Problem, word: Word) -> (Block, Option<Inst>) {
        match problem.origin(word) {
            Origin::Result(inst) => (self.block_of(inst), Some(inst)),
            _ => (problem.defining_block(word), None),
        }
    }

    /// Whether `word`, whose definition dominates `inst`, is live just before that.
    pub fn is_live_before(&self, liveness: &Liveness, word: Word, inst: Inst) -> bool {
        let (block, reads) = (self.block_of(inst), self.reads(word));
        let next = reads.get(reads.partition_point(|&read| read < inst));
        next.is_some_and(|&read| self.block_of(read) == block)
            || liveness.live_out.contains(&liveness.columns, block, word)
    }
}

/// Visits the parts of `runs` that none of `holes` covers. Both are in order of their starts.
pub(super) fn for_each_uncovered(runs: &[(u32, u32)], holes: &[Run], mut visit: impl FnMut(Run)) {
    let mut holes = holes.iter().peekable();
    for &(mut start, end) in runs {
        while start < end {
            while holes.next_if(|hole| hole.end <= start).is_some() {}
            let hole = holes.peek().map_or(end..end, |&hole| hole.clone());
            if start < hole.start {
                visit(start..hole.start.min(end));
            }
            start = hole.end;
        }
    }
}
