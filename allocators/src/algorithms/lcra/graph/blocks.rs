//! Carries cells from block to block.
//!
//! Each block leaves the cell of each lane. A word keeps its cell into a block if all earlier
//! predecessors leave it in that one, and otherwise gets a new node, as a phi does. Only the lanes
//! in which two such rows differ need any work.

use super::{Cell, GraphBuilder};
use crate::shared::analysis::{Liveness, Residency, ones};
use crate::shared::lists::{Lists, differences, reset};
use crate::{Block, Origin, Problem};

#[derive(Clone, Debug, Default)]
pub(super) struct Rows {
    /// By lane, as of the latest end of a block; and the lanes that have a cell.
    current: Vec<Cell>,
    held: Vec<u64>,
    exits: Lists<Cell>,
    changed: Vec<usize>,
}

impl Rows {
    pub fn start(&mut self, lanes: usize) {
        reset(&mut self.current, lanes, Cell::NONE);
        reset(&mut self.held, lanes.div_ceil(64), 0);
        self.exits.clear();
    }

    #[inline]
    fn set(&mut self, lane: usize, cell: Cell) {
        self.current[lane] = cell;
        let limb = &mut self.held[lane / 64];
        *limb = *limb & !(1 << (lane % 64)) | u64::from(cell != Cell::NONE) << (lane % 64);
    }

    /// Lists the lanes in which `block` leaves another cell than the current one.
    #[inline]
    fn compare_with(&mut self, block: Block) {
        let exit = self.exits.get(block.index());
        differences(&self.current, exit, |cell| cell.0, |lane| self.changed.push(lane));
    }
}

impl GraphBuilder {
    pub(super) fn enter(&mut self, problem: &Problem, residency: Residency<'_>, block: Block) {
        if let [others @ .., latest] = problem.earlier_predecessors(block) {
            if latest.index() + 1 != block.index() {
                self.rows.compare_with(*latest);
                while let Some(lane) = self.rows.changed.pop() {
                    self.switch(lane, self.rows.exits.get(latest.index())[lane]);
                }
            }
            others.iter().for_each(|&other| self.rows.compare_with(other));
        }
        let (lanes, entering) = (residency.lanes, residency.entries.row(block));
        let Rows { held, changed, .. } = &mut self.rows;
        let kept = entering.iter().zip(lanes.phis(block)).map(|(entering, phis)| entering & !phis);
        changed.extend(ones(held.iter().zip(kept).map(|(held, kept)| held & !kept)));
        while let Some(lane) = self.rows.changed.pop() {
            self.switch(lane, Cell::NONE);
        }
        for (limb, entering) in entering.iter().enumerate() {
            for lane in ones([entering & !self.rows.held[limb]]).map(|bit| 64 * limb + bit) {
                let word = lanes.holder(block, lane);
                let fixed = match problem.origin(word) {
                    Origin::Preload(reg) if block.index() == 0 => Some(reg),
                    _ => None,
                };
                let cell = self.add_node(1, 1, fixed);
                self.begin(cell, word);
                self.tick();
                self.rows.set(lane, cell);
            }
        }
        let is_recorded = problem.predecessors(block).len() != 1;
        self.graph.entry_cells.close_with_slice(if is_recorded { &self.rows.current } else { &[] });
        residency.stored_at_once(block).for_each(|phi| self.end_word(phi));
    }

    /// Ends the cell in `lane`, and makes `cell` live again there.
    #[inline]
    fn switch(&mut self, lane: usize, cell: Cell) {
        if self.rows.current[lane] != Cell::NONE {
            self.end(self.rows.current[lane]);
        }
        if let Some(data) = self.graph.cells.get(cell.index()) {
            self.begin(cell, data.word);
        }
        self.rows.set(lane, cell);
    }

    pub(super) fn leave(&mut self, liveness: &Liveness, block: Block) {
        let lanes = &liveness.lanes;
        let read =
            liveness.reads(block).iter().filter_map(|&(word, _)| Some((word, lanes.of(word)?)));
        for (word, lane) in read.chain(lanes.born(block)) {
            self.rows.set(lane, self.cell_of[word.index()]);
        }
        self.rows.exits.close_with_slice(&self.rows.current);
    }

    /// Ends the cells that the last block leaves to a back edge.
    pub(super) fn end_all(&mut self) {
        (0..self.rows.current.len()).for_each(|lane| self.switch(lane, Cell::NONE));
    }

    pub(super) fn wish_across_edge(&mut self, liveness: &Liveness, from: Block, join: Block) {
        let rows = std::mem::take(&mut self.rows);
        let entries = std::mem::take(&mut self.graph.entry_cells);
        let (entry, exit) = (entries.get(join.index()), rows.exits.get(from.index()));
        let phis = liveness.lanes.phis(join);
        differences(
            entry,
            exit,
            |cell| cell.0,
            |lane| {
                if phis[lane / 64] >> (lane % 64) & 1 == 0 {
                    self.wish(entry[lane], exit[lane]);
                }
            },
        );
        liveness.lanes.copies(from).for_each(|(phi, source)| self.wish(entry[phi], exit[source]));
        (self.rows, self.graph.entry_cells) = (rows, entries);
    }
}
