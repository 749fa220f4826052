//! A line for each allocator's total against the register budget.

use std::rc::Rc;

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::chart::{Chart, Shape};
use super::scale::{LogScale, compact};
use super::series::{Pixel, Series, Symbol, pixel};
use super::{Area, Drawn, GRID, Ticks, axis, font, frame, in_units, tick};
use crate::report::sweep::{Budget, Sweep};
use crate::report::table::title;
use crate::report::warnings::shaders;

const SHAPE: Shape = Shape { across: 2, width: 470, height: 360 };
/// In pixels: between the middles of lines that run together, between their marks, and between the
/// labels of two budgets.
const LINE_PITCH: i32 = 3;
const MARK_PITCH: i32 = 7;
const LABEL_PITCH: i32 = 22;

pub(in crate::report) fn budgets(sweep: Sweep) -> Chart<'static> {
    let explanation = format!(
        "Totals over the {} that compiled throughout. Points that would cover each other are \
         moved a few pixels apart.",
        shaders(sweep.shaders)
    );
    let title = format!("{} against the register budget", title(&sweep.metric));
    let mut chart = Chart::new(&title, &explanation, Symbol::allocators(&sweep.allocators), SHAPE);
    let sweep = Rc::new(sweep);
    let shared = sweep.clone();
    chart.panel(move |area| {
        let total = |_: &Budget, total| in_units(&shared.metric, total);
        let label = |total| if total < 0.0 { String::new() } else { compact(total) };
        draw(&shared, area, Ticks::linear(axis(shared.all(total)), "Total", 7, label), total)
    });
    // Spilling spans powers of ten, down to none. The other metrics differ by a few percent.
    chart.panel(move |area| {
        let has_baseline = sweep.budgets.iter().all(|it| it.totals[0].is_some_and(|it| it > 0.0));
        if has_baseline && !sweep.metric.is_spilling() {
            let change =
                |budget: &Budget, total| 100.0 * (total / budget.totals[0].unwrap_or(total) - 1.0);
            let title = "Change from the baseline (%)";
            return draw(
                &sweep,
                area,
                Ticks::linear(axis(sweep.all(change)), title, 7, tick),
                change,
            );
        }
        let total = |_: &Budget, total| in_units(&sweep.metric, total);
        let scale = LogScale::holding(sweep.all(total));
        let position = |budget: &Budget, value| scale.position(total(budget, value));
        draw(&sweep, area, Ticks::log(&scale, "Total (logarithmic)"), position)
    });
    chart
}

impl Sweep {
    /// The height of every point.
    fn all(&self, height: impl Fn(&Budget, f64) -> f64 + Copy) -> impl Iterator<Item = f64> {
        let budgets = self.budgets.iter();
        budgets.flat_map(move |it| it.totals.iter().flatten().map(move |&total| height(it, total)))
    }
}

fn draw(sweep: &Sweep, area: &Area, up: Ticks, height: impl Fn(&Budget, f64) -> f64) -> Drawn {
    let [low, high] = [sweep.budgets.first(), sweep.budgets.last()]
        .map(|budget| budget.map_or(0.0, |budget| f64::from(budget.registers)));
    let (room, ends) = (0.07 * (high - low), [up.range.start, up.range.end]);
    // The ticks are drawn below, at the budgets that were measured.
    let plot =
        frame(area, Ticks::linear(low - room..high + room, "Register budget", 0, compact), up)?;
    let (mut lines, mut marks) = (vec![Vec::new(); sweep.allocators.len()], Vec::new());
    let mut labelled = i32::MIN;
    for budget in &sweep.budgets {
        let at = |height| pixel(area, &plot, (budget.registers.into(), height));
        let (x, bottom) = at(ends[0]);
        area.draw(&PathElement::new(ends.map(at), GRID))?;
        if x >= labelled + LABEL_PITCH {
            area.draw_text(
                &budget.registers.to_string(),
                &font(14, HPos::Center),
                (x, bottom + 14),
            )?;
            labelled = x;
        }
        let totals = budget.totals.iter().enumerate();
        let points = totals.filter_map(|(run, total)| Some((run, at(height(budget, (*total)?)).1)));
        for (run, (aside, y)) in moved_apart(points.collect()) {
            lines[run].push((x, y));
            marks.push((Series(run), (x + aside, y)));
        }
    }
    lines.iter().enumerate().try_for_each(|(run, line)| Series(run).line(area, line))?;
    marks.into_iter().try_for_each(|(series, at)| series.mark(area, at))
}

/// For each run's height in pixels: how far to the side its mark goes, and its new height. Those
/// that are too close to show are spread around their middle.
fn moved_apart(mut points: Vec<(usize, i32)>) -> Vec<(usize, Pixel)> {
    points.sort_by_key(|&(run, y)| (y, run));
    let spread = |crowd: &[(usize, i32)]| {
        let (last, middle) =
            (crowd.len() as i32 - 1, crowd[0].1.midpoint(crowd[crowd.len() - 1].1));
        let place = |(at, &(run, _)): (i32, _)| {
            let [aside, down] = [MARK_PITCH, LINE_PITCH].map(|pitch| at * pitch - last * pitch / 2);
            (run, (aside, middle + down))
        };
        Vec::from_iter((0..).zip(crowd).map(place))
    };
    points.chunk_by(|a, b| b.1 - a.1 < LINE_PITCH).flat_map(spread).collect()
}

#[test]
fn equal_totals_part_around_their_place_and_others_stay() {
    let moved = moved_apart(vec![(0, 50), (1, 10), (2, 50), (3, 50)]);
    assert_eq!(moved, [(1, (0, 10)), (0, (-7, 47)), (2, (0, 50)), (3, (7, 53))]);
}
