//! Typed indices into a Problem's dense arrays.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// An iterator over consecutive indices of one type.
#[derive(Clone, Debug)]
pub struct Ids<T> {
    range: Range<u32>,
    kind: std::marker::PhantomData<T>,
}

impl<T> Ids<T> {
    pub(crate) fn new(range: Range<u32>) -> Self {
        Self { range, kind: std::marker::PhantomData }
    }
}

macro_rules! index_type {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub(crate) u32);

        impl $name {
            /// The one with this number.
            #[inline]
            pub const fn new(index: usize) -> Self {
                Self(index as u32)
            }

            /// Its number, counted from zero without gaps.
            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, concat!($prefix, "{}"), self.0)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl Iterator for Ids<$name> {
            type Item = $name;

            #[inline]
            fn next(&mut self) -> Option<$name> {
                self.range.next().map($name)
            }

            #[inline]
            fn nth(&mut self, n: usize) -> Option<$name> {
                self.range.nth(n).map($name)
            }

            #[inline]
            fn size_hint(&self) -> (usize, Option<usize>) {
                self.range.size_hint()
            }
        }

        impl DoubleEndedIterator for Ids<$name> {
            #[inline]
            fn next_back(&mut self) -> Option<$name> {
                self.range.next_back().map($name)
            }
        }

        impl ExactSizeIterator for Ids<$name> {}
    };
}

index_type! {
    /// A basic block. Block 0 is the entry.
    Block, "block"
}
index_type! {
    /// An instruction, numbered through all blocks in order.
    Inst, "inst"
}
index_type! {
    /// A source or result of an instruction, numbered through all instructions, sources first.
    OperandId, "operand"
}
index_type! {
    /// A list of [`Word`]s that operands want in consecutive registers: 1 to 16, or up to 64 with
    /// [`WIDE_VALUES`](crate::Features::WIDE_VALUES).
    Value, "v"
}
index_type! {
    /// One register's worth of data, defined once. Several [`Value`]s can list the same word.
    Word, "w"
}

impl Word {
    /// An undefined component: any register content will do. It has no index.
    pub const UNDEFINED: Word = Word(u32::MAX);

    /// Whether this is anything but [`Word::UNDEFINED`].
    #[inline]
    pub const fn is_defined(self) -> bool {
        self.0 != u32::MAX
    }
}
