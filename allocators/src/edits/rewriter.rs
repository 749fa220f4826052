//! From "these words are in these registers" to a complete list of edits.

use smallvec::SmallVec;

use super::slots::Slots;
use super::{ParallelCopy, Source};
use crate::analysis::Liveness;
use crate::lists::{Lists, Marks};
use crate::{
    Allocation, Block, Edit, Error, Inst, Obstacle, Origin, Problem, Reg, RegSet, Slot, Tier, Word,
};

/// Completes an allocation whose author decides only about registers.
///
/// The allocator reports where live words are at both ends of each block, and the moves and loads
/// between its instructions. A live word that is in no register is in memory. The rewriter picks
/// the slots, stores each such word once, right after its definition, adds what each edge needs,
/// and merges neighbouring spills and fills.
#[derive(Clone, Debug, Default)]
pub struct Rewriter {
    entries: Lists<(Word, Reg)>,
    /// By block: whether it simply goes on from its predecessor.
    continues: Vec<bool>,
    exits: Lists<(Word, Reg)>,
    steps: Vec<(Inst, Step)>,
    slots: Slots,
    copies: ParallelCopy,
    /// The registers at the end of the block that is being looked at.
    held: Held,
    /// The registers at the start of the block that is being looked at.
    expected: Held,
    /// Phis whose slots are written on the incoming edges, not after the join.
    stored_on_edges: Marks,
    edits: Vec<(Inst, Edit)>,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Edit(Edit),
    /// A fill, from a slot that is not known yet.
    Fill(Word, Reg),
}

#[derive(Clone, Debug, Default)]
struct Held {
    present: Marks,
    register: Vec<Reg>,
}

impl Held {
    fn load(&mut self, problem: &Problem, state: &[(Word, Reg)]) {
        self.present.reset(problem.word_count());
        self.register.resize(problem.word_count(), Reg(0));
        for &(word, reg) in state {
            self.present.insert(word.index());
            self.register[word.index()] = reg;
        }
    }

    #[inline]
    fn get(&self, word: Word) -> Option<Reg> {
        self.present.contains(word.index()).then(|| self.register[word.index()])
    }
}

impl Rewriter {
    /// Begins an allocation of `problem`, forgetting the last one.
    pub fn start(&mut self, problem: &Problem) {
        self.entries.clear();
        self.continues.clear();
        self.exits.clear();
        self.steps.clear();
        self.slots.reset(problem);
    }

    /// Says which live words, phis included, the next block finds in which registers.
    ///
    /// Call it once for each block, in order. The entry block finds preloads where they arrive.
    pub fn enter_block(&mut self, registers: impl IntoIterator<Item = (Word, Reg)>) {
        self.entries.close_with(registers);
        self.continues.push(false);
    }

    /// In place of [`enter_block`](Self::enter_block): the next block has one predecessor, and takes
    /// the registers as that leaves them.
    pub fn continue_into_block(&mut self) {
        self.entries.close_with([]);
        self.continues.push(true);
    }

    /// Says which words the next block leaves in which registers. Call it once for each, in order.
    pub fn leave_block(&mut self, registers: impl IntoIterator<Item = (Word, Reg)>) {
        self.exits.close_with(registers);
    }

    /// What [`leave_block`](Self::leave_block) was told about a block.
    pub fn exit_of(&self, block: Block) -> &[(Word, Reg)] {
        self.exits.get(block.index())
    }

    /// Adds a move or swap. Edits and loads are added in execution order.
    #[inline]
    pub fn edit(&mut self, before: Inst, edit: Edit) {
        self.steps.push((before, Step::Edit(edit)));
    }

    /// Brings a word that is in no register into `to`, by a fill or by rematerialising it.
    #[inline]
    pub fn load(&mut self, problem: &Problem, before: Inst, word: Word, to: Reg) {
        if problem.origin(word) == Origin::Constant {
            self.edit(before, Edit::Remat { word, to });
        } else {
            self.slots.want(word);
            self.steps.push((before, Step::Fill(word, to)));
        }
    }

    /// The allocation with these operand `registers`. Its tier index is left at 0.
    ///
    /// # Errors
    ///
    /// [`Error::DoesNotFit`] if a word is in memory and `tier` may not spill.
    pub fn finish(
        &mut self,
        problem: &Problem,
        liveness: &Liveness,
        tier: &Tier,
        registers: Vec<Reg>,
    ) -> Result<Allocation, Error> {
        self.find_words_in_memory(problem, liveness);
        if self.slots.any_wanted() {
            if !tier.may_spill || tier.allowed.is_empty() {
                return Err(Error::DoesNotFit(Obstacle::default()));
            }
            self.slots.assign(problem, liveness);
            self.choose_phis_stored_on_edges(problem, liveness);
        }
        self.edits.clear();
        let mut next_step = 0;
        for block in problem.blocks() {
            let (first, last) = (problem.first_inst(block), problem.terminator(block));
            if let [predecessor] = *problem.predecessors(block)
                && !self.continues[block.index()]
            {
                self.resolve_edge(problem, liveness, tier, (predecessor, block), first);
            }
            if self.slots.any_wanted() {
                self.store_on_entry(problem, block);
                for inst in problem.insts(block) {
                    self.emit_steps(&mut next_step, inst);
                    self.store_results(problem, &registers, inst);
                }
            }
            self.emit_steps(&mut next_step, last);
            if let [join] = *problem.successors(block)
                && problem.predecessors(join).len() > 1
            {
                self.resolve_edge(problem, liveness, tier, (block, join), last);
            }
        }
        if self.slots.any_wanted() {
            merge_memory_accesses(&mut self.edits);
        }
        Ok(Allocation::new(0, registers, self.edits.clone()))
    }

    /// Finds the words that only an edge loads or stores.
    fn find_words_in_memory(&mut self, problem: &Problem, liveness: &Liveness) {
        for block in problem.blocks().skip(1).filter(|block| !self.continues[block.index()]) {
            let entry = self.entries.get(block.index());
            let mut phis_in_memory = SmallVec::<[Word; 8]>::new();
            if entry.len() < liveness.live_in(block).len() && !problem.phis(block).is_empty() {
                self.expected.load(problem, entry);
                let phis = problem.phis(block).iter().map(|&phi| problem.words(phi)[0]);
                phis_in_memory.extend(
                    phis.filter(|&phi| liveness.is_read(phi) && self.expected.get(phi).is_none()),
                );
                phis_in_memory.iter().for_each(|&phi| self.slots.want(phi));
            }
            for &predecessor in problem.predecessors(block) {
                self.held.load(problem, self.exits.get(predecessor.index()));
                let across = liveness.edge(predecessor);
                entry.iter().map(|&(word, _)| word).chain(phis_in_memory.iter().copied()).for_each(
                    |word| {
                        let source = across(word);
                        if source.is_defined()
                            && self.held.get(source).is_none()
                            && problem.origin(source) != Origin::Constant
                        {
                            self.slots.want(source);
                        }
                    },
                );
            }
        }
    }

    /// A phi that arrives in no register is stored on its edges. So is one that its sources have
    /// already put in its slot.
    fn choose_phis_stored_on_edges(&mut self, problem: &Problem, liveness: &Liveness) {
        self.stored_on_edges.reset(problem.word_count());
        for block in problem.blocks() {
            let is_in_register =
                |phi| self.entries.get(block.index()).iter().any(|entry| entry.0 == phi);
            for phi in problem.phis(block).iter().map(|&phi| problem.words(phi)[0]) {
                let Some(slot) = self.slots.of(phi) else { continue };
                let is_there = |&predecessor| {
                    let source = liveness.across(predecessor, phi);
                    !source.is_defined() || self.slots.of(source) == Some(slot)
                };
                if !is_in_register(phi) || problem.predecessors(block).iter().all(is_there) {
                    self.stored_on_edges.insert(phi.index());
                }
            }
        }
    }

    fn store_on_entry(&mut self, problem: &Problem, block: Block) {
        let first = problem.first_inst(block);
        if block.index() == 0 {
            for &(value, base) in problem.preloads() {
                store(&self.slots, problem.words(value), base, first, &mut self.edits);
            }
        }
        for &(word, reg) in self.entries.get(block.index()) {
            if self.slots.of(word).is_some()
                && problem.origin(word) == Origin::Phi(block)
                && !self.stored_on_edges.contains(word.index())
            {
                store(&self.slots, &[word], reg, first, &mut self.edits);
            }
        }
    }

    fn store_results(&mut self, problem: &Problem, registers: &[Reg], inst: Inst) {
        for result in problem.results(inst) {
            let words = problem.operand_words(result);
            store(&self.slots, words, registers[result.index()], Inst(inst.0 + 1), &mut self.edits);
        }
    }

    /// Emits the steps from `next` on that precede `until` or an earlier instruction.
    fn emit_steps(&mut self, next: &mut usize, until: Inst) {
        while let Some(&(before, step)) = self.steps.get(*next).filter(|step| step.0 <= until) {
            let edit = match step {
                Step::Edit(edit) => edit,
                Step::Fill(word, to) => Edit::Fill { from: self.slot_of(word), to, words: 1 },
            };
            self.edits.push((before, edit));
            *next += 1;
        }
    }

    fn slot_of(&self, word: Word) -> Slot {
        self.slots.of(word).expect("a word that is loaded is live, so it was given a slot")
    }

    fn resolve_edge(
        &mut self,
        problem: &Problem,
        liveness: &Liveness,
        tier: &Tier,
        (predecessor, block): (Block, Block),
        before: Inst,
    ) {
        self.held.load(problem, self.exits.get(predecessor.index()));
        let mut copies = std::mem::take(&mut self.copies);
        let best_source = |word: Word| match self.held.get(word) {
            Some(reg) => Source::from(reg),
            None if problem.origin(word) == Origin::Constant => Source::Constant(word),
            None => self.slot_of(word).into(),
        };
        let across = liveness.edge(predecessor);
        let mut in_place = RegSet::EMPTY;
        for &(word, reg) in self.entries.get(block.index()) {
            match across(word) {
                Word::UNDEFINED => {}
                source if self.held.get(source) == Some(reg) => in_place.insert(reg),
                source => copies.add(best_source(source), reg),
            }
        }
        copies.keep(in_place);
        for phi in problem.phis(block).iter().map(|&phi| problem.words(phi)[0]) {
            let Some(slot) = self.slots.of(phi) else { continue };
            let source = liveness.across(predecessor, phi);
            if self.stored_on_edges.contains(phi.index())
                && source.is_defined()
                && self.slots.of(source) != Some(slot)
            {
                copies.add(best_source(source), slot);
            }
        }
        copies.sequence(tier.allowed, self.slots.end(), |edit| self.edits.push((before, edit)));
        self.copies = copies;
    }
}

/// Stores those of `words`, which stand in the registers from `base` on, that have a slot.
fn store(slots: &Slots, words: &[Word], base: Reg, before: Inst, edits: &mut Vec<(Inst, Edit)>) {
    for (offset, &word) in words.iter().enumerate() {
        if let Some(to) = slots.of(word) {
            edits.push((before, Edit::Spill { from: base.plus(offset), to, words: 1 }));
        }
    }
}

/// Joins successive spills, or fills, whose registers and slots both continue each other.
fn merge_memory_accesses(edits: &mut Vec<(Inst, Edit)>) {
    edits.dedup_by(|(place, next), (last_place, last)| {
        let (reg, slot, next_reg, next_slot, words) = match (last, *next) {
            (Edit::Spill { from: reg, to: slot, words }, Edit::Spill { from, to, words: 1 }) => {
                (*reg, *slot, from, to, words)
            }
            (Edit::Fill { from: slot, to: reg, words }, Edit::Fill { from, to, words: 1 }) => {
                (*reg, *slot, to, from, words)
            }
            _ => return false,
        };
        let count = *words as usize;
        let continues = place == last_place
            && count < Edit::MAX_WORDS
            && next_reg.index() == reg.index() + count
            && next_slot == slot.plus(count);
        *words += u8::from(continues);
        continues
    });
}
