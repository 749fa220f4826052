//! Ends each residency at its last useful access.
//!
//! The scan offers a block every word that happens to be in a register. A word that is evicted
//! before it is read gains nothing from that, and an edge may even have filled it in vain. This is
//! liveness over again, for registers instead of words. It only shortens residencies, so the
//! pressure stays within the limit.

use super::Spiller;
use crate::shared::analysis::residency::release_at;
use crate::shared::analysis::{Liveness, ones};
use crate::{Block, Problem};

impl Spiller {
    pub(super) fn trim(&mut self, problem: &Problem, liveness: &Liveness) {
        let columns = &liveness.columns;
        columns.flow_back(problem, &self.untouched, &mut self.needed, &mut self.needed_later);
        self.stored_phis.clear();
        problem.blocks().for_each(|block| self.keep_phis_to_store(problem, liveness, block));
        if !self.stored_phis.is_empty() {
            columns.flow_back(problem, &self.untouched, &mut self.needed, &mut self.needed_later);
            // One that feeds another such phi has to stay until then.
            self.stored_phis.retain(|&(block, phi)| {
                !self.untouched.contains(columns, block, phi)
                    || !self.needed_later.contains(columns, block, phi)
            });
        }
        for block in problem.blocks() {
            let exits = self.exits.row(block).iter().zip(self.untouched.row(block));
            let idle = exits.zip(self.needed_later.row(block)).map(|((a, b), c)| a & !b & !c);
            for word in ones(idle).map(|column| columns.holder(block, column)) {
                let mut backwards = problem.insts(block).rev();
                backwards.any(|inst| release_at(problem, &mut self.released, inst, word));
            }
        }
    }

    /// A phi that is evicted unread can live in memory from the start, at the price of a store on
    /// each edge whose source has no slot yet. Where that is dearer than one store after the join,
    /// the phi keeps its register until then.
    fn keep_phis_to_store(&mut self, problem: &Problem, liveness: &Liveness, block: Block) {
        for phi in problem.phi_words(block) {
            let column = liveness.columns.of(phi).expect("every phi has a column");
            if !self.offered.has(block, column) || self.needed.has(block, column) {
                continue;
            }
            let (mut stores, mut fills) = (0, 0);
            for &predecessor in problem.predecessors(block) {
                let source = liveness.across(predecessor, phi);
                stores +=
                    usize::from(source.is_defined() && !self.in_memory.contains(source.index()));
                fills += usize::from(self.lacks(problem, liveness, predecessor, phi));
            }
            self.in_memory.insert(phi.index());
            if stores > 1 + fills {
                log::trace!("{block}: phi {phi} is stored after the join, not on {stores} edges");
                self.stored_phis.push((block, phi));
                self.needed.insert(block, column);
            }
        }
    }
}
