//! Charts, as SVG.
//!
//! The colours are Okabe and Ito's, which the colour-blind can tell apart, and position, shape and
//! text say everything that colour does. `page.css` knows some of them by value, to turn them dark.

mod budgets;
mod chart;
mod profile;
mod scale;
mod scatter;
mod series;
mod shaders;
mod totals;
mod tradeoff;

use std::io;
use std::ops::Range;

pub(super) use budgets::budgets;
pub(super) use chart::{Chart, Pieces};
use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
pub(super) use profile::Profile;
use scale::LogScale;
pub(super) use scatter::{before_after, times};
pub(super) use shaders::shaders;
pub(super) use totals::totals;
pub(super) use tradeoff::tradeoff;

use crate::results::{Metric, Unit};
use crate::text::Printable;

const HELPED: RGBColor = RGBColor(0, 114, 178);
const HURT: RGBColor = RGBColor(213, 94, 0);
const INK: RGBColor = RGBColor(34, 34, 34);
const FAINT: RGBColor = RGBColor(150, 150, 150);
const GRID: RGBColor = RGBColor(225, 225, 225);

const MARGIN: i32 = 20;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Plot<'a> = DrawingArea<SVGBackend<'a>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;
type Drawn<T = ()> = Result<T, DrawingAreaErrorKind<io::Error>>;

/// An axis with its title and labels.
struct Ticks<'a> {
    range: Range<f64>,
    title: &'a str,
    count: usize,
    label: Box<dyn Fn(&f64) -> String + 'a>,
}

impl<'a> Ticks<'a> {
    fn linear(range: Range<f64>, title: &'a str, count: usize, label: fn(f64) -> String) -> Self {
        Self { range, title, count, label: Box::new(move |value| label(*value)) }
    }

    fn log(scale: &'a LogScale, title: &'a str) -> Self {
        let label = Box::new(|position: &f64| scale.label(*position));
        Self { range: scale.range(), title, count: scale.ticks(), label }
    }
}

/// Draws two axes and their grid, and gives the area between them.
fn frame<'a>(area: &Area<'a>, x: Ticks, y: Ticks) -> Drawn<Plot<'a>> {
    let mut chart = ChartBuilder::on(area)
        .margin_left(MARGIN)
        .margin_right(MARGIN)
        .margin_top(8)
        .margin_bottom(10)
        .y_label_area_size(64)
        .x_label_area_size(42)
        .build_cartesian_2d(x.range, y.range)?;
    chart
        .configure_mesh()
        .x_labels(x.count)
        .y_labels(y.count)
        .max_light_lines(0)
        .bold_line_style(GRID)
        .label_style(font(14, HPos::Center))
        .x_label_formatter(&*x.label)
        .y_label_formatter(&*y.label)
        .x_desc(x.title)
        .y_desc(y.title)
        .draw()?;
    Ok(chart.plotting_area().clone())
}

fn font(size: u32, align: HPos) -> TextStyle<'static> {
    ("sans-serif", size).into_font().color(&INK).pos(Pos::new(align, VPos::Center))
}

/// A value in the unit that its metric's heading names.
fn in_units(metric: &Metric, value: f64) -> f64 {
    if metric.unit() == Unit::Nanoseconds { value / 1e6 } else { value }
}

fn colour(helps: bool) -> RGBColor {
    if helps { HELPED } else { HURT }
}

/// Printable text of at most `limit` characters. The middle goes, since paths differ at both ends.
fn shortened(text: &str, limit: usize) -> String {
    let mut characters: Vec<_> = Printable(text).to_string().chars().collect();
    if let Some(excess @ 1..) = characters.len().checked_sub(limit) {
        characters.splice(limit / 3..=limit / 3 + excess, ['…']);
    }
    characters.into_iter().collect()
}

/// An axis that holds zero and all of `values`, with a little room beyond them.
fn axis(values: impl Iterator<Item = f64>) -> Range<f64> {
    let (low, high) = values.fold((0.0, 0.0), |(low, high), v| (v.min(low), v.max(high)));
    let room = if low == high { 1.0 } else { (high - low) * 0.05 };
    low - room..high + room
}

/// A signed tick label, free of the digits that binary fractions leave.
fn tick(value: f64) -> String {
    let value = (value * 1e6).round() / 1e6;
    if value == 0.0 { "0".to_owned() } else { format!("{value:+}") }
}
