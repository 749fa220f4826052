//! The parts of the contract that an allocator need not handle.

use std::fmt;
use std::ops::{BitOr, BitOrAssign, Sub};

use serde::{Deserialize, Serialize};

/// A set of the constraints that version 2 of the contract adds. `a - b` is the difference.
///
/// A problem [says](crate::Problem::features) which it uses, and an allocator
/// [which it handles](crate::Allocator::features).
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct Features(u32);

/// By bit.
const NAMES: [&str; 7] =
    ["halves", "classes", "early_clobbers", "apart", "inputs", "wide_values", "recomputation"];

impl Features {
    /// Version 1.
    pub const NONE: Self = Self(0);
    /// Words of [half size](crate::Size::Half), two of which share a register.
    pub const HALVES: Self = Self(1);
    /// Operands that are limited to a [class](crate::Operand::class) of registers.
    pub const CLASSES: Self = Self(1 << 1);
    /// Results that [overlap no source](crate::Operand::early_clobber).
    pub const EARLY_CLOBBERS: Self = Self(1 << 2);
    /// Sources that are kept [apart](crate::Operand::apart).
    pub const APART: Self = Self(1 << 3);
    /// The first instruction stands for the [inputs](crate::ProblemBuilder::inputs).
    pub const INPUTS: Self = Self(1 << 4);
    /// Values of up to [`MAX_WIDE_WIDTH`](crate::Problem::MAX_WIDE_WIDTH) words.
    pub const WIDE_VALUES: Self = Self(1 << 5);
    /// An [`Edit::Remat`](crate::Edit::Remat) can recompute a result. That binds no allocator, so no
    /// problem lists it. The harness shows which instructions are
    /// [repeatable](crate::Problem::is_repeatable) only to an allocator that does.
    pub const RECOMPUTATION: Self = Self(1 << 6);
    /// All of the above. A later version's features are not among them.
    pub const VERSION_2: Self = Self((1 << 7) - 1);

    /// Whether it has all of `other`.
    #[inline]
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Whether it has none.
    #[inline]
    pub const fn is_empty(&self) -> bool {
        self.0 == 0
    }
}

impl BitOr for Features {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Features {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl Sub for Features {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl From<Features> for Vec<String> {
    fn from(features: Features) -> Self {
        let members = (0..).zip(NAMES).filter(|(bit, _)| features.0 >> bit & 1 != 0);
        members.map(|(_, name)| name.to_owned()).collect()
    }
}

impl TryFrom<Vec<String>> for Features {
    type Error = String;

    fn try_from(names: Vec<String>) -> Result<Self, String> {
        names.iter().try_fold(Self::NONE, |all, name| {
            match NAMES.iter().position(|known| known == name) {
                Some(bit) => Ok(all | Self(1 << bit)),
                None => Err(format!("unknown feature `{name}`; choose from {}", Self::VERSION_2)),
            }
        })
    }
}

impl fmt::Display for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from(*self).join(", "))
    }
}

impl fmt::Debug for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{{{self}}}")
    }
}
