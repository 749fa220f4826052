//! `rabench generate`: seeded programs, as listings.

use std::io::{self, Write};
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::process::ExitCode;

use rabench_backend::{Recipe, RecipeStage, Settings};

use crate::results::write_whole;
use crate::targets::{BIFROST, Target};

#[derive(clap::Args)]
pub struct Args {
    /// The first program's seed; each further program takes the next
    #[arg(long, value_name = "N", default_value_t = Recipe::default().seed)]
    seed: u64,
    /// How many programs to generate
    #[arg(short = 'n', long, value_name = "N", default_value = "1")]
    count: NonZeroU64,
    /// The machine whose instructions they use
    #[arg(short, long, value_enum, default_value_t = BIFROST)]
    target: Target,
    /// The stage that they run in
    #[arg(long, value_enum, default_value_t = StageName::Fragment)]
    stage: StageName,
    /// About how many instructions each has
    #[arg(long, value_name = "N", default_value_t = Recipe::default().instructions)]
    instructions: usize,
    /// How many words are live at the peak
    #[arg(long, value_name = "WORDS", default_value_t = Recipe::default().pressure)]
    pressure: usize,
    /// How deeply branches and loops can nest; 0 gives one block
    #[arg(long, value_name = "N", default_value_t = Recipe::default().depth)]
    depth: usize,
    /// Write a file for each into this folder, not all to standard output
    #[arg(short, long, value_name = "FOLDER")]
    out: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum StageName {
    Fragment,
    Vertex,
    Compute,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Args { instructions, pressure, depth, .. } = args;
    let stage = match args.stage {
        StageName::Fragment => RecipeStage::Fragment,
        StageName::Vertex => RecipeStage::Vertex,
        StageName::Compute => RecipeStage::Compute,
    };
    let pipeline = args.target.pipeline(None, Settings::default())?;
    for seed in (0..args.count.get()).map(|offset| args.seed.wrapping_add(offset)) {
        let recipe = Recipe { seed, stage, instructions, pressure, depth };
        let (name, program) = pipeline.generate(&recipe).map_err(anyhow::Error::msg)?;
        let listing = program.to_string();
        let write = |out: &mut dyn Write| out.write_all(listing.as_bytes());
        match &args.out {
            Some(folder) => write_whole(&folder.join(name), write)?,
            // A closed pipe ends the command, as nothing else is left to do.
            None => write(&mut io::stdout())?,
        }
    }
    Ok(ExitCode::SUCCESS)
}
