//! `rabench bench`: several allocators against a baseline.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::ensure;
use clap::{Arg, ArgMatches, Command};
use rabench_allocators::{Factory, Registry};

use super::baseline::Recorded;
use super::flags::{Workload, resolve_all};
use super::gate::json_files;
use super::{print, remark, report_failures, report_verification};
use crate::driver;
use crate::explain::{Request, write_pages};
use crate::report::{Bench, Links, PAGE, budget_folder, manifest};
use crate::results::ResultSet;
use crate::runner::Outcome;

#[derive(clap::Args)]
#[command(mut_arg("registers", Budgets::widen))]
pub struct Args {
    /// The allocators to compare, each NAME[:OPTION=VALUE,...] or, last, exec:COMMAND; may be repeated [default: all but those on request]
    #[arg(short, long, value_name = "SPEC,...")]
    allocator: Vec<String>,
    /// The allocator that the others are compared with, or a file of results such as a driver's log [default: driver where every shader has one, or else lcra-classic]
    #[arg(short, long, value_name = "SPEC|FILE")]
    baseline: Option<String>,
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
    let baseline = match &args.baseline {
        Some(baseline) => baseline,
        None if driver::is_in(registry) && args.workload.has_driver()? => driver::NAME,
        None => "lcra-classic",
    };
    let recorded = Recorded::named(baseline, registry)?;
    let allocators =
        resolve_all(recorded.is_none().then_some(baseline), &args.allocator, registry)?;
    args.workload.settle(&allocators)?;
    let mut written = Vec::new();
    let status = match &std::mem::take(&mut args.budgets.0)[..] {
        [] | [_] => {
            let run = Run::new(&args, &allocators, recorded.as_ref(), &args.out, &mut written)?;
            written.extend(run.bench().write_folder(&args.out)?);
            run.status
        }
        budgets => {
            ensure!(recorded.is_none(), "a file is the baseline for one budget, not for several");
            sweep(budgets, &mut args, &allocators, &mut written)?
        }
    };
    manifest::replace(&args.out, &written, recorded.as_ref().map(|it| &*it.path))?;
    for file in json_files(&args.out)?.iter().filter(|file| !written.contains(file)) {
        let file = file.display();
        remark(format_args!(
            "warning: {file} is not from this run, but `gate` on its folder reads it"
        ));
    }
    print(|out| writeln!(out, "\nThe report is {}", args.out.join(PAGE).display()))?;
    Ok(status)
}

/// The workload at one budget.
struct Run<'a> {
    /// The baseline, unless that is the first allocator.
    recorded: Option<&'a ResultSet>,
    outcome: Outcome,
    links: Links,
    status: ExitCode,
}

impl<'a> Run<'a> {
    /// Runs the workload, prints its table and writes its explanations below `folder`.
    fn new(
        args: &Args,
        allocators: &[Factory],
        recorded: Option<&'a Recorded>,
        folder: &Path,
        written: &mut Vec<PathBuf>,
    ) -> anyhow::Result<Self> {
        args.workload.with_plan(allocators, |plan, inputs| {
            recorded.map_or(Ok(()), |it| it.ensure_spared(folder, plan.allocators))?;
            let outcome = plan.run(&inputs)?;
            let status = report_failures(&outcome);
            report_verification(&outcome);
            recorded.map_or(Ok(()), |it| it.check_against(&outcome.results[0]))?;
            let recorded = recorded.map(|it| &it.results);
            let mut run = Self { recorded, outcome, links: Links::new(), status };
            print(|out| {
                writeln!(out, "{}{}", run.bench().podium(), run.bench().table().trim_end())
            })?;
            run.links = run.bench().extremes(args.explain)?;
            let requests = run.requests(folder);
            write_pages(plan, &inputs, &run.outcome, &requests)?;
            written.extend(requests.into_iter().flat_map(|it| it.pages).map(|(_, path)| path));
            Ok(run)
        })
    }

    fn bench(&self) -> Bench<'_> {
        let results = &self.outcome.results;
        let bench = match self.recorded {
            Some(baseline) => Bench::new(baseline, results),
            None => Bench::new(&results[0], &results[1..]),
        };
        bench.linking(&self.links)
    }

    /// A file holds no allocation, so against one each page shows its allocator alone.
    fn requests(&self, folder: &Path) -> Vec<Request> {
        let baseline = self.recorded.is_none().then_some(0);
        let position = |run: usize| run - usize::from(self.recorded.is_some());
        let requests = self.links.iter().map(|(&row, pages)| Request {
            row,
            baseline,
            pages: pages.iter().map(|(&run, page)| (position(run), folder.join(page))).collect(),
        });
        requests.collect()
    }
}

fn sweep(
    budgets: &[u32],
    args: &mut Args,
    allocators: &[Factory],
    written: &mut Vec<PathBuf>,
) -> anyhow::Result<ExitCode> {
    // A bad budget is refused before any is run.
    budgets.iter().try_for_each(|&registers| args.workload.set_registers(registers))?;
    let mut runs = Vec::new();
    for &registers in budgets {
        let gap = if runs.is_empty() { "" } else { "\n" };
        print(|out| writeln!(out, "{gap}With {registers} registers:"))?;
        args.workload.set_registers(registers)?;
        let folder = args.out.join(budget_folder(registers));
        runs.push(Run::new(args, allocators, None, &folder, written)?);
    }
    let benches: Vec<_> = budgets.iter().copied().zip(runs.iter().map(Run::bench)).collect();
    written.extend(Bench::write_sweep(&benches, &args.out)?);
    let mut statuses = runs.iter().map(|run| run.status);
    Ok(statuses.find(|&status| status != ExitCode::SUCCESS).unwrap_or(ExitCode::SUCCESS))
}
