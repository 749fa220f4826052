//! States a batch of spills or fills as biases.
//!
//! Each word wants the register after that of the word before it. And the access can only be moved if
//! nothing else has the register meanwhile, so a load begins with the batch's first, and a result lasts
//! until its last. The [`Rewriter`](crate::edits::Rewriter) then joins whatever has worked out.

use smallvec::SmallVec;

use super::{ConstraintGraph, GraphBuilder, Tick};
use crate::algorithms::lcra::spill::{Access, Batch, Site};
use crate::shared::analysis::Liveness;
use crate::shared::vreg::VReg;
use crate::{Block, Edit, Ids, OperandId, Problem};

impl GraphBuilder {
    pub(super) fn add_batch(&mut self, problem: &Problem, liveness: &Liveness, batch: &Batch) {
        let inst_of = |access: &Access| access.site.inst(problem);
        let (first, last) = (batch.iter().map(inst_of).min(), batch.iter().map(inst_of).max());
        let (Some(first), Some(last)) = (first, last) else { return };
        let vregs: SmallVec<[VReg; Edit::MAX_WORDS]> =
            batch.iter().map(|&it| self.vreg_at(problem, liveness, it)).collect();
        for (access, &vreg) in batch.iter().zip(&vregs).filter(|(_, vreg)| **vreg != VReg::NONE) {
            match access.site {
                Site::Result(inst) if inst < last => {
                    self.graph.prolong(vreg, self.ticks[last.index() + 1])
                }
                Site::Source(inst) if inst > first => self.graph.bring_forward(
                    vreg,
                    self.ticks[first.index()],
                    self.ticks[inst.index()],
                ),
                _ => {}
            }
        }
        self.weight = problem.weight(problem.block_of(first)) as u32;
        vregs.windows(2).for_each(|pair| self.add_bias(pair[0], pair[1], 1));
        let (align, node) =
            (problem.edit_costs().access_align, self.graph.vregs.get(vregs[0].index()));
        if let Some(node) = node.map(|vreg| &mut self.graph.nodes[vreg.node as usize])
            && node.width == 1
            && node.fixed.is_none()
            && align == 2
        {
            node.align = node.align.max(align);
        }
    }

    fn vreg_at(
        &self,
        problem: &Problem,
        liveness: &Liveness,
        Access { site, word }: Access,
    ) -> VReg {
        let among = |mut operands: Ids<OperandId>| {
            operands.find_map(|id| {
                let component = problem.operand_words(id).iter().position(|&it| it == word)?;
                Some(self.graph.operand_vregs[id.index()].plus(component))
            })
        };
        let entering = |join: Block| {
            self.graph.entry_vregs.get(join.index()).get(liveness.columns.of(word)?).copied()
        };
        let vreg = match site {
            Site::Result(inst) => among(problem.results(inst)),
            Site::Source(inst) => among(problem.sources(inst)),
            Site::Arrival(join) => entering(join),
            Site::Edge(block) => entering(problem.successors(block)[0]),
        };
        vreg.unwrap_or(VReg::NONE)
    }
}

impl ConstraintGraph {
    /// Keeps `vreg` live until just before `end`, if it ends sooner.
    fn prolong(&mut self, vreg: VReg, end: Tick) {
        let latest = self.segments(vreg).next().map(|latest| latest.end);
        if let Some(start) = latest {
            self.cover(vreg, start, end, VReg::NONE);
        }
    }

    /// Makes `vreg` live from `start`, if its life begins no earlier than `read`.
    fn bring_forward(&mut self, vreg: VReg, start: Tick, read: Tick) {
        let latest =
            Some(self.vregs[vreg.index()].segment as usize).filter(|&it| it < self.segments.len());
        let earlier = |&it: &usize| {
            Some(self.segments[it].earlier as usize).filter(|&it| it < self.segments.len())
        };
        if let Some(earliest) = std::iter::successors(latest, earlier).last()
            && let segment = &mut self.segments[earliest]
            && segment.start >= read
            && segment.same_word == VReg::NONE
        {
            let gained = std::mem::replace(&mut segment.start, start) - start;
            self.nodes[self.vregs[vreg.index()].node as usize].area += gained;
        }
    }
}
