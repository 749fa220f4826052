//! A bar for the change in each metric's total, with its confidence interval.

use std::ops::Range;

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::chart::{Chart, FILE_WIDTH, Shape};
use super::series::Symbol;
use super::{Area, Drawn, GRID, INK, Plot, axis, colour, font, shortened, tick};
use crate::report::comparison::{Comparison, MetricChange};
use crate::report::effect::Effect;
use crate::report::signed_percent;
use crate::report::statistics::Interval;
use crate::report::table::{amount, short_heading};

const ROW_HEIGHT: u32 = 28;
const AXIS_HEIGHT: u32 = 50;
const NAME_WIDTH: u32 = 120;
/// Of the change with its effect, and of the totals, which only a file has room for.
const CHANGE_WIDTH: u32 = 140;
const TOTALS_WIDTH: u32 = 190;
/// The axis stops at this rise, in percent, so that one huge rise does not flatten the other bars.
const MAX_RISE: f64 = 200.0;

#[derive(Clone)]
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

/// The bars are shared out among `panels` on the same axis.
pub(in crate::report) fn totals<'a>(
    comparison: &Comparison<'a>,
    metrics: &[&'a MetricChange<'a>],
    title: &str,
    panels: usize,
) -> Chart<'a> {
    let bars: Vec<_> = metrics.iter().map(|metric| Bar::new(comparison, metric)).collect();
    let explanation = "A whisker is a total's 95% confidence interval. Hollow: unclear, or untested \
                       since three shaders or fewer changed. Arrow: off the scale.";
    let rows = bars.len().div_ceil(panels).max(1);
    let shape =
        Shape { across: 1, width: 470, height: ROW_HEIGHT * rows as u32 + AXIS_HEIGHT + 10 };
    let marks = bars.iter().flat_map(|bar| bar.percent.iter().chain(bar.whisker.iter().flatten()));
    let range = axis(marks.map(|mark| mark.min(MAX_RISE)));
    let mut chart = Chart::new(title, explanation, Symbol::effects(), shape);
    for bars in bars.chunks(rows) {
        let (bars, range) = (bars.to_vec(), range.clone());
        chart.panel(move |area| draw(&bars, rows, range.clone(), area));
    }
    chart
}

fn draw(bars: &[Bar], rows: usize, range: Range<f64>, area: &Area) -> Drawn {
    let width = area.dim_in_pixel().0;
    let has_totals = width == FILE_WIDTH;
    let figures_width = CHANGE_WIDTH + if has_totals { TOTALS_WIDTH } else { 0 };
    let bottom = -(rows as f64);
    let mut chart = ChartBuilder::on(area)
        .margin_left(NAME_WIDTH)
        .margin_right(figures_width)
        .margin_bottom(10)
        .x_label_area_size(AXIS_HEIGHT)
        .build_cartesian_2d(range, bottom..0.0)?;
    chart
        .configure_mesh()
        .x_labels(if has_totals { 10 } else { 5 })
        .y_labels(0)
        .max_light_lines(0)
        .bold_line_style(GRID)
        .label_style(font(15, HPos::Center))
        .x_label_formatter(&|value| tick(*value))
        .x_desc("Change in the total (%)")
        .draw()?;
    let plot = chart.plotting_area();
    for (row, bar) in bars.iter().enumerate() {
        draw_bar(bar, -(row as f64 + 0.5), plot)?;
        let Bar { metric: &MetricChange { columns, total, .. }, effect, .. } = *bar;
        let totals = <[_; 2]>::from(total).map(|total| amount(columns.metric(), total)).join(" → ");
        let labels = [
            (shortened(&short_heading(columns), 17), HPos::Right, NAME_WIDTH - 8),
            (signed_percent(total), HPos::Right, width - figures_width + 76),
            (effect.word().to_owned(), HPos::Left, width - figures_width + 84),
        ];
        let y = (row as u32 * ROW_HEIGHT + ROW_HEIGHT / 2) as i32;
        let totals = has_totals.then_some((totals, HPos::Right, width - 20));
        for (text, align, x) in labels.into_iter().chain(totals) {
            area.draw_text(&text, &font(15, align), (x as i32, y))?;
        }
    }
    plot.draw(&PathElement::new([(0.0, 0.0), (0.0, bottom)], INK))
}

/// `plot` has percent across, and rows counted down from zero.
fn draw_bar(bar: &Bar, y: f64, plot: &Plot) -> Drawn {
    let Some(percent) = bar.percent.filter(|_| bar.metric.changed() > 0) else { return Ok(()) };
    let colour = colour(bar.metric.helps(percent));
    // A change that is not firm gets only an outline.
    let is_firm = matches!(bar.effect, Effect::Helped | Effect::Hurt);
    let fill = if is_firm { colour.filled() } else { colour.stroke_width(1) };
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
