//! What a back end reports of running finished code.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::AddAssign;

use crate::cfg::BlockId;

/// Runs in which the code did what its program does.
pub struct Execution {
    /// The program's blocks that they reached.
    pub blocks: Share,
    /// What they executed, or why the program ended on no input. Nothing was compared then.
    pub tally: Result<Tally, String>,
}

/// What runs have executed.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// Instructions, as the target's `inst` statistic counts them.
    pub instructions: u64,
    pub spills: u64,
    pub fills: u64,
    /// Cycles in which an invocation waited instead of issuing an instruction.
    pub stalls: u64,
    /// The spills and fills that ran: the block of each, and its number there.
    pub reached: BTreeSet<(BlockId, u32)>,
}

/// So many out of so many.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Share {
    pub part: usize,
    pub whole: usize,
}

impl AddAssign for Share {
    fn add_assign(&mut self, other: Self) {
        self.part += other.part;
        self.whole += other.whole;
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.part, self.whole)?;
        // Rounded down, so that 100% means all.
        match (1000 * self.part).checked_div(self.whole) {
            Some(mille) => write!(f, " ({}.{}%)", mille / 10, mille % 10),
            None => Ok(()),
        }
    }
}
