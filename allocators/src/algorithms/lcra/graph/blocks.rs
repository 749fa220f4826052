//! Carries vregs from block to block.
//!
//! Each block leaves the vreg of each lane. A word keeps its vreg into a block if all earlier
//! predecessors leave it in that one, and otherwise gets a new node, as a phi does. Only the lanes
//! in which two such rows differ need any work.

use super::GraphBuilder;
use crate::shared::analysis::{Liveness, Residency, ones};
use crate::shared::lists::{Lists, differences, reset};
use crate::shared::vreg::VReg;
use crate::{Block, Origin, Problem};

#[derive(Clone, Debug, Default)]
pub(super) struct BoundaryVRegs {
    /// By lane, as of the latest end of a block; and the lanes that have a vreg.
    current: Vec<VReg>,
    held: Vec<u64>,
    exits: Lists<VReg>,
    changed: Vec<usize>,
}

impl BoundaryVRegs {
    pub fn start(&mut self, lanes: usize) {
        reset(&mut self.current, lanes, VReg::NONE);
        reset(&mut self.held, lanes.div_ceil(64), 0);
        self.exits.clear();
    }

    #[inline]
    fn set(&mut self, lane: usize, vreg: VReg) {
        self.current[lane] = vreg;
        let limb = &mut self.held[lane / 64];
        *limb = *limb & !(1 << (lane % 64)) | u64::from(vreg != VReg::NONE) << (lane % 64);
    }

    /// Lists the lanes in which `block` leaves another vreg than the current one.
    #[inline]
    fn compare_with(&mut self, block: Block) {
        let exit = self.exits.get(block.index());
        differences(&self.current, exit, |vreg| vreg.0, |lane| self.changed.push(lane));
    }
}

impl GraphBuilder {
    pub(super) fn enter(&mut self, problem: &Problem, residency: Residency<'_>, block: Block) {
        if let [others @ .., latest] = problem.earlier_predecessors(block) {
            if latest.index() + 1 != block.index() {
                self.boundary.compare_with(*latest);
                while let Some(lane) = self.boundary.changed.pop() {
                    self.switch(lane, self.boundary.exits.get(latest.index())[lane]);
                }
            }
            others.iter().for_each(|&other| self.boundary.compare_with(other));
        }
        let (lanes, entering) = (residency.lanes, residency.entries.row(block));
        let BoundaryVRegs { held, changed, .. } = &mut self.boundary;
        let kept = entering.iter().zip(lanes.phis(block)).map(|(entering, phis)| entering & !phis);
        changed.extend(ones(held.iter().zip(kept).map(|(held, kept)| held & !kept)));
        while let Some(lane) = self.boundary.changed.pop() {
            self.switch(lane, VReg::NONE);
        }
        for (limb, entering) in entering.iter().enumerate() {
            for lane in ones([entering & !self.boundary.held[limb]]).map(|bit| 64 * limb + bit) {
                let word = lanes.holder(block, lane);
                let fixed = match problem.origin(word) {
                    Origin::Preload(reg) if block.index() == 0 => Some(reg),
                    _ => None,
                };
                let vreg = self.add_node(1, 1, fixed);
                self.begin(vreg, word);
                self.tick();
                self.boundary.set(lane, vreg);
            }
        }
        let is_recorded = problem.predecessors(block).len() != 1;
        self.graph.entry_vregs.close_with_slice(if is_recorded {
            &self.boundary.current
        } else {
            &[]
        });
        residency.stored_at_once(block).for_each(|phi| self.end_word(phi));
    }

    /// Ends the vreg in `lane`, and makes `vreg` live again there.
    #[inline]
    fn switch(&mut self, lane: usize, vreg: VReg) {
        if self.boundary.current[lane] != VReg::NONE {
            self.end(self.boundary.current[lane]);
        }
        if let Some(data) = self.graph.vregs.get(vreg.index()) {
            self.begin(vreg, data.word);
        }
        self.boundary.set(lane, vreg);
    }

    pub(super) fn leave(&mut self, liveness: &Liveness, block: Block) {
        let lanes = &liveness.lanes;
        let read =
            liveness.reads(block).iter().filter_map(|&(word, _)| Some((word, lanes.of(word)?)));
        for (word, lane) in read.chain(lanes.born(block)) {
            self.boundary.set(lane, self.vreg_of[word.index()]);
        }
        self.boundary.exits.close_with_slice(&self.boundary.current);
    }

    /// Ends the vregs that the last block leaves to a back edge.
    pub(super) fn end_all(&mut self) {
        (0..self.boundary.current.len()).for_each(|lane| self.switch(lane, VReg::NONE));
    }

    pub(super) fn add_edge_affinities(&mut self, liveness: &Liveness, from: Block, join: Block) {
        let boundary = std::mem::take(&mut self.boundary);
        let entries = std::mem::take(&mut self.graph.entry_vregs);
        let (entry, exit) = (entries.get(join.index()), boundary.exits.get(from.index()));
        let phis = liveness.lanes.phis(join);
        differences(
            entry,
            exit,
            |vreg| vreg.0,
            |lane| {
                if phis[lane / 64] >> (lane % 64) & 1 == 0 {
                    self.add_affinity(entry[lane], exit[lane]);
                }
            },
        );
        liveness
            .lanes
            .copies(from)
            .for_each(|(phi, source)| self.add_affinity(entry[phi], exit[source]));
        (self.boundary, self.graph.entry_vregs) = (boundary, entries);
    }
}
