//! The constraints of the vregs placed so far, as a mask of registers for each tick.
//!
//! What they forbid another vreg is the union of the masks over its segments: one run through flat
//! memory, which the compiler turns into vector instructions.
//!
//! A mask does not say who has a register, and need not. While a vreg is in it, only a copy of the
//! same word can be too, and each segment names the vreg with which it may share.

use std::ops::Range;

use super::graph::ConstraintGraph;
use super::mask::RegMask;
use super::surroundings::Surroundings;
use crate::shared::forecast::REST;
use crate::shared::lists::reset;
use crate::shared::vreg::VReg;

/// The registers that are taken at each tick. The short cut uses it too.
#[derive(Clone, Debug, Default)]
pub(super) struct Busy<M> {
    /// There are [`REST`] idle ticks at either end, so that every life has whole surroundings.
    masks: Vec<M>,
}

impl<M: RegMask> Busy<M> {
    pub fn reset(&mut self, ticks: usize) {
        reset(&mut self.masks, ticks + 2 * REST, M::default());
    }

    /// The registers that are taken in any of `ticks`.
    #[inline(always)]
    pub fn during(&self, ticks: Range<usize>) -> M {
        M::union(&self.masks[ticks.start + REST..ticks.end + REST])
    }

    #[inline(always)]
    pub fn take(&mut self, ticks: Range<usize>, registers: M) {
        self.masks_mut(ticks).iter_mut().for_each(|busy| *busy |= registers);
    }

    /// Adds to `surroundings` those of a life in `ticks`, at `offset` from the base.
    #[inline(always)]
    pub fn survey(&self, ticks: Range<usize>, offset: isize, surroundings: &mut Surroundings<M>) {
        let window = |at: usize| self.masks[at..].first_chunk().expect("the ends are padded");
        surroundings.add(window(ticks.start), window(ticks.end + REST), offset);
    }

    #[inline(always)]
    fn masks_mut(&mut self, ticks: Range<usize>) -> &mut [M] {
        &mut self.masks[ticks.start + REST..ticks.end + REST]
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Timeline<M> {
    pub busy: Busy<M>,
    /// By vreg: its register, as a mask.
    taken: Vec<M>,
}

impl<M: RegMask> Timeline<M> {
    pub fn reset(&mut self, graph: &ConstraintGraph) {
        self.busy.reset(graph.now as usize);
        reset(&mut self.taken, graph.vregs.len(), M::default());
    }

    pub fn is_empty(&self) -> bool {
        M::union(&self.busy.masks).is_none()
    }

    /// A clobber acts as a neighbour that is live for one tick, in all its registers. So do reserved
    /// registers, for longer.
    pub fn add_clobbers(&mut self, graph: &ConstraintGraph) {
        for &(tick, registers) in &graph.clobbers {
            let ticks = tick as usize..tick as usize + 1;
            debug_assert!(self.busy.during(ticks.clone()).is_none(), "a clobber has its own tick");
            self.busy.take(ticks, M::from_set(registers));
        }
        for (ticks, registers) in &graph.reserved {
            self.busy.take(ticks.start as usize..ticks.end as usize, M::from_set(*registers));
        }
    }

    /// The registers that `vreg` cannot have.
    #[inline]
    pub fn forbidden(&self, graph: &ConstraintGraph, vreg: VReg) -> M {
        let mut forbidden = M::default();
        for segment in graph.segments(vreg) {
            let busy = self.busy.during(segment.ticks());
            forbidden |=
                busy & !self.taken.get(segment.same_word.index()).copied().unwrap_or_default();
        }
        forbidden
    }

    #[inline]
    pub fn occupy(&mut self, graph: &ConstraintGraph, vreg: VReg, register: M) {
        self.taken[vreg.index()] = register;
        for segment in graph.segments(vreg) {
            self.busy.take(segment.ticks(), register);
        }
    }

    /// Frees every register over the life of `vreg`, for a caller that removes all vregs.
    #[inline]
    pub fn erase(&mut self, graph: &ConstraintGraph, vreg: VReg) {
        self.taken[vreg.index()] = M::default();
        for segment in graph.segments(vreg) {
            self.busy.masks_mut(segment.ticks()).fill(M::default());
        }
    }
}
