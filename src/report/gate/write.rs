//! A verdict for a CI log, or for a merge-request comment.

use std::io::{self, Write};

use super::{Total, Verdict};
use crate::report::findings::rounded;
use crate::report::markdown::escape;
use crate::report::signed_percent;
use crate::report::warnings::shaders;
use crate::text::{Printable, aligned};

const HEADINGS: [&str; 5] = ["Total", "Before", "After", "Change", "Limit"];

impl Verdict {
    /// Writes the verdict on `subject`, its causes and the totals, as plain text.
    pub fn write_text(&self, subject: &str, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}\n", Printable(&self.headline(subject)))?;
        for regression in &self.regressions {
            writeln!(out, "{}", Printable(&regression.statement))?;
            regression.shaders.iter().try_for_each(|line| writeln!(out, "  {line}"))?;
            writeln!(out)?;
        }
        if !self.totals.is_empty() {
            let mut lines = vec![HEADINGS.map(String::from).to_vec()];
            let printable = |cell: String| Printable(&cell).to_string();
            lines.extend(self.totals.iter().map(|total| total.cells().map(printable).to_vec()));
            write!(out, "{}", aligned(&lines))?;
        }
        self.notes().try_for_each(|note| writeln!(out, "{}", Printable(&note)))
    }

    /// The same in Markdown.
    pub fn write_markdown(&self, subject: &str, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "### {}", escape(self.headline(subject)))?;
        for regression in &self.regressions {
            writeln!(out, "\n**{}**\n", escape(&regression.statement))?;
            regression.shaders.iter().try_for_each(|line| writeln!(out, "- {}", escape(line)))?;
        }
        if !self.totals.is_empty() {
            writeln!(out, "\n| {} |\n|---|--:|--:|--:|---|", HEADINGS.join(" | "))?;
        }
        for total in &self.totals {
            let [label, figures @ ..] = total.cells();
            writeln!(out, "| {} | {} |", escape(label), figures.join(" | "))?;
        }
        self.notes().try_for_each(|note| writeln!(out, "\n{}", escape(note)))
    }

    fn headline(&self, subject: &str) -> String {
        let verdict = if self.passes() { "PASS" } else { "FAIL" };
        format!("{verdict}: {subject}, {} compared", shaders(self.compared))
    }

    fn notes(&self) -> impl Iterator<Item = String> {
        let waived = self.waived.iter().map(|line| format!("note: {line}"));
        waived.chain(self.warnings.iter().map(|line| format!("warning: {line}")))
    }
}

impl Total {
    fn cells(&self) -> [String; 5] {
        let [before, after] = [self.values.0, self.values.1].map(|it| rounded(it).to_string());
        let limit = self.limit.as_deref().unwrap_or("not gated").to_owned();
        [self.label.clone(), before, after, signed_percent(self.values), limit]
    }
}
