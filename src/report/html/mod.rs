//! The report as one page that needs no other file.
//!
//! The template escapes all text. Only the charts go in as markup, and plotters escapes theirs.
//! No part has more elements for more shaders, beyond a bound: the table of all shaders is kept as
//! a few strings, of which a script shows a page at a time.

mod details;
mod listing;
mod table;
#[cfg(test)]
mod tests;
mod verdict;

use std::io::{self, Write};

use askama::Template;
use details::Details;
use listing::Listing;
use table::Table;
use verdict::Verdict;

use super::distance::Distance;
use super::roster::Roster;
use super::sweep::Sweep;
use super::warnings::shaders;
use super::{Bench, Comparison, TextOptions, budget_folder, charts, run_name};
use crate::results::{Metric, ResultSet};
use crate::text::Printable;

#[derive(Template)]
#[template(path = "page.html")]
struct Page {
    /// The baseline, then the others.
    names: Vec<String>,
    subtitle: String,
    standings: Option<Table>,
    verdicts: Vec<Verdict>,
    /// What holds for all allocators at once.
    overviews: Vec<Overview>,
    details: Vec<Details>,
    listing: Option<Listing>,
}

/// A section with a chart, a table or both.
struct Overview {
    id: &'static str,
    heading: &'static str,
    chart: Option<String>,
    table: Option<Table>,
}

impl Comparison<'_> {
    /// Writes the comparison as a page with charts, which opens offline.
    pub fn write_html(&self, options: TextOptions, out: &mut dyn Write) -> io::Result<()> {
        let roster = Roster::new(vec![self.before, self.after], self.options.stage.as_deref());
        let allocators =
            [self.before, self.after].map(|run| Some(&run.provenance.as_ref()?.allocator));
        let names = match allocators {
            [Some(before), Some(after)] if before != after => printable([before.as_str(), after]),
            _ => printable(["before", "after"]),
        };
        let totals = Table::of_comparison(self, &names, options.changes_only);
        let mut page = Page::new(&roster, names, std::slice::from_ref(self), totals, |_, _| None)?;
        if options.summary_only {
            page.listing = None;
            page.details[0].extremes.clear();
        }
        page.write_into(out)
    }
}

impl Bench<'_> {
    /// `comparisons` has one for each run but the baseline. The page of a sweep is one folder above
    /// that of the budget that it shows.
    pub(super) fn write_html(
        &self,
        comparisons: &[Comparison],
        sweep: Option<(&Sweep, u32)>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let roster = Roster::new(self.runs().collect(), None);
        let names = printable(self.runs().map(run_name));
        let folder = sweep.map(|(_, budget)| budget_folder(budget) + "/").unwrap_or_default();
        let link = |run, row| Some(format!("{folder}{}", self.links.get(&row)?.get(&run)?));
        let mut page = Page::new(&roster, names, comparisons, Table::of_bench(self), link)?;
        page.standings = Table::of_standings(self);
        if let Some(distance) = Distance::new(self) {
            let (heading, table) = (Distance::HEADING, Table::of_distance(&distance, &page.names));
            page.overviews
                .insert(1, Overview { id: "limit", heading, chart: None, table: Some(table) });
        }
        if let Some((sweep, _)) = sweep {
            let chart = Some(charts::budgets(sweep)?);
            let link = |registers| format!("{}/index.html", budget_folder(registers));
            let table = Some(Table::of_sweep(sweep, &page.names, link));
            page.overviews.insert(1, Overview { id: "budgets", heading: "Budgets", chart, table });
        }
        page.write_into(out)
    }
}

impl Page {
    /// `link` gives the explanation for a run and one of its rows, if there is one.
    fn new(
        roster: &Roster,
        names: Vec<String>,
        comparisons: &[Comparison],
        totals: Table,
        link: impl Fn(usize, usize) -> Option<String>,
    ) -> io::Result<Self> {
        let mut overviews =
            vec![Overview { id: "totals", heading: "Totals", chart: None, table: Some(totals) }];
        if let chart @ Some(_) = time_chart(roster, &names)? {
            overviews.push(Overview { id: "time", heading: "Time", chart, table: None });
        }
        let named = || comparisons.iter().zip(&names[1..]).map(|(c, name)| (c, [&*names[0], name]));
        let details =
            named().zip(1..).map(|((c, names), run)| Details::new(c, names, &|row| link(run, row)));
        Ok(Self {
            subtitle: subtitle(roster),
            standings: None,
            verdicts: named().map(|(comparison, names)| Verdict::new(comparison, names)).collect(),
            overviews,
            details: details.collect::<Result<_, _>>()?,
            listing: Some(Listing::new(roster, comparisons)),
            names,
        })
    }
}

fn printable<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    names.into_iter().map(|name| Printable(name).to_string()).collect()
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

fn time_chart(roster: &Roster, names: &[String]) -> io::Result<Option<String>> {
    let points = |run| {
        let pairs = roster.values(0, &Metric::Inst).zip(roster.values(run, &Metric::AllocateNs));
        pairs.filter_map(|(size, time)| Some((size?, time? / 1e6))).collect::<Vec<_>>()
    };
    let runs = names.iter().enumerate().map(|(run, name)| (name.as_str(), points(run)));
    let runs: Vec<_> = runs.filter(|(_, points)| !points.is_empty()).collect();
    (!runs.is_empty()).then(|| charts::times(&runs)).transpose()
}
