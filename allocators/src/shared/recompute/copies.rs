//! Where one value would be brought back, if it left the registers wherever they are crowded.
//!
//! Its reads are taken in order. One goes to the latest copy that dominates it, unless a crowded point
//! lies between them. It then gets a new copy: just before it, or before a loop that has room.

use smallvec::SmallVec;

use super::ranges::{LiveRanges, for_each_uncovered};
use crate::contract::problem::{Prices, Repeats};
use crate::shared::analysis::{Dominators, Liveness};
use crate::shared::excess::{Excess, Run, Side};
use crate::shared::lists::{Marks, reset};
use crate::{Block, Inst, Kind, Problem, Word};

/// The most instructions that are run again for one copy.
const LONGEST_CHAIN: usize = 3;
/// How many of the latest copies are searched for one that dominates a read.
const RECENT_COPIES: usize = 8;

/// A way to take words out of the registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Way {
    Spill(Word),
    Recompute(Inst),
}

/// The definition, or a place where the value is brought back.
#[derive(Clone, Debug)]
struct Copy {
    before: Inst,
    block: Block,
    /// The crowded points at which it is kept.
    kept: Run,
    /// The instructions that make it, each after those whose results it reads.
    chain: SmallVec<[Inst; LONGEST_CHAIN]>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Copies {
    prices: Prices,
    dominators: Option<Dominators>,
    /// By block: the header of the innermost loop around it. A loop is taken to be the blocks from its
    /// header to its last latch. For a header, the next list has the loop around its own.
    headers: Vec<Option<Block>>,
    outer_headers: Vec<Option<Block>>,
    /// The words that have left the registers, those of them that are recomputed, and those that a
    /// repeat reads.
    gone: Marks,
    recomputed: Marks,
    pinned: Marks,
    /// For the way that was placed last: the definition and the copies, each read with its copy, and
    /// the runs that each of its words would leave.
    copies: Vec<Copy>,
    reads: Vec<(Inst, usize)>,
    relieved: Vec<Run>,
    holes: Vec<Run>,
}

impl Copies {
    pub fn start(&mut self, problem: &Problem, prices: Prices) {
        self.prices = prices;
        self.dominators = (problem.blocks().len() > 1).then(|| Dominators::of(problem));
        for marks in [&mut self.gone, &mut self.recomputed, &mut self.pinned] {
            marks.reset(problem.word_count());
        }
        reset(&mut self.headers, problem.blocks().len(), None);
        reset(&mut self.outer_headers, problem.blocks().len(), None);
        let mut open = Vec::new();
        for block in problem.blocks() {
            while open.pop_if(|&mut header| last_latch(problem, header) < block).is_some() {}
            if problem.is_loop_header(block) {
                self.outer_headers[block.index()] = open.last().copied();
                open.push(block);
            }
            self.headers[block.index()] = open.last().copied();
        }
    }

    /// Less than any repeat costs.
    pub fn least_cost(&self) -> f64 {
        self.prices.by_kind[Kind::Arithmetic as usize].max(f64::MIN_POSITIVE) / 4.0
    }

    pub fn relieved(&self) -> &[Run] {
        &self.relieved
    }

    /// Finds the copies that `way` takes, and returns their cost. It is `None` if it cannot be done.
    pub fn place(
        &mut self,
        problem: &Problem,
        liveness: &Liveness,
        ranges: &LiveRanges,
        excess: &Excess,
        way: Way,
    ) -> Option<f64> {
        let (words, is_spill) = (words_of(problem, &way), matches!(way, Way::Spill(_)));
        let is_taken = |word: &Word| {
            self.gone.contains(word.index()) || !is_spill && self.pinned.contains(word.index())
        };
        if words.iter().any(is_taken) {
            return None;
        }
        self.reads.clear();
        self.reads.extend(words.iter().flat_map(|&word| ranges.reads(word)).map(|&read| (read, 0)));
        if words.len() > 1 {
            self.reads.sort_unstable();
            self.reads.dedup();
        }
        let (block, writer) = ranges.definition(problem, words[0]);
        let before = writer.unwrap_or(problem.first_inst(block));
        let start = excess.rank(before, if writer.is_some() { Side::Past } else { Side::Entry });
        self.copies.clear();
        self.copies.push(Copy { before, block, kept: start..start, chain: SmallVec::new() });
        let mut cost = 0.0;
        for index in 0..self.reads.len() {
            let (copy, is_new) = self.copy_for(problem, ranges, excess, self.reads[index].0);
            self.reads[index].1 = copy;
            if is_new {
                let Copy { before, block, .. } = self.copies[copy];
                let mut chain = SmallVec::new();
                if let Way::Recompute(inst) = way {
                    self.extend_chain(
                        problem,
                        liveness,
                        ranges,
                        (inst, before),
                        &mut chain,
                        LONGEST_CHAIN,
                    )?;
                }
                let repeats: f64 = chain.iter().map(|&inst| self.price(problem, inst)).sum();
                cost +=
                    problem.frequency(block) * if is_spill { self.prices.fill } else { repeats };
                self.copies[copy].chain = chain;
            }
        }
        cost += problem.frequency(block)
            * match way {
                Way::Spill(_) => self.prices.spill,
                // The back end drops a first run that nothing reads.
                Way::Recompute(inst) if self.reads.iter().all(|read| read.1 > 0) => {
                    -self.price(problem, inst)
                }
                Way::Recompute(_) => 0.0,
            };
        self.holes.clear();
        self.holes.extend(self.copies.iter().map(|copy| copy.kept.clone()));
        self.holes.sort_unstable_by_key(|run| run.start);
        self.relieved.clear();
        for &word in words {
            for_each_uncovered(ranges.runs(word), &self.holes, |run| self.relieved.push(run));
        }
        Some(cost)
    }

    fn price(&self, problem: &Problem, inst: Inst) -> f64 {
        self.prices.by_kind[problem.kind(inst).unwrap_or_default() as usize]
    }

    fn dominates(&self, dominator: Block, block: Block) -> bool {
        self.dominators.as_ref().is_none_or(|it| it.dominates(dominator.index(), block.index()))
    }

    /// The headers of the loops around `block` that begin after `earlier`, innermost first.
    fn loops_entered(&self, earlier: Block, block: Block) -> impl Iterator<Item = Block> {
        let around =
            std::iter::successors(self.headers[block.index()], |it| self.outer_headers[it.index()]);
        around.take_while(move |&header| header > earlier)
    }

    /// The copy that serves `read`, and whether it is a new one.
    fn copy_for(
        &mut self,
        problem: &Problem,
        ranges: &LiveRanges,
        excess: &Excess,
        read: Inst,
    ) -> (usize, bool) {
        let block = ranges.block_of(read);
        let mut recent = (0..self.copies.len()).rev().take(RECENT_COPIES);
        let latest =
            recent.find(|&copy| self.dominates(self.copies[copy].block, block)).unwrap_or(0);
        let past =
            |header| excess.rank(problem.terminator(last_latch(problem, header)), Side::Past);
        // A copy from outside a loop is kept all the way round it.
        let outermost = self.loops_entered(self.copies[latest].block, block).last();
        let (kept, here) = (self.copies[latest].kept.end, excess.rank(read, Side::Before));
        let needed = outermost.map_or(here, past).max(kept);
        if excess.count(kept..needed) == 0 {
            self.copies[latest].kept.end = needed.max(excess.rank(read, Side::After));
            return (latest, false);
        }
        let mut copy = Copy {
            before: read,
            block,
            kept: here..excess.rank(read, Side::After),
            chain: SmallVec::new(),
        };
        for header in self.loops_entered(self.copies[latest].block, block) {
            let whole = excess.rank(problem.first_inst(header), Side::Entry)..past(header);
            match *problem.earlier_predecessors(header) {
                [from]
                    if excess.count(whole.clone()) == 0
                        && self.dominates(from, block)
                        && self.dominates(self.copies[0].block, from) =>
                {
                    (copy.before, copy.block, copy.kept) = (problem.terminator(from), from, whole);
                }
                _ => break,
            }
        }
        self.copies.push(copy);
        (self.copies.len() - 1, true)
    }

    /// Adds what it takes to run `inst` again at `before`, if that is at most `room` instructions.
    fn extend_chain(
        &self,
        problem: &Problem,
        liveness: &Liveness,
        ranges: &LiveRanges,
        (inst, before): (Inst, Inst),
        chain: &mut SmallVec<[Inst; LONGEST_CHAIN]>,
        room: usize,
    ) -> Option<()> {
        let room = room.checked_sub(1)?;
        for source in problem.sources(inst) {
            for &word in
                problem.operand_words(source).iter().filter(|&&word| problem.is_variable(word))
            {
                if self.recomputed.contains(word.index())
                    || !ranges.is_live_before(liveness, word, before)
                {
                    let origin = problem.repeatable_origin(word)?;
                    if !chain.contains(&origin) {
                        self.extend_chain(
                            problem,
                            liveness,
                            ranges,
                            (origin, before),
                            chain,
                            room,
                        )?;
                    }
                }
            }
        }
        chain.push(inst);
        (chain.len() <= LONGEST_CHAIN).then_some(())
    }

    /// Takes `way`, which was placed last.
    pub fn commit(
        &mut self,
        problem: &Problem,
        ranges: &LiveRanges,
        way: Way,
        repeats: &mut Repeats,
    ) {
        let words = words_of(problem, &way);
        words.iter().for_each(|word| _ = self.gone.insert(word.index()));
        if matches!(way, Way::Spill(_)) {
            return;
        }
        words.iter().for_each(|word| _ = self.recomputed.insert(word.index()));
        let plus = |first: Word, offset| Word::new(first.index() + offset);
        let mut firsts = vec![words[0]];
        for Copy { before, chain, .. } in &self.copies[1..] {
            let mut made = SmallVec::<[(Word, Word); 8]>::new();
            let mut first = Word::UNDEFINED;
            for &inst in chain {
                first = repeats.add(problem, inst, *before);
                problem.for_each_word_read(inst, |word| {
                    match made.iter().find(|it| it.0 == word) {
                        Some(&(old, new)) => repeats.rename_in_repeat(*before, first, old, new),
                        None => _ = self.pinned.insert(word.index()),
                    }
                });
                made.extend(
                    (0..)
                        .zip(problem.repeated_words(inst))
                        .map(|(at, &old)| (old, plus(first, at))),
                );
            }
            firsts.push(first);
        }
        for &(read, copy) in self.reads.iter().filter(|read| read.1 > 0) {
            let is_read =
                |(_, word): &(usize, &Word)| ranges.reads(**word).binary_search(&read).is_ok();
            for (offset, &word) in words.iter().enumerate().filter(is_read) {
                repeats.rename(read, word, plus(firsts[copy], offset));
            }
        }
    }
}

fn words_of<'a>(problem: &'a Problem, way: &'a Way) -> &'a [Word] {
    match way {
        Way::Spill(word) => std::slice::from_ref(word),
        Way::Recompute(inst) => problem.repeated_words(*inst),
    }
}

fn last_latch(problem: &Problem, header: Block) -> Block {
    problem.last_latch(header).expect("a header has a back edge")
}
