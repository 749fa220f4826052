//! Comparing runs: shader-db's text, a table of allocators, and charts.

mod charts;
mod comparison;
mod csv;
mod distance;
mod effect;
mod extremes;
mod findings;
mod folder;
mod gate;
mod html;
mod json;
mod latex;
pub(crate) mod manifest;
mod margin;
pub(crate) mod markdown;
mod pairing;
mod roster;
mod section;
mod settings;
mod standings;
mod statistics;
mod sweep;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod totals;
mod warnings;

pub use comparison::{Comparison, Options};
pub(crate) use extremes::Links;
pub(crate) use folder::{PAGE, budget_folder, file_stems, write_machines, write_sweep};
pub use gate::{Policy, Verdict};
pub(crate) use settings::different_settings;
pub(crate) use sweep::Machine;
pub use text::TextOptions;

use crate::results::{Metric, Provenance, ResultSet};

/// Runs of several allocators over the same shaders, one of them the baseline.
#[derive(Clone, Copy)]
pub struct Bench<'a> {
    baseline: &'a ResultSet,
    others: &'a [ResultSet],
    links: &'a Links,
    plotted: &'a [Metric],
    /// Whether the folder above its own has a page that leads to it.
    has_parent: bool,
}

impl<'a> Bench<'a> {
    /// The others have the same rows. A baseline that was read from a file may have any.
    pub fn new(baseline: &'a ResultSet, others: &'a [ResultSet]) -> Self {
        static NONE: Links = Links::new();
        Self { baseline, others, links: &NONE, plotted: &[], has_parent: false }
    }

    /// The same, with a page that links to the explanations of these shaders.
    pub fn linking(self, links: &'a Links) -> Self {
        Self { links, ..self }
    }

    /// The same, with these metrics in the plots that set all allocators side by side.
    pub fn plotting(self, plotted: &'a [Metric]) -> Self {
        Self { plotted, ..self }
    }

    /// The same, with a page that links to the one in the folder above, if there is one.
    pub fn below_another(self, has_parent: bool) -> Self {
        Self { has_parent, ..self }
    }

    /// The baseline, then the others.
    fn runs(self) -> impl Iterator<Item = &'a ResultSet> {
        std::iter::once(self.baseline).chain(self.others)
    }
}

fn run_name(run: &ResultSet) -> &str {
    let allocator = run.provenance.as_ref().map(Provenance::name);
    run.file_name.as_deref().or(allocator).unwrap_or("unnamed")
}

/// Fractions are rounded, so changes that cancel leave a trace in their sum. That is no change.
fn is_same_total(before: f64, after: f64) -> bool {
    let are_whole = before.fract() == 0.0 && after.fract() == 0.0;
    (after - before).abs() <= if are_whole { 0.0 } else { before * f64::from(f32::EPSILON) }
}

/// The change of a total as a signed percentage, which shows as zero only if it is.
fn signed_percent((before, after): (f64, f64)) -> String {
    match (after / before - 1.0) * 100.0 {
        _ if is_same_total(before, after) => "0%".to_owned(),
        _ if before == 0.0 => "from 0".to_owned(),
        percent if percent.abs() < 0.005 => format!("{percent:+.1e}%"),
        percent => format!("{percent:+.2}%"),
    }
}
