//! Keeps sources that are read at once in different [banks](Problem::banks).
//!
//! Such sources are *rivals*. A rival forbids nothing, but once it is placed its whole bank is dear.

use super::ConstraintGraph;
use crate::algorithms::lcra::mask::RegMask;
use crate::algorithms::lcra::solve::Solution;
use crate::shared::coalesce::Member;
use crate::shared::lists::Lists;
use crate::shared::vreg::VReg;
use crate::{Problem, RegSet};

/// Up to how many conflicts the candidates are told apart.
const MOST_CONFLICTS: usize = 4;

/// It is empty if the problem has no banks.
#[derive(Clone, Debug, Default)]
pub(in crate::algorithms::lcra) struct Banks {
    banks: Vec<RegSet>,
    /// By vreg, once for each instruction that reads both.
    rivals: Lists<VReg>,
}

impl Banks {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.banks.is_empty()
    }

    pub(super) fn compute(&mut self, problem: &Problem, operands: &[VReg], vregs: usize) {
        problem.banks().clone_into(&mut self.banks);
        if self.banks.is_empty() {
            return;
        }
        let pairs =
            problem.bank_rivals(|id| Some(operands[id.index()]).filter(|&it| it != VReg::NONE));
        self.rivals.group(vregs, pairs.iter().map(|&(own, it)| (own.index(), it)));
    }

    /// Those of the `candidates` for the base of `members` that meet the fewest placed rivals.
    pub fn least_contested<M: RegMask>(
        &self,
        graph: &ConstraintGraph,
        solution: &Solution,
        members: &[Member],
        candidates: M,
    ) -> M {
        // Entry `n` has the candidates with at most `n` conflicts so far.
        let mut within = [candidates; MOST_CONFLICTS];
        let vregs = members.iter().flat_map(|it| graph.nodes[it.id].vregs().zip(it.offset..));
        for (vreg, offset) in vregs {
            for reg in self.rivals.get(vreg.index()).iter().filter_map(|&it| solution.register(it))
            {
                let Some(&bank) = self.banks.iter().find(|bank| bank.contains(reg)) else {
                    continue;
                };
                let (elsewhere, mut fewer) = (!M::from_set(bank).lowered(offset), M::default());
                for bases in &mut within {
                    fewer = std::mem::replace(bases, *bases & elsewhere | fewer);
                }
            }
        }
        within.into_iter().find(|bases| !bases.is_none()).unwrap_or(candidates)
    }
}
