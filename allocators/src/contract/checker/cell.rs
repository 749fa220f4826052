//! The units of storage that the checker follows.

use std::fmt;

use super::Place;
use crate::{Reg, Size, Slot};

/// A place, taken as a whole word or as one of its halves.
///
/// The three cells of a place are followed apart. A whole copy carries all three, and a write to
/// one destroys those that it overlaps. So a whole word is not found after moves of its halves.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cell(u32);

const PLACES: u32 = (Reg::LIMIT + Slot::LIMIT) as u32;

impl Cell {
    #[inline]
    pub fn register(reg: Reg, size: Size) -> Self {
        Self::new(0, reg.0.into(), size)
    }

    #[inline]
    pub fn slot(slot: Slot, size: Size) -> Self {
        Self::new(Reg::LIMIT as u32, slot.0, size)
    }

    #[inline]
    fn new(first_place: u32, number: u32, size: Size) -> Self {
        match size {
            Size::Whole => Self(first_place + number),
            Size::Half => Self(first_place + number / 2 + PLACES * (1 + number % 2)),
        }
    }

    /// Cells of one kind in neighbouring places have neighbouring indices.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn place(self) -> Place {
        let number = self.0 % PLACES;
        let slot = |_| Place::Slot(Slot(number - Reg::LIMIT as u32));
        u8::try_from(number).map_or_else(slot, |number| Place::Reg(Reg(number)))
    }

    /// The cells of the other size that share storage with it: both halves, or the whole.
    pub fn overlapped(self) -> impl Iterator<Item = Cell> {
        let kinds = if self.0 < PLACES { 1..3 } else { 0..1 };
        kinds.map(move |kind| Cell(self.0 % PLACES + PLACES * kind))
    }

    #[inline]
    pub fn overlaps(self, other: Cell) -> bool {
        self == other || self.0.min(other.0) < PLACES && self.0 % PLACES == other.0 % PLACES
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.place(), ["", ".lo", ".hi"][(self.0 / PLACES) as usize])
    }
}
