//! A performance profile (Dolan and Moré, 2002): for each allocator, the share of the shaders in
//! which it is within some margin of the best. Every shader counts alike, however large.

use super::chart::{Chart, Shape};
use super::scale::{LogScale, compact};
use super::series::{Series, Symbol, pixel};
use super::{Area, Drawn, Ticks, frame};
use crate::report::roster::Roster;
use crate::report::table::heading;
use crate::report::warnings::shaders;
use crate::results::{Direction, Metric};

const SHAPE: Shape = Shape { across: 1, width: 470, height: 340 };
/// At how many margins a line is drawn, which bounds the chart's size, and how many marks it has.
const STEPS: usize = 240;
const MARKS: usize = 4;
/// In percent. Smaller margins would stretch the axis over powers of ten that nobody cares about.
const LEAST_MARGIN: f64 = 0.1;

pub(in crate::report) struct Profile {
    metric: Metric,
    /// For each run, by how many percent it is worse than the best in each shader, in rising order.
    /// That is infinite if it failed, or if the best has zero. A run without the metric has none.
    margins: Vec<Vec<f64>>,
}

impl Profile {
    /// `None` unless two runs have the metric, and differ in it.
    pub fn new(roster: &Roster, metric: &Metric) -> Option<Self> {
        let runs = (0..roster.runs.len()).map(|run| Vec::from_iter(roster.values(run, metric)));
        let runs = Vec::from_iter(runs);
        let mut margins = vec![Vec::new(); runs.len()];
        let measured =
            Vec::from_iter((0..runs.len()).filter(|&it| runs[it].iter().any(Option::is_some)));
        let better = match metric.direction() {
            Direction::LowerIsBetter => f64::min,
            Direction::HigherIsBetter => f64::max,
        };
        // A driver's log can have shaders that no allocator was given, and lack others.
        let is_in_all = |&it: &usize| (0..runs.len()).all(|run| roster.rows(run)[it].is_some());
        for shader in (0..roster.names.len()).filter(is_in_all) {
            let Some(best) = runs.iter().filter_map(|run| run[shader]).reduce(better) else {
                continue;
            };
            for &run in &measured {
                margins[run].push(match runs[run][shader] {
                    Some(own) if own == best => 0.0,
                    Some(own) => 100.0 * (own - best).abs() / own.min(best),
                    None => f64::INFINITY,
                });
            }
        }
        margins.iter_mut().for_each(|margins| margins.sort_by(f64::total_cmp));
        let differ = measured.len() > 1 && margins.iter().flatten().any(|&it| it > 0.0);
        differ.then(|| Self { metric: metric.clone(), margins })
    }

    /// In percent of the shaders.
    fn share_within(&self, run: usize, margin: f64) -> f64 {
        let margins = &self.margins[run];
        100.0 * margins.partition_point(|&it| it <= margin) as f64 / margins.len() as f64
    }

    pub fn chart(self, names: &[&str]) -> Chart<'static> {
        let count = shaders(self.margins.iter().map(Vec::len).max().unwrap_or(0));
        let explanation = format!(
            "Of {count}, the share in which an allocator is within a margin of the best. Higher \
             is better. A failure is within none."
        );
        let title = format!("Performance profile of {}", heading(&self.metric));
        let key = Symbol::allocators(names).into_iter().zip(&self.margins);
        let key = key.filter(|it| !it.1.is_empty()).map(|it| it.0);
        let mut chart = Chart::new(&title, &explanation, key, SHAPE);
        chart.panel(move |area| self.draw(area));
        chart
    }

    fn draw(&self, area: &Area) -> Drawn {
        let finite = self.margins.iter().flatten().filter(|it| it.is_finite() && **it > 0.0);
        let scale = LogScale::holding(finite.map(|it| it.max(LEAST_MARGIN)).chain([0.0]));
        let across = Ticks::log(&scale, "Margin over the best allocator (%)");
        let plot = frame(area, across, Ticks::linear(0.0..103.0, "Shaders (%)", 6, compact))?;
        let [low, high] = scale.ends();
        let runs = self.margins.len();
        for run in (0..runs).filter(|&run| !self.margins[run].is_empty()) {
            let point = |step: usize| {
                let position = low + (high - low) * step as f64 / STEPS as f64;
                pixel(area, &plot, (position, self.share_within(run, scale.value(position))))
            };
            let mut corners = vec![point(0)];
            for (x, y) in (1..=STEPS).map(point) {
                corners.extend([(x, corners[corners.len() - 1].1), (x, y)]);
            }
            Series(run).line(area, &corners)?;
            // The marks take turns, so that they show every line where several run together.
            let steps = (0..MARKS).map(|mark| STEPS * (mark * runs + run) / (MARKS * runs));
            steps.map(point).try_for_each(|at| Series(run).mark(area, at))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::{Miss, Provenance, ResultSet, Row};

    fn profile(metric: &Metric, runs: [[Option<u8>; 4]; 2]) -> Option<Profile> {
        let row = |(number, value): (usize, Option<u8>)| Row {
            shader: number.to_string(),
            stage: "FS".into(),
            input_hash: None,
            outcome: value
                .map(|it| vec![(metric.clone(), it.into())])
                .ok_or(Miss::Failed("".into())),
        };
        let set = |values: [_; 4]| {
            ResultSet::new(Provenance::default(), values.into_iter().enumerate().map(row))
        };
        Profile::new(&Roster::new(runs.map(set).iter().collect(), None), metric)
    }

    #[test]
    fn a_failure_or_a_rise_from_zero_is_within_no_margin() {
        let runs = [[Some(10), Some(0), Some(8), Some(5)], [Some(11), Some(3), Some(4), None]];
        let spills = profile(&Metric::Spills, runs).unwrap();
        let shares = |run| [0.0, 10.0, 100.0, 1e9].map(|margin| spills.share_within(run, margin));
        assert_eq!([0, 1].map(shares), [[75.0, 75.0, 100.0, 100.0], [25.0, 50.0, 50.0, 50.0]]);
        let threads = profile(&Metric::Threads, runs).unwrap();
        assert_eq!(threads.margins[0], [0.0, 0.0, 10.0, f64::INFINITY]);
        assert!(profile(&Metric::Inst, [runs[0]; 2]).is_none());
    }
}
