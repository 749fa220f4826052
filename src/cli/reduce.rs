//! `rabench reduce`: a small program that shows what a large one does.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::bail;
use indicatif::ProgressBar;

use super::flags::{Compilation, DEFAULT_ALLOCATOR, Verify};
use super::{prepare_output, print};
use crate::allocators::Registry;
use crate::ir::Program;
use crate::reduce::{Goal, Verdict, reduce};
use crate::results::{Miss, write_whole};
use crate::runner::{Code, Input, Shader};

#[derive(clap::Args)]
pub struct Args {
    /// A source, SPIR-V module, listing or Mesa dump; the first shader that fails, or meets --while, is reduced
    file: PathBuf,
    /// Keep this true instead of a failure, as in 'lcra.spills > linear-scan.spills'; may be repeated
    ///
    /// Each side is numbers, METRIC and ALLOCATOR.METRIC, joined by + and *. Between them stands
    /// one of > >= < <= == !=. An allocator can have options: 'lcra:coalesce=off.moves > 2 * moves'
    #[arg(short = 'w', long = "while", value_name = "CONDITION")]
    conditions: Vec<String>,
    /// The allocator that fails, or that --while means where it names none: NAME[:OPTION=VALUE,...]
    #[arg(short, long, value_name = "SPEC", default_value = DEFAULT_ALLOCATOR)]
    allocator: String,
    #[command(flatten)]
    compilation: Compilation,
    #[command(flatten)]
    verify: Verify,
    /// Write the listing to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let pipeline = args.verify.apply(args.compilation.pipeline()?, true)?;
    let mut goal = Goal::new(&pipeline, registry, &args.allocator, &args.conditions)?;
    let (name, program) = first_to_meet(&mut goal, &args)?;
    if let Some(output) = &args.output {
        prepare_output(output, &args.file)?;
    }

    // It draws itself only on a terminal.
    let progress = ProgressBar::new_spinner();
    let reduced = reduce(&program, |candidate| {
        let is_met = goal.is_met(candidate);
        if is_met {
            progress.set_message(format!("{} instructions", candidate.instructions().count()));
        }
        progress.tick();
        is_met
    });
    progress.finish_and_clear();

    let Verdict::Met(evidence) = goal.judge(&reduced.program)? else {
        bail!("{name}: the same program gives different results from one compilation to the next");
    };
    let write = |out: &mut dyn Write| write!(out, "// {evidence}\n{}", reduced.program);
    match &args.output {
        Some(output) => write_whole(output, write)?,
        None => print(write)?,
    }
    let [before, after] = [&program, &reduced.program].map(|p| p.instructions().count());
    let tries = reduced.tries;
    let ending = if reduced.is_minimal { "" } else { "; the effort ran out, so reduce it again" };
    _ = writeln!(io::stderr(), "{name}: instructions {before} -> {after}, tries {tries}{ending}");
    Ok(ExitCode::SUCCESS)
}

/// The first program in the file that meets the goal, with its name.
fn first_to_meet(goal: &mut Goal, args: &Args) -> anyhow::Result<(String, Program)> {
    let mut reasons = String::new();
    for Shader { name, stage, code } in
        Input::file(&args.file).read(args.compilation.target()).map_err(anyhow::Error::msg)?.shaders
    {
        let name = format!("{name} ({stage})");
        let program = match code {
            Ok(Code::Program(program)) => program,
            Ok(Code::Problem(_)) => {
                bail!(
                    "{} is a saved problem; reduce the shader that it came from",
                    args.file.display()
                )
            }
            Err(Miss::Failed(cause) | Miss::Skipped(cause)) => {
                reasons += &format!("\n  {name} gives no program: {cause}");
                continue;
            }
        };
        match goal.judge(&program)? {
            Verdict::Met(_) => return Ok((name, program)),
            Verdict::Missed(reason) => reasons += &format!("\n  {name}: {reason}"),
        }
    }
    if args.conditions.is_empty() {
        reasons += "\nGive the flags with which it fails, or a condition with --while.";
    }
    bail!("there is nothing to reduce:{reasons}")
}
