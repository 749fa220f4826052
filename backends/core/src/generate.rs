//! What a back end's generators are asked for.

use rabench_allocators::Tier;

/// A lifelike program. Equal recipes give equal programs, on any machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recipe {
    /// Chooses among the programs that fit the rest.
    pub seed: u64,
    pub stage: RecipeStage,
    /// About how many instructions there are. There are more if `pressure` needs them.
    pub instructions: usize,
    /// Exactly how many words are live at the peak.
    pub pressure: usize,
    /// How deeply branches and loops can nest. With 0, the program is one block.
    pub depth: usize,
}

impl Recipe {
    /// For its file. Programs with other settings get other names, so one folder can collect them all.
    pub fn stem(&self) -> String {
        let Self { seed, stage, instructions, pressure, depth } = self;
        let stage = match stage {
            RecipeStage::Fragment => "fs",
            RecipeStage::Vertex => "vs",
            RecipeStage::Compute => "cs",
        };
        format!("i{instructions}-p{pressure}-d{depth}-s{seed}.{stage}")
    }
}

impl Default for Recipe {
    fn default() -> Self {
        Self { seed: 0, stage: RecipeStage::Fragment, instructions: 200, pressure: 24, depth: 3 }
    }
}

/// The stages that every machine has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecipeStage {
    Fragment,
    Vertex,
    Compute,
}

/// Writes small programs of one stage that are hard to allocate.
pub struct Adversary<P> {
    /// Those of its programs' Problems.
    pub tiers: Vec<Tier>,
    /// Takes a number of registers to strain, and a seed. The program ends on any input.
    pub generate: Box<dyn Fn(usize, u64) -> P>,
}
