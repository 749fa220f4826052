//! The unit of data.

use std::fmt;

/// Thirty-two bits, or `Word::UNDEFINED` where the program promises nothing about them.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Word(Option<u32>);

impl Word {
    /// Any bits. What is computed from it is undefined too.
    pub const UNDEFINED: Word = Word(None);

    /// Its bits, if it is defined.
    #[inline]
    pub const fn bits(self) -> Option<u32> {
        self.0
    }
}

impl From<u32> for Word {
    #[inline]
    fn from(bits: u32) -> Self {
        Self(Some(bits))
    }
}

impl From<Option<u32>> for Word {
    #[inline]
    fn from(bits: Option<u32>) -> Self {
        Self(bits)
    }
}

impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(bits) => write!(f, "{bits:#010x}"),
            None => f.write_str("undefined"),
        }
    }
}

impl fmt::Debug for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
