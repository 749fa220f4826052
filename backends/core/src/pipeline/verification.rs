//! How much of the finished code was shown to do what its program does.

use std::fmt;
use std::ops::AddAssign;

use crate::{Execution, Metric, Metrics, Share};

/// How much of a compilation was shown to be right, when nothing was shown to be wrong.
#[derive(Clone, Debug)]
pub struct Verification {
    pub coverage: Coverage,
    /// Why the program ended on no input that was tried. Nothing was compared then.
    pub stop: Option<String>,
}

impl Verification {
    /// Of a shader that failed, or that has no code to run.
    pub const NONE: Self = Self {
        coverage: Coverage {
            programs: Share { part: 0, whole: 1 },
            blocks: Share { part: 0, whole: 0 },
            spills_and_fills: Share { part: 0, whole: 0 },
        },
        stop: None,
    };

    /// Sums up `execution`, and adds its dynamic counts to the code's static `metrics`.
    pub(super) fn new(Execution { blocks, tally }: Execution, metrics: &mut Metrics) -> Self {
        let accesses =
            metrics.iter().filter(|(of, _)| matches!(of, Metric::Spills | Metric::Fills));
        let accesses = accesses.map(|&(_, count)| count as usize).sum();
        if let Ok(tally) = &tally {
            metrics.extend([
                (Metric::ExecutedInst, tally.instructions as f64),
                (Metric::ExecutedSpills, tally.spills as f64),
                (Metric::ExecutedFills, tally.fills as f64),
                (Metric::ExecutedStalls, tally.stalls as f64),
            ]);
        }
        let reached = tally.as_ref().map_or(0, |tally| tally.reached.len());
        let coverage = Coverage {
            programs: Share { part: tally.is_ok().into(), whole: 1 },
            blocks,
            spills_and_fills: Share { part: reached, whole: accesses },
        };
        Self { coverage, stop: tally.err() }
    }
}

/// What the runs that agreed have reached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    pub programs: Share,
    pub blocks: Share,
    pub spills_and_fills: Share,
}

impl AddAssign for Coverage {
    fn add_assign(&mut self, other: Self) {
        self.programs += other.programs;
        self.blocks += other.blocks;
        self.spills_and_fills += other.spills_and_fills;
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { programs, blocks, spills_and_fills } = self;
        write!(f, "{programs} programs ran to their end and agreed, ")?;
        write!(f, "reaching {blocks} blocks and {spills_and_fills} spills and fills")
    }
}
