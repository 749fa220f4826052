//! Coalescing with offsets.
//!
//! With scalars alone, coalescing puts the two ends of a copy in one register. With vectors it also
//! fixes distances: if an instruction reads `[w1 w2]`, both copies vanish only when `w2` is one
//! register after `w1`. So a coalesced group is rigid. Each member has an offset from the group's
//! *base*, and choosing the base places them all.
//!
//! [`Groups`] keeps that account for every allocator that coalesces. Which merges to try and when
//! to refuse one is the allocator's method, and stays with it. `docs/allocators/README.md`
//! compares them.

mod groups;
mod ranges;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

pub(crate) use groups::{Groups, Member, Membership};
pub(crate) use ranges::{OffsetRange, RangeGroup, Refusal, Sharing};

use crate::{Block, Problem, Reg};

/// The register at `offset` in a group. The group's legal bases ensure that there is one.
#[inline]
pub(crate) fn register_at(base: Reg, offset: isize) -> Reg {
    debug_assert!(base.shifted(offset).is_some(), "no register is {offset} from {base}");
    Reg(base.0.wrapping_add(offset as u8))
}

/// The order in which to coalesce blocks' copies. No merge is undone and each can rule out later
/// ones, so the copies that run most often choose first.
pub(crate) fn hottest_first(problem: &Problem) -> Vec<Block> {
    let mut blocks: Vec<_> = problem.blocks().collect();
    blocks.sort_by_key(|&block| Reverse(problem.loop_depth(block)));
    blocks
}
