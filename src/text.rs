//! Text for people: names that are safe to show, and columns.

use std::fmt;

/// Shows control characters as escapes, so that a name can neither break a line, steer a terminal
/// nor spoil an XML file.
pub(crate) struct Printable<'a>(pub &'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unprintable = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
        let mut start = 0;
        for (at, character) in self.0.match_indices(unprintable) {
            write!(f, "{}{}", &self.0[start..at], character.escape_default())?;
            start = at + character.len();
        }
        f.write_str(&self.0[start..])
    }
}

/// A count with its noun, which is one that takes an s.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Messages set commands and names between backticks. Each part of one, and whether it was set so.
/// A backtick that is not closed stays as it is.
pub(crate) fn code_spans(mut message: &str) -> Vec<(&str, bool)> {
    let mut parts = Vec::new();
    while let Some((plain, rest)) = message.split_once('`')
        && let Some((code, rest)) = rest.split_once('`')
    {
        parts.extend([(plain, false), (code, true)]);
        message = rest;
    }
    parts.push((message, false));
    parts
}

/// Sets the first column flush left and the others flush right.
pub(crate) fn aligned(lines: &[Vec<String>]) -> String {
    columns(lines, |column| column > 0)
}

/// Sets lines of equally many cells in columns, flush right for each column that `is_figure`.
pub(crate) fn columns(lines: &[Vec<String>], is_figure: impl Fn(usize) -> bool) -> String {
    let width = |at: usize| lines.iter().map(|line| line[at].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..lines.first().map_or(0, Vec::len)).map(width).collect();
    let set = |line: &Vec<String>| {
        let cells = line.iter().zip(&widths).enumerate().map(|(at, (cell, &width))| {
            let gap = if at > 0 && width > 0 { "  " } else { "" };
            match is_figure(at) {
                true => format!("{gap}{cell:>width$}"),
                false => format!("{gap}{cell:width$}"),
            }
        });
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    lines.iter().map(set).collect()
}
