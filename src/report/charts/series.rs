//! How the allocators are told apart in one plot, and the symbols of a chart's key.

use plotters::prelude::*;

use super::{Area, Drawn, HELPED, HURT, INK, Plot};

/// Okabe and Ito's, without their yellow.
const COLOURS: [RGBColor; 7] = [
    INK,
    HELPED,
    HURT,
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
];
const SHAPES: [&[Pixel]; COLOURS.len()] = [
    &[(-4, -4), (4, -4), (4, 4), (-4, 4)],
    &[(0, -6), (6, 4), (-6, 4)],
    &[(0, -6), (6, 0), (0, 6), (-6, 0)],
    &[(0, 6), (6, -4), (-6, -4)],
    &[(-5, -5), (5, -5), (-5, 5), (5, 5)],
    &[(6, 0), (-4, 6), (-4, -6)],
    &[(-6, 0), (4, 6), (4, -6)],
];

/// Counted from the top left corner of an area.
pub(super) type Pixel = (i32, i32);

/// The position of an allocator among the runs, which gives it the same look in every chart.
#[derive(Clone, Copy)]
pub(super) struct Series(pub usize);

impl Series {
    pub fn colour(self) -> RGBColor {
        COLOURS[self.0 % COLOURS.len()]
    }

    pub fn line(self, area: &Area, points: &[Pixel]) -> Drawn {
        area.draw(&PathElement::new(points, self.colour().stroke_width(2)))
    }

    pub fn mark(self, area: &Area, at: Pixel) -> Drawn {
        // Each time that the colours start again, they meet other shapes.
        let shape = SHAPES[(self.0 + self.0 / COLOURS.len()) % SHAPES.len()];
        area.draw(&(EmptyElement::at(at) + Polygon::new(shape, self.colour())))
    }
}

/// Where a point of `plot` is in `area`, which holds the plot.
pub(super) fn pixel(area: &Area, plot: &Plot, point: (f64, f64)) -> Pixel {
    let (at, corner) = (plot.map_coordinate(&point), area.get_base_pixel());
    (at.0 - corner.0, at.1 - corner.1)
}

#[derive(Clone, Copy)]
pub(super) enum Symbol {
    Swatch(RGBColor),
    Series(Series),
}

impl Symbol {
    pub const HEIGHT: u32 = 16;

    pub fn effects() -> [(Self, String); 2] {
        [(HELPED, "helped"), (HURT, "hurt")]
            .map(|(colour, word)| (Self::Swatch(colour), word.into()))
    }

    pub fn allocators(names: &[impl ToString]) -> Vec<(Self, String)> {
        let symbol = |at| Self::Series(Series(at));
        names.iter().enumerate().map(|(at, name)| (symbol(at), name.to_string())).collect()
    }

    pub fn width(self) -> u32 {
        match self {
            Self::Swatch(_) => 12,
            Self::Series(_) => 30,
        }
    }

    /// In the top left corner of `area`.
    pub fn draw(self, area: &Area) -> Drawn {
        match self {
            Self::Swatch(colour) => area.draw(&Rectangle::new([(0, 2), (12, 14)], colour.filled())),
            Self::Series(it) => {
                it.line(area, &[(0, 8), (30, 8)]).and_then(|()| it.mark(area, (15, 8)))
            }
        }
    }
}
