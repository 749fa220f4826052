//! Carries vregs from block to block.
//!
//! Each block leaves the vreg of each column. A word keeps its vreg into a block if all earlier
//! predecessors leave it in that one, and otherwise gets a new node, as a phi does. Only the columns
//! in which two such rows differ need any work.

use super::GraphBuilder;
use crate::shared::analysis::{Liveness, Residency, ones};
use crate::shared::lists::{Lists, differences, reset};
use crate::shared::vreg::VReg;
use crate::{Block, Origin, Problem};

#[derive(Clone, Debug, Default)]
pub(super) struct BoundaryVRegs {
    /// By column, as of the latest end of a block; and the columns that have a vreg.
    current: Vec<VReg>,
    held: Vec<u64>,
    exits: Lists<VReg>,
    changed: Vec<usize>,
}

impl BoundaryVRegs {
    pub fn start(&mut self, columns: usize) {
        reset(&mut self.current, columns, VReg::NONE);
        reset(&mut self.held, columns.div_ceil(64), 0);
        self.exits.clear();
    }

    #[inline]
    fn set(&mut self, column: usize, vreg: VReg) {
        self.current[column] = vreg;
        let limb = &mut self.held[column / 64];
        *limb = *limb & !(1 << (column % 64)) | u64::from(vreg != VReg::NONE) << (column % 64);
    }

    /// Lists the columns in which `block` leaves another vreg than the current one.
    #[inline]
    fn compare_with(&mut self, block: Block) {
        let exit = self.exits.get(block.index());
        differences(&self.current, exit, |vreg| vreg.0, |column| self.changed.push(column));
    }
}

impl GraphBuilder {
    pub(super) fn enter(&mut self, problem: &Problem, residency: Residency<'_>, block: Block) {
        if let [others @ .., latest] = problem.earlier_predecessors(block) {
            if latest.index() + 1 != block.index() {
                self.boundary.compare_with(*latest);
                while let Some(column) = self.boundary.changed.pop() {
                    self.switch(column, self.boundary.exits.get(latest.index())[column]);
                }
            }
            others.iter().for_each(|&other| self.boundary.compare_with(other));
        }
        let (columns, entering) = (residency.columns, residency.entries.row(block));
        let BoundaryVRegs { held, changed, .. } = &mut self.boundary;
        let kept =
            entering.iter().zip(columns.phis(block)).map(|(entering, phis)| entering & !phis);
        changed.extend(ones(held.iter().zip(kept).map(|(held, kept)| held & !kept)));
        while let Some(column) = self.boundary.changed.pop() {
            self.switch(column, VReg::NONE);
        }
        for (limb, entering) in entering.iter().enumerate() {
            for column in ones([entering & !self.boundary.held[limb]]).map(|bit| 64 * limb + bit) {
                let word = columns.holder(block, column);
                let fixed = match problem.origin(word) {
                    Origin::Preload(reg) if block.index() == 0 => Some(reg),
                    _ => None,
                };
                let vreg = self.add_node(1, 1, fixed);
                self.begin(vreg, word);
                self.tick();
                self.boundary.set(column, vreg);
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

    /// Ends the vreg in `column`, and makes `vreg` live again there.
    #[inline]
    fn switch(&mut self, column: usize, vreg: VReg) {
        if self.boundary.current[column] != VReg::NONE {
            self.end(self.boundary.current[column]);
        }
        if let Some(data) = self.graph.vregs.get(vreg.index()) {
            self.begin(vreg, data.word);
        }
        self.boundary.set(column, vreg);
    }

    pub(super) fn leave(&mut self, liveness: &Liveness, block: Block) {
        let columns = &liveness.columns;
        let read =
            liveness.reads(block).iter().filter_map(|&(word, _)| Some((word, columns.of(word)?)));
        for (word, column) in read.chain(columns.defined_in(block)) {
            self.boundary.set(column, self.vreg_of[word.index()]);
        }
        self.boundary.exits.close_with_slice(&self.boundary.current);
    }

    /// Ends the vregs that the last block leaves to a back edge.
    pub(super) fn end_all(&mut self) {
        (0..self.boundary.current.len()).for_each(|column| self.switch(column, VReg::NONE));
    }

    pub(super) fn add_edge_affinities(&mut self, liveness: &Liveness, from: Block, join: Block) {
        let boundary = std::mem::take(&mut self.boundary);
        let entries = std::mem::take(&mut self.graph.entry_vregs);
        let (entry, exit) = (entries.get(join.index()), boundary.exits.get(from.index()));
        let phis = liveness.columns.phis(join);
        differences(
            entry,
            exit,
            |vreg| vreg.0,
            |column| {
                if phis[column / 64] >> (column % 64) & 1 == 0 {
                    self.add_affinity(entry[column], exit[column]);
                }
            },
        );
        liveness
            .columns
            .copies(from)
            .for_each(|(phi, source)| self.add_affinity(entry[phi], exit[source]));
        (self.boundary, self.graph.entry_vregs) = (boundary, entries);
    }
}
