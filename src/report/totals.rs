//! The table of allocators against a baseline.

use super::effect::Effect;
use super::pairing::Pairing;
use super::table::{Cell, Row, Table, amount, heading};
use super::warnings::shaders;
use super::{Bench, Comparison, run_name};
use crate::results::{Entry, Metric, ResultSet};

/// The runs' totals over the shaders that every allocator compiled, so that failing a hard one
/// gains nothing.
pub(super) struct Totals<'a> {
    pub shaders: usize,
    /// Each metric, and each run's total.
    metrics: Vec<(&'a Metric, Vec<Option<f64>>)>,
}

impl Totals<'_> {
    pub fn of(&self, metric: &Metric) -> Option<&[Option<f64>]> {
        self.metrics.iter().find(|it| it.0 == metric).map(|it| &*it.1)
    }

    /// The least and the most that a run's time came to, if it was taken repeatedly.
    pub fn spread(&self, metric: &Metric, run: usize) -> Option<[f64; 2]> {
        let [least, most] = metric.spread()?;
        Some([self.of(&least)?[run]?, self.of(&most)?[run]?])
    }
}

impl<'a> Bench<'a> {
    /// Each metric's total for each allocator, and its change from the baseline's. A change
    /// is marked as unclear or untested where one of `comparisons` finds it so.
    pub(super) fn table(&self, comparisons: &[Comparison]) -> Table {
        let (totals, mut rows) = (self.totals(), Vec::new());
        for (metric, each) in totals.metrics.iter().filter(|it| !it.0.is_auxiliary()) {
            let mut row = Row::of_totals(heading(metric), metric, each);
            for (cell, comparison) in row.cells[1..].iter_mut().zip(comparisons) {
                let change = comparison.metrics.iter().find(|it| it.columns.metric() == *metric);
                let effect = change.map(|change| Effect::of_total(comparison, change));
                if let Some(doubt @ (Effect::Unclear | Effect::Untested)) = effect {
                    cell.effect = doubt;
                }
            }
            rows.push(row);
            let spreads = Vec::from_iter((0..each.len()).map(|run| totals.spread(metric, run)));
            if spreads.iter().any(Option::is_some) {
                let range = |ends: [f64; 2]| ends.map(|end| amount(metric, end)).join(" to ");
                let cells = spreads.iter().map(|it| Cell::figure(it.map_or("-".into(), range)));
                rows.push(Row::new(format!("spread of {}", heading(metric)), cells));
            }
        }
        let misses = self.misses().into_iter();
        rows.extend(misses.map(|(name, counts)| Row::new(name, counts.iter().map(Cell::figure))));
        let all = self.runs().all(compiled_any);
        let caption = format!(
            "Totals over the {} that {} compiled, and the change from {}.",
            shaders(totals.shaders),
            if all { "every allocator" } else { "the working allocators" },
            run_name(self.baseline),
        );
        Table::new(caption, "Metric", self.runs().map(run_name), rows)
    }

    /// How many shaders failed in each run, and how many were skipped if any were.
    fn misses(&self) -> Vec<(&'static str, Vec<usize>)> {
        let failed = self.runs().map(|run| run.failures().count()).collect();
        let skipped: Vec<_> = self.runs().map(|run| run.skipped().count()).collect();
        let skipped =
            skipped.iter().any(|&count| count > 0).then_some(("skipped shaders", skipped));
        std::iter::once(("failed shaders", failed)).chain(skipped).collect()
    }

    pub(super) fn totals(&self) -> Totals<'a> {
        let rows = self.common_rows();
        let mut totals = Totals { shaders: rows[0].len(), metrics: Vec::new() };
        // A driver's allocation or log lacks some of what is measured here, by which the allocators
        // still compare.
        for (source, source_rows) in self.runs().zip(&rows).take(2) {
            for measured in source.columns() {
                let total = |(run, own): (&ResultSet, &Vec<usize>)| {
                    let column = run.column(measured.metric())?;
                    // A program that never ends has no dynamic counts, whatever the allocator.
                    let has_value = |&(_, &row): &(_, &usize)| measured.get(row).is_some();
                    let mut rows = own.iter().zip(source_rows).filter(has_value);
                    rows.try_fold(0.0, |sum, (&row, _)| Some(sum + column.get(row)?))
                };
                if totals.of(measured.metric()).is_none() {
                    let each = self.runs().zip(&rows).map(total).collect();
                    totals.metrics.push((measured.metric(), each));
                }
            }
        }
        totals
    }

    /// For each run, its rows for the shaders that all compiled. A run that compiled nothing would
    /// empty the table, so it has no say.
    pub(super) fn common_rows(&self) -> Vec<Vec<usize>> {
        let pairings: Vec<_> = self.runs().map(|run| Pairing::new(self.baseline, run)).collect();
        let mut compiled_by = vec![0; self.baseline.entries().len()];
        for pair in pairings.iter().flat_map(|pairing| &pairing.pairs) {
            compiled_by[pair.before] += 1;
        }
        let working = self.runs().filter(|run| compiled_any(run)).count();
        let common = |pairing: &Pairing| {
            let pairs = pairing.pairs.iter().filter(|pair| compiled_by[pair.before] == working);
            pairs.map(|pair| pair.after).collect()
        };
        pairings.iter().map(common).collect()
    }
}

fn compiled_any(run: &ResultSet) -> bool {
    run.entries().iter().any(Entry::is_compiled)
}
