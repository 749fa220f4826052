//! Seeded programs that look like a compiler's output, in Bifrost's or Valhall's opcodes.
//!
//! The generator keeps the list of the words that are live, and reads every one of them again
//! later. So it knows the register pressure at each point, and no instruction is dead. `idioms`
//! lists what it can emit within a block, `control` adds branches and loops, and `stage` opens and
//! closes a program. [`adversary`] writes programs of another kind, for the fuzzer.

pub mod adversary;
mod bundled;
mod control;
mod draft;
mod generator;
mod idioms;
mod stage;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;

pub use bundled::bundled;
use generator::Generator;
use rabench_backend::Recipe;

use crate::ir::{Isa, Program, Stage};

/// What to generate. Equal settings give equal programs, on any machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    /// Chooses among the programs that fit the other settings.
    pub seed: u64,
    /// Whose messages it uses.
    pub isa: Isa,
    /// One of [`Settings::STAGES`].
    pub stage: Stage,
    /// About how many instructions there are. There are more if `pressure` needs them.
    pub instructions: usize,
    /// Exactly how many words are live at the peak.
    pub pressure: usize,
    /// How deeply branches and loops can nest. With 0, the program is one block.
    pub depth: usize,
}

impl Settings {
    /// The stages that can be generated.
    pub const STAGES: [Stage; 3] = [Stage::Fragment, Stage::Vertex, Stage::Compute];
    /// The range of `instructions`.
    pub const INSTRUCTIONS: RangeInclusive<usize> = 1..=2_000_000;
    /// The range of `pressure`. Writing a program's output takes up to 8 words.
    pub const PRESSURE: RangeInclusive<usize> = 8..=4096;
    /// The range of `depth`.
    pub const DEPTH: RangeInclusive<usize> = 0..=16;

    fn check(&self) -> Result<(), String> {
        if !Self::STAGES.contains(&self.stage) {
            return Err(format!("{} programs cannot be generated", self.stage));
        }
        let numbers = [
            ("instructions", self.instructions, Self::INSTRUCTIONS),
            ("pressure", self.pressure, Self::PRESSURE),
            ("depth", self.depth, Self::DEPTH),
        ];
        match numbers.into_iter().find(|(_, value, range)| !range.contains(value)) {
            Some((name, value, range)) => Err(format!(
                "{name} must be from {} to {}, not {value}",
                range.start(),
                range.end()
            )),
            None => Ok(()),
        }
    }
}

impl Default for Settings {
    fn default() -> Self {
        let Recipe { seed, instructions, pressure, depth, .. } = Recipe::default();
        Self { seed, isa: Isa::Bifrost, stage: Stage::Fragment, instructions, pressure, depth }
    }
}

/// Generates a valid program whose loops all end, in time proportional to its size.
pub fn generate(settings: &Settings) -> Result<Program, String> {
    settings.check()?;
    let mut generator = Generator::new(*settings);
    generator.prologue();
    generator.body();
    generator.epilogue();
    Ok(generator.program)
}
