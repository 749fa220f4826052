//! A bar for the change in each metric's total, with its confidence interval.

use std::io;

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::{
    Area, Drawn, GRID, INK, KEY, MARGIN, Plot, WIDTH, axis, colour, font, page, shortened, tick,
};
use crate::report::comparison::{Comparison, MetricChange};
use crate::report::effect::Effect;
use crate::report::signed_percent;
use crate::report::statistics::Interval;
use crate::report::text::Number;

const ROW_HEIGHT: u32 = 28;
const AXIS_HEIGHT: u32 = 50;
const NAME_WIDTH: u32 = 170;
const FIGURES_WIDTH: u32 = 330;
/// The axis stops at this rise, in percent, so that one huge rise does not flatten the other bars.
const MAX_RISE: f64 = 200.0;

struct Bar<'a> {
    metric: &'a MetricChange<'a>,
    /// None for a total that was zero.
    percent: Option<f64>,
    /// The ends of the interval, in percent.
    whisker: Option<[f64; 2]>,
    effect: Effect,
}

impl<'a> Bar<'a> {
    fn new(comparison: &Comparison<'a>, metric: &'a MetricChange<'a>) -> Self {
        let (before, after) = metric.total;
        let ends = |Interval { low, high }| [low, high].map(|end| (end * 100.0).max(-100.0));
        Self {
            metric,
            percent: (before > 0.0).then(|| (after / before - 1.0) * 100.0),
            whisker: comparison.total_interval(metric).map(ends),
            effect: Effect::of_total(comparison, metric),
        }
    }
}

pub(in crate::report) fn totals(comparison: &Comparison, title: &str) -> io::Result<String> {
    let bars: Vec<_> =
        comparison.metrics.iter().map(|metric| Bar::new(comparison, metric)).collect();
    let explanation = "Change in each total, with its 95% confidence interval if more than three \
                       shaders changed. Unclear: the interval includes 0. Arrow: off the scale.";
    let height = ROW_HEIGHT * bars.len().max(1) as u32 + AXIS_HEIGHT + 10;
    page(title, explanation, KEY, height, |area| draw(&bars, area))
}

fn draw(bars: &[Bar], area: &Area) -> Drawn {
    let marks = bars.iter().flat_map(|bar| bar.percent.iter().chain(bar.whisker.iter().flatten()));
    let bottom = -(bars.len().max(1) as f64);
    let mut chart = ChartBuilder::on(area)
        .margin_left(MARGIN)
        .margin_right(FIGURES_WIDTH)
        .margin_bottom(10)
        .y_label_area_size(NAME_WIDTH - MARGIN as u32)
        .x_label_area_size(AXIS_HEIGHT)
        .build_cartesian_2d(axis(marks.map(|mark| mark.min(MAX_RISE))), bottom..0.0)?;
    chart
        .configure_mesh()
        .y_labels(0)
        .max_light_lines(0)
        .bold_line_style(GRID)
        .label_style(font(15, HPos::Center))
        .x_label_formatter(&|value| tick(*value))
        .x_desc("Change in the total (%)")
        .y_desc("Metric")
        .draw()?;
    let plot = chart.plotting_area();
    for (row, bar) in bars.iter().enumerate() {
        draw_bar(bar, -(row as f64 + 0.5), plot)?;
        draw_labels(bar, (row as u32 * ROW_HEIGHT + ROW_HEIGHT / 2) as i32, area)?;
    }
    plot.draw(&PathElement::new([(0.0, 0.0), (0.0, bottom)], INK))
}

/// `plot` has percent across, and rows counted down from zero.
fn draw_bar(bar: &Bar, y: f64, plot: &Plot) -> Drawn {
    let Some(percent) = bar.percent.filter(|_| bar.metric.changed() > 0) else { return Ok(()) };
    let fill = colour(bar.metric.helps(percent)).filled();
    plot.draw(&Rectangle::new([(0.0, y + 0.32), (percent.min(MAX_RISE), y - 0.32)], fill))?;
    let pen = INK.stroke_width(2);
    if let Some(ends) = bar.whisker {
        plot.draw(&PathElement::new(ends.map(|end| (end.min(MAX_RISE), y)), pen))?;
        for end in ends.into_iter().filter(|&end| end <= MAX_RISE) {
            plot.draw(&PathElement::new([(end, y - 0.18), (end, y + 0.18)], pen))?;
        }
    }
    if bar.whisker.map_or(percent, |[_, high]| high) > MAX_RISE {
        let head = Polygon::new([(0, -7), (12, 0), (0, 7)], INK);
        plot.draw(&(EmptyElement::at((MAX_RISE, y)) + head))?;
    }
    Ok(())
}

fn draw_labels(bar: &Bar, y: i32, area: &Area) -> Drawn {
    let metric = bar.metric;
    let (before, after) = metric.total;
    let figures = (WIDTH - FIGURES_WIDTH) as i32;
    for (text, align, x) in [
        (shortened(metric.columns.label(), 15), HPos::Right, NAME_WIDTH as i32 - 10),
        (signed_percent(metric.total), HPos::Right, figures + 76),
        (bar.effect.word().to_owned(), HPos::Left, figures + 84),
        (format!("{} → {}", Number(before), Number(after)), HPos::Right, WIDTH as i32 - MARGIN),
    ] {
        area.draw_text(&text, &font(15, align), (x, y))?;
    }
    Ok(())
}
