//! Which allocator is best by each main metric, by how much, and where that comes from.

use super::comparison::MIN_SAMPLE;
use super::effect::{Effect, overlap};
use super::margin::Margin;
use super::statistics::Interval;
use super::table::{Cell, Row, Table, heading};
use super::{Bench, is_same_total, run_name, signed_percent};
use crate::results::{Direction, Metric};

static MAIN: [Metric; 7] = [
    Metric::Runtime,
    Metric::Inst,
    Metric::Tuples,
    Metric::Clauses,
    Metric::SpillCost,
    Metric::Threads,
    Metric::AllocateNs,
];

/// One run's value for each shader that all have.
struct Entrant<'a> {
    /// Its position among the runs.
    run: usize,
    name: &'a str,
    values: Vec<f64>,
    total: f64,
    /// The least and the most that the total of a time came to.
    spread: Option<[f64; 2]>,
}

impl Entrant<'_> {
    /// Each shader's value here and in `best`.
    fn against(&self, best: &Self) -> Vec<(f64, f64)> {
        self.values.iter().copied().zip(best.values.iter().copied()).collect()
    }

    /// Whether other shaders could well put it ahead of `best`, or too few differ to tell.
    fn is_tied_with(&self, best: &Self) -> bool {
        let pairs = self.against(best);
        pairs.iter().filter(|(own, other)| own != other).count() < MIN_SAMPLE
            || self.spread.zip(best.spread).is_some_and(overlap)
            || Interval::of_total(&pairs).spans_zero()
    }
}

impl<'a> Bench<'a> {
    /// A row for each main metric in which the totals differ, if there is one.
    pub(super) fn standings(&self) -> Option<Table> {
        let rows = self.common_rows();
        let names = || rows[0].iter().map(|&row| &*self.baseline.entries()[row].shader);
        let standing = |metric: &Metric| {
            let entrants = self.entrants(metric, &rows)?;
            let equals = entrants.partition_point(|it| is_same_total(entrants[0].total, it.total));
            let (winners, others) = entrants.split_at(equals);
            let (best, next) = (winners.first()?, others.first()?);
            let tied = others.iter().filter(|it| it.is_tied_with(best)).map(|it| it.name);
            let margin = Margin(names().zip(next.against(best)).collect());
            let cells = [
                Cell::figure(Vec::from_iter(winners.iter().map(|it| it.name)).join(", ")),
                Cell::figure(next.name),
                Cell::change(signed_percent((next.total, best.total)), Effect::Unchanged),
                margin.geometric_mean(),
                Cell::figure(Vec::from_iter(tied).join(", ")),
                Cell::figure(margin.source().unwrap_or_default()),
            ];
            // Scripts find a metric's totals by the line that starts with its name.
            Some(Row::new(format!("by {}", heading(metric)), cells))
        };
        let caption = "The best allocator by each main metric, and its margin over the next.";
        let headings = [
            "best",
            "next",
            "in sum",
            "geometric mean",
            "tied with the best",
            "most of the margin",
        ];
        let table = Table::new(caption, "Metric", headings, MAIN.iter().filter_map(standing));
        (!table.rows.is_empty()).then(|| table.with_text_in(&[0, 1, 4, 5]))
    }

    /// The positions of the runs that have a place, best first, by the first metric of the standings.
    pub(super) fn ranking(&self) -> Vec<usize> {
        let rows = self.common_rows();
        let entrants = MAIN.iter().find_map(|metric| self.entrants(metric, &rows));
        entrants.iter().flatten().map(|it| it.run).collect()
    }

    /// The best first, unless all have the same total.
    fn entrants(&self, metric: &Metric, rows: &[Vec<usize>]) -> Option<Vec<Entrant<'a>>> {
        // A run that compiled nothing has no rows, and so no place.
        let working =
            self.runs().zip(rows).enumerate().filter(|(_, it)| it.1.len() == rows[0].len());
        let mut entrants = Vec::from_iter(working.filter_map(|(run, (set, own))| {
            let values = |metric: &Metric| -> Option<Vec<_>> {
                let column = set.column(metric)?;
                own.iter().map(|&row| column.get(row)).collect()
            };
            let total = |metric: &Metric| Some(values(metric)?.iter().sum());
            let spread = match metric.spread() {
                // A time that was taken once decides nothing.
                Some([least, most]) => Some([total(&least)?, total(&most)?]),
                None => None,
            };
            let (name, values) = (run_name(set), values(metric)?);
            Some(Entrant { run, name, total: values.iter().sum(), values, spread })
        }));
        let sign = if metric.direction() == Direction::LowerIsBetter { 1.0 } else { -1.0 };
        entrants.sort_by(|a, b| (sign * a.total).total_cmp(&(sign * b.total)));
        (!is_same_total(entrants.first()?.total, entrants.last()?.total)).then_some(entrants)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::{Provenance, ResultSet, Row};

    /// The first eight shaders are one application's, and the others another's.
    fn run(allocator: &str, count: impl Fn(u32) -> u32) -> ResultSet {
        let row = |number| Row {
            shader: format!("all/app{}/{number}", number / 8),
            stage: "FS".to_owned(),
            input_hash: None,
            outcome: Ok(vec![(Metric::Inst, count(number).into()), (Metric::Threads, 2.0)]),
        };
        let provenance = Provenance { allocator: allocator.to_owned(), ..Provenance::default() };
        ResultSet::new(provenance, (0..16).map(row))
    }

    fn only_row(bench: Bench, label: &str) -> Vec<String> {
        let [row] = &bench.standings().unwrap().rows[..] else { panic!("one metric differs") };
        assert_eq!(row.label, label);
        row.cells.iter().map(|cell| cell.figure.clone() + &cell.change).collect()
    }

    fn standing(others: &[ResultSet]) -> Vec<String> {
        only_row(Bench::new(&run("base", |_| 100), others), "by instructions")
    }

    #[test]
    fn times_count_only_if_repeated_and_are_tied_if_their_spreads_overlap() {
        let timed = |allocator: &str, times: &[f64]| {
            let metrics = [Metric::AllocateNs, Metric::AllocateMinNs, Metric::AllocateMaxNs];
            let row = |number: u32| Row {
                shader: number.to_string(),
                stage: "FS".to_owned(),
                input_hash: None,
                outcome: Ok(metrics.iter().cloned().zip(times.iter().copied()).collect()),
            };
            let provenance = Provenance { allocator: allocator.into(), ..Provenance::default() };
            ResultSet::new(provenance, (0..16).map(row))
        };
        assert!(Bench::new(&timed("a", &[10.0]), &[timed("b", &[20.0])]).standings().is_none());
        let best = timed("best", &[10.0, 9.0, 12.0]);
        let others = [timed("near", &[13.0, 11.0, 14.0]), timed("far", &[14.0, 13.0, 15.0])];
        assert_eq!(only_row(Bench::new(&best, &others), "by allocate (ms)")[4], "near");
    }

    #[test]
    fn the_best_is_measured_against_the_next_and_not_the_baseline() {
        let others = [run("good", |_| 80), run("best", |_| 60)];
        assert_eq!(standing(&others), ["best", "good", "-25.00%", "-25.00%", "", ""]);
    }

    #[test]
    fn equal_totals_share_the_first_place() {
        let others = [run("one", |_| 80), run("other", |_| 80)];
        assert_eq!(standing(&others)[..3], ["one, other", "base", "-20.00%"]);
    }

    #[test]
    fn a_lead_in_one_shader_is_a_tie_and_names_it() {
        let cells = standing(&[run("new", |number| if number == 3 { 20 } else { 100 })]);
        assert_eq!(cells, ["new", "base", "-5.00%", "-9.57%", "base", "all/app0/3"]);
    }

    #[test]
    fn a_margin_from_one_application_names_it() {
        let cells = standing(&[run("new", |number| if number < 8 { 99 } else { 90 })]);
        assert_eq!(cells[4..], ["", "all/app1/"]);
    }
}
