//! Seeded ir3 programs: lifelike ones to measure, and adversarial ones for the fuzzer.
//!
//! The generator keeps a fixed number of variables. Each statement reads some and replaces others,
//! and the end reads them all, so their number is the pressure.

mod control;
mod draft;
mod statements;

use rabench_backend::{Recipe, RecipeStage};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use self::draft::Draft;
use crate::ir3::{Operand, Program, Stage, read};

/// The four outputs are live at once.
const LEAST_PRESSURE: usize = 4;
const MOST_PRESSURE: usize = 1 << 10;
const MOST_INSTRUCTIONS: usize = 200_000;
const MOST_DEPTH: usize = 32;

pub fn lifelike(recipe: &Recipe) -> Result<Program, String> {
    let &Recipe { seed, stage, instructions, pressure, depth } = recipe;
    for (name, number, range) in [
        ("pressure", pressure, LEAST_PRESSURE..=MOST_PRESSURE),
        ("number of instructions", instructions, 0..=MOST_INSTRUCTIONS),
        ("depth", depth, 0..=MOST_DEPTH),
    ] {
        if !range.contains(&number) {
            return Err(format!(
                "the {name} must be {} to {}, not {number}",
                range.start(),
                range.end()
            ));
        }
    }
    let stage = match stage {
        RecipeStage::Fragment => Stage::Fragment,
        RecipeStage::Vertex => Stage::Vertex,
        RecipeStage::Compute => Stage::Compute,
    };
    Ok(Generator::new(stage, ChaCha8Rng::seed_from_u64(seed), None).program(
        pressure,
        instructions,
        depth,
    ))
}

/// A small program that strains `registers`, with all that lifelike ones lack: long-lived halves,
/// copies, arrays, ties, early clobbers, shared registers, prefetches and a preamble.
pub fn adversary(stage: Stage, registers: usize, seed: u64) -> Program {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let pressure = rng.random_range(registers / 2..=registers + 6).max(LEAST_PRESSURE);
    let instructions = 3 * pressure + rng.random_range(0..80);
    Generator::new(stage, rng, Some(registers)).program(pressure, instructions, 2)
}

struct Generator {
    rng: ChaCha8Rng,
    draft: Draft,
    /// For an adversary, how many registers there are.
    strained: Option<usize>,
    /// What each variable holds. An adversary's can be a half or an array, and then stays one.
    variables: Vec<Operand>,
    /// The variables that have phis in all the enclosing loops.
    writable: Vec<usize>,
    /// An adversary's values in shared registers, which change only in uniform loops.
    shared: Vec<Operand>,
    /// Whether `p0.x` must keep its value.
    is_predicated: bool,
}

impl Generator {
    fn new(stage: Stage, rng: ChaCha8Rng, strained: Option<usize>) -> Self {
        let (variables, writable, shared) = Default::default();
        Self {
            rng,
            draft: Draft::new(stage),
            strained,
            variables,
            writable,
            shared,
            is_predicated: false,
        }
    }

    fn program(mut self, pressure: usize, instructions: usize, depth: usize) -> Program {
        self.start(pressure);
        self.region(instructions.saturating_sub(self.draft.count() + pressure), depth);
        self.end();
        read::program(&self.draft.finish().to_string()).expect("generated programs are valid")
    }

    /// Whether to do something that only an adversary does, one time in `odds`.
    fn dares(&mut self, odds: u32) -> bool {
        self.strained.is_some() && self.rng.random_ratio(1, odds)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A program is read back from its text, which checks that it is in SSA form.
    #[test]
    fn adversaries_with_shared_registers_are_valid() {
        let has_shared_phi = |seed: &u64| {
            let text = adversary(Stage::Compute, 20, *seed).to_string();
            text.lines().any(|line| line.contains("_meta:phi") && line.contains("sssa_"))
        };
        assert!((0..1500).filter(has_shared_phi).count() > 50);
    }
}
