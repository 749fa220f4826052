//! The constraints of the vregs placed so far, as a mask of registers for each tick.
//!
//! What they forbid another vreg is the union of the masks over its segments: one run through flat
//! memory, which the compiler turns into vector instructions.
//!
//! A mask does not say who has a register, and need not. While a vreg is in it, only a copy of the
//! same word can be too, and each segment names the vreg with which it may share.

use super::graph::ConstraintGraph;
use super::mask::RegMask;
use crate::shared::lists::reset;
use crate::shared::vreg::VReg;

#[derive(Clone, Debug, Default)]
pub(super) struct Timeline<M> {
    /// By tick.
    busy: Vec<M>,
    /// By vreg: its register, as a mask.
    taken: Vec<M>,
}

impl<M: RegMask> Timeline<M> {
    pub fn reset(&mut self, graph: &ConstraintGraph) {
        reset(&mut self.busy, graph.now as usize, M::default());
        reset(&mut self.taken, graph.vregs.len(), M::default());
    }

    pub fn is_empty(&self) -> bool {
        self.busy.iter().all(|busy| busy.is_none())
    }

    /// A clobber acts as a neighbour that is live for one tick, in all its registers. So do reserved
    /// registers, for longer.
    pub fn add_clobbers(&mut self, graph: &ConstraintGraph) {
        for &(tick, registers) in &graph.clobbers {
            debug_assert!(self.busy[tick as usize].is_none(), "a clobber has a tick of its own");
            self.busy[tick as usize] = M::from_set(registers);
        }
        for (ticks, registers) in &graph.reserved {
            let busy = &mut self.busy[ticks.start as usize..ticks.end as usize];
            busy.iter_mut().for_each(|busy| *busy |= M::from_set(*registers));
        }
    }

    /// The registers that `vreg` cannot have.
    #[inline]
    pub fn forbidden(&self, graph: &ConstraintGraph, vreg: VReg) -> M {
        let mut forbidden = M::default();
        for segment in graph.segments(vreg) {
            let busy = self.busy[segment.ticks()].iter().copied().fold(M::default(), M::bitor);
            forbidden |=
                busy & !self.taken.get(segment.same_word.index()).copied().unwrap_or_default();
        }
        forbidden
    }

    #[inline]
    pub fn occupy(&mut self, graph: &ConstraintGraph, vreg: VReg, register: M) {
        self.taken[vreg.index()] = register;
        for segment in graph.segments(vreg) {
            self.busy[segment.ticks()].iter_mut().for_each(|busy| *busy |= register);
        }
    }

    /// Frees every register over the life of `vreg`, for a caller that removes all vregs.
    #[inline]
    pub fn erase(&mut self, graph: &ConstraintGraph, vreg: VReg) {
        self.taken[vreg.index()] = M::default();
        for segment in graph.segments(vreg) {
            self.busy[segment.ticks()].fill(M::default());
        }
    }

    /// Undoes [`occupy`](Self::occupy). The register stays busy where a copy shares it.
    #[inline]
    pub fn vacate(&mut self, graph: &ConstraintGraph, vreg: VReg) {
        let others = !std::mem::take(&mut self.taken[vreg.index()]);
        for segment in graph.segments(vreg) {
            let same_word = self.taken.get(segment.same_word.index()).copied().unwrap_or_default();
            self.busy[segment.ticks()].iter_mut().for_each(|busy| *busy &= others | same_word);
        }
    }
}
