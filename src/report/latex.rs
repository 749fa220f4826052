//! Tables as LaTeX, to `\input` into a paper.

use std::io::{self, Write};

use super::table::{Cell, Table};
use super::{Comparison, TextOptions};

impl Table {
    /// Writes a bare `tabular`, which leaves the float and its caption to the paper.
    pub(super) fn write_latex(&self, out: &mut dyn Write) -> io::Result<()> {
        let aligns =
            String::from_iter(self.columns.iter().map(|it| if it.is_text { 'l' } else { 'r' }));
        writeln!(out, "% {}\n% Needs \\usepackage{{booktabs}}.", self.caption)?;
        writeln!(out, "\\begin{{tabular}}{{l{aligns}}}\n\\toprule")?;
        let headings = Vec::from_iter(self.columns.iter().map(|it| escape(&it.heading)));
        writeln!(out, "{} & {} \\\\\n\\midrule", self.corner, headings.join(" & "))?;
        for row in &self.rows {
            let cells = Vec::from_iter(row.cells.iter().map(cell));
            writeln!(out, "{} & {} \\\\", escape(&row.label), cells.join(" & "))?;
        }
        writeln!(out, "\\bottomrule\n\\end{{tabular}}")
    }
}

impl Comparison<'_> {
    /// Writes the table of totals.
    pub fn write_latex(&self, options: TextOptions, out: &mut dyn Write) -> io::Result<()> {
        self.summary(self.shown(options), self.names()).write_latex(out)
    }
}

fn cell(cell: &Cell) -> String {
    let figure = escape(&cell.figure);
    let figure = if cell.is_best { format!("\\textbf{{{figure}}}") } else { figure };
    cell.in_one(figure, cell.change.replace('-', "$-$").replace('%', "\\%"))
}

/// LaTeX that prints `text` as it is, in the default font encoding too.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            '&' | '%' | '$' | '#' | '_' | '{' | '}' => escaped.extend(['\\', character]),
            '\\' => escaped.push_str("\\textbackslash{}"),
            '~' => escaped.push_str("\\textasciitilde{}"),
            '^' => escaped.push_str("\\textasciicircum{}"),
            '<' => escaped.push_str("\\textless{}"),
            '>' => escaped.push_str("\\textgreater{}"),
            '|' => escaped.push_str("\\textbar{}"),
            '`' => escaped.push_str("\\textasciigrave{}"),
            '"' => escaped.push_str("\\texttt{\"}"),
            // Twice, these would be set as one dash or quotation mark.
            '-' | '\'' if escaped.ends_with(character) => escaped.extend(['{', '}', character]),
            // At the start of a row, these would be arguments of the command before.
            '[' | '*' | '(' if escaped.is_empty() => escaped.extend(['{', character, '}']),
            _ => escaped.push(character),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::table::Row;
    use crate::results::Metric;

    #[test]
    fn a_table_has_its_best_in_bold_and_its_names_as_text() {
        let row = Row::of_totals("[a_b]", &Metric::Inst, &[Some(10.0), Some(5.0)]);
        let mut text = Vec::new();
        let table = Table::new("One\nline.", "Metric", [r"\input{x}", "a --b & 5%"], [row]);
        table.write_latex(&mut text).unwrap();
        let expected = r"% One\nline.
% Needs \usepackage{booktabs}.
\begin{tabular}{lrr}
\toprule
Metric & \textbackslash{}input\{x\} & a -{}-b \& 5\% \\
\midrule
{[}a\_b] & 10 & \textbf{5} ($-$50.00\%) \\
\bottomrule
\end{tabular}
";
        assert_eq!(String::from_utf8(text).unwrap(), expected);
    }
}
