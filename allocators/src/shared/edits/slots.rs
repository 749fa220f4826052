//! Gives spill slots to the words that need one.
//!
//! A word owns its slot for all of its live range. Words joined by phis form a web, and share the
//! web's slots as far as their ranges allow, so that a phi in memory usually costs nothing. In SSA
//! form, taking a free slot at each definition in dominance order never leads to a conflict.

use smallvec::SmallVec;

use crate::shared::analysis::Liveness;
use crate::shared::disjoint_sets::DisjointSets;
use crate::shared::lists::{Marks, reset};
use crate::{Block, Origin, Problem, Slot, Word};

#[derive(Clone, Debug, Default)]
pub(super) struct Slots {
    wanted: Vec<bool>,
    /// The same as a list, and the blocks that define them.
    words: Vec<Word>,
    writers: Marks,
    slot: Vec<Option<Slot>>,
    count: u32,
    webs: DisjointSets,
    /// For the root of each web, its newest slot.
    newest: Vec<Option<Slot>>,
    /// For each slot, the next older one of its web.
    older: Vec<Option<Slot>>,
    taken: Marks,
}

impl Slots {
    pub fn reset(&mut self, problem: &Problem) {
        reset(&mut self.wanted, problem.word_count(), false);
        self.words.clear();
        self.count = 0;
    }

    pub fn want(&mut self, word: Word) {
        if !std::mem::replace(&mut self.wanted[word.index()], true) {
            self.words.push(word);
        }
    }

    pub fn any_wanted(&self) -> bool {
        !self.words.is_empty()
    }

    /// Whether `block` defines a word that has a slot, once they are assigned.
    #[inline]
    pub fn is_written_in(&self, block: Block) -> bool {
        self.writers.contains(block.index())
    }

    /// The slot of a word that wanted one, once they are assigned.
    #[inline]
    pub fn of(&self, word: Word) -> Option<Slot> {
        self.wants(word).then(|| self.slot[word.index()]).flatten()
    }

    /// The first slot past all that are assigned.
    pub fn end(&self) -> Slot {
        Slot(self.count)
    }

    pub fn assign(&mut self, problem: &Problem, liveness: &Liveness) {
        reset(&mut self.slot, problem.word_count(), None);
        reset(&mut self.newest, problem.word_count(), None);
        self.older.clear();
        self.join_webs(problem, liveness);
        self.writers.reset(problem.blocks().len());
        self.words
            .iter()
            .for_each(|&word| _ = self.writers.insert(problem.defining_block(word).index()));
        for block in problem.blocks() {
            if self.is_written_in(block) {
                self.assign_block(problem, liveness, block);
            }
        }
    }

    #[inline]
    fn wants(&self, word: Word) -> bool {
        word.is_defined() && self.wanted[word.index()]
    }

    fn join_webs(&mut self, problem: &Problem, liveness: &Liveness) {
        self.webs.start(problem.word_count());
        for block in problem.blocks() {
            for phi in problem.phi_words(block) {
                for &predecessor in problem.predecessors(block) {
                    let source = liveness.across(predecessor, phi);
                    if self.wants(phi) && self.wants(source) {
                        self.webs.join(phi.index(), source.index());
                    }
                }
            }
        }
    }

    fn assign_block(&mut self, problem: &Problem, liveness: &Liveness, block: Block) {
        // What is live here was defined in a dominator, which came earlier and gave it its slot.
        self.taken.reset(problem.word_count());
        for word in liveness.live_in.words(&liveness.columns, block) {
            self.slot[word.index()]
                .into_iter()
                .for_each(|slot| _ = self.taken.insert(slot.index()));
        }
        let preloads = problem.preloads().iter().filter(|_| block.index() == 0);
        let preloads = preloads.flat_map(|&(value, _)| problem.words(value)).copied();
        for word in preloads.chain(problem.phi_words(block)) {
            if self.wants(word) {
                let inherited = self.commonest_among_sources(problem, liveness, word);
                self.give_slot(word, inherited);
            }
        }
        for inst in problem.insts(block) {
            for source in problem.sources(inst) {
                let words = problem.operand_words(source);
                for (component, &word) in words.iter().enumerate() {
                    if let Some(slot) = self.of(word)
                        && liveness.wide_ending(source) >> component & 1 != 0
                    {
                        self.taken.remove(slot.index());
                    }
                }
            }
            for result in problem.results(inst) {
                for &word in problem.operand_words(result) {
                    if self.wants(word) {
                        self.give_slot(word, None);
                    }
                }
            }
        }
    }

    /// The free slot that most sources of a phi are in.
    fn commonest_among_sources(
        &self,
        problem: &Problem,
        liveness: &Liveness,
        word: Word,
    ) -> Option<Slot> {
        let Origin::Phi(block) = problem.origin(word) else { return None };
        let sources = problem.predecessors(block).iter().map(|&p| liveness.across(p, word));
        let slots = sources.filter_map(|source| self.of(source));
        let mut free: SmallVec<[Slot; 8]> =
            slots.filter(|s| !self.taken.contains(s.index())).collect();
        free.sort_unstable();
        free.chunk_by(Slot::eq).max_by_key(|run| run.len()).map(|run| run[0])
    }

    /// Takes the `preferred` slot, or the oldest free one of the word's web, or a new one. Members
    /// of a web that do not interfere then all meet in its first slot, and their phis need no copy.
    fn give_slot(&mut self, word: Word, preferred: Option<Slot>) {
        let web = self.webs.root(word.index());
        let of_web = std::iter::successors(self.newest[web], |slot| self.older[slot.index()]);
        let oldest_free = || of_web.filter(|slot| !self.taken.contains(slot.index())).last();
        let slot = preferred.or_else(oldest_free).unwrap_or_else(|| {
            self.older.push(self.newest[web].replace(Slot(self.count)));
            self.count += 1;
            Slot(self.count - 1)
        });
        let was_free = self.taken.insert(slot.index());
        debug_assert!(was_free, "{word} takes the slot of a live word");
        self.slot[word.index()] = Some(slot);
    }
}
