//! A dot for each shader on logarithmic axes: before against after, and time against size.

use std::collections::BTreeSet;

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::chart::{Chart, Shape};
use super::scale::LogScale;
use super::series::Symbol;
use super::{Area, Drawn, FAINT, HELPED, HURT, INK, MARGIN, Plot, Ticks};
use super::{font, frame, shortened};
use crate::report::comparison::{Comparison, MetricChange};
use crate::report::roster::Roster;
use crate::results::Metric;

const SHAPE: Shape = Shape { across: 3, width: 360, height: 330 };
const CAPTION_HEIGHT: u32 = 28;
/// The side of a square, in pixels, that gets at most one dot of a colour. It bounds a chart's
/// size, and unlike sampling it keeps every outlier.
const CELL: i32 = 4;

/// A panel for each metric. The runs' names title the axes.
pub(in crate::report) fn before_after<'a>(
    comparison: &'a Comparison,
    metrics: &[&'a MetricChange],
    [before, after]: [&'a str; 2],
) -> Chart<'a> {
    let explanation = "A dot for each shader, on logarithmic axes. Grey dots, on the diagonal, \
                       did not change.";
    let title = format!("Each shader with {before} and with {after}");
    let mut chart = Chart::new(&title, explanation, Symbol::effects(), SHAPE);
    for &metric in metrics {
        chart.panel(move |area| {
            let pairs = comparison.pairing.pairs.iter().filter_map(|pair| metric.columns.get(pair));
            let unchanged: Vec<_> = pairs.filter(|(before, after)| before == after).collect();
            let [helped, hurt] = [&metric.helped, &metric.hurt]
                .map(|changes| changes.iter().map(|c| (c.before, c.after)).collect::<Vec<_>>());
            let all = unchanged.iter().chain(&helped).chain(&hurt);
            let scale = LogScale::holding(all.flat_map(|&(before, after)| [before, after]));
            let titles = [before, after].map(|name| shortened(name, 36));
            let plot = panel(area, metric.columns.label(), [&scale; 2], [&titles[0], &titles[1]])?;
            let ends = [scale.range().start, scale.range().end];
            plot.draw(&PathElement::new(ends.map(|end| (end, end)), FAINT))?;
            [(unchanged, FAINT), (helped, HELPED), (hurt, HURT)]
                .iter()
                .try_for_each(|(points, colour)| dots(&plot, [&scale; 2], points, *colour))
        });
    }
    chart
}

/// A panel for each run that has times, all on the same axes.
pub(in crate::report) fn times(roster: &Roster, names: &[&str]) -> Option<Chart<'static>> {
    let points = |run| {
        let pairs = roster.values(0, &Metric::Inst).zip(roster.values(run, &Metric::AllocateNs));
        pairs.filter_map(|(size, time)| Some((size?, time? / 1e6))).collect::<Vec<_>>()
    };
    let runs = names.iter().enumerate().map(|(run, &name)| (name.to_owned(), points(run)));
    let runs: Vec<_> = runs.filter(|(_, points)| !points.is_empty()).collect();
    runs.first()?;
    let all = || runs.iter().flat_map(|(_, points)| points);
    let sizes = LogScale::holding(all().map(|point| point.0));
    let times = LogScale::holding(all().map(|point| point.1));
    let explanation = "A dot for each shader, on logarithmic axes. Program size is the baseline's \
                       count of instructions, in every panel.";
    let mut chart = Chart::new("Allocation time against program size", explanation, [], SHAPE);
    for (name, points) in runs {
        chart.panel(move |area| {
            let titles = ["Program size (instructions)", "Allocation time (ms)"];
            dots(&panel(area, &name, [&sizes, &times], titles)?, [&sizes, &times], &points, INK)
        });
    }
    Some(chart)
}

fn panel<'a>(
    area: &Area<'a>,
    caption: &str,
    [x, y]: [&LogScale; 2],
    [across, up]: [&str; 2],
) -> Drawn<Plot<'a>> {
    area.draw_text(&shortened(caption, 30), &font(18, HPos::Left), (MARGIN, 18))?;
    frame(&area.margin(CAPTION_HEIGHT, 0, 0, 0), Ticks::log(x, across), Ticks::log(y, up))
}

fn dots(plot: &Plot, [x, y]: [&LogScale; 2], points: &[(f64, f64)], colour: RGBColor) -> Drawn {
    let mut taken = BTreeSet::new();
    for point in points.iter().map(|&(across, up)| (x.position(across), y.position(up))) {
        let pixel = plot.map_coordinate(&point);
        if taken.insert((pixel.0 / CELL, pixel.1 / CELL)) {
            plot.draw(&Circle::new(point, 2, colour.mix(0.75).filled()))?;
        }
    }
    Ok(())
}
