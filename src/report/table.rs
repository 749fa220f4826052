//! A table of figures, apart from how it is shown, and its form in a terminal.

use std::fmt;

use super::comparison::Columns;
use super::effect::Effect;
use super::signed_percent;
use crate::results::{Direction, Metric, Unit};
use crate::text::{Printable, columns};

pub(super) struct Table {
    pub caption: String,
    /// What the rows' labels are.
    pub corner: &'static str,
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
}

pub(super) struct Column {
    pub heading: String,
    /// Text is set flush left, and figures flush right.
    pub is_text: bool,
}

pub(super) struct Row {
    pub label: String,
    /// Where the label leads, relative to the page.
    pub link: Option<String>,
    pub cells: Vec<Cell>,
}

/// A figure, a change or both.
pub(super) struct Cell {
    pub figure: String,
    pub change: String,
    pub effect: Effect,
    /// Whether no other figure in its row is better, and some are worse.
    pub is_best: bool,
}

impl Table {
    pub fn new<H: ToString>(
        caption: impl ToString,
        corner: &'static str,
        headings: impl IntoIterator<Item = H>,
        rows: impl IntoIterator<Item = Row>,
    ) -> Self {
        let column = |heading: H| Column { heading: printable(heading), is_text: false };
        let columns = headings.into_iter().map(column).collect();
        Self { caption: printable(caption), corner, columns, rows: rows.into_iter().collect() }
    }

    /// The same, with text in the columns at these positions.
    pub fn with_text_in(mut self, positions: &[usize]) -> Self {
        positions.iter().for_each(|&at| self.columns[at].is_text = true);
        self
    }
}

/// The changes get columns of their own. `{:#}` sets the best figures in bold.
impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let has_bold =
            f.alternate() && self.rows.iter().flat_map(|row| &row.cells).any(|it| it.is_best);
        // Every figure gets escapes of the same length, so that the columns stay aligned.
        let set = |figure: &str, is_best: bool| match has_bold {
            true => format!("\x1b[{}m{figure}\x1b[0m", u8::from(is_best)),
            false => figure.to_owned(),
        };
        let headings = self.columns.iter().flat_map(|it| [set(&it.heading, false), String::new()]);
        let mut lines = vec![Vec::from_iter([String::new()].into_iter().chain(headings))];
        lines.extend(self.rows.iter().map(|row| {
            let cells = row.cells.iter().flat_map(|it| match it.figure.is_empty() {
                true => [set(&it.change, false), String::new()],
                false => [set(&it.figure, it.is_best), it.change.clone()],
            });
            [row.label.clone()].into_iter().chain(cells).collect()
        }));
        let is_figure = |at: usize| at > 0 && !self.columns[(at - 1) / 2].is_text;
        write!(f, "{}\n\n{}", self.caption, columns(&lines, is_figure))
    }
}

impl Row {
    pub fn new(label: impl ToString, cells: impl IntoIterator<Item = Cell>) -> Self {
        Self { label: printable(label), link: None, cells: cells.into_iter().collect() }
    }

    /// Each run's total, and its change from the first run's.
    pub fn of_totals(label: impl ToString, metric: &Metric, totals: &[Option<f64>]) -> Self {
        let rivals = || totals.iter().flatten();
        let is_best = |total: f64| {
            let effects = || rivals().map(|&rival| Effect::of(metric, (rival, total)));
            effects().all(|it| it != Effect::Hurt) && effects().any(|it| it == Effect::Helped)
        };
        let cell = |(run, &total): (usize, &Option<f64>)| {
            let change =
                totals[0].zip(total).filter(|_| run > 0).map(|pair| Cell::between(metric, pair));
            Cell {
                figure: total.map_or("-".to_owned(), |total| amount(metric, total)),
                is_best: total.is_some_and(is_best),
                ..change.unwrap_or_else(|| Cell::figure(""))
            }
        };
        Self::new(label, totals.iter().enumerate().map(cell))
    }
}

impl Cell {
    pub fn figure(figure: impl ToString) -> Self {
        Self { figure: printable(figure), ..Self::change(String::new(), Effect::Unchanged) }
    }

    pub fn change(change: String, effect: Effect) -> Self {
        Self { figure: String::new(), change, effect, is_best: false }
    }

    pub fn between(metric: &Metric, pair: (f64, f64)) -> Self {
        Self::change(signed_percent(pair), Effect::of(metric, pair))
    }

    /// For a format without marks or a column of changes, as in `15 (-50.00%, untested)`. It is given
    /// its figure and change as the format writes them.
    pub fn in_one(&self, figure: String, change: String) -> String {
        let is_doubtful = matches!(self.effect, Effect::Unclear | Effect::Untested);
        let doubt = if is_doubtful { self.effect.word() } else { "" };
        let parts =
            Vec::from_iter([&figure, &change, doubt].into_iter().filter(|it| !it.is_empty()));
        match &parts[..] {
            [] | [_] => parts.concat(),
            [first, rest @ ..] => format!("{first} ({})", rest.join(", ")),
        }
    }
}

fn printable(text: impl ToString) -> String {
    Printable(&text.to_string()).to_string()
}

/// A metric's name, with what a reader needs to know of its [amounts](amount).
pub(super) fn heading(metric: &Metric) -> String {
    let label = metric.label();
    match (metric.unit(), metric.direction()) {
        _ if *metric == Metric::Runtime => format!("{label} (estimate)"),
        (Unit::Nanoseconds, _) => format!("{} (ms)", label.trim_end_matches("_ns")),
        (Unit::Bytes, _) => format!("{label} (bytes)"),
        (_, Direction::HigherIsBetter) => format!("{label} (more is better)"),
        _ => label.to_owned(),
    }
}

/// The same in words, to start a title.
pub(super) fn title(metric: &Metric) -> String {
    let mut words = heading(metric).replace('_', " ");
    words.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    words
}

/// The heading for a chart, which has room only for a time's unit.
pub(super) fn short_heading(columns: Columns) -> String {
    match columns.metric().unit() {
        Unit::Nanoseconds => heading(columns.metric()),
        _ => columns.label().to_owned(),
    }
}

/// A total, in the unit of its [`heading`].
pub(super) fn amount(metric: &Metric, total: f64) -> String {
    match metric.unit() {
        Unit::Nanoseconds => format!("{:.2}", total / 1e6),
        Unit::Cycles => format!("{total:.1}"),
        Unit::Count | Unit::Bytes => format!("{total:.0}"),
    }
}

/// One shader's value, which can be too small for the digits of a total.
pub(super) fn shader_amount(metric: &Metric, value: f64) -> String {
    match metric.unit() {
        Unit::Nanoseconds => format!("{:.3}", value / 1e6),
        Unit::Count | Unit::Bytes if value.fract() == 0.0 => format!("{value:.0}"),
        _ => format!("{value:.2}"),
    }
}

#[test]
fn a_terminal_shows_the_best_in_bold_and_in_its_column() {
    let row = Row::of_totals("threads", &Metric::Threads, &[Some(8.0), Some(10.0), None]);
    let table = Table::new("Totals.", "Metric", ["a", "bbb", "c"], [row]);
    let styled = format!("{table:#}");
    assert_eq!(styled.split("\x1b[1m").skip(1).map(|it| &it[..2]).collect::<Vec<_>>(), ["10"]);
    assert_eq!(styled.replace("\x1b[1m", "").replace("\x1b[0m", ""), table.to_string());
}
