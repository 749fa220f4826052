//! Verification: the finished code must do what the program did.

use rabench_allocators::RegSet;
use rabench_backend::{Error, Execution, Share, Tally};

use super::Code;
use crate::ir::{Interface, Program};
use crate::sim::machine::Launch;
use crate::sim::{self, Effects, Inputs, Stop};

/// What a program does on chosen inputs.
pub struct Reference {
    /// Only runs that ended, and at least one.
    runs: Result<Vec<Run>, Stop>,
    blocks: Share,
    preloads: RegSet,
    interface: Option<Interface>,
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
                is_reached.iter_mut().zip(run.visits).for_each(|(any, count)| *any |= count > 0);
                Ok(Run { inputs, effects, steps: run.steps })
            };
            choice.inputs.into_iter().map(run).collect()
        });
        let reached = is_reached.iter().filter(|&&is_reached| is_reached).count();
        Self {
            runs,
            blocks: Share { part: reached, whole: is_reached.len() },
            preloads: program.preloads(),
            interface: program.interface.clone(),
            tolerates_poison: sim::computes_with_undefined(program),
        }
    }

    /// Runs `code` on the same inputs.
    pub fn check(&self, code: &dyn Code, spill_base: u32) -> Result<Execution, Error> {
        let mut tally = Tally::default();
        for run in self.runs.iter().flatten() {
            self.compare(run, code, spill_base, &mut tally).map_err(Error::Execution)?;
        }
        let tally = self.runs.as_ref().map(|_| tally).map_err(Stop::to_string);
        Ok(Execution { blocks: self.blocks, tally })
    }

    fn compare(
        &self,
        run: &Run,
        code: &dyn Code,
        spill_base: u32,
        tally: &mut Tally,
    ) -> Result<(), String> {
        let launch = Launch {
            inputs: &run.inputs,
            interface: self.interface.as_ref(),
            preloads: self.preloads,
            packs_preloads: false,
            spill_base,
            edge_limit: EDGES_PER_EDGE * run.steps,
            tolerates_poison: self.tolerates_poison,
        };
        let effects = code.run(launch, tally).map_err(|fault| fault.to_string())?;
        run.effects.admit(&effects).map_err(|difference| difference.to_string())
    }
}
