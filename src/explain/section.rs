//! Sentences and tables, apart from how they are shown, and their form in a terminal.

use std::fmt;

use rabench_allocators::{Inst, Value};

use super::picture::Row;
use crate::text::{code_spans, columns};

pub(super) struct Section {
    pub heading: String,
    pub statements: Vec<Statement>,
    pub tables: Vec<Table>,
}

pub(super) struct Statement {
    pub text: Text,
    /// The instructions that it is about, a line each.
    pub quotes: Vec<Text>,
}

pub(super) struct Table {
    pub caption: String,
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Text>>,
}

pub(super) struct Column {
    pub heading: String,
    pub is_figure: bool,
}

/// Words, some of which a page sets apart.
#[derive(Default)]
pub(super) struct Text(pub Vec<(String, Style)>);

#[derive(Clone, Copy)]
pub(super) enum Style {
    Plain,
    Code,
    /// Code within a sentence, which a terminal shows between backticks.
    Quoted,
    Link(Link),
}

#[derive(Clone, Copy)]
pub(super) enum Link {
    Row(Row),
    /// It starts to follow the value.
    Value(Value),
}

/// Joins strings and [`Text`]s.
macro_rules! text {
    ($($part:expr),* $(,)?) => { Text::from_iter([$(Text::from($part)),*]) };
}
pub(super) use text;

impl Text {
    pub fn code(text: impl ToString) -> Self {
        Self(vec![(text.to_string(), Style::Code)])
    }

    pub fn link(text: impl ToString, link: Link) -> Self {
        Self(vec![(text.to_string(), Style::Link(link))])
    }

    pub fn inst(inst: Inst) -> Self {
        Self::link(inst, Link::Row(Row::Inst(inst)))
    }

    /// A message that may have code between backticks.
    pub fn message(message: &str) -> Self {
        let style = |is_code| if is_code { Style::Quoted } else { Style::Plain };
        Self(code_spans(message).into_iter().map(|(part, it)| (part.into(), style(it))).collect())
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(vec![(text, Style::Plain)])
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl FromIterator<Text> for Text {
    fn from_iter<I: IntoIterator<Item = Text>>(parts: I) -> Self {
        Self(parts.into_iter().flat_map(|part| part.0).collect())
    }
}

impl<T: Into<Text>> From<T> for Statement {
    fn from(text: T) -> Self {
        Self { text: text.into(), quotes: Vec::new() }
    }
}

impl Section {
    pub fn links(&self) -> impl Iterator<Item = Link> {
        let said = self.statements.iter().flat_map(|it| it.quotes.iter().chain([&it.text]));
        let cells = self.tables.iter().flat_map(|table| &table.rows).flatten();
        said.chain(cells).flat_map(|text| &text.0).filter_map(|&(_, style)| match style {
            Style::Link(link) => Some(link),
            _ => None,
        })
    }
}

impl Table {
    /// `None` if there is no row.
    pub fn new(
        caption: &str,
        columns: impl IntoIterator<Item = Column>,
        rows: impl IntoIterator<Item = Vec<Text>>,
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

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(text, style)| match style {
            Style::Quoted => write!(f, "`{text}`"),
            _ => f.write_str(text),
        })
    }
}

impl fmt::Display for Section {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "== {}", self.heading)?;
        for Statement { text, quotes } in &self.statements {
            writeln!(f, "{text}")?;
            quotes.iter().try_for_each(|quote| writeln!(f, "  {quote}"))?;
        }
        self.tables.iter().try_for_each(|table| write!(f, "\n{table}"))
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = vec![self.columns.iter().map(|column| column.heading.clone()).collect()];
        lines.extend(self.rows.iter().map(|row| row.iter().map(Text::to_string).collect()));
        writeln!(f, "{}:", self.caption)?;
        let text = columns(&lines, |column| self.columns[column].is_figure);
        text.lines().try_for_each(|line| writeln!(f, "  {line}"))
    }
}
