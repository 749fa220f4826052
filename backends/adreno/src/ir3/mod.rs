//! The programs of Mesa's Freedreno compiler, in SSA form and on registers.
//!
//! One type serves both, as in Mesa: allocation only changes the [`Kind`] of some operands.

mod constants;
mod instruction;
mod opcode;
mod operand;
mod print;
mod program;
pub mod read;
mod validate;

pub use constants::ConstantWrites;

pub use instruction::{Flags, Instruction, Link, Serial};
pub use opcode::{Category, Opcode};
pub use operand::{Element, Kind, Modifiers, Name, Operand, Register};
pub use program::{Block, Program, Stage, Workgroup};

/// An `stp` or `ldp` must end before this many bytes above its base register.
pub const PRIVATE_REACH: u32 = 1 << 12;

/// Defines a set of flags that are printed as words in brackets, in the order given.
macro_rules! marks {
    ($(#[$doc:meta])* $set:ident { $($(#[$note:meta])* $flag:ident = $bit:literal $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $set(u16);

        impl $set {
            pub const NONE: Self = Self(0);
            $($(#[$note])* pub const $flag: Self = Self(1 << $bit);)*
            const NAMES: &[(Self, &str)] = &[$((Self::$flag, $text),)*];

            pub fn named(name: &str) -> Option<Self> {
                Self::NAMES.iter().find(|known| known.1 == name).map(|known| known.0)
            }

            /// Whether it has any of `other`.
            pub fn has(self, other: Self) -> bool {
                self.0 & other.0 != 0
            }

            pub fn without(self, other: Self) -> Self {
                Self(self.0 & !other.0)
            }
        }

        impl std::ops::BitOr for $set {
            type Output = Self;

            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl std::ops::BitOrAssign for $set {
            fn bitor_assign(&mut self, other: Self) {
                self.0 |= other.0;
            }
        }

        impl std::fmt::Display for $set {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let mut present = Self::NAMES.iter().filter(|known| self.has(known.0));
                present.try_for_each(|(_, name)| write!(f, "({name})"))
            }
        }
    };
}
use marks;
