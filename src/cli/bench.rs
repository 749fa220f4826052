//! `rabench bench`: several allocators against a baseline.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Arg, ArgMatches, Command};

use super::flags::Workload;
use super::{print, report_failures, report_verification};
use crate::allocators::{Entry, Factory, Registry};
use crate::report::{Bench, PAGE};
use crate::runner::Outcome;

#[derive(clap::Args)]
#[command(mut_arg("registers", Budgets::widen))]
pub struct Args {
    /// The allocators to compare, each NAME[:OPTION=VALUE,...] or, last, exec:COMMAND; may be repeated [default: all but those on request]
    #[arg(short, long, value_name = "SPEC,...")]
    allocator: Vec<String>,
    /// The allocator that the others are compared with
    #[arg(short, long, value_name = "SPEC", default_value = "lcra-classic")]
    baseline: String,
    // Before the workload, which takes the flag's values away.
    #[command(flatten)]
    budgets: Budgets,
    #[command(flatten)]
    workload: Workload,
    /// Write the results, reports and charts into this folder
    #[arg(short, long, value_name = "FOLDER", default_value = "reports/latest")]
    out: PathBuf,
}

/// Every distinct value of the workload's `--registers`, which takes a list in this command alone.
struct Budgets(Vec<u32>);

impl Budgets {
    fn widen(registers: Arg) -> Arg {
        let help = "Use at most this many registers (Bifrost: 20 to 64); with several, run each";
        registers.value_delimiter(',').value_name("N,...").help(help)
    }
}

impl clap::FromArgMatches for Budgets {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut budgets = Vec::new();
        for &registers in matches.get_many("registers").into_iter().flatten() {
            if !budgets.contains(&registers) {
                budgets.push(registers);
            }
        }
        Ok(Self(budgets))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|budgets| *self = budgets)
    }
}

impl clap::Args for Budgets {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

pub fn run(mut args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let allocators = resolve_all(Some(&args.baseline), &args.allocator, registry)?;
    let status = match &args.budgets.0[..] {
        [] | [_] => {
            let (outcome, status) = measure(&args.workload, &allocators)?;
            bench(&outcome).write_folder(&args.out)?;
            status
        }
        budgets => sweep(budgets, &mut args.workload, &allocators, &args.out)?,
    };
    print(|out| writeln!(out, "\nThe report is {}", args.out.join(PAGE).display()))?;
    Ok(status)
}

/// Runs the workload and prints its table.
fn measure(workload: &Workload, allocators: &[Factory]) -> anyhow::Result<(Outcome, ExitCode)> {
    let outcome = workload.run(allocators)?;
    let status = report_failures(&outcome);
    report_verification(&outcome);
    print(|out| writeln!(out, "{}", bench(&outcome).table().trim_end()))?;
    Ok((outcome, status))
}

fn sweep(
    budgets: &[u32],
    workload: &mut Workload,
    allocators: &[Factory],
    folder: &Path,
) -> anyhow::Result<ExitCode> {
    // A bad budget is refused before any is run.
    budgets.iter().try_for_each(|&registers| workload.set_registers(registers))?;
    let (mut outcomes, mut status) = (Vec::new(), ExitCode::SUCCESS);
    for &registers in budgets {
        let gap = if outcomes.is_empty() { "" } else { "\n" };
        print(|out| writeln!(out, "{gap}With {registers} registers:"))?;
        workload.set_registers(registers)?;
        let (outcome, own) = measure(workload, allocators)?;
        if status == ExitCode::SUCCESS {
            status = own;
        }
        outcomes.push(outcome);
    }
    let benches: Vec<_> = budgets.iter().copied().zip(outcomes.iter().map(bench)).collect();
    Bench::write_sweep(&benches, folder)?;
    Ok(status)
}

fn bench(outcome: &Outcome) -> Bench<'_> {
    Bench::new(&outcome.results[0], &outcome.results[1..])
}

/// `first`, then the allocators that `lists` name or else the default ones, each once.
pub(super) fn resolve_all(
    first: Option<&str>,
    lists: &[String],
    registry: &Registry,
) -> anyhow::Result<Vec<Factory>> {
    let mut named: Vec<_> = lists.iter().flat_map(|list| registry.split_specs(list)).collect();
    if named.is_empty() {
        named.extend(registry.defaults().map(Entry::name).map(String::from));
    }
    let mut allocators: Vec<Factory> = Vec::new();
    for spec in first.into_iter().chain(named.iter().map(String::as_str)) {
        if allocators.iter().all(|other| other.spec() != spec) {
            allocators.push(registry.resolve(spec)?);
        }
    }
    Ok(allocators)
}
