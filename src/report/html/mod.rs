//! The report as one page that needs no other file.
//!
//! The template escapes all text. Only the charts go in as markup, and plotters escapes theirs.
//! No part has more elements for more shaders, beyond a bound: the table of all shaders is kept as
//! a few strings, of which a script shows a page at a time.

mod details;
mod listing;
#[cfg(test)]
mod tests;
mod verdict;

use std::io::{self, Write};

use askama::Template;
use details::Details;
use listing::Listing;
use verdict::Verdict;

use super::charts::{self, Pieces};
use super::roster::Roster;
use super::section::{BEST, Section};
use super::table::{Cell, Row, Table};
use super::warnings::shaders;
use super::{Bench, Comparison, Machine, TextOptions, run_name};
use crate::results::{Build, ResultSet};
use crate::text::{Printable, code_spans, counted};

#[derive(Default, Template)]
#[template(path = "page.html")]
struct Page<'a> {
    /// The baseline, then the others.
    names: Vec<String>,
    subtitle: String,
    has_parent: bool,
    /// The folders below with pages of their own.
    children: Vec<&'a str>,
    standings: Option<&'a Table>,
    /// The best allocator's first.
    verdicts: Vec<Verdict>,
    /// What holds for all allocators at once, each with its charts.
    sections: Vec<(&'a Section, Vec<Pieces>)>,
    details: Vec<Details>,
    listing: Option<Listing>,
    runs: Option<Table>,
}

/// Gives the explanation for a run and one of its rows, if there is one.
type Link<'a> = &'a dyn Fn(usize, usize) -> Option<String>;

impl Comparison<'_> {
    /// Writes the comparison as a page with charts, which opens offline.
    pub fn write_html(&self, options: TextOptions, out: &mut dyn Write) -> io::Result<()> {
        let roster = Roster::new(vec![self.before, self.after], self.options.stage.as_deref());
        let (names, mut time) = (self.names(), Section::new("time", "Time"));
        time.charts.extend(charts::times(&roster, &names).map(|it| (String::new(), it)));
        let totals =
            Section::of_table("totals", "Totals", self.summary(self.shown(options), names));
        let sections = Vec::from_iter([totals, time].into_iter().filter(|it| !it.is_empty()));
        let mut page =
            Page::new(&roster, &names, &sections, std::slice::from_ref(self), &|_, _| None)?;
        // The totals have it all.
        page.details[0].summary = None;
        if options.summary_only {
            page.listing = None;
            page.details[0].extremes = Default::default();
        }
        page.write_into(out)
    }
}

impl Bench<'_> {
    /// `comparisons` has one for each run but the baseline. `below` leads from the page to the
    /// bench's own folder.
    pub(super) fn write_html(
        &self,
        sections: &[Section],
        comparisons: &[Comparison],
        below: &str,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let roster = Roster::new(self.runs().collect(), None);
        let names = Vec::from_iter(self.runs().map(run_name));
        let link = |run, row| Some(format!("{below}{}", self.links.get(&row)?.get(&run)?));
        let mut page = Page::new(&roster, &names, sections, comparisons, &link)?;
        let ranking = self.ranking();
        page.verdicts.sort_by_key(|it| ranking.iter().take_while(|&&run| run != it.run).count());
        Page { has_parent: self.has_parent, ..page }.write_into(out)
    }
}

/// Writes the page that leads to those of several targets.
pub(super) fn write_machines(
    machines: &[Machine],
    sections: &[Section],
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut children = Vec::from_iter(machines.iter().filter_map(|it| it.folder.split('/').next()));
    children.dedup();
    let subtitle = counted(children.len(), "target");
    Page { subtitle, children, ..Page::of_sections(sections)? }.write_into(out)
}

impl<'a> Page<'a> {
    fn of_sections(sections: &'a [Section]) -> io::Result<Self> {
        let mut page = Self::default();
        for section in sections {
            if section.id == BEST {
                page.standings = section.tables.first().map(|it| &it.1);
                continue;
            }
            let charts = section.charts.iter().map(|(_, chart)| chart.pieces());
            page.sections.push((section, charts.collect::<io::Result<_>>()?));
        }
        Ok(page)
    }

    fn new(
        roster: &Roster,
        names: &[&str],
        sections: &'a [Section],
        comparisons: &[Comparison],
        link: Link,
    ) -> io::Result<Self> {
        let names = Vec::from_iter(names.iter().map(|name| Printable(name).to_string()));
        let named = || (1..).zip(comparisons).map(|(run, it)| (run, it, [&*names[0], &names[run]]));
        let details =
            named().map(|(run, it, names)| Details::new(it, names, &|row| link(run, row)));
        Ok(Self {
            subtitle: subtitle(roster),
            verdicts: named().map(|(run, it, names)| Verdict::new(run, it, names)).collect(),
            details: details.collect::<Result<_, _>>()?,
            listing: Some(Listing::new(roster, comparisons, link)),
            runs: runs(roster, &names),
            names,
            ..Self::of_sections(sections)?
        })
    }
}

/// The words of `text` with their spaces, each with whether a browser might break it at a hyphen.
fn words(text: &str) -> impl Iterator<Item = (&str, bool)> {
    let parts = text.split(' ').flat_map(|word| [" ", word]).skip(1);
    parts.map(|word| (word, word.len() > 1 && word.contains('-')))
}

/// What each name stands for, if the results say.
fn runs(roster: &Roster, names: &[String]) -> Option<Table> {
    let rows = roster.runs.iter().zip(names).filter_map(|(run, name)| {
        let run = run.provenance.as_ref()?;
        let Build { version, files } = &run.build;
        let files = Vec::from_iter(files.iter().map(|(file, hash)| format!("{file} {hash}")));
        let cells = [&run.allocator, version.as_deref().unwrap_or("-"), &files.join(", ")];
        Some(Row::new(name, cells.map(Cell::figure)))
    });
    let headings = ["allocator", "rabench", "files of its command"];
    let table = Table::new("What each name stands for.", "Name", headings, rows);
    (!table.rows.is_empty()).then(|| table.with_text_in(&[0, 1, 2]))
}

/// What was compiled, and for what.
fn subtitle(roster: &Roster) -> String {
    let machine = |run: &&ResultSet| {
        let run = run.provenance.as_ref()?;
        let budget = run.registers.map(|registers| format!(" with {registers} registers"));
        Some(format!("{}{}", Printable(&run.target), budget.unwrap_or_default()))
    };
    let mut machines =
        roster.runs.iter().map(machine).collect::<Option<Vec<_>>>().unwrap_or_default();
    machines.dedup();
    let on = if machines.is_empty() { "" } else { " on " };
    format!("{}{on}{}", shaders(roster.names.len()), machines.join(", then on "))
}
