//! A dot for each shader on logarithmic axes: before against after, and time against size.

use std::collections::BTreeSet;
use std::io;

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::scale::LogScale;
use super::{Area, Drawn, HELPED, HURT, INK, KEY, MARGIN, Plot, Ticks};
use super::{font, frame, page, shortened};
use crate::report::comparison::{Comparison, MetricChange};

const PANELS_ACROSS: usize = 3;
const PANEL_HEIGHT: u32 = 330;
const CAPTION_HEIGHT: u32 = 34;
const UNCHANGED: RGBColor = RGBColor(150, 150, 150);
/// The side of a square, in pixels, that gets at most one dot of a colour. It bounds a chart's
/// size, and unlike sampling it keeps every outlier.
const CELL: i32 = 4;

/// A panel for each metric. The runs' names title the axes.
pub(in crate::report) fn before_after(
    comparison: &Comparison,
    metrics: &[&MetricChange],
    [before, after]: [&str; 2],
) -> io::Result<String> {
    let explanation = "A dot for each shader, on logarithmic axes. Grey dots, on the diagonal, \
                       did not change.";
    let title = format!("Each shader with {before} and with {after}");
    page(&title, explanation, KEY, height(metrics.len()), |area| {
        metrics.iter().zip(panels(area, metrics.len())).try_for_each(|(metric, area)| {
            let pairs = comparison.pairing.pairs.iter().filter_map(|pair| metric.columns.get(pair));
            let unchanged: Vec<_> = pairs.filter(|(before, after)| before == after).collect();
            let [helped, hurt] = [&metric.helped, &metric.hurt]
                .map(|changes| changes.iter().map(|c| (c.before, c.after)).collect::<Vec<_>>());
            let all = unchanged.iter().chain(&helped).chain(&hurt);
            let scale = LogScale::holding(all.flat_map(|&(before, after)| [before, after]));
            let titles = [before, after]
                .map(|name| shortened(&format!("{}, {name}", metric.columns.label()), 36));
            let plot = panel(&area, metric.columns.label(), [&scale; 2], [&titles[0], &titles[1]])?;
            let ends = [scale.range().start, scale.range().end];
            plot.draw(&PathElement::new(ends.map(|end| (end, end)), UNCHANGED))?;
            [(unchanged, UNCHANGED), (helped, HELPED), (hurt, HURT)]
                .iter()
                .try_for_each(|(points, colour)| dots(&plot, [&scale; 2], points, *colour))
        })
    })
}

/// A panel for each allocator, of instructions and milliseconds, all on the same axes.
pub(in crate::report) fn times(runs: &[(&str, Vec<(f64, f64)>)]) -> io::Result<String> {
    let all = || runs.iter().flat_map(|(_, points)| points);
    let sizes = LogScale::holding(all().map(|point| point.0));
    let times = LogScale::holding(all().map(|point| point.1));
    let explanation = "A dot for each shader, on logarithmic axes. Program size is the baseline's \
                       count of instructions, in every panel.";
    page("Allocation time against program size", explanation, &[], height(runs.len()), |area| {
        runs.iter().zip(panels(area, runs.len())).try_for_each(|((name, points), area)| {
            let titles = ["Program size (instructions)", "Allocation time (ms)"];
            let plot = panel(&area, name, [&sizes, &times], titles)?;
            dots(&plot, [&sizes, &times], points, INK)
        })
    })
}

fn height(panels: usize) -> u32 {
    PANEL_HEIGHT * panels.div_ceil(PANELS_ACROSS) as u32
}

fn panels<'a>(area: &Area<'a>, count: usize) -> Vec<Area<'a>> {
    area.split_evenly((count.div_ceil(PANELS_ACROSS), PANELS_ACROSS))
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
