//! `rabench generate`: seeded programs, as listings.

use std::io::{self, Write};
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::process::ExitCode;

use crate::generate::{Settings, generate};
use crate::ir::{Isa, Stage};
use crate::results::write_whole;
use crate::target::TargetName;

#[derive(clap::Args)]
pub struct Args {
    /// The first program's seed; each further program takes the next
    #[arg(long, value_name = "N", default_value_t = Settings::default().seed)]
    seed: u64,
    /// How many programs to generate
    #[arg(short = 'n', long, value_name = "N", default_value = "1")]
    count: NonZeroU64,
    /// The machine whose instructions they use
    #[arg(short, long, value_enum, default_value_t = TargetName::Bifrost)]
    target: TargetName,
    /// The stage that they run in
    #[arg(long, value_enum, default_value_t = StageName::Fragment)]
    stage: StageName,
    /// About how many instructions each has
    #[arg(long, value_name = "N", default_value_t = Settings::default().instructions)]
    instructions: usize,
    /// How many words are live at the peak
    #[arg(long, value_name = "WORDS", default_value_t = Settings::default().pressure)]
    pressure: usize,
    /// How deeply branches and loops can nest; 0 gives one block
    #[arg(long, value_name = "N", default_value_t = Settings::default().depth)]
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
    let (stage, extension) = match args.stage {
        StageName::Fragment => (Stage::Fragment, "fs"),
        StageName::Vertex => (Stage::Vertex, "vs"),
        StageName::Compute => (Stage::Compute, "cs"),
    };
    let isa = args.target.isa();
    let prefix = if isa == Isa::Valhall { "valhall-" } else { "" };
    for seed in (0..args.count.get()).map(|offset| args.seed.wrapping_add(offset)) {
        let listing =
            generate(&Settings { seed, isa, stage, instructions, pressure, depth })?.to_string();
        let write = |out: &mut dyn Write| out.write_all(listing.as_bytes());
        match &args.out {
            // Programs with other settings get other names, so one folder can collect them all.
            Some(folder) => {
                let name =
                    format!("{prefix}i{instructions}-p{pressure}-d{depth}-s{seed}.{extension}.bir");
                write_whole(&folder.join(name), write)?;
            }
            // A closed pipe ends the command, as nothing else is left to do.
            None => write(&mut io::stdout())?,
        }
    }
    Ok(ExitCode::SUCCESS)
}
