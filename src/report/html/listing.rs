//! Every shader's figures, as the strings that `listing.js` reads.

use std::fmt::Write;

use rayon::prelude::*;

use super::Link;
use crate::report::comparison::Comparison;
use crate::report::roster::Roster;
use crate::report::table::heading;
use crate::results::{Column, Direction, Metric, Unit};
use crate::text::Printable;

pub(super) struct Listing {
    /// A line for each shader, with its stage. [`Printable`] keeps line breaks out of names.
    pub names: String,
    /// A line for each explanation: the positions of its run and its shader, and its path.
    pub links: String,
    pub metrics: Vec<Figures>,
}

pub(super) struct Figures {
    pub label: String,
    pub rise_helps: bool,
    pub unit: Unit,
    /// A line for each run, with a comma after each shader's value. `-` is no value, and
    /// nothing stands for the baseline's value, which is the most common case.
    pub values: String,
}

impl Listing {
    pub fn new(roster: &Roster, comparisons: &[Comparison], link: Link) -> Self {
        let names: Vec<_> = roster.names.iter().map(ToString::to_string).collect();
        let chosen = comparisons.first().map_or(&[][..], |first| &first.options.metrics);
        let mut metrics: Vec<_> = chosen.iter().collect();
        if chosen.is_empty() {
            for metric in roster.runs.iter().flat_map(|run| run.columns()).map(Column::metric) {
                if !metrics.contains(&metric) {
                    metrics.push(metric);
                }
            }
        }
        let metrics = metrics.par_iter().map(|metric| Figures::new(roster, metric)).collect();
        let mut links = String::new();
        for run in 1..roster.runs.len() {
            for (shader, row) in roster.rows(run).iter().enumerate() {
                if let Some(path) = row.and_then(|row| link(run, row)) {
                    _ = writeln!(links, "{run} {shader} {path}");
                }
            }
        }
        Self { names: names.join("\n"), links, metrics }
    }
}

impl Figures {
    fn new(roster: &Roster, metric: &Metric) -> Self {
        let mut values = String::new();
        for run in 0..roster.runs.len() {
            for (value, base) in roster.values(run, metric).zip(roster.values(0, metric)) {
                match value {
                    _ if run > 0 && value == base => {}
                    Some(value) => _ = write!(values, "{value}"),
                    None => values.push('-'),
                }
                values.push(',');
            }
            values.push('\n');
        }
        let rise_helps = metric.direction() == Direction::HigherIsBetter;
        Self {
            label: Printable(&heading(metric)).to_string(),
            rise_helps,
            unit: metric.unit(),
            values,
        }
    }
}
