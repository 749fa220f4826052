//! Ends each residency at its last useful access.
//!
//! The walk offers a block every word that happens to be in a register. A word that is evicted
//! before it is read gains nothing from that, and an edge may even have filled it in vain. This is
//! liveness over again, for registers instead of words.

use super::{Access, Spiller};
use crate::analysis::Liveness;
use crate::analysis::liveness::is_variable;
use crate::lists::reset;
use crate::{Block, Origin, Problem, Word};

impl Spiller {
    pub(super) fn trim(&mut self, problem: &Problem, liveness: &Liveness) {
        let mut stored_at_once = Vec::new();
        reset(&mut stored_at_once, self.needed.len(), false);
        self.propagate_needs(problem, liveness);
        if self.keep_phis_to_store(problem, liveness, &mut stored_at_once) {
            self.propagate_needs(problem, liveness);
        }
        self.entries.clear();
        self.stored_phis.clear();
        for block in problem.blocks() {
            self.mark_needed_by_successors(problem, liveness, block);
            for exit in self.exits.range(block.index()) {
                let resident = self.exits.items()[exit];
                if !self.marks.contains(resident.word.index()) {
                    self.release(problem, resident);
                }
            }
            let kept = self.offered.range(block.index()).filter(|&entry| self.needed[entry]);
            self.entries.close_with(kept.clone().map(|entry| self.offered.items()[entry]));
            self.stored_phis.extend(kept.map(|entry| stored_at_once[entry]));
        }
    }

    fn propagate_needs(&mut self, problem: &Problem, liveness: &Liveness) {
        // Needs only grow, and a further round is due only to one that reaches a loop header.
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for block in problem.blocks().rev() {
                let is_header =
                    problem.predecessors(block).last().is_some_and(|&last| last >= block);
                self.mark_needed_by_successors(problem, liveness, block);
                for resident in self.exits.get(block.index()) {
                    if let Access::Entry(entry) = resident.last_access
                        && self.marks.contains(resident.word.index())
                    {
                        changed |=
                            !std::mem::replace(&mut self.needed[entry as usize], true) && is_header;
                    }
                }
            }
        }
    }

    /// A phi that is evicted unread can live in memory from the start, at the price of a store on
    /// each edge whose source has no slot yet. Where that is dearer than one store after the join,
    /// the phi keeps its register until then. Returns whether any does.
    fn keep_phis_to_store(
        &mut self,
        problem: &Problem,
        liveness: &Liveness,
        stored: &mut [bool],
    ) -> bool {
        for block in problem.blocks().filter(|&block| !problem.phis(block).is_empty()) {
            for entry in self.offered.range(block.index()) {
                let word = self.offered.items()[entry];
                if self.needed[entry] || problem.origin(word) != Origin::Phi(block) {
                    continue;
                }
                let (mut stores, mut fills) = (0, 0);
                for &predecessor in problem.predecessors(block) {
                    let source = liveness.across(problem, predecessor, word);
                    stores += usize::from(
                        source.is_defined() && !self.in_memory.contains(source.index()),
                    );
                    fills += usize::from(
                        is_variable(problem, source) && !self.leaves(predecessor, source),
                    );
                }
                stored[entry] = stores > 1 + fills;
                self.needed[entry] = stored[entry];
                self.in_memory.insert(word.index());
            }
        }
        stored.contains(&true)
    }

    fn leaves(&self, block: Block, word: Word) -> bool {
        self.exits.get(block.index()).iter().any(|resident| resident.word == word)
    }

    /// Makes `marks` the words that the edges out of `block` read from registers.
    fn mark_needed_by_successors(&mut self, problem: &Problem, liveness: &Liveness, block: Block) {
        self.marks.reset(problem.word_count());
        for &successor in problem.successors(block) {
            for entry in self.offered.range(successor.index()).filter(|&entry| self.needed[entry]) {
                let source = liveness.across(problem, block, self.offered.items()[entry]);
                if source.is_defined() {
                    self.marks.insert(source.index());
                }
            }
        }
    }
}
