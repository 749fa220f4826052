//! Coalescing by live ranges, for the allocators that have no interference graph.
//!
//! A group is a figure in offsets and time. Two groups merge if their figures do not overlap and
//! some base is still legal for both. With `w0` live in 2..7, `w1` in 5..7 and `w2` in 8..10:
//!
//! ```text
//! offset 0    w0 w0 w0 w0 w0    w2 w2
//! offset 1             w1 w1
//! position    2  3  4  5  6  7  8  9
//! ```
//!
//! `w2` can join at either offset, but `w1` not at offset 0.

use std::fmt;

use smallvec::SmallVec;

use super::Groups;
use crate::shared::intervals::LiveRange;
use crate::{Problem, Reg, RegSet, Word};

/// A live range at an offset from a group's base.
#[derive(Clone, Copy)]
pub(crate) struct OffsetRange {
    pub range: LiveRange,
    pub offset: isize,
}

/// Which ranges may overlap at one offset.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sharing {
    /// None.
    Never,
    /// Those of one word.
    #[cfg_attr(not(feature = "regalloc2"), allow(dead_code))]
    SameWord,
}

/// Why two groups were not merged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    NoLegalBase,
    /// They would span more registers than the widest operand. A group is placed whole, and one
    /// that wide seldom finds room.
    TooWide,
    /// Testing them would take more than the allocator's fixed effort.
    TooLarge,
    Interference(Word, Word),
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Refusal::NoLegalBase => f.write_str("no register suits both groups"),
            Refusal::TooWide => f.write_str("the group would be too wide"),
            Refusal::TooLarge => f.write_str("the group has too many live ranges"),
            Refusal::Interference(word, Word::UNDEFINED) => write!(f, "{word} meets a clobber"),
            Refusal::Interference(word, other) => write!(f, "{word} interferes with {other}"),
        }
    }
}

/// The registers that a group takes and when, relative to its base.
#[derive(Default)]
pub(crate) struct RangeGroup {
    ranges: SmallVec<[OffsetRange; 4]>,
    /// The registers that its base can be. A group that was merged into another has none.
    pub bases: RegSet,
    /// Its extreme offsets. The base lies between them.
    lowest: isize,
    highest: isize,
    /// Whether its base is register 0, so that its offsets are registers and its width is no burden.
    is_absolute: bool,
}

impl RangeGroup {
    pub fn new(bases: RegSet, ranges: impl IntoIterator<Item = OffsetRange>) -> Self {
        let mut group = Self { bases, ..Self::default() };
        group.extend(ranges);
        group
    }

    /// A group for all that is in a fixed register.
    #[cfg_attr(not(feature = "regalloc2"), allow(dead_code))]
    pub fn absolute() -> Self {
        Self { bases: RegSet::span(Reg(0), 1), is_absolute: true, ..Self::default() }
    }

    pub fn ranges(&self) -> &[OffsetRange] {
        &self.ranges
    }

    /// How many registers it spans.
    pub fn width(&self) -> usize {
        self.highest.abs_diff(self.lowest) + 1
    }

    /// Adds ranges without testing them.
    pub fn extend(&mut self, ranges: impl IntoIterator<Item = OffsetRange>) {
        for range in ranges {
            self.lowest = self.lowest.min(range.offset);
            self.highest = self.highest.max(range.offset);
            self.ranges.push(range);
        }
    }

    /// Takes in `other`, with its base at offset `shift`. A refusal changes nothing.
    ///
    /// It compares all pairs of ranges, so the caller must bound their numbers.
    pub fn absorb(&mut self, other: &Self, shift: isize, sharing: Sharing) -> Result<(), Refusal> {
        debug_assert!(!other.is_absolute, "fixed registers cannot move");
        let bases = self.bases & other.bases.lowered_by(shift);
        if bases.is_empty() {
            return Err(Refusal::NoLegalBase);
        }
        let lowest = self.lowest.min(other.lowest + shift);
        let highest = self.highest.max(other.highest + shift);
        let widest = Problem::MAX_WIDTH.max(self.width()).max(other.width());
        if !self.is_absolute && highest.abs_diff(lowest) >= widest {
            return Err(Refusal::TooWide);
        }
        let moved = other.ranges.iter().map(|&it| OffsetRange { offset: it.offset + shift, ..it });
        for new in moved.clone() {
            let interferes = |old: &&OffsetRange| {
                old.offset == new.offset
                    && old.range.overlaps(new.range)
                    && (sharing == Sharing::Never || old.range.word != new.range.word)
            };
            if let Some(old) = self.ranges.iter().find(interferes) {
                return Err(Refusal::Interference(new.range.word, old.range.word));
            }
        }
        (self.bases, self.lowest, self.highest) = (bases, lowest, highest);
        self.ranges.extend(moved);
        Ok(())
    }
}

impl Groups<RangeGroup> {
    /// [Merges](Self::merge) the members and the ranges of two groups, or else neither.
    pub fn coalesce(
        &mut self,
        into: usize,
        from: usize,
        shift: isize,
        sharing: Sharing,
    ) -> Result<(), Refusal> {
        let other = std::mem::take(&mut self[from]);
        let outcome = self[into].absorb(&other, shift, sharing);
        match outcome {
            Ok(()) => self.merge(into, from, shift),
            Err(_) => self[from] = other,
        }
        outcome
    }
}
