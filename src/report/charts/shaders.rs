//! A panel for each metric that changed, with every changed shader's change in sorted order.

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::chart::{Chart, Shape};
use super::series::Symbol;
use super::{Area, Drawn, GRID, INK, MARGIN, axis, colour, font, in_units, shortened, tick};
use crate::report::comparison::{Change, Comparison, MetricChange};
use crate::report::extremes::is_ranked;
use crate::report::table::short_heading;

const SHAPE: Shape = Shape { across: 2, width: 470, height: 290 };
const CAPTION_HEIGHT: u32 = 74;
/// About a panel's width in pixels: more steps than this would only make the file larger.
const MAX_STEPS: usize = 400;

/// `changed` has only metrics in which some shader changed.
pub(in crate::report) fn shaders<'a>(
    comparison: &'a Comparison,
    changed: &[&'a MetricChange],
    title: &str,
) -> Chart<'a> {
    let explanation = if changed.is_empty() {
        "No shader changed."
    } else {
        "Each shader's change, sorted: in percent, or as a difference where some shader rose from zero."
    };
    let mut chart = Chart::new(title, explanation, Symbol::effects(), SHAPE);
    changed.iter().for_each(|&metric| chart.panel(move |area| draw(comparison, metric, area)));
    chart
}

fn draw(comparison: &Comparison, metric: &MetricChange, area: &Area) -> Drawn {
    let in_percent = metric.is_relative();
    let size = |change: &Change| match in_percent {
        true => change.relative() * 100.0,
        false => in_units(metric.columns.metric(), change.absolute()),
    };
    let [mut changes, hurt] = metric.largest_first();
    changes.extend(hurt.iter().rev());
    let (caption, area) = area.split_vertically(CAPTION_HEIGHT);
    draw_caption(comparison, metric, &changes, &caption)?;

    let sizes: Vec<_> = changes.into_iter().map(size).collect();
    let mut chart = ChartBuilder::on(&area)
        .margin_left(MARGIN)
        .margin_right(MARGIN + 10)
        .margin_bottom(10)
        .y_label_area_size(72)
        .x_label_area_size(42)
        .build_cartesian_2d(0..sizes.len(), axis(sizes.iter().copied()))?;
    chart
        .configure_mesh()
        .x_labels(7)
        .y_labels(7)
        // An integer axis cannot be asked for no minor lines, so they fall on the major ones.
        .max_light_lines(1)
        .light_line_style(GRID)
        .bold_line_style(GRID)
        .label_style(font(14, HPos::Center))
        .y_label_formatter(&|value| tick(*value))
        .x_desc("Changed shaders, from most helped to most hurt")
        .y_desc(if in_percent { "Change (%)" } else { "Change (difference)" })
        .draw()?;
    let plot = chart.plotting_area();
    let (helped, hurt) = sizes.split_at(metric.helped.len());
    let step = sizes.len().div_ceil(MAX_STEPS);
    for (start, sizes, helps) in [(0, helped, true), (helped.len(), hurt, false)] {
        let points = outline(start, sizes, step);
        plot.draw(&Polygon::new(points, colour(helps)))?;
    }
    plot.draw(&PathElement::new([(0, 0.0), (sizes.len(), 0.0)], INK))
}

/// The corners of bars that stand side by side from `start`. Each covers `step` shaders and is as
/// tall as the largest of them, so that no outlier disappears.
fn outline(start: usize, sizes: &[f64], step: usize) -> Vec<(usize, f64)> {
    let mut corners = vec![(start, 0.0)];
    for (index, group) in sizes.chunks(step).enumerate() {
        let height = group.iter().fold(0.0, |a: f64, &b| if b.abs() > a.abs() { b } else { a });
        let left = start + index * step;
        corners.extend([(left, height), (left + group.len(), height)]);
    }
    corners.push((start + sizes.len(), 0.0));
    corners
}

fn draw_caption(
    comparison: &Comparison,
    metric: &MetricChange,
    sorted: &[&Change],
    area: &Area,
) -> Drawn {
    let (helped, hurt, unchanged) = (metric.helped.len(), metric.hurt.len(), metric.unchanged);
    let label = shortened(&short_heading(metric.columns), 15);
    let heading = format!("{label}: {helped} helped, {hurt} hurt, {unchanged} unchanged");
    area.draw_text(&heading, &font(17, HPos::Left), (MARGIN, 18))?;
    if !is_ranked(comparison, metric) {
        return Ok(());
    }
    let extremes = [
        sorted.first().filter(|_| helped > 0).map(|change| ("Most helped", change)),
        sorted.last().filter(|_| hurt > 0).map(|change| ("Most hurt", change)),
    ];
    for ((rank, change), y) in extremes.into_iter().flatten().zip([40, 57]) {
        let name = shortened(&comparison.pairing.pairs[change.pair].name.to_string(), 62);
        area.draw_text(&format!("{rank}: {name}"), &font(13, HPos::Left), (MARGIN, y))?;
    }
    Ok(())
}
