//! The table of allocators against a baseline, for a terminal.

use super::distance::Distance;
use super::pairing::Pairing;
use super::warnings::shaders;
use super::{Bench, run_name, signed_percent, standings};
use crate::results::{Direction, Entry, Metric, ResultSet, Unit};
use crate::text::{Printable, aligned};

/// A metric and each run's total.
type Totals<'a> = (&'a Metric, Vec<Option<f64>>);

impl Bench<'_> {
    /// Each metric's total for each allocator, and its change from the baseline's. The totals are
    /// over the shaders that every allocator compiled, so that failing a hard one gains nothing.
    /// The distance from the limit follows.
    pub fn table(&self) -> String {
        let (caption, lines) = self.total_lines();
        let mut text = format!("{caption}\n\n{}", aligned(&lines));
        if let Some(distance) = Distance::new(self) {
            let lines = aligned(&self.distance_lines(&distance));
            text += &format!("\n{}. {}\n\n{lines}", Distance::HEADING, distance.caption);
        }
        text
    }

    /// The [standings](Self::standings) and an empty line, unless there are none.
    /// No line begins with a metric's name, since scripts find the totals by that.
    pub(crate) fn podium(&self) -> String {
        let line =
            |label: String, cells: [String; 6]| Vec::from_iter([label].into_iter().chain(cells));
        let mut lines = vec![line(String::new(), standings::HEADINGS.map(String::from))];
        lines.extend(
            self.standings()
                .into_iter()
                .map(|(metric, cells)| line(format!("by {}", heading(metric)), cells)),
        );
        match lines.len() {
            1 => String::new(),
            _ => format!("{}\n\n{}\n", standings::CAPTION, aligned(&lines)),
        }
    }

    /// A caption, then the names and the totals as [lines](Self::line).
    pub(super) fn total_lines(&self) -> (String, Vec<Vec<String>>) {
        let (caption, totals) = self.totals();
        let mut lines = vec![self.names()];
        for (metric, totals) in totals {
            lines.push(self.line(&heading(metric), |at, _| {
                let change = totals[0].zip(totals[at]).filter(|_| at > 0).map(signed_percent);
                let total = totals[at].map_or("-".to_owned(), |total| amount(metric, total));
                (total, change.unwrap_or_default())
            }));
        }
        for (heading, counts) in self.misses() {
            lines.push(self.line(heading, |at, _| (counts[at].to_string(), String::new())));
        }
        (caption, lines)
    }

    pub(super) fn distance_lines(&self, distance: &Distance) -> Vec<Vec<String>> {
        let line = |(label, figures): (_, Vec<String>)| {
            self.line(label, |at, _| (figures[at].clone(), String::new()))
        };
        std::iter::once(self.names()).chain(distance.rows().map(line)).collect()
    }

    fn names(&self) -> Vec<String> {
        self.line("", |_, run| (Printable(run_name(run)).to_string(), String::new()))
    }

    /// How many shaders failed in each run, and how many were skipped if any were.
    pub(super) fn misses(&self) -> Vec<(&'static str, Vec<usize>)> {
        let failed = self.runs().map(|run| run.failures().count()).collect();
        let skipped: Vec<_> = self.runs().map(|run| run.skipped().count()).collect();
        let skipped =
            skipped.iter().any(|&count| count > 0).then_some(("skipped shaders", skipped));
        std::iter::once(("failed shaders", failed)).chain(skipped).collect()
    }

    /// A sentence that says what the totals are over, and the totals.
    pub(super) fn totals(&self) -> (String, Vec<Totals<'_>>) {
        let rows = self.common_rows();
        // A driver's log lacks much that is measured here, by which the allocators still compare.
        let sources = if self.baseline.file_name.is_some() { 2 } else { 1 };
        let mut totals: Vec<Totals> = Vec::new();
        for (source, source_rows) in self.runs().zip(&rows).take(sources) {
            for measured in source.columns().iter().filter(|it| !it.metric().is_auxiliary()) {
                let total = |(run, own): (&ResultSet, &Vec<usize>)| {
                    let column = run.column(measured.metric())?;
                    // A program that never ends has no dynamic counts, whatever the allocator.
                    let has_value = |&(_, &row): &(_, &usize)| measured.get(row).is_some();
                    let mut rows = own.iter().zip(source_rows).filter(has_value);
                    rows.try_fold(0.0, |sum, (&row, _)| Some(sum + column.get(row)?))
                };
                if totals.iter().all(|(metric, _)| *metric != measured.metric()) {
                    totals.push((measured.metric(), self.runs().zip(&rows).map(total).collect()));
                }
            }
        }
        let caption = format!(
            "Totals over the {} that {} compiled, and the change from {}.",
            shaders(rows[0].len()),
            if self.runs().all(compiled_any) {
                "every allocator"
            } else {
                "the working allocators"
            },
            Printable(run_name(self.baseline)),
        );
        (caption, totals)
    }

    /// A heading, then a figure and its change for each run.
    fn line(
        &self,
        heading: &str,
        cells: impl Fn(usize, &ResultSet) -> (String, String),
    ) -> Vec<String> {
        let cells = self.runs().enumerate().flat_map(|(at, run)| <[_; 2]>::from(cells(at, run)));
        std::iter::once(heading.to_owned()).chain(cells).collect()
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

pub(super) fn heading(metric: &Metric) -> String {
    let label = metric.label();
    match (metric.unit(), metric.direction()) {
        _ if *metric == Metric::Runtime => format!("{label} (estimate)"),
        (Unit::Nanoseconds, _) => format!("{} (ms)", label.trim_end_matches("_ns")),
        (Unit::Bytes, _) => format!("{label} (bytes)"),
        (_, Direction::HigherIsBetter) => format!("{label} (more is better)"),
        _ => label.to_owned(),
    }
}

pub(super) fn amount(metric: &Metric, total: f64) -> String {
    match metric.unit() {
        Unit::Nanoseconds => format!("{:.2}", total / 1e6),
        Unit::Cycles => format!("{total:.1}"),
        Unit::Count | Unit::Bytes => format!("{total:.0}"),
    }
}
