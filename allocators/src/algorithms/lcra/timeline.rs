//! The constraints of the cells placed so far, as a mask of registers for each tick.
//!
//! What they forbid another cell is the union of the masks over its segments: one run through flat
//! memory, which the compiler turns into vector instructions.

use super::graph::{Cell, Graph};
use super::mask::Mask;
use crate::shared::lists::reset;

#[derive(Clone, Debug, Default)]
pub(super) struct Timeline<M> {
    busy: Vec<M>,
    /// By cell: its register, as a mask.
    taken: Vec<M>,
}

impl<M: Mask> Timeline<M> {
    pub fn reset(&mut self, graph: &Graph) {
        reset(&mut self.busy, graph.now as usize, M::default());
        reset(&mut self.taken, graph.cells.len(), M::default());
    }

    pub fn add_clobbers(&mut self, graph: &Graph) {
        for &(tick, registers) in &graph.clobbers {
            self.busy[tick as usize] = M::from_set(registers);
        }
    }

    /// The registers that `cell` cannot have.
    #[inline]
    pub fn forbidden(&self, graph: &Graph, cell: Cell) -> M {
        let mut forbidden = M::default();
        for segment in graph.segments(cell) {
            let busy = self.busy[segment.ticks()].iter().copied().fold(M::default(), M::bitor);
            forbidden |= busy & !self.taken.get(segment.twin.index()).copied().unwrap_or_default();
        }
        forbidden
    }

    #[inline]
    pub fn occupy(&mut self, graph: &Graph, cell: Cell, register: M) {
        self.taken[cell.index()] = register;
        for segment in graph.segments(cell) {
            self.busy[segment.ticks()].iter_mut().for_each(|busy| *busy |= register);
        }
    }

    /// Undoes [`occupy`](Self::occupy).
    #[inline]
    pub fn vacate(&mut self, graph: &Graph, cell: Cell) {
        let others = !std::mem::take(&mut self.taken[cell.index()]);
        for segment in graph.segments(cell) {
            let twin = self.taken.get(segment.twin.index()).copied().unwrap_or_default();
            self.busy[segment.ticks()].iter_mut().for_each(|busy| *busy &= others | twin);
        }
    }
}
