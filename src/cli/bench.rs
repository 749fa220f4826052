//! `rabench bench`: several allocators against a baseline.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Arg, ArgMatches, Command};
use rabench_allocators::{Factory, Registry};

use super::flags::{Workload, resolve_all};
use super::{print, report_failures, report_verification};
use crate::explain::{Request, write_pages};
use crate::report::{Bench, Links, PAGE, budget_folder};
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
    /// Write a page that explains each of the first N shaders in the lists of the worst and best
    #[arg(long, value_name = "N", default_value_t = 10)]
    explain: usize,
}

/// Every distinct value of the workload's `--registers`, which takes a list in this command alone.
struct Budgets(Vec<u32>);

impl Budgets {
    fn widen(registers: Arg) -> Arg {
        let help = "Use at most this many registers (`rabench list` gives each target's range); with several, run each";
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
    let status = match &std::mem::take(&mut args.budgets.0)[..] {
        [] | [_] => {
            let run = Run::new(&args, &allocators, &args.out)?;
            run.bench().write_folder(&args.out)?;
            run.status
        }
        budgets => sweep(budgets, &mut args, &allocators)?,
    };
    print(|out| writeln!(out, "\nThe report is {}", args.out.join(PAGE).display()))?;
    Ok(status)
}

/// The workload at one budget.
struct Run {
    outcome: Outcome,
    links: Links,
    status: ExitCode,
}

impl Run {
    /// Runs the workload, prints its table and writes its explanations below `folder`.
    fn new(args: &Args, allocators: &[Factory], folder: &Path) -> anyhow::Result<Self> {
        args.workload.with_plan(allocators, |plan, inputs| {
            let outcome = plan.run(&inputs)?;
            let status = report_failures(&outcome);
            report_verification(&outcome);
            let bench = Bench::new(&outcome.results[0], &outcome.results[1..]);
            print(|out| writeln!(out, "{}", bench.table().trim_end()))?;
            let links = bench.extremes(args.explain)?;
            let requests = links.iter().map(|(&row, pages)| Request {
                row,
                pages: pages.iter().map(|(&run, page)| (run, folder.join(page))).collect(),
            });
            write_pages(plan, &inputs, &outcome, &requests.collect::<Vec<_>>())?;
            Ok(Self { outcome, links, status })
        })
    }

    fn bench(&self) -> Bench<'_> {
        Bench::new(&self.outcome.results[0], &self.outcome.results[1..]).linking(&self.links)
    }
}

fn sweep(budgets: &[u32], args: &mut Args, allocators: &[Factory]) -> anyhow::Result<ExitCode> {
    // A bad budget is refused before any is run.
    budgets.iter().try_for_each(|&registers| args.workload.set_registers(registers))?;
    let mut runs = Vec::new();
    for &registers in budgets {
        let gap = if runs.is_empty() { "" } else { "\n" };
        print(|out| writeln!(out, "{gap}With {registers} registers:"))?;
        args.workload.set_registers(registers)?;
        runs.push(Run::new(args, allocators, &args.out.join(budget_folder(registers)))?);
    }
    let benches: Vec<_> = budgets.iter().copied().zip(runs.iter().map(Run::bench)).collect();
    Bench::write_sweep(&benches, &args.out)?;
    let mut statuses = runs.iter().map(|run| run.status);
    Ok(statuses.find(|&status| status != ExitCode::SUCCESS).unwrap_or(ExitCode::SUCCESS))
}
