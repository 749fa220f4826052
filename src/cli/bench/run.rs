//! One table of `bench`: the allocators on one target at one budget.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::baseline::Recorded;
use crate::cli::flags::Workload;
use crate::cli::{print, report_failures, report_verification};
use crate::explain::{Request, write_pages};
use crate::report::{Bench, Links};
use crate::results::{Column, Metric, ResultSet};
use crate::runner::{Named, Outcome};

/// What is run on one target.
pub struct Setup {
    pub workload: Workload,
    /// The baseline first, unless that is recorded.
    pub allocators: Vec<Named>,
    pub recorded: Option<Recorded>,
}

pub struct Run<'a> {
    recorded: Option<&'a ResultSet>,
    outcome: Outcome,
    links: Links,
    pub status: ExitCode,
}

impl<'a> Run<'a> {
    /// Runs the workload, prints its table and writes the first `explained` of each ranking's
    /// explanations below `folder`.
    pub fn new(
        setup: &'a Setup,
        registers: Option<u32>,
        explained: usize,
        folder: &Path,
        written: &mut Vec<PathBuf>,
    ) -> anyhow::Result<Self> {
        let (workload, recorded) =
            (setup.workload.with_registers(registers)?, setup.recorded.as_ref());
        workload.with_plan(&setup.allocators, |plan, inputs| {
            recorded.map_or(Ok(()), |it| it.ensure_spared(folder, plan.allocators))?;
            let outcome = plan.run(&inputs)?;
            let status = report_failures(&outcome);
            report_verification(&outcome);
            recorded.map_or(Ok(()), |it| it.check_against(&outcome.results[0]))?;
            let recorded = recorded.map(|it| &it.results);
            let mut run = Self { recorded, outcome, links: Links::new(), status };
            print(|out| write!(out, "{}", run.bench().text(io::stdout().is_terminal())))?;
            run.links = run.bench().extremes(explained)?;
            let requests = run.requests(folder);
            write_pages(plan, &inputs, &run.outcome, &requests)?;
            written.extend(requests.into_iter().flat_map(|it| it.pages).map(|(_, path)| path));
            Ok(run)
        })
    }

    pub fn bench(&self) -> Bench<'_> {
        let results = &self.outcome.results;
        let bench = match self.recorded {
            Some(baseline) => Bench::new(baseline, results),
            None => Bench::new(&results[0], &results[1..]),
        };
        bench.linking(&self.links)
    }

    /// Those that were measured, once for each allocator.
    pub fn metrics(&self) -> impl Iterator<Item = &Metric> {
        self.outcome.results.iter().flat_map(ResultSet::columns).map(Column::metric)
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
