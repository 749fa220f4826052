//! The command line: argument parsing and printing.

mod bench;
mod compile;
mod explain;
mod export;
mod flags;
mod fuzz;
mod gate;
mod generate;
mod import;
mod list;
mod merge;
mod reduce;
mod report;
mod run;
mod stopwatch;

use std::ffi::OsString;
use std::fmt::Display;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use clap::Parser;
use rabench_allocators::Registry;

use crate::results::{Provenance, write_whole};
use crate::runner::{Caveats, Outcome};
use crate::{driver, exec};

/// The exit status for bad usage or unreadable input, as clap has it too.
const BAD_INPUT: u8 = 2;

/// Compares register allocators for GPU shader compilers
#[derive(Parser)]
#[command(
    name = "rabench",
    version,
    override_usage = "rabench [COMMAND] [OPTIONS]",
    after_help = "Without a command, rabench runs `bench`, and takes its flags.\n\n\
        Exit status: 0 fine; 1 a regression, or a shader failed; 2 bad usage or unreadable input.\n\n\
        Example:\n  rabench bench shaders/ --registers 32"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Compare allocators on shaders, and write a report with charts
    #[command(after_help = "Example:\n  rabench bench shaders/ -a lcra,linear-scan --registers 32")]
    Bench(bench::Args),
    /// Compile shaders with one allocator, and print a row of results for each
    #[command(
        after_help = "Example:\n  rabench run shaders/ -a linear-scan --format csv -o ls.csv"
    )]
    Run(run::Args),
    /// Compare two result files, as shader-db's report does
    #[command(after_help = "Example:\n  rabench report before.log after.log --changes-only")]
    Report(report::Args),
    /// Fail if results have regressed from a baseline
    #[command(after_help = "Example:\n  rabench gate baseline.json --policy gate.toml")]
    Gate(gate::Args),
    /// Join the shards of a run into one result file
    #[command(after_help = "Example:\n  rabench merge shard-1.json shard-2.json -o all.json")]
    Merge(merge::Args),
    /// Split a driver's dumps into distinct listings, with the driver's statistics
    #[command(after_help = "Example:\n  rabench import dumps/ -o listings/")]
    Import(import::Args),
    /// Write the allocation problems of shaders as files, perhaps with an allocator's answers
    #[command(after_help = "Example:\n  rabench export shaders/ -a lcra -o problems/")]
    Export(export::Args),
    /// Compile one file and print its final listing
    #[command(after_help = "Example:\n  rabench compile blur.frag --print-after allocate")]
    Compile(compile::Args),
    /// Say why a shader came out as it did, with one allocator or two side by side
    #[command(after_help = "Example:\n  rabench explain blur.frag -a lcra,ssa -o blur.html")]
    Explain(explain::Args),
    /// Shrink a shader while it still fails, or while a comparison holds
    #[command(
        after_help = "Example:\n  rabench reduce big.bir --while 'lcra.spills>0' -o small.bir"
    )]
    Reduce(reduce::Args),
    /// Test allocators on generated cases, and reduce those that fail
    #[command(after_help = "Example:\n  rabench fuzz -a lcra --seconds 60 --seed 1000000")]
    Fuzz(fuzz::Args),
    /// Generate seeded programs with loops, branches and vectors
    #[command(after_help = "Example:\n  rabench generate --pressure 70 --count 20 --out shaders/")]
    Generate(generate::Args),
    /// List the allocators with their options, the targets, the passes and the latencies
    #[command(after_help = "Example:\n  rabench list allocators")]
    List(list::Args),
}

/// Runs the `rabench` command line on the process's arguments, offering the allocators of
/// `registry`, `driver` and `exec:COMMAND`.
///
/// ```no_run
/// use rabench::allocators::Registry;
///
/// fn main() -> std::process::ExitCode {
///     rabench::main(&Registry::builtin())
/// }
/// ```
#[must_use = "it is the process's exit status"]
pub fn main(registry: &Registry) -> ExitCode {
    // A caller that has installed a logger of its own keeps it.
    _ = env_logger::try_init();
    // Dropping it ends the processes of `exec`.
    let registry = &driver::add_to(registry.clone()).with(exec::entry());
    execute(Cli::parse_from(with_command(std::env::args_os().collect())), registry)
}

fn execute(cli: Cli, registry: &Registry) -> ExitCode {
    let status = match cli.command {
        Command::Bench(args) => bench::run(args, registry),
        Command::Run(args) => run::run(args, registry),
        Command::Report(args) => report::run(args),
        Command::Gate(args) => gate::run(args, registry),
        Command::Merge(args) => merge::run(args),
        Command::Import(args) => import::run(args),
        Command::Export(args) => export::run(args, registry),
        Command::Compile(args) => compile::run(args, registry),
        Command::Explain(args) => explain::run(args, registry),
        Command::Reduce(args) => reduce::run(args, registry),
        Command::Fuzz(args) => fuzz::run(args, registry),
        Command::Generate(args) => generate::run(args),
        Command::List(args) => list::run(args, registry),
    };
    status.unwrap_or_else(|error| {
        if error.downcast_ref().is_some_and(is_closed_pipe) {
            return ExitCode::SUCCESS;
        }
        complain(format_args!("{error:#}"));
        BAD_INPUT.into()
    })
}

/// Runs a command line in this process.
#[cfg(test)]
pub(crate) fn execute_line(line: &str, registry: &Registry) -> ExitCode {
    execute(Cli::parse_from(shlex::split(line).unwrap()), registry)
}

/// Puts in `bench` where there is no command. A first word that is no flag is left to be a command,
/// so that a misspelt one gets a suggestion and is not taken for a path.
fn with_command(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let is_bench_flag =
        |word: &str| word.starts_with('-') && !["-h", "--help", "-V", "--version"].contains(&word);
    if arguments.get(1).is_none_or(|first| is_bench_flag(&first.to_string_lossy())) {
        arguments.insert(arguments.len().min(1), "bench".into());
    }
    arguments
}

fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}

/// Writes to standard output. A reader that has seen enough is no error, and leaves the command to
/// finish its work.
fn print(fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match fill(&mut out).and_then(|()| out.flush()) {
        Err(error) if !is_closed_pipe(&error) => anyhow::bail!("cannot write the output: {error}"),
        _ => Ok(()),
    }
}

/// Writes to `output`, whole or not at all, or else to standard output. It never replaces one of
/// the files that the command has read.
fn deliver(
    output: Option<&Path>,
    inputs: &[&PathBuf],
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> anyhow::Result<()> {
    let Some(path) = output else { return print(fill) };
    prepare_output(path, inputs.iter().copied())?;
    Ok(write_whole(path, fill)?)
}

/// Refuses an output that is a folder, or that would replace an input.
fn prepare_output<'a>(
    output: &Path,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> anyhow::Result<()> {
    let cannot_write = || format!("cannot write {}", output.display());
    // Only a path whose folders exist can be compared with an input's.
    output.parent().map_or(Ok(()), fs::create_dir_all).with_context(cannot_write)?;
    ensure!(!output.is_dir(), "{}: it is a folder", cannot_write());
    let Ok(output) = fs::canonicalize(output) else { return Ok(()) };
    let is_input = inputs.into_iter().flat_map(fs::canonicalize).any(|input| input == output);
    ensure!(!is_input, "{}: it is the input", cannot_write());
    Ok(())
}

/// Refuses a folder that has files, which would be mistaken for the new ones.
fn ensure_fresh(folder: &Path) -> anyhow::Result<()> {
    let is_fresh = !folder.exists() || folder.read_dir().is_ok_and(|mut all| all.next().is_none());
    ensure!(is_fresh, "{} is not an empty folder", folder.display());
    Ok(())
}

fn complain(message: impl Display) {
    remark(format_args!("error: {message}"));
}

/// Says something that is no part of the output.
fn remark(message: impl Display) {
    // With standard error closed, the exit status is all that can be said.
    _ = writeln!(io::stderr(), "{message}");
}

fn warn_unfinished(shader: &str, stage: &str, stop: &str) {
    remark(format_args!("warning: {} ({stage}) is not verified: {stop}", shader.escape_debug()));
}

/// Says how far verification got, if it was asked for.
fn report_verification(outcome: &Outcome) {
    for (&row, stop) in &outcome.unfinished {
        let entry = &outcome.results[0].entries()[row];
        warn_unfinished(&entry.shader, &entry.stage, stop);
    }
    for (&row, &(allocator, share)) in &outcome.unreached {
        let results = &outcome.results[allocator];
        let (entry, allocator) =
            (&results.entries()[row], results.provenance.as_ref().map_or("", Provenance::name));
        let (shader, stage) = (entry.shader.escape_debug(), &entry.stage);
        remark(format_args!(
            "warning: {shader} ({stage}), with {allocator}: only {share} spills and fills were reached"
        ));
    }
    for (results, coverage) in outcome.results.iter().zip(&outcome.coverage) {
        let allocator = results.provenance.as_ref().map_or("", Provenance::name);
        remark(format_args!("{allocator}: {coverage}"));
    }
}

fn report_caveats(caveats: &Caveats) {
    caveats.messages().for_each(|message| remark(format_args!("warning: {message}")));
}

fn remark_skipped(shader: &str, stage: &str, feature: &str) {
    remark(format_args!("skipped: {} ({stage}): {feature}", shader.escape_debug()));
}

/// Names each shader that was skipped or failed, with its cause, and gives the exit status.
fn report_failures(outcome: &Outcome) -> ExitCode {
    report_caveats(&outcome.caveats);
    for (entry, feature) in outcome.results[0].skipped() {
        remark_skipped(&entry.shader, &entry.stage, feature);
    }
    let mut status = ExitCode::SUCCESS;
    // Every allocator has the same rows.
    for (row, entry) in outcome.results[0].entries().iter().enumerate() {
        let failures = outcome.results.iter().filter_map(|results| {
            let allocator = results.provenance.as_ref()?.name();
            Some((allocator, results.entries()[row].failure.as_deref()?))
        });
        let failures: Vec<_> = failures.collect();
        for alike in failures.chunk_by(|a, b| a.1 == b.1) {
            let (shader, stage, cause) = (entry.shader.escape_debug(), &entry.stage, alike[0].1);
            if entry.input_hash.is_none() {
                // The cause names the file that could not be read.
                complain(cause);
            } else {
                let allocators: Vec<_> = alike.iter().map(|&(name, _)| name).collect();
                complain(format_args!(
                    "{shader} ({stage}), with {}: {cause}",
                    allocators.join(", ")
                ));
            }
            status = ExitCode::FAILURE;
        }
    }
    if outcome.has_unreadable { BAD_INPUT.into() } else { status }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_help_has_an_example_that_parses() {
        let cli = Cli::command();
        for command in cli.get_subcommands().chain([&cli]) {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let (_, example) = help.split_once("Example:").unwrap_or_default();
            assert!(example.split_whitespace().any(|word| word == command.get_name()));
            assert!(Cli::try_parse_from(example.split_whitespace()).is_ok(), "{example}");
        }
    }
}
