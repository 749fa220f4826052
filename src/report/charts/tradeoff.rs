//! The quality of each allocator's code against the time that it takes.

use plotters::prelude::*;

use super::chart::{Chart, Shape};
use super::scale::{LogScale, compact};
use super::series::{Series, Symbol, pixel};
use super::{Area, Drawn, FAINT, Ticks, frame};
use crate::report::table::title;
use crate::report::totals::Totals;
use crate::results::{Direction, Metric};

const SHAPE: Shape = Shape { across: 1, width: 470, height: 340 };
/// How many times slower than another an allocator can be, before a linear axis hides the quick ones.
const LINEAR_SPAN: f64 = 20.0;

/// One allocator's totals, with times in milliseconds.
struct Point {
    series: Series,
    quality: f64,
    /// A driver's allocation has none.
    time: Option<f64>,
    spread: Option<[f64; 2]>,
}

/// `None` unless two runs have the metric, and one of them a time.
pub(in crate::report) fn tradeoff(
    totals: &Totals,
    metric: &Metric,
    names: &[&str],
) -> Option<Chart<'static>> {
    // A saved problem has only the time of solving.
    let clock =
        [Metric::AllocateNs, Metric::SolveNs].into_iter().find(|it| totals.of(it).is_some())?;
    let point = |run: usize| {
        Some(Point {
            series: Series(run),
            quality: totals.of(metric)?[run]?,
            time: totals.of(&clock)?[run].map(|time| time / 1e6),
            spread: totals.spread(&clock, run).map(|ends| ends.map(|time| time / 1e6)),
        })
    };
    let points = Vec::from_iter((0..names.len()).filter_map(point));
    if points.len() < 2 || points.iter().all(|it| it.time.is_none()) {
        return None;
    }
    let times = match points.iter().any(|it| it.spread.is_some()) {
        true => "Whiskers span the repeated times.",
        false => "Each time was taken once: see --repeat.",
    };
    let explanation = format!("Totals. A grey line joins any that no other beats in both. {times}");
    let key = points.iter().map(|it| (Symbol::Series(it.series), names[it.series.0].to_owned()));
    let title = format!("{} against allocation time", title(metric));
    let (mut chart, metric) = (Chart::new(&title, &explanation, key, SHAPE), metric.clone());
    chart.panel(move |area| draw(&points, &metric, area));
    Some(chart)
}

fn draw(points: &[Point], metric: &Metric, area: &Area) -> Drawn {
    let times =
        || points.iter().flat_map(|it| it.time.into_iter().chain(it.spread.into_iter().flatten()));
    let ([quickest, slowest], scale) = (extremes(times()), LogScale::holding(times()));
    let is_logarithmic = slowest > LINEAR_SPAN * quickest;
    let across = match is_logarithmic {
        true => Ticks::log(&scale, "Allocation time (ms, logarithmic)"),
        false => Ticks::linear(0.0..1.05 * slowest.max(1e-3), "Allocation time (ms)", 7, compact),
    };
    let [low, high] = extremes(points.iter().map(|it| it.quality));
    let (room, title) = (if low == high { 1.0 } else { 0.1 * (high - low) }, title(metric));
    let edges = [across.range.start, across.range.end];
    let plot =
        frame(area, across, Ticks::linear((low - room).max(0.0)..high + room, &title, 7, compact))?;
    let position = |time| if is_logarithmic { scale.position(time) } else { time };
    let at = |time, quality| pixel(area, &plot, (position(time), quality));
    let frontier = frontier(points, metric.direction()).into_iter();
    area.draw(&PathElement::new(Vec::from_iter(frontier.map(|it| at(it.0, it.1))), FAINT))?;
    for &Point { series, quality, time, spread } in points {
        // Without a time, it is a level that the others can be held against.
        let Some(time) = time else {
            let ends = edges.map(|end| pixel(area, &plot, (end, quality)));
            series.line(area, &ends).and_then(|()| series.mark(area, ends[0]))?;
            continue;
        };
        spread.map_or(Ok(()), |ends| series.line(area, &ends.map(|end| at(end, quality))))?;
        series.mark(area, at(time, quality))?;
    }
    Ok(())
}

fn extremes(values: impl Iterator<Item = f64>) -> [f64; 2] {
    values.fold([f64::NAN; 2], |[low, high], value| [low.min(value), high.max(value)])
}

/// The time and quality of each point that is better than all quicker ones, the quickest first.
fn frontier(points: &[Point], direction: Direction) -> Vec<(f64, f64)> {
    let mut timed = Vec::from_iter(points.iter().filter_map(|it| Some((it.time?, it.quality))));
    timed.sort_by(|a, b| a.0.total_cmp(&b.0));
    timed.dedup_by(|slower, kept| match direction {
        Direction::LowerIsBetter => slower.1 >= kept.1,
        Direction::HigherIsBetter => slower.1 <= kept.1,
    });
    timed
}

#[test]
fn the_frontier_leaves_out_what_is_both_slower_and_worse() {
    let points =
        [(Some(3.0), 7.0), (Some(1.0), 9.0), (None, 1.0), (Some(4.0), 8.0), (Some(2.0), 10.0)];
    let points =
        points.map(|(time, quality)| Point { series: Series(0), quality, time, spread: None });
    assert_eq!(frontier(&points, Direction::LowerIsBetter), [(1.0, 9.0), (3.0, 7.0)]);
    assert_eq!(frontier(&points, Direction::HigherIsBetter), [(1.0, 9.0), (2.0, 10.0)]);
}
