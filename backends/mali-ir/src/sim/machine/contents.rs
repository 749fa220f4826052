//! What a register or a word of a spill slot holds.

use std::fmt;
use std::ops::BitXor;

use crate::sim::Word;

/// Why a register holds nothing that can be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Poison {
    Unwritten,
    EmptySlot,
    Clobbered,
    NotWrittenBack,
    LastUse,
}

impl Poison {
    const ALL: [Poison; 5] =
        [Self::Unwritten, Self::EmptySlot, Self::Clobbered, Self::NotWrittenBack, Self::LastUse];

    const fn flag(self) -> u8 {
        1 << self as u8
    }
}

impl fmt::Display for Poison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unwritten => "a register that nothing had written",
            Self::EmptySlot => "a spill slot that nothing had written",
            Self::Clobbered => "a clobbered register",
            Self::NotWrittenBack => "a result that never reached the register file",
            Self::LastUse => "a read that was marked as the last",
        })
    }
}

/// Known bits, XORed with one unknown for each flag that is set. Unknowns cancel as they do in
/// hardware, so three XORs swap a value with poison.
#[derive(Clone, Copy)]
pub(super) struct Contents {
    bits: u32,
    unknowns: u8,
}

/// The flag of a result that the program leaves undefined. Using that is no fault of the compiler.
const UNDEFINED: u8 = 1 << Poison::ALL.len();

impl Contents {
    #[inline]
    pub fn word(self) -> Word {
        (self.unknowns == 0).then_some(self.bits).into()
    }

    pub fn poison(self) -> Option<Poison> {
        Poison::ALL.into_iter().find(|poison| self.unknowns & poison.flag() != 0)
    }
}

impl From<Word> for Contents {
    #[inline]
    fn from(word: Word) -> Self {
        word.bits().map_or(Self { bits: 0, unknowns: UNDEFINED }, |bits| Self { bits, unknowns: 0 })
    }
}

impl From<Poison> for Contents {
    fn from(poison: Poison) -> Self {
        Self { bits: 0, unknowns: poison.flag() }
    }
}

impl BitXor for Contents {
    type Output = Self;

    fn bitxor(self, other: Self) -> Self {
        Self { bits: self.bits ^ other.bits, unknowns: self.unknowns ^ other.unknowns }
    }
}
