//! A register or one of its halves.

use std::ops::Range;

use rabench_allocators::{Reg, Size};

/// The length of a table by [half](Cell::halves).
pub(super) const HALVES: usize = 2 * Reg::LIMIT;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    Whole,
    Low,
    High,
}

impl Part {
    /// The place that has `number` in `size`, as the number of a whole one and a part of that.
    pub fn of(number: usize, size: Size) -> (usize, Self) {
        match size {
            Size::Half => (number / 2, [Self::Low, Self::High][number % 2]),
            _ => (number, Self::Whole),
        }
    }

    /// What a copy of it carries: a whole one takes both halves along.
    pub fn carried(self) -> &'static [Self] {
        match self {
            Self::Whole => &[Self::Whole, Self::Low, Self::High],
            Self::Low => &[Self::Low],
            Self::High => &[Self::High],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cell {
    pub reg: Reg,
    pub part: Part,
}

impl Cell {
    pub fn new(number: Reg, size: Size) -> Self {
        let (reg, part) = Part::of(number.index(), size);
        Self { reg: Reg(reg as u8), part }
    }

    /// See [`Part::carried`].
    pub fn carried(self) -> impl Iterator<Item = Self> + Clone {
        self.part.carried().iter().map(move |&part| Self { part, ..self })
    }

    /// The halves that it covers, numbered from the lower one of r0.
    pub fn halves(self) -> Range<usize> {
        let low = 2 * self.reg.index();
        low + usize::from(self.part == Part::High)..low + 2 - usize::from(self.part == Part::Low)
    }

    /// Where its middle is in its register's column, from 0 to 1.
    pub fn middle(self) -> f64 {
        match self.part {
            Part::Whole => 0.5,
            Part::Low => 0.25,
            Part::High => 0.75,
        }
    }
}
