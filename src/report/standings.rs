//! Which allocator is best by each main metric, by how much, and where that comes from.

use std::collections::BTreeMap;

use super::comparison::MIN_SAMPLE;
use super::statistics::Interval;
use super::warnings::shaders;
use super::{Bench, is_same_total, run_name, signed_percent};
use crate::results::{Direction, Metric};
use crate::text::Printable;

static MAIN: [Metric; 6] = [
    Metric::Runtime,
    Metric::Inst,
    Metric::Tuples,
    Metric::Clauses,
    Metric::SpillCost,
    Metric::Threads,
];

pub(super) const CAPTION: &str =
    "The best allocator by each main metric, and its margin over the next.";
pub(super) const HEADINGS: [&str; 6] =
    ["best", "next", "in sum", "geometric mean", "tied with the best", "most of the margin"];

/// One run's value for each shader that all have.
struct Entrant<'a> {
    name: &'a str,
    values: Vec<f64>,
    total: f64,
}

impl Entrant<'_> {
    /// Each shader's value here and in `best`.
    fn against(&self, best: &Self) -> Vec<(f64, f64)> {
        self.values.iter().copied().zip(best.values.iter().copied()).collect()
    }

    /// Whether other shaders could well put it ahead of `best`, or too few differ to tell.
    fn is_tied_with(&self, best: &Self) -> bool {
        let pairs = self.against(best);
        is_same_total(self.total, best.total)
            || pairs.iter().filter(|(own, other)| own != other).count() < MIN_SAMPLE
            || Interval::of_total(&pairs).spans_zero()
    }
}

impl Bench<'_> {
    /// A cell for each of [`HEADINGS`], for each main metric in which the totals differ.
    pub(super) fn standings(&self) -> Vec<(&'static Metric, [String; 6])> {
        let rows = self.common_rows();
        let names =
            Vec::from_iter(rows[0].iter().map(|&row| &*self.baseline.entries()[row].shader));
        let standing = |metric: &Metric| {
            // A run that compiled nothing has no rows, and so no place.
            let working = self.runs().zip(&rows).filter(|(_, own)| own.len() == names.len());
            let mut entrants = Vec::from_iter(working.filter_map(|(run, own)| {
                let column = run.column(metric)?;
                let values: Vec<_> =
                    own.iter().map(|&row| column.get(row)).collect::<Option<_>>()?;
                Some(Entrant { name: run_name(run), total: values.iter().sum(), values })
            }));
            let sign = if metric.direction() == Direction::LowerIsBetter { 1.0 } else { -1.0 };
            entrants.sort_by(|a, b| (sign * a.total).total_cmp(&(sign * b.total)));
            let (best, others) = entrants.split_first()?;
            let (next, last) = (others.first()?, others.last()?);
            let tied = others.iter().filter(|it| it.is_tied_with(best)).map(|it| it.name);
            let pairs = next.against(best);
            let cells = [
                best.name.to_owned(),
                next.name.to_owned(),
                signed_percent((next.total, best.total)),
                geometric_mean(&pairs).map_or("-".to_owned(), |ratio| signed_percent((1.0, ratio))),
                Vec::from_iter(tied).join(", "),
                source(&names, &pairs).unwrap_or_default(),
            ];
            (!is_same_total(last.total, best.total))
                .then(|| cells.map(|it| Printable(&it).to_string()))
        };
        MAIN.iter().filter_map(|metric| Some((metric, standing(metric)?))).collect()
    }
}

/// Of the shaders' ratios. There is none if a value rises from zero or falls to it.
fn geometric_mean(pairs: &[(f64, f64)]) -> Option<f64> {
    let logarithms = Vec::from_iter(
        pairs.iter().filter(|&&it| it != (0.0, 0.0)).map(|(from, to)| (to / from).ln()),
    );
    let mean = logarithms.iter().sum::<f64>() / logarithms.len() as f64;
    mean.is_finite().then(|| mean.exp())
}

/// The few shaders, or the one application, that give over half of the changes in the total's direction.
fn source(names: &[&str], pairs: &[(f64, f64)]) -> Option<String> {
    let (from, to) = pairs.iter().fold((0.0, 0.0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
    if is_same_total(from, to) {
        return None;
    }
    let gains = pairs.iter().map(|it| ((it.1 - it.0) * (to - from).signum()).max(0.0));
    let mut gains = Vec::from_iter(gains.zip(names));
    gains.sort_by(|a, b| b.0.total_cmp(&a.0));
    let half = gains.iter().map(|it| it.0).sum::<f64>() / 2.0;
    let are_most = |&count: &usize| gains.iter().take(count).map(|it| it.0).sum::<f64>() > half;
    match (1..MIN_SAMPLE).find(are_most) {
        Some(1) => return Some((*gains[0].1).to_owned()),
        Some(count) => return Some(shaders(count)),
        None => {}
    }
    let mut applications = BTreeMap::<_, f64>::new();
    for (gain, name) in gains {
        *applications.entry(name.split_once('/').map(|(folder, _)| folder)).or_default() += gain;
    }
    let (folder, _) = applications.iter().find(|it| applications.len() > 1 && *it.1 > half)?;
    Some(format!("{}/", (*folder)?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::{Provenance, ResultSet, Row};

    /// The first eight shaders are one application's, and the others another's.
    fn run(allocator: &str, count: impl Fn(u32) -> u32) -> ResultSet {
        let row = |number| Row {
            shader: format!("app{}/{number}", number / 8),
            stage: "FS".to_owned(),
            input_hash: None,
            outcome: Ok(vec![(Metric::Inst, count(number).into()), (Metric::Threads, 2.0)]),
        };
        let provenance = Provenance { allocator: allocator.to_owned(), ..Provenance::default() };
        ResultSet::new(provenance, (0..16).map(row))
    }

    fn standing(others: &[ResultSet]) -> [String; 6] {
        let baseline = run("base", |_| 100);
        let [(metric, cells)] = &Bench::new(&baseline, others).standings()[..] else {
            panic!("only instructions differ")
        };
        assert_eq!(**metric, Metric::Inst);
        cells.clone()
    }

    #[test]
    fn the_best_is_measured_against_the_next_and_not_the_baseline() {
        let others = [run("good", |_| 80), run("best", |_| 60)];
        assert_eq!(standing(&others), ["best", "good", "-25.00%", "-25.00%", "", ""]);
    }

    #[test]
    fn a_lead_in_one_shader_is_a_tie_and_names_it() {
        let cells = standing(&[run("new", |number| if number == 3 { 20 } else { 100 })]);
        assert_eq!(cells, ["new", "base", "-5.00%", "-9.57%", "base", "app0/3"]);
    }

    #[test]
    fn a_margin_from_one_application_names_it() {
        let cells = standing(&[run("new", |number| if number < 8 { 99 } else { 90 })]);
        assert_eq!(cells[4..], ["", "app1/"]);
    }
}
