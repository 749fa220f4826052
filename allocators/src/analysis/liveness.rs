//! Which words are still needed where.
//!
//! Each word is followed up from its uses to its definition (Brandner et al., "Computing Liveness
//! Sets for SSA-Form Programs"), so time and memory are proportional to the sets themselves.

use super::Residency;
use crate::lists::{Lists, Marks, reset};
use crate::{Block, Inst, Obstacle, OperandId, Origin, Problem, RegSet, Tier, Word};

/// Liveness per word, and the register pressure that follows from it.
///
/// A constant is never live, since it can be loaded where it is read. A phi that no instruction
/// reads, directly or through other phis, is dead and keeps nothing alive.
#[derive(Clone, Debug, Default)]
pub struct Liveness {
    used: Vec<bool>,
    live_in: Lists<Word>,
    ending: Vec<u16>,
    reread: Vec<u16>,
    pressure: Vec<u32>,
    /// By constant: the instruction that was last seen to read it.
    last_reader: Vec<u32>,
    /// By word: its number among all phis, if it is one.
    phi_number: Vec<u32>,
    /// By block: the number of its successor's first phi, and what it gives to each from there on.
    first_phi: Vec<u32>,
    phi_sources: Lists<Word>,
    /// Pairs of a word and a block that it is known to be live into.
    exposed: Vec<(Word, Block)>,
    found: Vec<(Block, Word)>,
    pending_phis: Vec<Word>,
    pending_blocks: Vec<Block>,
    marks: Marks,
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
        self.find_uses(problem);
        self.follow_phis(problem);
        self.propagate(problem);
        reset(&mut self.ending, problem.operand_count(), 0);
        reset(&mut self.reread, problem.operand_count(), 0);
        reset(&mut self.last_reader, problem.word_count(), u32::MAX);
        reset(&mut self.pressure, problem.inst_count(), 0);
        for block in problem.blocks() {
            self.scan_block(problem, block);
        }
    }

    /// Whether any instruction reads a word, directly or through phis.
    #[inline]
    pub fn is_read(&self, word: Word) -> bool {
        self.used[word.index()]
    }

    /// The words live at the start of a block, in order. Its live phis are among them.
    #[inline]
    pub fn live_in(&self, block: Block) -> &[Word] {
        self.live_in.get(block.index())
    }

    /// The words live at the end of a block, phi sources included. A word can come more than once.
    pub fn live_out<'a>(
        &'a self,
        problem: &'a Problem,
        block: Block,
    ) -> impl Iterator<Item = Word> + 'a {
        let words =
            problem.successors(block).iter().flat_map(move |&successor| self.live_in(successor));
        words.copied().filter_map(self.variables_across(problem, block))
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

    /// The same, without constants and undefined sources.
    #[inline(always)]
    pub(super) fn variables_across<'a>(
        &'a self,
        problem: &'a Problem,
        predecessor: Block,
    ) -> impl Fn(Word) -> Option<Word> + Copy + 'a {
        let edge = self.edge(predecessor);
        move |word| {
            Some(edge(word)).filter(|&source| source == word || is_variable(problem, source))
        }
    }

    /// The components of an operand that are not live after its instruction, as a bit mask: last
    /// reads, constants, undefined components and dead results.
    #[inline]
    pub fn ending(&self, operand: OperandId) -> u16 {
        self.ending[operand.index()]
    }

    /// How many words an instruction needs in registers at once, if nothing is spilled: those live
    /// across it, and the larger of its other sources and its results.
    #[inline]
    pub fn pressure(&self, inst: Inst) -> usize {
        self.pressure[inst.index()] as usize
    }

    /// The highest pressure of any instruction.
    pub fn peak_pressure(&self) -> usize {
        self.pressure.iter().max().map_or(0, |&peak| peak as usize)
    }

    /// Where the pressure is too high for any allocator to reach `tier`, if it may not spill.
    pub fn rules_out(&self, problem: &Problem, tier: &Tier) -> Option<Obstacle> {
        if tier.may_spill || self.peak_pressure() <= tier.allowed.len() {
            return None;
        }
        let capacity = (tier.allowed | fixed_registers(problem)).len();
        let excess = self.pressure.iter().position(|&words| words as usize > capacity)?;
        Some(Obstacle { value: None, at: Some(Inst::new(excess)) })
    }

    pub(crate) fn live_in_lists(&self) -> &Lists<Word> {
        &self.live_in
    }

    /// The components of a source that are constants which its block reads again, as a bit mask.
    #[inline]
    pub(crate) fn reread_constants(&self, source: OperandId) -> u16 {
        self.reread[source.index()]
    }

    /// The residency in which nothing is spilled.
    pub fn residency(&self) -> Residency<'_> {
        Residency { entries: &self.live_in, released: &self.ending, stored_phis: &[] }
    }

    fn find_uses(&mut self, problem: &Problem) {
        reset(&mut self.used, problem.word_count(), false);
        self.exposed.clear();
        for block in problem.blocks() {
            let first = problem.first_inst(block);
            self.marks.reset(problem.word_count());
            for inst in problem.insts(block) {
                problem.for_each_word_read(inst, |word| {
                    if self.marks.insert(word.index()) {
                        self.note_use(problem, word, block, first);
                    }
                });
            }
        }
    }

    #[inline]
    fn note_use(&mut self, problem: &Problem, word: Word, block: Block, first: Inst) {
        let seen = std::mem::replace(&mut self.used[word.index()], true);
        match problem.origin(word) {
            Origin::Constant => return,
            Origin::Result(inst) if inst >= first => return,
            Origin::Phi(_) if !seen => self.pending_phis.push(word),
            _ => {}
        }
        self.exposed.push((word, block));
    }

    /// Makes the sources of each live phi uses at the ends of its predecessors.
    fn follow_phis(&mut self, problem: &Problem) {
        reset(&mut self.phi_number, problem.word_count(), u32::MAX);
        reset(&mut self.first_phi, problem.blocks().len(), 0);
        self.phi_sources.clear();
        let mut count = 0;
        for block in problem.blocks() {
            let sources = problem.phi_sources(block).iter();
            self.phi_sources.close_with(sources.map(|&source| problem.words(source)[0]));
            if !problem.phis(block).is_empty() {
                problem.predecessors(block).iter().for_each(|p| self.first_phi[p.index()] = count);
            }
            for &phi in problem.phis(block) {
                self.phi_number[problem.words(phi)[0].index()] = count;
                count += 1;
            }
        }
        while let Some(phi) = self.pending_phis.pop() {
            let Origin::Phi(block) = problem.origin(phi) else { continue };
            for &predecessor in problem.predecessors(block) {
                let source = self.across(predecessor, phi);
                if source.is_defined() {
                    self.note_use(problem, source, predecessor, problem.first_inst(predecessor));
                }
            }
        }
    }

    fn propagate(&mut self, problem: &Problem) {
        self.exposed.sort_unstable();
        self.found.clear();
        for uses in self.exposed.chunk_by(|a, b| a.0 == b.0) {
            let (word, origin) = (uses[0].0, problem.origin(uses[0].0));
            let writer = if let Origin::Result(inst) = origin { Some(inst) } else { None };
            self.marks.reset(problem.blocks().len());
            if let Some(inst) = writer {
                self.marks.insert(problem.block_of(inst).index());
            }
            self.pending_blocks.extend(uses.iter().map(|&(_, block)| block));
            while let Some(block) = self.pending_blocks.pop() {
                if self.marks.insert(block.index()) {
                    self.found.push((block, word));
                    if origin != Origin::Phi(block) {
                        self.pending_blocks.extend_from_slice(problem.predecessors(block));
                    }
                }
            }
        }
        let pairs = self.found.iter().map(|&(block, word)| (block.index(), word));
        self.live_in.group(problem.blocks().len(), pairs);
    }

    fn scan_block(&mut self, problem: &Problem, block: Block) {
        let mut live = std::mem::take(&mut self.marks);
        live.reset(problem.word_count());
        let mut count = 0;
        self.live_out(problem, block)
            .for_each(|word| count += u32::from(live.insert(word.index())));
        for inst in problem.insts(block).rev() {
            let written = self.find_endings(problem, inst, &mut live, &mut count);
            let (across, mut constants) = (count, 0);
            // A constant is marked too, to know that it is read again, but never counts as live.
            problem.for_each_word_read(inst, |word| {
                let is_new = live.insert(word.index());
                if problem.origin(word) != Origin::Constant {
                    count += u32::from(is_new);
                } else if std::mem::replace(&mut self.last_reader[word.index()], inst.0) != inst.0 {
                    constants += 1;
                }
            });
            self.pressure[inst.index()] = (across + written).max(count + constants);
        }
        self.marks = live;
    }

    /// Given the `count` words that are `live` after `inst`, takes out its results and notes which
    /// components end there. Returns how many it writes.
    #[inline]
    fn find_endings(
        &mut self,
        problem: &Problem,
        inst: Inst,
        live: &mut Marks,
        count: &mut u32,
    ) -> u32 {
        let mut written = 0;
        for result in problem.results(inst) {
            let mut ending = 0;
            for (component, word) in problem.operand_words(result).iter().enumerate() {
                let is_live = live.remove(word.index());
                *count -= u32::from(is_live);
                ending |= u16::from(!is_live) << component;
                written += 1;
            }
            self.ending[result.index()] = ending;
        }
        for source in problem.sources(inst) {
            let mut ending = 0;
            for (component, &word) in problem.operand_words(source).iter().enumerate() {
                if !word.is_defined() || !live.contains(word.index()) {
                    ending |= 1 << component;
                } else if problem.origin(word) == Origin::Constant {
                    ending |= 1 << component;
                    self.reread[source.index()] |= 1 << component;
                }
            }
            self.ending[source.index()] = ending;
        }
        written
    }
}

/// The registers that preloads and fixed operands can use, whatever the tier.
fn fixed_registers(problem: &Problem) -> RegSet {
    let operands = (0..problem.operand_count()).map(|id| problem.operand(OperandId::new(id)));
    let fixed = operands.filter_map(|operand| Some((operand.value, operand.fixed?)));
    let spans = fixed.chain(problem.preloads().iter().copied());
    spans.fold(RegSet::EMPTY, |all, (value, base)| all | RegSet::span(base, problem.width(value)))
}

/// Whether `word` has to be kept somewhere: it is neither undefined nor a constant.
#[inline]
pub(crate) fn is_variable(problem: &Problem, word: Word) -> bool {
    word.is_defined() && problem.origin(word) != Origin::Constant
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
        assert_eq!(liveness.ending(OperandId(0)), 0b110);
        assert_eq!(liveness.live_in(header), [x, counter]);
        assert_eq!(liveness.live_in(latch), [x, counter]);
        assert_eq!(liveness.live_in(Block(3)), [x]);
        assert_eq!(liveness.across(Block(0), counter), x);
        assert_eq!(liveness.peak_pressure(), 3);
    }
}
