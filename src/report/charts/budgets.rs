//! A line for each allocator's spill cost against the register budget.

use std::io;

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::scale::{LogScale, compact};
use super::{Area, Drawn, HELPED, HURT, INK, MARGIN, Plot, Ticks, WIDTH};
use super::{axis, font, frame, page, shortened};
use crate::report::sweep::Sweep;
use crate::report::warnings::shaders;

const PANEL_HEIGHT: u32 = 380;
const KEYS_ACROSS: usize = 4;
const KEY_HEIGHT: u32 = 26;

/// Okabe and Ito's colours without their yellow, each with a shape that says the same.
const MARKS: [(RGBColor, &[(i32, i32)]); 7] = [
    (INK, &[(-5, -5), (5, -5), (5, 5), (-5, 5)]),
    (HELPED, &[(0, -7), (7, 5), (-7, 5)]),
    (HURT, &[(0, -7), (7, 0), (0, 7), (-7, 0)]),
    (RGBColor(0, 158, 115), &[(0, 7), (7, -5), (-7, -5)]),
    (RGBColor(204, 121, 167), &[(-6, -6), (6, -6), (-6, 6), (6, 6)]),
    (RGBColor(230, 159, 0), &[(7, 0), (-5, 7), (-5, -7)]),
    (RGBColor(86, 180, 233), &[(-7, 0), (5, 7), (5, -7)]),
];

pub(in crate::report) fn budgets(sweep: &Sweep) -> io::Result<String> {
    let explanation = format!(
        "Totals over the {} that compiled throughout. The same figures on a linear and on a \
         logarithmic axis.",
        shaders(sweep.shaders)
    );
    let key_height = KEY_HEIGHT * sweep.allocators.len().div_ceil(KEYS_ACROSS) as u32 + 10;
    let height = key_height + PANEL_HEIGHT;
    page("Spill cost against the register budget", &explanation, &[], height, |area| {
        let (key, panels) = area.split_vertically(key_height);
        draw_key(&sweep.allocators, &key)?;
        let (left, right) = panels.split_horizontally(WIDTH / 2);
        let costs = || sweep.budgets.iter().flat_map(|budget| &budget.costs).flatten().copied();
        let linear = Ticks::linear(axis(costs()), "Spill cost", 7, cost_label);
        draw_lines(sweep, &frame(&left, registers(sweep), linear)?, |cost| cost)?;
        let scale = LogScale::holding(costs());
        let plot = frame(&right, registers(sweep), Ticks::log(&scale, "Spill cost (logarithmic)"))?;
        draw_lines(sweep, &plot, |cost| scale.position(cost))
    })
}

fn cost_label(cost: f64) -> String {
    if cost < 0.0 { String::new() } else { compact(cost) }
}

fn registers(sweep: &Sweep) -> Ticks<'static> {
    let [low, high] = [sweep.budgets.first(), sweep.budgets.last()]
        .map(|budget| budget.map_or(0.0, |budget| f64::from(budget.registers)));
    Ticks::linear(low - 4.0..high + 4.0, "Register budget", 10, compact)
}

fn draw_lines(sweep: &Sweep, plot: &Plot, position: impl Fn(f64) -> f64) -> Drawn {
    for (allocator, &(colour, shape)) in (0..sweep.allocators.len()).zip(MARKS.iter().cycle()) {
        let points = sweep.budgets.iter().filter_map(|budget| {
            Some((f64::from(budget.registers), position(budget.costs[allocator]?)))
        });
        let points: Vec<_> = points.collect();
        plot.draw(&PathElement::new(&points[..], colour.stroke_width(2)))?;
        for point in points {
            plot.draw(&(EmptyElement::at(point) + Polygon::new(shape, colour)))?;
        }
    }
    Ok(())
}

fn draw_key(allocators: &[&str], area: &Area) -> Drawn {
    for (at, (name, &(colour, shape))) in allocators.iter().zip(MARKS.iter().cycle()).enumerate() {
        let x = MARGIN + (at % KEYS_ACROSS * (WIDTH as usize - 40) / KEYS_ACROSS) as i32;
        let y = (at / KEYS_ACROSS * KEY_HEIGHT as usize) as i32 + 12;
        area.draw(&PathElement::new([(x, y), (x + 30, y)], colour.stroke_width(2)))?;
        area.draw(&(EmptyElement::at((x + 15, y)) + Polygon::new(shape, colour)))?;
        area.draw_text(&shortened(name, 28), &font(15, HPos::Left), (x + 38, y))?;
    }
    Ok(())
}
