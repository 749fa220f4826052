//! Chooses among free registers by what they hold just before and after a life.
//!
//! A write must stay after the reads of what its register held before, so each reuse ties two
//! instructions together for a scheduler:
//!
//! ```text
//! r0 = a
//! r1 = f(r0)
//! r0 = b        must now follow `f`, which it has nothing to do with
//! r1 = g(r1)    had to follow `f` anyway
//! ```
//!
//! So a register should rest between two words, unless one instruction reads the first and writes the
//! second. Such a *handover* is best of all, since it leaves the rested registers to others.

use super::mask::RegMask;
use crate::shared::forecast::REST;

/// Sets of bases, for something that is placed in one go.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Surroundings<M> {
    /// Where a register would get too little rest, and not by a handover.
    crowded: M,
    /// Where a register would be handed over by a dying source.
    inherited: M,
}

impl<M: RegMask> Surroundings<M> {
    /// Adds a life at `offset` from the base, given the busy registers `before` and `after` it.
    #[inline(always)]
    pub fn add(&mut self, before: &[M; REST], after: &[M; REST], offset: isize) {
        // Of the registers that are free for the life, these are the ones that are handed over.
        let (from, to) = (before[REST - 1], after[0]);
        let crowded = M::union(before) & !from | M::union(after) & !to;
        self.crowded |= crowded.lowered(offset);
        self.inherited |= from.lowered(offset);
    }

    /// Those of the `candidates` that bind a scheduler least.
    #[inline(always)]
    pub fn best(self, candidates: M) -> M {
        candidates.preferring(!self.crowded).preferring(self.inherited)
    }
}
