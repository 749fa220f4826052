//! `rabench compile`: one file, step by step.

use std::fmt::{Display, Write};
use std::process::ExitCode;

use anyhow::{Context, Error, bail, ensure};
use clap::builder::PossibleValuesParser;
use rabench_allocators::Registry;
use rabench_backend::isolate;
use rabench_backend::pipeline::Verification;

use super::flags::{DEFAULT_ALLOCATOR, OneFile, resolve};
use super::stopwatch::Stopwatch;
use super::{complain, print, remark, remark_skipped, warn_unfinished};
use crate::results::Miss;
use crate::runner::{Instance, Shader};
use crate::targets;

pub const NO_ANSWER: &str =
    "the driver has changed the program, so its registers answer no problem";

fn pass_names() -> PossibleValuesParser {
    PossibleValuesParser::new(targets::passes().into_iter().map(|pass| pass.name))
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    file: OneFile,
    /// The allocator, with any options: ALLOCATOR[:OPTION=VALUE,...]
    #[arg(short, long, value_name = "SPEC", default_value = DEFAULT_ALLOCATOR)]
    allocator: String,
    /// Also print the program as this pass leaves it; may be repeated
    #[arg(long, value_name = "PASS", value_delimiter = ',', value_parser = pass_names())]
    print_after: Vec<String>,
    /// Say on standard error how long each stage took
    #[arg(long)]
    time_passes: bool,
    /// What to print
    #[arg(long, value_enum, default_value_t = Emit::Listing)]
    emit: Emit,
    /// With --emit problem: keep the advice of a problem that version 1 could otherwise hold
    #[arg(long)]
    advice: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Emit {
    /// The scheduled code
    Listing,
    /// The allocation problem, as a line of JSON that `run` replays
    Problem,
    /// The allocator's checked answer to it, as a line of JSON
    Allocation,
}

pub fn run(mut args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let is_mixed = args.emit != Emit::Listing && !args.print_after.is_empty();
    let form = if args.emit == Emit::Problem { "problem" } else { "allocation" };
    ensure!(!is_mixed, "--print-after would mix text into the JSON of --emit {form}");
    ensure!(!args.advice || args.emit == Emit::Problem, "--advice goes with --emit problem");
    let keeps_advice = args.advice || args.file.changes_advice();
    let allocator = resolve(&args.allocator, registry)?;
    let mut stopwatch = Stopwatch::start();
    let (pipeline, shaders) = args.file.open(std::slice::from_ref(&allocator))?;
    let has_no_code = args.emit == Emit::Problem && pipeline.verifies();
    ensure!(!has_no_code, "--emit problem stops before there is any code for --verify to run");
    let mut printed = targets::passes();
    printed.retain(|pass| args.print_after.iter().any(|name| name == pass.name));
    let mut status = ExitCode::SUCCESS;
    for Shader { name, stage, program, .. } in shaders {
        let program = match program {
            Ok(program) if program.is_bare() && args.emit != Emit::Allocation => {
                bail!("{name} is a saved problem, which has no code; `rabench run` replays it");
            }
            Ok(program) => program,
            Err(Miss::Skipped(feature)) => {
                remark_skipped(&name, stage, &feature);
                continue;
            }
            Err(Miss::Failed(cause)) => {
                // The cause names the file.
                complain(cause);
                status = ExitCode::FAILURE;
                continue;
            }
        };
        let mut dumps = String::new();
        let observe = &mut |ended: &str, output: &dyn Display| {
            stopwatch.lap(ended);
            for pass in printed.iter().filter(|pass| pass.stage == ended) {
                _ = writeln!(dumps, "after {}:\n{output}", pass.name);
                stopwatch.lap("print");
            }
        };
        let mut verification = None;
        let emitted = isolate(|| {
            let front = program.front(observe)?;
            anyhow::Ok(match args.emit {
                // Programs that were written for version 1 read this.
                Emit::Problem if !keeps_advice && front.problem().features().is_empty() => {
                    serde_json::to_string(&front.problem().without_advice())? + "\n"
                }
                Emit::Problem => serde_json::to_string(front.problem())? + "\n",
                Emit::Listing | Emit::Allocation => {
                    let compiled = Instance::new(&allocator.factory)
                        .back(&front, observe)
                        .map_err(Error::msg)?;
                    verification = compiled.verification;
                    match args.emit {
                        Emit::Listing => compiled.code.map(|it| it.to_string()).unwrap_or_default(),
                        _ => {
                            serde_json::to_string(&compiled.allocation.context(NO_ANSWER)?)? + "\n"
                        }
                    }
                }
            })
        });
        if emitted.is_err() {
            stopwatch.lap("failed");
        }
        // What came before a failure is what helps to understand it.
        print(|out| write!(out, "{dumps}{}", emitted.as_deref().unwrap_or_default()))?;
        match verification {
            Some(Verification { stop: Some(stop), .. }) => warn_unfinished(&name, stage, &stop),
            Some(Verification { coverage, .. }) => {
                remark(format_args!("{name} ({stage}): {coverage}"))
            }
            None => {}
        }
        if let Err(cause) = emitted {
            complain(format_args!("{name} ({stage}): {cause}"));
            status = ExitCode::FAILURE;
        }
        stopwatch.lap("print");
    }
    if args.time_passes {
        remark(stopwatch);
    }
    Ok(status)
}
