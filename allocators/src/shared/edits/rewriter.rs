//! From "these words are in these registers" to a complete list of edits.
//!
//! Before: within each block, the allocator's moves and loads take the registers from what it
//! reports at the start to what it reports at the end. After: the same holds across each edge, and
//! each fill finds its word.
//!
//! A word is defined once and its definition dominates its reads, so one store there serves every
//! fill, on any path. That is why an eviction needs no code. No edge is critical, so an edge's
//! parallel copy has a block end to itself.

use super::merge::Merger;
use super::slots::Slots;
use super::snapshots::{Snapshots, for_each_missing};
use super::{ParallelCopy, Source};
use crate::shared::analysis::Liveness;
use crate::shared::lists::{Lists, Marks};
use crate::{
    Allocation, Block, Edit, Error, Inst, Obstacle, Origin, Problem, Reg, RegSet, Slot, Tier, Word,
};

/// How many slots a [`ParallelCopy`] may use for itself.
const SPARE_SLOTS: usize = 2;

/// Completes an allocation whose author decides only about registers.
///
/// The allocator reports where live words are at both ends of each block, and the moves and loads
/// between its instructions. A live word that is in no register is in memory. The rewriter picks
/// the slots, stores each such word once, right after its definition, adds what each edge needs,
/// and merges neighbouring spills and fills.
#[derive(Clone, Debug, Default)]
pub struct Rewriter {
    entries: Snapshots,
    /// By block: whether it simply goes on from its predecessor.
    continues: Vec<bool>,
    exits: Snapshots,
    pending: Vec<(Inst, PendingEdit)>,
    slots: Slots,
    merger: Merger,
    copies: ParallelCopy,
    /// For each edge that is resolved, in order: the registers that do not hold what they must.
    edge_copies: Lists<EdgeCopy>,
    /// Phis whose slots are written on the incoming edges, not after the join.
    stored_on_edges: Marks,
}

#[derive(Clone, Copy, Debug)]
enum PendingEdit {
    Ready(Edit),
    /// A fill, from a slot that is not known yet.
    Fill(Word, Reg),
}

/// An edge has to bring `word` into `to`.
#[derive(Clone, Copy, Debug)]
struct EdgeCopy {
    word: Word,
    from: Option<Reg>,
    to: Reg,
}

impl Rewriter {
    /// Begins an allocation of `problem`, forgetting the last one.
    pub fn start(&mut self, problem: &Problem) {
        self.entries.clear();
        self.continues.clear();
        self.exits.clear();
        self.pending.clear();
        self.slots.reset(problem);
        self.copies.set_costs(problem.edit_costs());
    }

    /// Says which live words, phis included, the next block finds in which registers.
    ///
    /// Call it once for each block, in order. The entry block finds preloads where they arrive.
    pub fn enter_block(&mut self, registers: impl IntoIterator<Item = (Word, Reg)>) {
        self.entries.push_pairs(registers);
        self.continues.push(false);
    }

    /// In place of [`enter_block`](Self::enter_block): the next block has one predecessor, and
    /// takes the registers as that leaves them.
    pub fn continue_into_block(&mut self) {
        self.entries.push(&[]);
        self.continues.push(true);
    }

    /// Says which words the next block leaves in which registers. Call it once for each, in order.
    pub fn leave_block(&mut self, registers: impl IntoIterator<Item = (Word, Reg)>) {
        self.exits.push_pairs(registers);
    }

    /// What [`leave_block`](Self::leave_block) was told about a block.
    pub fn exit_of(&self, block: Block) -> impl Iterator<Item = (Word, Reg)> + Clone {
        self.exits.pairs(block)
    }

    /// [`enter_block`](Self::enter_block), given the word in each register from r0 up.
    #[inline]
    pub(crate) fn enter_with(&mut self, row: &[Word]) {
        self.entries.push(row);
        self.continues.push(false);
    }

    /// [`leave_block`](Self::leave_block), likewise.
    #[inline]
    pub(crate) fn leave_with(&mut self, row: &[Word]) {
        self.exits.push(row);
    }

    #[inline]
    pub(crate) fn exit_row(&self, block: Block) -> &[Word] {
        self.exits.row(block)
    }

    /// A register in which `block` leaves `word`: `preferred`, if that is one.
    #[inline]
    pub(crate) fn place_at_exit(
        &self,
        block: Block,
        word: Word,
        preferred: Option<Reg>,
    ) -> Option<Reg> {
        let holds_it = |reg: &Reg| self.exits.row(block).get(reg.index()) == Some(&word);
        let word = Some(word).filter(|word| word.is_defined())?;
        preferred.filter(holds_it).or_else(|| self.exits.find(block, word))
    }

    /// Adds a move or swap. Edits and loads are added in execution order.
    #[inline]
    pub fn edit(&mut self, before: Inst, edit: Edit) {
        self.pending.push((before, PendingEdit::Ready(edit)));
    }

    /// Brings a word that is in no register into `to`, by a fill or by rematerialising it.
    #[inline]
    pub fn load(&mut self, problem: &Problem, before: Inst, word: Word, to: Reg) {
        if problem.origin(word) == Origin::Constant {
            log::trace!("{before}: the constant {word} is rematerialised in {to}");
            self.edit(before, Edit::Remat { word, to });
        } else {
            log::trace!("{before}: {word} is filled into {to}, as it is needed and in no register");
            self.slots.want(word);
            self.pending.push((before, PendingEdit::Fill(word, to)));
        }
    }

    /// [Loads](Self::load) each word into its register. One that is wanted twice is loaded once: a move
    /// is cheaper than a fill.
    #[inline]
    pub(crate) fn load_all(&mut self, problem: &Problem, before: Inst, loads: &[(Word, Reg)]) {
        for (index, &(word, to)) in loads.iter().enumerate() {
            match loads[..index].iter().find(|earlier| earlier.0 == word) {
                Some(&(_, from)) => self.edit(before, Edit::Move { from, to }),
                None => self.load(problem, before, word, to),
            }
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
        self.find_edge_copies(problem, liveness);
        if self.slots.any_wanted() {
            // An edge may need a register to copy between slots.
            let is_full =
                |block| problem.usable_at(problem.terminator(block), tier.allowed).is_empty();
            if !tier.may_spill || problem.blocks().any(is_full) {
                return Err(Error::DoesNotFit(Obstacle::default()));
            }
            self.slots.assign(problem, liveness);
            self.choose_phis_stored_on_edges(problem, liveness);
        }
        let mut edits = Vec::with_capacity(self.pending.len() + self.edge_copies.items().len());
        let (mut next_pending, mut next_edge) = (0, 0);
        for block in problem.blocks() {
            let (first, last) = (problem.first_inst(block), problem.terminator(block));
            let [into, out_of] = self.edges_of(problem, block);
            let mut resolve = |this: &mut Self,
                               edge: (Block, Block),
                               before: Inst,
                               edits: &mut Vec<_>| {
                this.gather_copies(problem, liveness, edge, next_edge);
                let spare_slots = this.slots.end();
                this.copies.sequence(
                    problem.usable_at(before, tier.allowed),
                    spare_slots,
                    |edit| {
                        log::trace!("{before}: {edit}, for the edge from {} to {}", edge.0, edge.1);
                        edits.push((before, edit));
                    },
                );
                next_edge += 1;
            };
            into.into_iter().for_each(|edge| resolve(self, edge, first, &mut edits));
            if self.slots.any_wanted() && self.slots.is_written_in(block) {
                self.store_on_entry(problem, block, &mut edits);
                for inst in problem.insts(block) {
                    self.emit_pending(&mut next_pending, inst, &mut edits);
                    for result in problem.results(inst) {
                        let (words, base) =
                            (problem.operand_words(result), registers[result.index()]);
                        store(&self.slots, words, base, Inst(inst.0 + 1), &mut edits);
                    }
                }
            }
            self.emit_pending(&mut next_pending, last, &mut edits);
            out_of.into_iter().for_each(|edge| resolve(self, edge, last, &mut edits));
        }
        if self.slots.any_wanted() {
            self.merger.merge(
                problem,
                &registers,
                self.slots.end().index() + SPARE_SLOTS,
                &mut edits,
            );
        }
        debug_assert_eq!(next_edge, self.edge_copies.count(), "both passes see the same edges");
        Ok(Allocation::new(0, registers, edits))
    }

    /// The edges whose code goes at the start and at the end of `block`.
    #[inline(always)]
    fn edges_of(&self, problem: &Problem, block: Block) -> [Option<(Block, Block)>; 2] {
        let into = match *problem.predecessors(block) {
            [predecessor] if !self.continues[block.index()] => Some((predecessor, block)),
            _ => None,
        };
        let out_of = match *problem.successors(block) {
            [join] if problem.predecessors(join).len() > 1 => Some((block, join)),
            _ => None,
        };
        [into, out_of]
    }

    /// Finds what each edge has to copy, and the words that only an edge loads or stores.
    fn find_edge_copies(&mut self, problem: &Problem, liveness: &Liveness) {
        self.edge_copies.clear();
        for block in problem.blocks() {
            for (predecessor, block) in self.edges_of(problem, block).into_iter().flatten() {
                let (across, held) = (liveness.edge(predecessor), self.exits.row(predecessor));
                // On a back edge, a phi's register can hold the phi and yet not its next value.
                let comparable = if predecessor < block { held } else { &[] };
                for_each_missing(self.entries.row(block), comparable, |word, to| {
                    let word = across(word);
                    if word.is_defined() && held.get(to.index()) != Some(&word) {
                        let from = self.exits.find(predecessor, word);
                        self.edge_copies.push(EdgeCopy { word, from, to });
                    }
                });
                self.edge_copies.close();
            }
            for phi in problem.phi_words(block) {
                if self.entries.find(block, phi).is_some() || !liveness.is_live(problem, phi) {
                    continue;
                }
                self.slots.want(phi);
                for &predecessor in problem.predecessors(block) {
                    let source = liveness.across(predecessor, phi);
                    if problem.is_variable(source) && self.exits.find(predecessor, source).is_none()
                    {
                        self.slots.want(source);
                    }
                }
            }
        }
        let absent = self.edge_copies.items().iter().filter(|copy| copy.from.is_none());
        absent.filter(|it| problem.is_variable(it.word)).for_each(|it| self.slots.want(it.word));
    }

    /// A phi that arrives in no register is stored on its edges. So is one that its sources have
    /// already put in its slot.
    fn choose_phis_stored_on_edges(&mut self, problem: &Problem, liveness: &Liveness) {
        self.stored_on_edges.reset(problem.word_count());
        for block in problem.blocks() {
            let is_in_register = |phi| self.entries.find(block, phi).is_some();
            for phi in problem.phi_words(block) {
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

    /// Stores the words that no instruction defines: preloads, and phis that arrive in registers.
    fn store_on_entry(&self, problem: &Problem, block: Block, edits: &mut Vec<(Inst, Edit)>) {
        let first = problem.first_inst(block);
        if block.index() == 0 {
            for &(value, base) in problem.preloads() {
                store(&self.slots, problem.words(value), base, first, edits);
            }
        }
        for phi in problem.phi_words(block).filter(|&phi| self.slots.of(phi).is_some()) {
            if !self.stored_on_edges.contains(phi.index())
                && let Some(reg) = self.entries.find(block, phi)
            {
                store(&self.slots, &[phi], reg, first, edits);
            }
        }
    }

    /// Emits the pending edits from `next` on that precede `until` or an earlier instruction.
    #[inline]
    fn emit_pending(&self, next: &mut usize, until: Inst, edits: &mut Vec<(Inst, Edit)>) {
        while let Some(&(before, pending)) =
            self.pending.get(*next).filter(|pending| pending.0 <= until)
        {
            let edit = match pending {
                PendingEdit::Ready(edit) => edit,
                PendingEdit::Fill(word, to) => {
                    Edit::Fill { from: self.slot_of(word), to, words: 1 }
                }
            };
            edits.push((before, edit));
            *next += 1;
        }
    }

    fn slot_of(&self, word: Word) -> Slot {
        self.slots.of(word).expect("a word that is loaded is live, so it was given a slot")
    }

    /// Fills `copies` for the edge that has `number` in `edge_copies`.
    fn gather_copies(
        &mut self,
        problem: &Problem,
        liveness: &Liveness,
        (predecessor, block): (Block, Block),
        number: usize,
    ) {
        let mut copies = std::mem::take(&mut self.copies);
        let source = |word: Word, register: Option<Reg>| match register {
            Some(reg) => Source::from(reg),
            None if problem.origin(word) == Origin::Constant => Source::Constant(word),
            None => self.slot_of(word).into(),
        };
        let mut written = RegSet::EMPTY;
        for &EdgeCopy { word, from, to } in self.edge_copies.get(number) {
            copies.add(source(word, from), to);
            written.insert(to);
        }
        for phi in problem.phi_words(block).take_while(|_| self.slots.any_wanted()) {
            let Some(slot) = self.slots.of(phi) else { continue };
            let word = liveness.across(predecessor, phi);
            if self.stored_on_edges.contains(phi.index())
                && word.is_defined()
                && self.slots.of(word) != Some(slot)
            {
                copies.add(source(word, self.exits.find(predecessor, word)), slot);
            }
        }
        // Words that are in place have no copy, so their registers must be kept from use as spares.
        if copies.may_need_spare() {
            copies
                .keep(self.entries.pairs(block).map(|(_, reg)| reg).collect::<RegSet>() - written);
        }
        self.copies = copies;
    }
}

/// Stores those of `words`, which stand in the registers from `base` on, that have a slot.
fn store(slots: &Slots, words: &[Word], base: Reg, before: Inst, edits: &mut Vec<(Inst, Edit)>) {
    for (offset, &word) in words.iter().enumerate() {
        if let Some(to) = slots.of(word) {
            log::trace!("{before}: {word} is spilled to slot {} after its definition", to.0);
            edits.push((before, Edit::Spill { from: base.plus(offset), to, words: 1 }));
        }
    }
}
