//! `rabench reduce`: a small program that shows what a large one does.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::bail;
use indicatif::ProgressBar;

use super::flags::{DEFAULT_ALLOCATOR, OneFile};
use super::{prepare_output, print, remark};
use crate::allocators::Registry;
use crate::ir::Program;
use crate::reduce::{Goal, Verdict, reduce};
use crate::results::{Miss, write_whole};
use crate::runner::{Code, Shader};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    file: OneFile,
    /// Keep this true instead of a failure, as in 'lcra.spills > linear-scan.spills'; may be repeated
    ///
    /// Each side is numbers, METRIC and ALLOCATOR.METRIC, joined by + and *. Between them stands
    /// one of > >= < <= == !=. An allocator can have options: 'lcra:coalesce=off.moves > 2 * moves'
    #[arg(short = 'w', long = "while", value_name = "CONDITION")]
    conditions: Vec<String>,
    /// The allocator that fails, or that --while means where it names none: NAME[:OPTION=VALUE,...]
    #[arg(short, long, value_name = "SPEC", default_value = DEFAULT_ALLOCATOR)]
    allocator: String,
    /// Write the listing to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let (pipeline, shaders) = args.file.open()?;
    let mut goal = Goal::new(&pipeline, registry, &args.allocator, &args.conditions)?;
    let (name, program) = first_to_meet(&mut goal, shaders, &args)?;
    if let Some(output) = &args.output {
        prepare_output(output, [args.file.path()])?;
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
    remark(format_args!("{name}: instructions {before} -> {after}, tries {tries}{ending}"));
    Ok(ExitCode::SUCCESS)
}

/// The first program in the file that meets the goal, with its name.
fn first_to_meet(
    goal: &mut Goal,
    shaders: Vec<Shader>,
    args: &Args,
) -> anyhow::Result<(String, Program)> {
    let mut reasons = String::new();
    for shader in shaders {
        let name = shader.title();
        let program = match shader.code {
            Ok(Code::Program(program)) => program,
            Ok(Code::Problem(_)) => {
                bail!(
                    "{} is a saved problem; reduce the shader that it came from",
                    args.file.path().display()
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
