//! Sentences and tables, apart from how they are shown, and their form in a terminal.

use std::fmt;

use rabench_allocators::Inst;

use crate::text::columns;

pub(super) struct Section {
    pub heading: String,
    pub statements: Vec<Statement>,
    pub tables: Vec<Table>,
}

pub(super) struct Statement {
    pub text: String,
    /// The instruction that it ends with, and the text of that.
    pub quote: Option<(Inst, String)>,
}

pub(super) struct Table {
    pub caption: String,
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
}

pub(super) struct Column {
    pub heading: String,
    pub is_figure: bool,
}

pub(super) struct Row {
    pub cells: Vec<String>,
    /// Where in the program to look.
    pub at: Option<Inst>,
}

impl From<String> for Statement {
    fn from(text: String) -> Self {
        Self { text, quote: None }
    }
}

impl Table {
    /// `None` if there is no row.
    pub fn new(
        caption: &str,
        columns: impl IntoIterator<Item = Column>,
        rows: impl IntoIterator<Item = Row>,
    ) -> Option<Self> {
        let (columns, rows) = (columns.into_iter().collect(), Vec::from_iter(rows));
        (!rows.is_empty()).then(|| Self { caption: caption.to_owned(), columns, rows })
    }
}

impl Column {
    pub fn text(heading: &str) -> Self {
        Self { heading: heading.to_owned(), is_figure: false }
    }

    pub fn figure(heading: &str) -> Self {
        Self { heading: heading.to_owned(), is_figure: true }
    }
}

/// With at most two decimals.
pub(super) fn figure(value: f64) -> String {
    // Adding zero drops the sign of a negative one.
    ((value * 100.0).round() / 100.0 + 0.0).to_string()
}

impl fmt::Display for Section {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "== {}", self.heading)?;
        for Statement { text, quote } in &self.statements {
            writeln!(f, "{text}")?;
            quote.iter().try_for_each(|(inst, text)| writeln!(f, "  {inst}: {text}"))?;
        }
        self.tables.iter().try_for_each(|table| write!(f, "\n{table}"))
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = vec![self.columns.iter().map(|column| column.heading.clone()).collect()];
        lines.extend(self.rows.iter().map(|row| row.cells.clone()));
        writeln!(f, "{}:", self.caption)?;
        let text = columns(&lines, |column| self.columns[column].is_figure);
        text.lines().try_for_each(|line| writeln!(f, "  {line}"))
    }
}
