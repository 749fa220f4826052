//! The same allocators at several register budgets, or on several targets.

use super::charts;
use super::roster::Roster;
use super::section::{Section, file_of};
use super::table::{Cell, Row, Table, heading};
use super::warnings::shaders;
use super::{Bench, PAGE, budget_folder, run_name};
use crate::results::Metric;

/// A metric's total by budget and allocator.
pub(super) struct Sweep {
    pub metric: Metric,
    pub allocators: Vec<String>,
    /// From the fewest registers to the most.
    pub budgets: Vec<Budget>,
    /// How many shaders the totals are over.
    pub shaders: usize,
}

pub(super) struct Budget {
    pub registers: u32,
    /// For each allocator, unless it compiled nothing.
    pub totals: Vec<Option<f64>>,
}

impl Sweep {
    /// Every total is over the same shaders, so that failing one at a tight budget gains nothing.
    /// A run that compiled none would leave no shader, so it has no say.
    pub fn new(benches: &[(u32, Bench)], metric: &Metric) -> Self {
        let first = benches.first().into_iter().flat_map(|(_, bench)| bench.runs());
        let allocators: Vec<_> = first.map(|run| run_name(run).to_owned()).collect();
        let roster = Roster::new(benches.iter().flat_map(|(_, b)| b.runs()).collect(), None);
        let values = |run| roster.values(run, metric);
        let works = |&run: &usize| values(run).any(|value| value.is_some());
        let mut common = vec![true; roster.names.len()];
        for run in (0..roster.runs.len()).filter(works) {
            common.iter_mut().zip(values(run)).for_each(|(kept, value)| *kept &= value.is_some());
        }
        let shaders = common.iter().filter(|&&kept| kept).count();
        let total = |run| {
            let kept = values(run).zip(&common).filter(|&(_, &kept)| kept).map(|(value, _)| value);
            kept.sum::<Option<f64>>().filter(|_| shaders > 0)
        };
        let budget = |(at, &(registers, _)): (usize, &(u32, Bench))| {
            let runs = at * allocators.len()..(at + 1) * allocators.len();
            Budget { registers, totals: runs.map(total).collect() }
        };
        let mut budgets: Vec<_> = benches.iter().enumerate().map(budget).collect();
        budgets.sort_by_key(|budget| budget.registers);
        Self { metric: metric.clone(), allocators, budgets, shaders }
    }

    fn table(&self) -> Table {
        let row = |Budget { registers, totals }: &Budget| Row {
            link: Some(format!("{}/{PAGE}", budget_folder(*registers))),
            ..Row::of_totals(format!("{registers} registers"), &self.metric, totals)
        };
        let (metric, count) = (heading(&self.metric), shaders(self.shaders));
        let caption = format!("Total {metric}, over the {count} that compiled throughout.");
        Table::new(caption, "Budget", &self.allocators, self.budgets.iter().map(row))
    }
}

/// Spill cost against the budget, and then each plotted metric.
pub(super) fn of_budgets(benches: &[(u32, Bench)], plotted: &[Metric]) -> Section {
    let mut section = Section::new("budgets", "Budgets");
    let others = plotted.iter().filter(|it| **it != Metric::SpillCost);
    let others = others.map(|metric| (file_of("budgets", metric), metric));
    for (file, metric) in [("budgets".to_owned(), &Metric::SpillCost)].into_iter().chain(others) {
        let sweep = Sweep::new(benches, metric);
        let has_totals = sweep.budgets.iter().flat_map(|it| &it.totals).any(Option::is_some);
        if has_totals || *metric == Metric::SpillCost {
            section.tables.push((file.clone(), sweep.table()));
            section.charts.push((file, charts::budgets(sweep)));
        }
    }
    section
}

/// A bench among those of several targets.
pub(crate) struct Machine<'a> {
    /// The target, with its budget if there are several.
    pub label: String,
    /// Its folder, relative to that of them all.
    pub folder: String,
    pub bench: Bench<'a>,
}

/// A table of the machines for each plotted metric, and then each machine's best allocators.
pub(super) fn of_machines(machines: &[Machine], plotted: &[Metric]) -> Vec<Section> {
    // The default baseline depends on the target, so they need not have the same allocators.
    let mut names = Vec::new();
    for name in machines.iter().flat_map(|it| it.bench.runs().map(run_name)) {
        names.extend((!names.contains(&name)).then_some(name));
    }
    let link = |machine: &Machine| Some(format!("{}/{PAGE}", machine.folder));
    let mut overview = Section::new("targets", "Targets");
    let totals = Vec::from_iter(machines.iter().map(|it| it.bench.totals()));
    for metric in plotted.iter().filter(|it| totals.iter().any(|totals| totals.of(it).is_some())) {
        let rows = machines.iter().zip(&totals).map(|(machine, totals)| {
            let own = Row::of_totals(&machine.label, metric, totals.of(metric).unwrap_or_default());
            let mut cells = Vec::from_iter(machine.bench.runs().map(run_name).zip(own.cells));
            let cell = |name: &&str| match cells.iter().position(|it| it.0 == *name) {
                Some(at) => cells.swap_remove(at).1,
                None => Cell::figure("-"),
            };
            Row { label: own.label, link: link(machine), cells: names.iter().map(cell).collect() }
        });
        let caption = format!("Total {}, and the change from the baseline.", heading(metric));
        overview
            .tables
            .push((file_of("targets", metric), Table::new(caption, "Target", &names, rows)));
    }
    let best = |machine: &Machine| {
        let id = format!("best-{}", machine.folder.replace('/', "-"));
        let tables = Vec::from_iter(machine.bench.standings().map(|it| (id.clone(), it)));
        Section { link: link(machine), tables, ..Section::new(&id, &machine.label) }
    };
    [overview].into_iter().chain(machines.iter().map(best)).collect()
}
