//! `rabench bench`: several allocators against a baseline.

mod axes;
mod baseline;
mod run;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use rabench_allocators::Registry;

use self::axes::{Axes, distinct};
use self::baseline::Recorded;
use self::run::{Run, Setup};
use super::flags::{Workload, resolve_all, with_first};
use super::gate::json_files;
use super::{print, remark};
use crate::driver;
use crate::report::{Machine, PAGE, budget_folder, manifest, write_machines, write_sweep};
use crate::results::Metric;
use crate::targets::Target;

/// Those of them that a run has are plotted, unless the user names others.
const PLOTTED: [Metric; 2] = [Metric::Runtime, Metric::Inst];

#[derive(clap::Args)]
#[command(mut_arg("target", Axes::widen_target), mut_arg("registers", Axes::widen_registers))]
pub struct Args {
    /// The allocators to compare, each [NAME=]ALLOCATOR[:OPTION=VALUE|VALUE,...] or, last, [NAME=]exec:COMMAND; may be repeated [default: all but those on request]
    #[arg(short, long, value_name = "SPEC,...")]
    allocator: Vec<String>,
    /// The allocator that the others are compared with, or a file of results such as a driver's log [default: driver where every shader has one, or else lcra-classic]
    #[arg(short, long, value_name = "SPEC|FILE")]
    baseline: Option<String>,
    // Before the workload, which takes the flags' values away.
    #[command(flatten)]
    axes: Axes,
    #[command(flatten)]
    workload: Workload,
    /// Write the results, reports and charts into this folder
    #[arg(short, long, value_name = "FOLDER", default_value = "reports/latest")]
    out: PathBuf,
    /// Write a page that explains each of the first N shaders in the lists of the worst and best
    #[arg(long, value_name = "N", default_value_t = 10)]
    explain: usize,
    /// The metrics to plot against time, over shaders and against the budget [default: runtime,inst]
    #[arg(long, value_name = "METRIC,...", value_delimiter = ',')]
    plot: Vec<String>,
}

pub fn run(args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let targets = several(&args.axes.targets);
    // Whatever can be refused is, before anything runs.
    let setups = targets.iter().map(|&target| match target {
        Some(name) => args.setup(target, registry).with_context(|| format!("on {name}")),
        None => args.setup(None, registry),
    });
    let setups = setups.collect::<anyhow::Result<Vec<_>>>()?;
    let mut report = Report { args: &args, plotted: args.plotted(), written: Vec::new() };
    let mut runs = Vec::new();
    for (&target, setup) in targets.iter().zip(&setups) {
        report.run_target(target, setup, &mut runs)?;
    }
    let Report { plotted, mut written, .. } = report;
    if targets.len() > 1 {
        let machines = runs.iter().map(|(place, run)| Machine {
            label: place.label(),
            folder: place.folder(),
            bench: run.bench().plotting(&plotted),
        });
        written.extend(write_machines(&Vec::from_iter(machines), &args.out)?);
    }
    manifest::replace(&args.out, &written, setups[0].recorded.as_ref().map(|it| &*it.path))?;
    for file in json_files(&args.out)?.iter().filter(|file| !written.contains(file)) {
        let file = file.display();
        remark(format_args!(
            "warning: {file} is not from this run, but `gate` on its folder reads it"
        ));
    }
    print(|out| writeln!(out, "\nThe report is {}", args.out.join(PAGE).display()))?;
    args.check_plotted(runs.iter().flat_map(|(_, run)| run.metrics()))?;
    let mut statuses = runs.iter().map(|(_, run)| run.status);
    Ok(statuses.find(|&status| status != ExitCode::SUCCESS).unwrap_or(ExitCode::SUCCESS))
}

/// Each of several values. One is the workload's own, and has no folder.
fn several<T>(values: &[T]) -> Vec<Option<&T>> {
    if values.len() > 1 { values.iter().map(Some).collect() } else { vec![None] }
}

impl Args {
    fn setup(&self, target: Option<&Target>, registry: &Registry) -> anyhow::Result<Setup> {
        let mut workload = match target {
            Some(target) => self.workload.for_target(target)?,
            None => self.workload.clone(),
        };
        let baseline = match &self.baseline {
            Some(baseline) => baseline,
            None if driver::is_in(registry) && workload.has_driver()? => driver::NAME,
            None => "lcra-classic",
        };
        let listed = resolve_all(&self.allocator, registry)?;
        let recorded = Recorded::named(baseline, &listed, registry)?;
        let allocators = match recorded {
            Some(_) => listed,
            None => with_first(baseline, listed, registry)?,
        };
        let is_single = target.is_none() && self.axes.budgets.len() < 2;
        ensure!(
            recorded.is_none() || is_single,
            "a file is the baseline for one budget on one target, not for several"
        );
        workload.settle(&allocators)?;
        self.axes.budgets.iter().try_for_each(|&it| workload.with_registers(Some(it)).map(drop))?;
        Ok(Setup { workload, allocators, recorded })
    }

    fn plotted(&self) -> Vec<Metric> {
        match self.plot.is_empty() {
            true => PLOTTED.to_vec(),
            false => distinct(self.plot.iter().map(|name| Metric::named(name)), Metric::clone),
        }
    }

    /// Only a run shows which metrics its target has. By then its results are worth keeping, so this
    /// comes last.
    fn check_plotted<'a>(&self, measured: impl Iterator<Item = &'a Metric>) -> anyhow::Result<()> {
        let measured = distinct(measured, |&it| it);
        match self.plot.iter().find(|name| !measured.contains(&&Metric::named(name))) {
            Some(name) if !measured.is_empty() => {
                let names = Vec::from_iter(measured.iter().map(|it| it.name())).join(", ");
                bail!("--plot: the results have no metric {name:?}; they have {names}")
            }
            _ => Ok(()),
        }
    }
}

/// Which of several targets and of several budgets a run has.
#[derive(Clone, Copy)]
struct Place<'a> {
    target: Option<&'a Target>,
    registers: Option<u32>,
}

impl Place<'_> {
    fn label(self) -> String {
        match (self.target, self.registers) {
            (Some(target), Some(registers)) => format!("{target} with {registers} registers"),
            (target, _) => target.map(Target::to_string).unwrap_or_default(),
        }
    }

    /// The line above its table, if there are other tables.
    fn heading(self) -> Option<String> {
        match self.target {
            Some(_) => Some(format!("On {}:", self.label())),
            None => self.registers.map(|registers| format!("With {registers} registers:")),
        }
    }

    /// Relative to `--out`, as a link has it.
    fn folder(self) -> String {
        let parts = [self.target.map(Target::to_string), self.registers.map(budget_folder)];
        Vec::from_iter(parts.into_iter().flatten()).join("/")
    }

    fn path(self, out: &Path) -> PathBuf {
        out.join(self.folder())
    }
}

/// The folder of reports, while it is being filled.
struct Report<'a> {
    args: &'a Args,
    plotted: Vec<Metric>,
    written: Vec<PathBuf>,
}

impl<'a> Report<'a> {
    /// Adds a run for each budget to `runs`, and writes the target's folder.
    fn run_target(
        &mut self,
        target: Option<&'a Target>,
        setup: &'a Setup,
        runs: &mut Vec<(Place<'a>, Run<'a>)>,
    ) -> anyhow::Result<()> {
        let (Args { axes, out, explain, .. }, earlier) = (self.args, runs.len());
        for registers in several(&axes.budgets).into_iter().map(Option::<&u32>::copied) {
            let (place, gap) =
                (Place { target, registers }, if runs.is_empty() { "" } else { "\n" });
            if let Some(heading) = place.heading() {
                print(|out| writeln!(out, "{gap}{heading}"))?;
            }
            let run = Run::new(setup, registers, *explain, &place.path(out), &mut self.written)?;
            runs.push((place, run));
        }
        let benches = runs[earlier..].iter().map(|(place, run)| {
            let bench = run.bench().plotting(&self.plotted).below_another(target.is_some());
            (place.registers.unwrap_or_default(), bench)
        });
        let folder = Place { target, registers: None }.path(out);
        self.written.extend(match &Vec::from_iter(benches)[..] {
            [(_, bench)] => bench.write_folder(&folder)?,
            benches => write_sweep(benches, &folder)?,
        });
        Ok(())
    }
}
