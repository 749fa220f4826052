//! Which words are still needed where.
//!
//! Between blocks this is the usual backward dataflow, on sets of [columns](super::columns). Within
//! a block it is one backward scan.
//!
//! It needs a valid problem, in which definitions dominate uses. So no definition kills another,
//! and a word is live exactly where some path leads to a read without passing its definition. A
//! phi's source is live only if the phi is, and the least solution leaves a cycle of unread phis
//! dead.

use super::{BlockSets, Columns, Residency};
use crate::contract::allocator::FixedRegisters;
use crate::shared::lists::{Lists, reset};
use crate::{
    Block, Features, Inst, Obstacle, OperandId, Origin, Plain, Problem, RegSet, Size, Tier, Word,
};

/// Liveness per word, and the register pressure that follows from it.
///
/// A constant is never live, since it can be loaded where it is read. A phi that no instruction
/// reads, directly or through other phis, is dead and keeps nothing alive.
#[derive(Clone, Debug, Default)]
pub struct Liveness {
    pub(crate) columns: Columns,
    pub(crate) live_in: BlockSets,
    pub(crate) live_out: BlockSets,
    /// By block: the words that it does not write.
    pub(super) unwritten: BlockSets,
    /// By block: its reads of the words that enter it, in order.
    reads: Lists<(Word, Inst)>,
    ending: Vec<u64>,
    reread: Vec<u64>,
    pressure: Vec<u32>,
    peak_pressure: u32,
    /// By word, while its block is scanned: the position of its next read.
    next_read: Vec<u32>,
    /// By word: its number among all phis, if it is one.
    phi_number: Vec<u32>,
    /// By block: the number of its successor's first phi, and what it gives to each from there on.
    first_phi: Vec<u32>,
    phi_sources: Lists<Word>,
}

impl Liveness {
    /// Analyses `problem`.
    pub fn new(problem: &Problem) -> Self {
        let mut liveness = Self::default();
        liveness.compute(problem);
        liveness
    }

    /// Analyses `problem`, forgetting the last one.
    pub fn compute(&mut self, problem: &Problem) {
        self.find_reads(problem);
        self.columns.assign(problem);
        self.number_phis(problem);
        self.propagate(problem);
        self.ending.resize(problem.operand_count(), 0);
        reset(&mut self.reread, problem.operand_count(), 0);
        reset(&mut self.next_read, problem.word_count(), u32::MAX);
        self.pressure.resize(problem.inst_count(), 0);
        // Going backwards, what a later block leaves in `next_read` is past the end of this one.
        for block in problem.blocks().rev() {
            match problem.features().contains(Features::HALVES) {
                true => self.scan_block::<true>(problem, block),
                false => self.scan_block::<false>(problem, block),
            }
        }
        self.peak_pressure = self.pressure.iter().copied().max().unwrap_or(0);
    }

    /// Whether a word is live after its definition. A constant never is.
    pub fn is_live(&self, problem: &Problem, word: Word) -> bool {
        match problem.origin(word) {
            Origin::Constant => false,
            Origin::Preload(_) => self.live_in.contains(&self.columns, Block(0), word),
            Origin::Phi(block) => self.live_in.contains(&self.columns, block, word),
            Origin::Result(inst) => problem.results(inst).any(|result| {
                let component = problem.operand_words(result).iter().position(|&it| it == word);
                component.is_some_and(|component| self.wide_ending(result) >> component & 1 == 0)
            }),
        }
    }

    /// The words live at the start of a block, in order. Its live phis are among them.
    pub fn live_in(&self, block: Block) -> &[Word] {
        self.residency().at_entry(block)
    }

    /// The words live at the end of a block, phi sources included. A word can come more than once.
    pub fn live_out<'a>(
        &'a self,
        problem: &'a Problem,
        block: Block,
    ) -> impl Iterator<Item = Word> + 'a {
        let words = problem.successors(block).iter().flat_map(|&next| self.live_in(next));
        words.copied().map(self.edge(block)).filter(|&word| problem.is_variable(word))
    }

    /// What a word live into a successor of `predecessor` is called before the edge: its source if
    /// it is a phi there, which can be a constant or undefined, and otherwise itself.
    #[inline]
    pub fn across(&self, predecessor: Block, word: Word) -> Word {
        self.edge(predecessor)(word)
    }

    /// [`across`](Self::across) for many words of one edge.
    #[inline(always)]
    pub(crate) fn edge(&self, predecessor: Block) -> impl Fn(Word) -> Word + Copy + '_ {
        let (numbers, first) = (&self.phi_number[..], self.first_phi[predecessor.index()]);
        let sources = self.phi_sources.get(predecessor.index());
        move |word| match sources {
            [] => word,
            _ => *sources.get(numbers[word.index()].wrapping_sub(first) as usize).unwrap_or(&word),
        }
    }

    /// The components of an operand that are not live after its instruction, as a bit mask: last
    /// reads, constants, undefined components and dead results.
    #[inline]
    pub fn ending(&self, operand: OperandId) -> u16 {
        self.wide_ending(operand) as u16
    }

    /// [`ending`](Self::ending), with room for the components of a wide value.
    #[inline]
    pub fn wide_ending(&self, operand: OperandId) -> u64 {
        self.ending[operand.index()]
    }

    /// How many words an instruction needs in registers at once, if nothing is spilled: those live
    /// across it, and the larger of its other sources and its results. An early clobber counts with
    /// both, and two halves count as one.
    #[inline]
    pub fn pressure(&self, inst: Inst) -> usize {
        self.pressure[inst.index()] as usize
    }

    /// The highest pressure of any instruction.
    pub fn peak_pressure(&self) -> usize {
        self.peak_pressure as usize
    }

    /// The highest pressure in a loop, which is taken to be the blocks from its header to its last
    /// latch.
    pub(crate) fn loop_pressure(&self, problem: &Problem, header: Block, latch: Block) -> usize {
        let insts = problem.first_inst(header).0..=problem.terminator(latch).0;
        insts.map(|inst| self.pressure(Inst(inst))).max().unwrap_or(0)
    }

    /// Where the pressure is too high for any allocator to reach `tier`, if it may not spill.
    pub fn rules_out(&self, problem: &Problem, tier: &Tier) -> Option<Obstacle> {
        if tier.may_spill || !self.exceeds(problem, tier) {
            return None;
        }
        // Words can wait outside the tier, where they arrive or where a fixed operand puts them.
        let excess =
            self.first_excess(problem, tier.allowed | FixedRegisters::new(problem).all())?;
        Some(Obstacle { value: None, at: Some(excess) })
    }

    /// Whether the pressure is anywhere above what `tier` holds.
    #[inline]
    pub(crate) fn exceeds(&self, problem: &Problem, tier: &Tier) -> bool {
        self.peak_pressure() > tier.allowed.len()
            || problem.reserves_registers() && self.first_excess(problem, tier.allowed).is_some()
    }

    fn first_excess(&self, problem: &Problem, registers: RegSet) -> Option<Inst> {
        let mut insts = (0..problem.inst_count()).map(Inst::new);
        insts.find(|&inst| {
            let usable = problem.usable_at(inst, registers);
            let with_fixed = || {
                problem
                    .results(inst)
                    .fold(usable, |all, id| all | problem.fixed_span(id) & registers)
            };
            self.pressure(inst) > usable.len() && self.pressure(inst) > with_fixed().len()
        })
    }

    /// A block's reads of the words that enter it, in order.
    #[inline]
    pub(crate) fn reads(&self, block: Block) -> &[(Word, Inst)] {
        self.reads.get(block.index())
    }

    /// The components of a source that are constants which its block reads again, as a bit mask.
    #[inline]
    pub(crate) fn reread_constants(&self, source: OperandId) -> u64 {
        self.reread[source.index()]
    }

    /// The residency in which nothing is spilled.
    pub fn residency(&self) -> Residency<'_> {
        Residency {
            columns: &self.columns,
            entries: &self.live_in,
            released: &self.ending,
            stored_phis: &[],
        }
    }

    fn find_reads(&mut self, problem: &Problem) {
        self.columns.start(problem);
        self.reads.clear();
        for block in problem.blocks() {
            let first = problem.first_inst(block);
            for inst in problem.insts(block) {
                problem.for_each_word_read(inst, |word| match problem.origin(word) {
                    Origin::Constant => {}
                    Origin::Result(writer) if writer >= first => {}
                    _ => {
                        self.columns.note(problem, word, block);
                        self.reads.push((word, inst));
                    }
                });
            }
            self.reads.close();
        }
    }

    fn number_phis(&mut self, problem: &Problem) {
        reset(&mut self.first_phi, problem.blocks().len(), 0);
        self.phi_number.clear();
        self.phi_sources.clear();
        let mut count = 0;
        for block in problem.blocks() {
            self.phi_sources.close_with(problem.phi_copies(block).map(|(_, source)| source));
            if !problem.phis(block).is_empty() {
                self.phi_number.resize(problem.word_count(), u32::MAX);
                problem.predecessors(block).iter().for_each(|p| self.first_phi[p.index()] = count);
            }
            for phi in problem.phi_words(block) {
                self.phi_number[phi.index()] = count;
                count += 1;
            }
        }
    }

    fn propagate(&mut self, problem: &Problem) {
        let Self { columns, live_in, live_out, unwritten, reads, .. } = self;
        [&mut *live_in, live_out, unwritten].into_iter().for_each(|sets| sets.reset(columns));
        for block in problem.blocks() {
            let columns_read =
                reads.get(block.index()).iter().filter_map(|read| columns.of(read.0));
            columns_read.for_each(|column| live_in.insert(block, column));
            unwritten.row_mut(block).fill(u64::MAX);
            for (word, column) in columns.defined_in(block) {
                if matches!(problem.origin(word), Origin::Result(_)) {
                    unwritten.remove(block, column);
                }
            }
        }
        columns.flow_back(problem, unwritten, live_in, live_out);
    }

    fn scan_block<const HALVES: bool>(&mut self, problem: &Problem, block: Block) {
        let end = 4 * problem.terminator(block).0 + 2;
        let (columns, live_out) = (&self.columns, &self.live_out);
        let touched = self.reads.get(block.index()).iter().map(|read| read.0);
        for word in touched.chain(columns.defined_in(block).map(|(word, _)| word)) {
            let is_live = live_out.contains(columns, block, word);
            self.next_read[word.index()] = if is_live { end } else { u32::MAX };
        }
        let live = match HALVES {
            true => live_out.words(columns, block).map(|word| room::<HALVES>(problem, word)).sum(),
            false => live_out.count(block) as u32,
        };
        let mut scan = BackwardScan::<HALVES> {
            problem,
            next_read: &mut self.next_read,
            ending: &mut self.ending,
            reread: &mut self.reread,
            end,
            live,
        };
        for inst in problem.insts(block).rev() {
            self.pressure[inst.index()] = match problem.plain(inst) {
                _ if HALVES => scan.step(inst).div_ceil(2),
                Some(plain) => scan.step_plainly(inst, plain),
                None => scan.step(inst),
            };
        }
    }
}

/// The room that `word` takes: in halves if the problem has any, and otherwise in registers.
#[inline]
fn room<const HALVES: bool>(problem: &Problem, word: Word) -> u32 {
    1 + u32::from(HALVES && problem.word_size(word) == Size::Whole)
}

/// A backward scan of one block. Instruction `n` is at position `4n`.
struct BackwardScan<'a, const HALVES: bool> {
    problem: &'a Problem,
    next_read: &'a mut [u32],
    ending: &'a mut [u64],
    reread: &'a mut [u64],
    /// Where a word that is live out is read: after the terminator, and before the next block.
    end: u32,
    /// The [`room`] that the live words take.
    live: u32,
}

impl<const HALVES: bool> BackwardScan<'_, HALVES> {
    /// Goes back over `inst`, and returns its pressure.
    fn step(&mut self, inst: Inst) -> u32 {
        let (problem, mut written, mut early, mut constants) = (self.problem, 0, 0, 0);
        for result in problem.results(inst) {
            let words = problem.operand_words(result).iter().enumerate();
            let dead = words.map(|(component, &word)| self.write(word) << component).sum();
            self.ending[result.index()] = dead;
            let (operand, words) = (problem.operand(result), problem.operand_words(result));
            let taken = words.len() as u32 * room::<HALVES>(problem, words[0]);
            written += taken;
            early += if operand.is_early_and_untied() { taken } else { 0 };
        }
        let across = self.live;
        for source in problem.sources(inst) {
            let (mut ending, mut reread) = (0, 0);
            for (component, &word) in problem.operand_words(source).iter().enumerate() {
                let (ends, is_reread) = match word.is_defined() {
                    true => self.read(inst, word, &mut constants),
                    false => (1, 0),
                };
                (ending, reread) = (ending | ends << component, reread | is_reread << component);
            }
            (self.ending[source.index()], self.reread[source.index()]) = (ending, reread);
        }
        (across + written).max(self.live + constants + early)
    }

    /// [`step`](Self::step) for a plain instruction.
    #[inline]
    fn step_plainly(&mut self, inst: Inst, plain: Plain<'_>) -> u32 {
        let (sources, results) = plain.words.split_at(plain.sources);
        for (id, &word) in (plain.operands.start + plain.sources..).zip(results) {
            self.ending[id] = self.write(word);
        }
        let (across, mut constants) = (self.live, 0);
        for (id, &word) in (plain.operands.start..).zip(sources) {
            (self.ending[id], self.reread[id]) = self.read(inst, word, &mut constants);
        }
        (across + results.len() as u32).max(self.live + constants)
    }

    /// Returns 1 for a dead result.
    #[inline]
    fn write(&mut self, word: Word) -> u64 {
        let is_live = self.next_read[word.index()] <= self.end;
        debug_assert!(self.live > 0 || !is_live, "{word} was counted when it was read");
        self.live -= u32::from(is_live) * room::<HALVES>(self.problem, word);
        (!is_live).into()
    }

    /// Returns whether the word ends here, and whether it is a constant that is read again. It
    /// leaves `4n` in `next_read` if the word ends and `4n + 1` if it goes on, so that all reads
    /// agree.
    #[inline]
    fn read(&mut self, inst: Inst, word: Word, constants: &mut u32) -> (u64, u64) {
        let (here, next) = (4 * inst.0, &mut self.next_read[word.index()]);
        let is_repeat = *next <= here + 1;
        let goes_on = *next <= self.end && *next != here;
        *next = here + u32::from(goes_on);
        let is_constant = self.problem.origin(word) == Origin::Constant;
        let room = room::<HALVES>(self.problem, word);
        self.live += u32::from(!goes_on & !is_repeat & !is_constant) * room;
        *constants += u32::from(!is_repeat & is_constant) * room;
        ((!goes_on | is_constant).into(), (goes_on & is_constant).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Component, IdentityKind, Operand, ProblemBuilder};

    #[test]
    fn components_die_apart_and_dead_phis_keep_nothing_alive() {
        let mut b = ProblemBuilder::new(&[]);
        b.block(0);
        let vector = b.result(3);
        b.inst(&[], &[Operand::new(vector)]);
        let [x, y] = [0, 1].map(|index| {
            b.identity(IdentityKind::Split, [Some(Component { value: vector, index })])
        });
        b.jump(Block(1), [x, y]);
        let header = b.block(1);
        let [counter, unread] = [b.phi(), b.phi()];
        b.branch(&[Operand::new(counter)], &[Block(2), Block(3)]);
        let latch = b.block(1);
        b.jump(header, [counter, unread]);
        b.block(0);
        b.branch(&[Operand::new(x)], &[]);
        let problem = b.finish();

        let liveness = Liveness::new(&problem);
        let [x, counter] = [x, counter].map(|value| problem.words(value)[0]);
        assert_eq!(liveness.wide_ending(OperandId(0)), 0b110);
        assert_eq!(liveness.live_in(header), [x, counter]);
        assert_eq!(liveness.live_in(latch), [x, counter]);
        assert_eq!(liveness.live_in(Block(3)), [x]);
        assert_eq!(liveness.across(Block(0), counter), x);
        assert_eq!(liveness.peak_pressure(), 3);
    }
}
