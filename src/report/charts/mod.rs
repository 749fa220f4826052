//! Charts of a comparison, as SVG.
//!
//! The colours are Okabe and Ito's blue and vermilion, which the colour-blind can tell apart, and
//! position and text say everything that colour does.

mod shaders;
mod totals;

use std::io;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

pub(super) use shaders::shaders;
pub(super) use totals::totals;

use super::pairing::Printable;

const HELPED: RGBColor = RGBColor(0, 114, 178);
const HURT: RGBColor = RGBColor(213, 94, 0);
const INK: RGBColor = RGBColor(34, 34, 34);
const GRID: RGBColor = RGBColor(225, 225, 225);

const WIDTH: u32 = 1080;
const HEADER_HEIGHT: u32 = 92;
const MARGIN: i32 = 20;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), DrawingAreaErrorKind<io::Error>>;

/// A chart of this height under a title, a line of explanation and the key to the colours.
fn page(
    title: &str,
    explanation: &str,
    height: u32,
    body: impl FnOnce(&Area) -> Drawn,
) -> io::Result<String> {
    let mut svg = String::new();
    let root =
        SVGBackend::with_string(&mut svg, (WIDTH, HEADER_HEIGHT + height)).into_drawing_area();
    let (top, rest) = root.split_vertically(HEADER_HEIGHT);
    root.fill(&WHITE)
        .and_then(|()| draw_header(title, explanation, &top))
        .and_then(|()| body(&rest))
        .and_then(|()| root.present())
        .map_err(io::Error::other)?;
    drop((root, top, rest));
    Ok(svg)
}

fn draw_header(title: &str, explanation: &str, area: &Area) -> Drawn {
    area.draw_text(&shortened(title, 90), &font(24, HPos::Left), (MARGIN, 24))?;
    area.draw_text(explanation, &font(15, HPos::Left), (MARGIN, 50))?;
    for (x, colour, meaning) in [(MARGIN, HELPED, "helped"), (MARGIN + 90, HURT, "hurt")] {
        area.draw(&Rectangle::new([(x, 68), (x + 12, 80)], colour.filled()))?;
        area.draw_text(meaning, &font(15, HPos::Left), (x + 18, 74))?;
    }
    Ok(())
}

fn font(size: u32, align: HPos) -> TextStyle<'static> {
    ("sans-serif", size).into_font().color(&INK).pos(Pos::new(align, VPos::Center))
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
fn axis(values: impl Iterator<Item = f64>) -> std::ops::Range<f64> {
    let (low, high) = values.fold((0.0, 0.0), |(low, high), v| (v.min(low), v.max(high)));
    let room = if low == high { 1.0 } else { (high - low) * 0.05 };
    low - room..high + room
}

/// A signed tick label, free of the digits that binary fractions leave.
fn tick(value: f64) -> String {
    let value = (value * 1e6).round() / 1e6;
    if value == 0.0 { "0".to_owned() } else { format!("{value:+}") }
}
