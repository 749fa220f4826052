//! `rabench gate`: fails on a regression from a baseline.

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow, ensure};
use clap::Parser;
use rabench_allocators::Registry;

use super::flags::{Workload, entry_of, resolve};
use super::{BAD_INPUT, complain, print, remark, report_failures, report_verification};
use crate::driver::is_driver;
use crate::exec;
use crate::report::{Policy, Verdict, different_settings};
use crate::results::{self, Provenance, ResultSet, Unit, write_whole};
use crate::runner::Named;

#[derive(clap::Args)]
pub struct Args {
    /// The baseline. Alone, rabench's JSON to run again, or a folder of such files
    before: PathBuf,
    /// The later results: a shader-db log, Fossilize's CSV, or rabench's CSV or JSON
    #[arg(conflicts_with_all = ["bless", "allocator", "jobs"])]
    after: Option<PathBuf>,
    /// Gate two files even if their targets, budgets or passes differ
    #[arg(long, requires = "after")]
    allow_different_settings: bool,
    /// A TOML file of limits and waivers, which amends the default policy
    #[arg(short, long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// How to write the verdict
    #[arg(short, long, value_enum, default_value_t)]
    format: Format,
    /// Accept the new results: write them over the baseline
    #[arg(long)]
    bless: bool,
    /// Run this allocator instead of the one that the baseline recorded
    #[arg(short, long, value_name = "SPEC")]
    allocator: Option<String>,
    /// How many shaders to compile at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// For a terminal or a CI log
    #[default]
    Text,
    /// For a merge-request comment
    Markdown,
}

pub fn run(args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let policy = args.policy.as_deref().map(Policy::read).transpose()?.unwrap_or_default();
    let gate = Gate { args: &args, policy, registry };
    if let Some(after) = &args.after {
        let (old, new) = rayon::join(|| ResultSet::read(&args.before), || ResultSet::read(after));
        let subject = format!("{} against {}", after.display(), args.before.display());
        let (old, new) = (old?, new?);
        let differences = different_settings(&old, &new);
        ensure!(
            differences.is_empty() || args.allow_different_settings,
            "cannot gate {subject}: {}; if that is meant, add --allow-different-settings",
            differences.join("; ")
        );
        return Ok(u8::from(!gate.judge(&old, &new, &subject)?).into());
    }
    let mut status = 0;
    for (number, path) in baselines(&args)?.iter().enumerate() {
        if number > 0 {
            print(|out| writeln!(out))?;
        }
        status = status.max(match gate.rerun_and_judge(path) {
            Ok(passes) => u8::from(!passes),
            Err(error) => {
                complain(format_args!("{error:#}"));
                BAD_INPUT
            }
        });
    }
    Ok(status.into())
}

/// The file that was named, or the JSON files in the folder.
fn baselines(args: &Args) -> anyhow::Result<Vec<PathBuf>> {
    let (path, shown) = (&args.before, args.before.display());
    if !path.is_dir() {
        return Ok(vec![path.clone()]);
    }
    ensure!(args.allocator.is_none(), "--allocator takes one baseline, and {shown} is a folder");
    let files = json_files(path)?;
    ensure!(!files.is_empty(), "no file in {shown} ends in .json");
    Ok(files)
}

/// What is taken for a baseline in a folder, by name.
pub fn json_files(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let files = fs::read_dir(folder).and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> =
        files.with_context(|| format!("cannot read {}", folder.display()))?;
    files.retain(|file| results::Format::of(file) == Some(results::Format::Json));
    files.sort();
    Ok(files)
}

struct Gate<'a> {
    args: &'a Args,
    policy: Policy,
    registry: &'a Registry,
}

impl Gate<'_> {
    /// Prints the verdict, and says whether it is a pass.
    fn judge(&self, before: &ResultSet, after: &ResultSet, subject: &str) -> anyhow::Result<bool> {
        let before = before.with_halves_named_as_in(after);
        let verdict = Verdict::new(&before, after, &self.policy)
            .with_context(|| format!("cannot gate {subject}"))?;
        print(|out| match self.args.format {
            Format::Text => verdict.write_text(subject, out),
            Format::Markdown => verdict.write_markdown(subject, out),
        })?;
        Ok(verdict.passes())
    }

    fn rerun_and_judge(&self, path: &Path) -> anyhow::Result<bool> {
        let (before, name) = (ResultSet::read(path)?, path.display().to_string());
        let after = self.rerun(&before).with_context(|| format!("cannot run {name} again"))?;
        let judged = self.judge(&before, &after, &name);
        if !self.args.bless {
            return judged;
        }
        // The old baseline may lack a metric that the policy has begun to limit.
        if let Err(error) = judged {
            remark(format_args!("warning: {error:#}"));
        }
        let itself = Verdict::new(&after, &after, &self.policy);
        if !itself.with_context(|| format!("cannot bless {name}"))?.passes() {
            complain(format_args!("{name} is not blessed: fix or waive the shaders that fail"));
            return Ok(false);
        }
        if !self.policy.gates_times() && equal_but_for_times(&before, &after) {
            remark(format_args!("{name} is up to date"));
        } else {
            write_whole(path, |out| after.write(results::Format::Json, out))?;
            remark(format_args!("{name} is blessed"));
        }
        Ok(true)
    }

    fn rerun(&self, baseline: &ResultSet) -> anyhow::Result<ResultSet> {
        let recorded = baseline.provenance.as_ref().context(
            "it records no settings; write it with `run --format json`, or name a second file",
        )?;
        ensure!(baseline.part.is_none(), "it is one shard of a run; `merge` the shards first");
        let allocator = match &self.args.allocator {
            Some(spec) => resolve(spec, self.registry)?,
            None => {
                let factory = self.registry.resolve(self.trusted(&recorded.allocator)?)?;
                Named { alias: recorded.name.clone(), factory }
            }
        };
        for input in &recorded.inputs {
            let path = Path::new(input);
            ensure!(path.exists(), "its input {input:?} is not found from the current folder");
            if path.is_absolute() {
                remark(format_args!("warning: {input:?} is absolute, so no other clone has it"));
            }
        }
        let workload = workload(recorded, self.args.jobs)?;
        let expected = Provenance {
            allocator: allocator.factory.spec().to_owned(),
            name: allocator.alias.clone(),
            ..recorded.settings()
        };
        let is_fair = recorded.no_opt || !is_driver(&allocator.factory);
        ensure!(is_fair, "`driver` needs a baseline that was made with --no-opt");
        let mut outcome = workload.with_plan(&[allocator], |plan, inputs| plan.run(&inputs))?;
        if outcome.has_unreadable {
            report_failures(&outcome);
        }
        ensure!(!outcome.has_unreadable, "an input cannot be read");
        report_verification(&outcome);
        let results = outcome.results.swap_remove(0);
        ensure!(
            results.provenance.as_ref().map(Provenance::settings) == Some(expected),
            "it records settings that cannot be repeated"
        );
        Ok(results)
    }

    /// A baseline may come from anywhere, so it can choose only among the allocators that are
    /// compiled in. A command has to come from the user.
    fn trusted<'s>(&self, spec: &'s str) -> anyhow::Result<&'s str> {
        ensure!(
            entry_of(spec, self.registry).is_some_and(|entry| entry.name() != exec::NAME),
            "its allocator {spec:?} is not built in; name the one to run with --allocator"
        );
        Ok(spec)
    }
}

/// Turns settings back into the flags of `run`, so that they are checked as a user's are.
fn workload(recorded: &Provenance, jobs: Option<NonZeroUsize>) -> anyhow::Result<Workload> {
    #[derive(Parser)]
    #[command(no_binary_name = true)]
    struct Flags {
        #[command(flatten)]
        workload: Workload,
    }
    let mut words = vec![format!("--target={}", recorded.target)];
    words.extend(recorded.registers.map(|count| format!("--registers={count}")));
    words.extend(recorded.no_opt.then(|| "--no-opt".to_owned()));
    words.extend(recorded.disabled_passes.iter().map(|pass| format!("--disable={pass}")));
    words.extend(recorded.filters.iter().map(|glob| format!("--filter={glob}")));
    words.extend(recorded.verify.then(|| "--verify".to_owned()));
    words.extend(recorded.seed.map(|seed| format!("--seed={seed}")));
    words.extend(recorded.defines.iter().map(|define| format!("--define={define}")));
    words.extend(recorded.include_paths.iter().map(|folder| format!("--include={folder}")));
    words.extend(recorded.constants.iter().map(|constant| format!("--constant={constant}")));
    words.extend(recorded.stage.iter().map(|stage| format!("--stage={stage}")));
    words.extend(recorded.spill_for_occupancy.then(|| "--spill-for-occupancy".to_owned()));
    words.extend(recorded.profile.then(|| "--profile".to_owned()));
    words.extend(recorded.latencies.iter().map(|latency| format!("--latency={latency}")));
    words.extend(recorded.bound.then(|| "--bound".to_owned()));
    words.extend(recorded.repeat.map(|count| format!("--repeat={count}")));
    words.extend(jobs.map(|jobs| format!("--jobs={jobs}")));
    words.push("--".to_owned());
    words.extend(recorded.inputs.iter().cloned());
    Flags::try_parse_from(words).map(|flags| flags.workload).map_err(|error| {
        let message = error.to_string();
        anyhow!("{}", message.lines().next().unwrap_or_default().trim_start_matches("error: "))
    })
}

fn equal_but_for_times(a: &ResultSet, b: &ResultSet) -> bool {
    let figures = |set, row| {
        ResultSet::values(set, row).filter(|(metric, _)| metric.unit() != Unit::Nanoseconds)
    };
    // A new rabench that gives the same figures is no reason to touch a stored file.
    let record = |set: &ResultSet| {
        set.provenance.as_ref().map(|run| (run.settings(), run.build.files.clone()))
    };
    record(a) == record(b)
        && a.entries() == b.entries()
        && (0..a.entries().len()).all(|row| figures(a, row).eq(figures(b, row)))
}
