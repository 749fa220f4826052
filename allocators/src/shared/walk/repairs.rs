//! How far a walk had to depart from its plan.

use std::fmt;

/// What a walk had to mend. Its allocation is correct whatever the plan, so the checker cannot tell
/// a broken colouring from a good one; these counts can.
///
/// The copies that a plan itself implies are not repairs: gathering a vector at its home, resolving
/// an edge, or loading a word that the residency keeps in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Repairs {
    /// Operands and words that have a home, and were written, loaded or gathered elsewhere, or
    /// found it taken at a join.
    pub misplaced: u32,
    /// Live words that left their register for another, to make way for an operand or a clobber.
    pub splits: u32,
    /// Words that the residency keeps in a register, and that went to memory.
    pub evictions: u32,
}

impl fmt::Display for Repairs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { misplaced, splits, evictions } = self;
        write!(f, "{misplaced} misplaced, {splits} split, {evictions} evicted")
    }
}
