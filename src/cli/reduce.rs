//! `rabench reduce`: a small program that shows what a large one does.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::bail;
use indicatif::ProgressBar;
use rabench_allocators::Registry;
use rabench_backend::pipeline::Program;

use super::flags::{DEFAULT_ALLOCATOR, OneFile, split_name};
use super::{prepare_output, print, remark};
use crate::reduce::{Goal, Verdict};
use crate::results::{Miss, write_whole};
use crate::runner::Shader;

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
    /// The allocator that fails, or that --while means where it names none: ALLOCATOR[:OPTION=VALUE,...]
    #[arg(short, long, value_name = "SPEC", default_value = DEFAULT_ALLOCATOR)]
    allocator: String,
    /// Write the listing or problem to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(mut args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let (_, shaders) = args.file.open(&[])?;
    let mut goal = Goal::new(registry, split_name(&args.allocator).1, &args.conditions)?;
    let (name, program) = first_to_meet(&mut goal, shaders, &args)?;
    if let Some(output) = &args.output {
        prepare_output(output, [args.file.path()])?;
    }

    // It draws itself only on a terminal.
    let progress = ProgressBar::new_spinner();
    let reduced = program.reduce(|candidate| {
        let count = candidate.instruction_count();
        let is_met = goal.is_met(candidate);
        if is_met {
            progress.set_message(format!("{count} instructions"));
        }
        progress.tick();
        is_met
    });
    progress.finish_and_clear();

    let Verdict::Met(evidence) = goal.judge(reduced.program.clone())? else {
        bail!("{name}: the same program gives different results from one compilation to the next");
    };
    // JSON has no comments.
    let heading = if program.is_bare() { String::new() } else { format!("// {evidence}\n") };
    let write = |out: &mut dyn Write| write!(out, "{heading}{}", reduced.program);
    match &args.output {
        Some(output) => write_whole(output, write)?,
        None => print(write)?,
    }
    if heading.is_empty() {
        remark(evidence);
    }
    let [before, after] = [&program, &reduced.program].map(Program::instruction_count);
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
        let program = match shader.program {
            Ok(program) => program,
            Err(Miss::Failed(cause) | Miss::Skipped(cause)) => {
                reasons += &format!("\n  {name} gives no program: {cause}");
                continue;
            }
        };
        match goal.judge(program.clone())? {
            Verdict::Met(_) => return Ok((name, program)),
            Verdict::Missed(reason) => reasons += &format!("\n  {name}: {reason}"),
        }
    }
    if args.conditions.is_empty() {
        reasons += "\nGive the flags with which it fails, or a condition with --while.";
    }
    bail!("there is nothing to reduce:{reasons}")
}
