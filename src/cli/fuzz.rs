//! `rabench fuzz`: generated cases, until they fail or the time is up.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::ensure;
use indicatif::{ProgressBar, ProgressStyle};
use rabench_allocators::{Factory, Registry};

use super::flags::{Compilation, resolve_all, threads};
use super::{complain, print, remark};
use crate::driver;
use crate::fuzz::{Campaign, Counts, Event, Extent, Failed, Finding, Part, Tally};
use crate::report::file_stems;
use crate::results::write_whole;
use crate::runner::{Named, PROBLEM_ENDING};

/// How many kinds of failure are reduced for each allocator.
const MOST_REDUCED: usize = 3;

#[derive(clap::Parser)]
pub struct Args {
    /// The allocators to test, each [NAME=]ALLOCATOR[:OPTION=VALUE|VALUE,...] or, last, [NAME=]exec:COMMAND; may be repeated [default: all but those on request]
    #[arg(short, long, value_name = "SPEC,...")]
    allocator: Vec<String>,
    #[command(flatten)]
    compilation: Compilation,
    /// The first case's seed; each further case takes the next
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Run for this long
    #[arg(long, value_name = "N", default_value = "10")]
    seconds: NonZeroU64,
    /// Run this many cases instead
    #[arg(short = 'n', long, value_name = "N", conflicts_with = "seconds")]
    count: Option<NonZeroU64>,
    /// How many cases to run at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Write the reduced failures into this folder
    #[arg(short, long, value_name = "FOLDER", default_value = "reports/fuzz")]
    out: PathBuf,
}

pub fn run(args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let named = resolve_all(&args.allocator, registry)?;
    let allocators = &Vec::from_iter(named.iter().map(|it| it.factory.clone()));
    driver::refuse(allocators.iter())?;
    let (target, budgets) = (args.compilation.target(), &args.compilation.verifying_pipelines()?);
    ensure!(!budgets[0].1.adversaries().is_empty(), "{target} has no generator of programs");
    let campaign = Campaign { budgets, allocators, seed: args.seed };
    let extent = match args.count {
        Some(count) => Extent::Cases(count.get()),
        None => Extent::Time(Duration::from_secs(args.seconds.get())),
    };
    // It draws itself only on a terminal.
    let progress = ProgressBar::no_length()
        .with_style(ProgressStyle::with_template("{pos} cases, {elapsed}")?);
    let tallies = campaign.run(extent, threads(args.jobs), |event| match event {
        Event::Finished => progress.inc(1),
        Event::Stalled(seed, time) => progress.suspend(|| {
            remark(format_args!(
                "warning: seed {seed} has not ended after {} seconds",
                time.as_secs()
            ));
        }),
    })?;
    progress.finish_and_clear();
    print_summary(&named, args.seed, progress.position(), &tallies)?;

    let mut status = ExitCode::SUCCESS;
    let stems = file_stems(named.iter().map(Named::name));
    for ((allocator, stem), tally) in named.iter().zip(&stems).zip(&tallies) {
        let factory = &allocator.factory;
        for (rank, failed) in tally.failures().into_iter().enumerate() {
            status = ExitCode::FAILURE;
            args.name(allocator, failed)?;
            if rank < MOST_REDUCED {
                args.save(
                    factory,
                    &format!("{stem}-{}", failed.seed),
                    campaign.reduce(factory, failed),
                )?;
            }
        }
    }
    Ok(status)
}

fn print_summary(
    allocators: &[Named],
    seed: u64,
    cases: u64,
    tallies: &[Tally],
) -> anyhow::Result<()> {
    let width = allocators.iter().map(|it| it.name().len()).max().unwrap_or(0);
    let describe = |Counts { passed, declined, failed }| {
        format!("{passed} passed, {declined} declined, {failed} failed")
    };
    print(|out| {
        writeln!(out, "seeds {seed} to {}", seed.wrapping_add(cases - 1))?;
        allocators.iter().zip(tallies).try_for_each(|(allocator, tally)| {
            let (programs, problems) = (describe(tally.programs), describe(tally.problems));
            writeln!(out, "{:width$}  programs: {programs}; problems: {problems}", allocator.name())
        })
    })
}

impl Args {
    /// Says what failed, and how to run that case alone.
    fn name(&self, allocator: &Named, failed: &Failed) -> anyhow::Result<()> {
        let Failed { seed, part, cause, .. } = failed;
        let part = match part {
            Part::Program => "program",
            Part::Problem => "problem",
        };
        let replay = ["fuzz", "--seed", &seed.to_string(), "--count", "1"];
        let replay = command(&replay, &allocator.factory, &self.compilation.arguments(None))?;
        let cause = cause.lines().next().unwrap_or_default();
        complain(format_args!("{} fails the {part} of seed {seed}: {cause}", allocator.name()));
        print(|out| writeln!(out, "  replay:   {replay}"))
    }

    /// Writes a reduced failure, and says how to reproduce it.
    fn save(&self, allocator: &Factory, stem: &str, finding: Finding) -> anyhow::Result<()> {
        let Finding::Reduced { program, registers, cause } = finding else {
            let reason = "a new instance of the allocator does not fail in this way";
            return print(|out| writeln!(out, "  not reduced: {reason}"));
        };
        let (verb, ending, flags) = if program.is_bare() {
            ("run", PROBLEM_ENDING, Vec::new())
        } else {
            let mut flags = self.compilation.arguments(Some(registers));
            flags.push("--verify".to_owned());
            ("compile", self.compilation.target().files.listing, flags)
        };
        let path = self.out.join(format!("{stem}{ending}"));
        write_whole(&path, |out| write!(out, "{program}"))?;
        let reproduce = command(&[verb, &path.to_string_lossy()], allocator, &flags)?;
        let cause = cause.lines().next().unwrap_or_default();
        print(|out| writeln!(out, "  reduced:  {reproduce}\n  gives:    {cause}"))
    }
}

/// A line for a shell.
fn command(start: &[&str], allocator: &Factory, flags: &[String]) -> anyhow::Result<String> {
    let words = [&["rabench"], start, &["--allocator", allocator.spec()]].concat();
    Ok(shlex::try_join(words.into_iter().chain(flags.iter().map(String::as_str)))?)
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use rabench_allocators::{Allocation, Allocator, Entry, Error, Problem};

    use super::*;
    use crate::runner::Input;
    use crate::targets::BIFROST;

    struct Broken;

    impl Allocator for Broken {
        fn allocate(&mut self, _: &Problem) -> Result<Allocation, Error> {
            Err(Error::Failed("broken".to_owned()))
        }
    }

    #[test]
    fn failures_give_status_1_and_files_that_read_back() {
        let registry = Registry::builtin().with(Entry::new("broken", "", |_| Ok(Broken)));
        let folder = tempfile::tempdir().unwrap();
        let out = folder.path().to_str().unwrap();
        let args = Args::parse_from(["", "-a", "broken", "--seed", "5", "-n", "2", "-o", out]);
        assert_eq!(run(args, &registry).unwrap(), ExitCode::FAILURE);
        for name in ["broken-5.bir", "broken-5.problem.json"] {
            assert_eq!(
                Input::file(&folder.path().join(name))
                    .read(&BIFROST.pipeline(None, Default::default()).unwrap())
                    .unwrap()
                    .shaders
                    .len(),
                1
            );
        }
    }
}
