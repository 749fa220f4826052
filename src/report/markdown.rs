//! A comparison, or the summary of a bench, as Markdown, in the dialect of GitHub and GitLab.

use std::fmt::Display;
use std::io::{self, Write};

use super::comparison::{Comparison, MetricChange};
use super::section::Section;
use super::table::{Cell, Table};
use super::text::Number;
use super::warnings::shaders;
use super::{TextOptions, signed_percent};
use crate::text::Printable;

/// Markdown that shows `text` as it is, in a paragraph, a list or a table's cell. Control
/// characters show as escapes.
pub(crate) fn escape(text: impl Display) -> String {
    let text = Printable(&text.to_string()).to_string();
    let mut escaped = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + character.len_utf8()..]);
        let in_word =
            before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        match character {
            // At the edge, a space would indent a block or be dropped.
            ' ' if before.is_empty() || after.is_empty() => escaped.push_str("&#32;"),
            '/' | ',' | ';' | '%' | '?' | '"' | '\'' => escaped.push(character),
            '.' | '-' | '_' if in_word && !before.ends_with("www") => escaped.push(character),
            _ if character.is_ascii_punctuation() => escaped.extend(['\\', character]),
            _ => escaped.push(character),
        }
    }
    escaped
}

impl Comparison<'_> {
    /// Writes the warnings, a table of totals, and a table of shaders for each changed metric.
    pub fn write_markdown(&self, options: TextOptions, out: &mut dyn Write) -> io::Result<()> {
        let (lost, gained) = (&self.pairing.lost, &self.pairing.gained);
        let compared = shaders(self.pairing.pairs.len());
        writeln!(out, "{compared} compared, {} lost, {} gained.", lost.len(), gained.len())?;
        for warning in self.warnings() {
            writeln!(out, "\n> **Warning:** {}", escape(warning))?;
        }
        if self.shown(options).next().is_some() {
            writeln!(out, "\n| Metric | Before | After | Change | Helped | Hurt | Verdict |")?;
            writeln!(out, "|---|--:|--:|--:|--:|--:|---|")?;
            self.shown(options).try_for_each(|metric| write_total(metric, out))?;
        } else if lost.is_empty() && gained.is_empty() {
            writeln!(out, "\nNo changes.")?;
        }
        if options.summary_only {
            return Ok(());
        }
        for (heading, names) in [("Lost", lost), ("Gained", gained)] {
            if !names.is_empty() {
                writeln!(out, "\n### {heading}\n")?;
                names.iter().try_for_each(|name| writeln!(out, "- {}", escape(name)))?;
            }
        }
        for metric in self.metrics.iter().filter(|metric| metric.changed() > 0) {
            writeln!(out, "\n### {}\n", escape(metric.columns.label()))?;
            writeln!(out, "| Shader | Before | After | Change | Effect |\n|---|--:|--:|--:|---|")?;
            for shader in self.changed_shaders(metric) {
                let (name, cells) = (escape(shader.name), cells(shader.values));
                writeln!(out, "| {name} | {cells} | {} |", shader.effect)?;
            }
        }
        Ok(())
    }
}

/// Writes the sections' tables, each under its heading.
pub(super) fn write_sections(sections: &[Section], out: &mut dyn Write) -> io::Result<()> {
    let mut gap = "";
    for Section { heading, tables, .. } in sections.iter().filter(|it| !it.tables.is_empty()) {
        writeln!(out, "{gap}### {}", escape(heading))?;
        tables.iter().try_for_each(|(_, table)| write_table(table, out))?;
        gap = "\n";
    }
    Ok(())
}

fn write_table(table: &Table, out: &mut dyn Write) -> io::Result<()> {
    let headings = Vec::from_iter(table.columns.iter().map(|it| escape(&it.heading)));
    let aligns =
        String::from_iter(table.columns.iter().map(|it| if it.is_text { "---|" } else { "--:|" }));
    writeln!(out, "\n{}\n", escape(&table.caption))?;
    writeln!(out, "| {} | {} |\n|---|{aligns}", table.corner, headings.join(" | "))?;
    let cell = |cell: &Cell| {
        let stars = if cell.is_best { "**" } else { "" };
        cell.in_one(format!("{stars}{}{stars}", escape(&cell.figure)), cell.change.clone())
    };
    table.rows.iter().try_for_each(|row| {
        let cells = Vec::from_iter(row.cells.iter().map(cell));
        writeln!(out, "| {} | {} |", escape(&row.label), cells.join(" | "))
    })
}

fn write_total(metric: &MetricChange, out: &mut dyn Write) -> io::Result<()> {
    let (label, cells) = (escape(metric.columns.label()), cells(metric.total));
    let (helped, hurt) = (metric.helped.len(), metric.hurt.len());
    let verdict = metric.judgement().map_or("", |judgement| judgement.verdict);
    writeln!(out, "| {label} | {cells} | {helped} | {hurt} | {verdict} |")
}

fn cells(values: (f64, f64)) -> String {
    format!("{} | {} | {}", Number(values.0), Number(values.1), signed_percent(values))
}

#[cfg(test)]
mod tests {
    use super::escape;

    #[test]
    fn markup_stays_text_and_plain_names_stay_readable() {
        for (text, expected) in [
            ("sky/a-1.bir MESA_SHADER_FRAGMENT", "sky/a-1.bir MESA_SHADER_FRAGMENT"),
            ("<script>&lt;", r"\<script\>\&lt;"),
            (r"a|b\|`c`", r"a\|b\\\|\`c\`"),
            ("_a_ *b* ~c~ $d$ ![e](f)", r"\_a\_ \*b\* \~c\~ \$d\$ \!\[e\]\(f\)"),
            ("=1\n# a", r"\=1\\n\# a"),
            ("1. www.a.b", r"1\. www\.a.b"),
            ("    - é ", r"&#32;   \- é&#32;"),
        ] {
            assert_eq!(escape(text), expected);
        }
    }
}
