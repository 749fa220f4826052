//! Verification: the finished code must do what the program did.

#[cfg(test)]
mod tests;

use std::fmt;
use std::ops::AddAssign;

use super::{Failure, Metrics};
use crate::allocators::RegSet;
use crate::ir::Program;
use crate::results::Metric;
use crate::sim::machine::{Fault, Launch, Tally};
use crate::sim::{self, Difference, Effects, Inputs, Stop};
use crate::target::Code;

/// How the code departs from the program.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Disagreement {
    #[error(transparent)]
    Fault(#[from] Fault),
    #[error(transparent)]
    Effects(#[from] Difference),
}

/// What a program does on chosen inputs.
pub(super) struct Reference {
    /// Only runs that ended, and at least one.
    runs: Result<Vec<Run>, Stop>,
    blocks: Share,
    preloads: RegSet,
    pushed: Vec<u64>,
    tolerates_poison: bool,
}

struct Run {
    inputs: Inputs,
    effects: Effects,
    steps: u64,
}

/// Layout turns an edge into at most this many.
const EDGES_PER_EDGE: u64 = 3;

impl Reference {
    pub fn new(program: &Program, seed: u64) -> Self {
        let mut is_reached = vec![false; program.blocks.len()];
        let runs = sim::choose_inputs(program, seed).and_then(|choice| {
            let run = |inputs| {
                let run = sim::interpret(program, &inputs, choice.step_limit);
                let effects = run.effects?;
                is_reached.iter_mut().zip(run.reached).for_each(|(any, this)| *any |= this);
                Ok(Run { inputs, effects, steps: run.steps })
            };
            choice.inputs.into_iter().map(run).collect()
        });
        let reached = is_reached.iter().filter(|&&is_reached| is_reached).count();
        Self {
            runs,
            blocks: Share { part: reached, whole: is_reached.len() },
            preloads: program.preloads(),
            pushed: program.pushed().to_vec(),
            tolerates_poison: sim::computes_with_undefined(program),
        }
    }

    /// Runs `code` on the same inputs, and adds its dynamic counts to its static `metrics`.
    pub fn check(
        &self,
        code: &dyn Code,
        spill_base: u32,
        metrics: &mut Metrics,
    ) -> Result<Verification, Failure> {
        let mut tally = Tally::default();
        for run in self.runs.iter().flatten() {
            self.compare(run, code, spill_base, &mut tally).map_err(Failure::Execution)?;
        }
        let accesses =
            metrics.iter().filter(|(of, _)| matches!(of, Metric::Spills | Metric::Fills));
        let accesses = accesses.map(|&(_, count)| count as usize).sum();
        if self.runs.is_ok() {
            metrics.extend([
                (Metric::ExecutedInst, tally.instructions as f64),
                (Metric::ExecutedSpills, tally.spills as f64),
                (Metric::ExecutedFills, tally.fills as f64),
                (Metric::ExecutedStalls, tally.stalls as f64),
            ]);
        }
        let coverage = Coverage {
            programs: Share { part: self.runs.is_ok().into(), whole: 1 },
            blocks: self.blocks,
            spills_and_fills: Share { part: tally.reached.len(), whole: accesses },
        };
        Ok(Verification { coverage, stop: self.runs.as_ref().err().cloned() })
    }

    fn compare(
        &self,
        run: &Run,
        code: &dyn Code,
        spill_base: u32,
        tally: &mut Tally,
    ) -> Result<(), Disagreement> {
        let launch = Launch {
            inputs: &run.inputs,
            pushed: &self.pushed,
            preloads: self.preloads,
            packs_preloads: false,
            spill_base,
            edge_limit: EDGES_PER_EDGE * run.steps,
            tolerates_poison: self.tolerates_poison,
        };
        Ok(run.effects.admit(&code.run(launch, tally)?)?)
    }
}

/// How much of a compilation was shown to be right, when nothing was shown to be wrong.
#[derive(Clone, Debug)]
pub(crate) struct Verification {
    pub coverage: Coverage,
    /// Why the program ended on no input that was tried. Nothing was compared then.
    pub stop: Option<Stop>,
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
}

/// What the runs that agreed have reached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Coverage {
    programs: Share,
    blocks: Share,
    spills_and_fills: Share,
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Share {
    part: usize,
    whole: usize,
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
