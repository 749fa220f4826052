//! Register masks of two sizes: most machines fit in one word, and the solver's time is in them.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Not, Shl, Shr};

use crate::{Problem, Reg, RegSet};

pub(super) trait RegMask:
    Copy
    + Default
    + PartialEq
    + BitAnd<Output = Self>
    + BitAndAssign
    + BitOr<Output = Self>
    + BitOrAssign
    + Not<Output = Self>
    + Shl<usize, Output = Self>
    + Shr<usize, Output = Self>
{
    const BITS: usize;
    /// The widest node for which this size is chosen.
    const WIDEST_NODE: usize;

    /// The members of `set` that this size has room for.
    fn from_set(set: RegSet) -> Self;

    /// `reg` alone, if there is room for it.
    fn single(reg: Reg) -> Self;

    fn lowest(self) -> Option<Reg>;

    fn count(self) -> usize;

    /// As [`RegSet::bases`].
    #[inline]
    fn starts(self, width: usize, align: u8) -> Self {
        let multiples = Self::from_set((!RegSet::EMPTY).bases(0, align.into()));
        (0..width).fold(multiples, |bases, offset| bases & self >> offset)
    }

    #[inline]
    fn is_none(self) -> bool {
        self == Self::default()
    }

    #[inline(always)]
    fn union(masks: &[Self]) -> Self {
        masks.iter().copied().fold(Self::default(), Self::bitor)
    }

    /// The members that are also in `better`, or all if none is.
    #[inline(always)]
    fn preferring(self, better: Self) -> Self {
        if (self & better).is_none() { self } else { self & better }
    }

    #[inline]
    fn has(self, reg: Reg) -> bool {
        !(self & Self::single(reg)).is_none()
    }

    #[inline]
    fn iter(self) -> impl Iterator<Item = Reg> {
        let rest = |&mask: &Self| Some(mask & !Self::single(mask.lowest()?));
        std::iter::successors(Some(self), rest).map_while(Self::lowest)
    }

    /// Every member lowered by `offset`, which is below [`BITS`](Self::BITS) either way.
    #[inline]
    fn lowered(self, offset: isize) -> Self {
        let distance = offset.unsigned_abs();
        debug_assert!(distance < Self::BITS, "coalescing bounds the offsets in a group");
        if offset < 0 { self << distance } else { self >> distance }
    }
}

/// Takes registers in turn if it is to `spread` them, or else the lowest.
///
/// Taking the lowest reuses a register at once: after `r0 = a; use r0; r0 = b`, a scheduler cannot
/// start `b` before that use. With `b` in `r1` it can.
#[derive(Clone, Debug, Default)]
pub(super) struct RoundRobin<M> {
    spread: bool,
    /// The registers after the one chosen last.
    upcoming: M,
}

impl<M: RegMask> RoundRobin<M> {
    pub fn new(spread: bool) -> Self {
        Self { spread, upcoming: M::default() }
    }

    #[inline]
    pub fn spreads(&self) -> bool {
        self.spread
    }

    #[inline]
    pub fn choose(&mut self, candidates: M, width: u8) -> Option<Reg> {
        let base = candidates.preferring(self.upcoming).lowest()?;
        if self.spread {
            self.upcoming = !M::default() << base.index() << width.into();
        }
        Some(base)
    }
}

impl RegMask for u64 {
    const BITS: usize = 64;
    const WIDEST_NODE: usize = Problem::MAX_WIDTH;

    #[inline]
    fn from_set(set: RegSet) -> u64 {
        set.0[0]
    }

    #[inline]
    fn single(reg: Reg) -> u64 {
        1u64.checked_shl(reg.0.into()).unwrap_or(0)
    }

    #[inline]
    fn lowest(self) -> Option<Reg> {
        (self != 0).then_some(Reg(self.trailing_zeros() as u8))
    }

    #[inline]
    fn count(self) -> usize {
        self.count_ones() as usize
    }
}

impl RegMask for RegSet {
    const BITS: usize = Reg::LIMIT;
    const WIDEST_NODE: usize = Problem::MAX_WIDE_WIDTH;

    #[inline]
    fn from_set(set: RegSet) -> RegSet {
        set
    }

    #[inline]
    fn single(reg: Reg) -> RegSet {
        [reg].into_iter().collect()
    }

    #[inline]
    fn lowest(self) -> Option<Reg> {
        self.first()
    }

    #[inline]
    fn count(self) -> usize {
        self.len()
    }
}
