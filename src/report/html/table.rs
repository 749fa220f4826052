//! The page's tables, and those of them that hold totals.

use askama::Template;

use crate::report::comparison::{Comparison, MetricChange};
use crate::report::distance::Distance;
use crate::report::effect::Effect;
use crate::report::sweep::{Budget, Sweep};
use crate::report::table::{amount, heading};
use crate::report::warnings::shaders;
use crate::report::{Bench, run_name, signed_percent, standings};
use crate::results::{Direction, Metric};

#[derive(Template)]
#[template(path = "table.html")]
pub(super) struct Table {
    pub caption: String,
    /// The first is that of the rows' labels.
    pub headings: Vec<String>,
    pub rows: Vec<Row>,
}

pub(super) struct Row {
    pub label: String,
    /// Where the label leads, relative to the page.
    pub link: Option<String>,
    pub cells: Vec<Cell>,
}

/// A figure, a change or both.
pub(super) struct Cell {
    pub figure: String,
    pub change: String,
    pub effect: Effect,
    /// Whether no other figure in its row is better, and some are worse.
    pub is_best: bool,
}

impl Row {
    pub fn new(label: impl ToString, cells: impl IntoIterator<Item = Cell>) -> Self {
        Self { label: label.to_string(), link: None, cells: cells.into_iter().collect() }
    }

    /// Each run's total, and its change from the first run's.
    fn of_totals(label: impl ToString, metric: &Metric, totals: &[Option<f64>]) -> Self {
        let sign = if metric.direction() == Direction::LowerIsBetter { 1.0 } else { -1.0 };
        let rivals = || totals.iter().flatten().map(|other| sign * other);
        let is_best = |total: f64| {
            rivals().all(|it| it >= sign * total) && rivals().any(|it| it > sign * total)
        };
        let cell = |(run, &total): (usize, &Option<f64>)| {
            let figure = total.map_or("-".to_owned(), |total| amount(metric, total));
            let change =
                totals[0].zip(total).filter(|_| run > 0).map(|pair| Cell::between(metric, pair));
            Cell {
                figure,
                is_best: total.is_some_and(is_best),
                ..change.unwrap_or_else(|| Cell::figure(""))
            }
        };
        Self::new(label, totals.iter().enumerate().map(cell))
    }
}

impl Cell {
    pub fn figure(figure: impl ToString) -> Self {
        Self {
            figure: figure.to_string(),
            change: String::new(),
            effect: Effect::Unchanged,
            is_best: false,
        }
    }

    pub fn change(change: String, effect: Effect) -> Self {
        Self { figure: String::new(), change, effect, is_best: false }
    }

    pub fn between(metric: &Metric, pair: (f64, f64)) -> Self {
        Self::change(signed_percent(pair), Effect::of(metric, pair))
    }
}

impl Table {
    pub fn new<H: ToString>(
        caption: String,
        first: &str,
        headings: impl IntoIterator<Item = H>,
        rows: impl IntoIterator<Item = Row>,
    ) -> Self {
        let rest = headings.into_iter().map(|heading| heading.to_string());
        let headings = std::iter::once(first.to_owned()).chain(rest).collect();
        Self { caption, headings, rows: rows.into_iter().collect() }
    }

    /// The figures that `bench` prints.
    pub fn of_bench(bench: &Bench) -> Self {
        let (caption, totals) = bench.totals();
        let rows = totals.iter().map(|(metric, row)| Row::of_totals(heading(metric), metric, row));
        let misses = bench.misses().into_iter();
        let rows = rows.chain(
            misses.map(|(name, counts)| Row::new(name, counts.into_iter().map(Cell::figure))),
        );
        Self::new(caption, "Metric", super::printable(bench.runs().map(run_name)), rows)
    }

    pub fn of_standings(bench: &Bench) -> Option<Self> {
        let rows = bench
            .standings()
            .into_iter()
            .map(|(metric, cells)| Row::new(heading(metric), cells.map(Cell::figure)));
        let table = Self::new(standings::CAPTION.to_owned(), "Metric", standings::HEADINGS, rows);
        (!table.rows.is_empty()).then_some(table)
    }

    pub fn of_distance(distance: &Distance, names: &[String]) -> Self {
        let rows =
            distance.rows().map(|(label, row)| Row::new(label, row.iter().map(Cell::figure)));
        Self::new(distance.caption.clone(), "Count", names, rows)
    }

    /// The totals that `report` prints.
    pub fn of_comparison(comparison: &Comparison, names: &[String], changes_only: bool) -> Self {
        let row = |change: &MetricChange| {
            let (metric, (before, after)) = (change.columns.metric(), change.total);
            let mut row = Row::of_totals(heading(metric), metric, &[Some(before), Some(after)]);
            row.cells.extend([change.helped.len(), change.hurt.len()].map(Cell::figure));
            row
        };
        let count = shaders(comparison.pairing.pairs.len());
        let caption = format!("Totals over the {count} that compiled in both runs.");
        let headings = names.iter().map(String::as_str).chain(["Shaders helped", "Shaders hurt"]);
        let metrics = comparison.metrics.iter().filter(|m| !changes_only || m.changed() > 0);
        Self::new(caption, "Metric", headings, metrics.map(row))
    }

    pub fn of_sweep(sweep: &Sweep, names: &[String], link: impl Fn(u32) -> String) -> Self {
        let row = |Budget { registers, costs }: &Budget| Row {
            link: Some(link(*registers)),
            ..Row::of_totals(format!("{registers} registers"), &Metric::SpillCost, costs)
        };
        let caption = "Total spill cost. Each budget leads to a report of its own.".to_owned();
        Self::new(caption, "Budget", names, sweep.budgets.iter().map(row))
    }
}
