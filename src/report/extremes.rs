//! The metrics that matter most in a comparison, and the worst and best shaders by those.

use std::collections::BTreeMap;
use std::io;

use super::comparison::{Change, Comparison, MetricChange};
use super::{Bench, file_stems, run_name};
use crate::results::{Metric, Unit};

/// What decides how fast a shader runs. Moves or registers matter only through these.
const DECISIVE: [Metric; 16] = [
    Metric::Runtime,
    Metric::Inst,
    Metric::SpillCost,
    Metric::Threads,
    Metric::Waves,
    Metric::MaxWaves,
    Metric::Tier,
    Metric::Spills,
    Metric::Fills,
    Metric::Stp,
    Metric::Ldp,
    Metric::SpilledVgprs,
    Metric::SpilledSgprs,
    Metric::Cycles,
    Metric::Tuples,
    Metric::Clauses,
];
/// As many as there is room for across a page.
const MAX_METRICS: usize = 10;

/// How many of the worst shaders are listed for a metric, and how many of the best.
pub(super) const MAX_SHADERS: usize = 10;

/// The pages that explain shaders, by row of the other runs and then by run, relative to the report.
pub(crate) type Links = BTreeMap<usize, BTreeMap<usize, String>>;

/// The shaders that one metric hurt most, or helped most.
pub(super) struct Ranking<'c, 'a> {
    pub metric: &'c MetricChange<'a>,
    /// "Worst" or "Best".
    pub end: &'static str,
    pub first: Vec<&'c Change>,
    /// How many changed in this direction.
    pub count: usize,
    /// Whether the metric is among the [`leading`] ones.
    pub is_leading: bool,
}

/// The decisive metrics that changed or, if none did, the others that did. Times always change.
pub(super) fn leading<'c, 'a>(comparison: &'c Comparison<'a>) -> Vec<&'c MetricChange<'a>> {
    let changed = || comparison.metrics.iter().filter(|metric| metric.changed() > 0);
    let find = |wanted| changed().find(|metric| metric.columns.metric() == wanted);
    let says_more =
        |metric: &&Metric| **metric != Metric::Waves || find(&Metric::Threads).is_none();
    let decisive: Vec<_> =
        DECISIVE.iter().filter(says_more).filter_map(find).take(MAX_METRICS).collect();
    if !decisive.is_empty() {
        return decisive;
    }
    changed().filter(|metric| is_ranked(comparison, metric)).take(MAX_METRICS).collect()
}

/// Whether its worst and best shaders are named. By a time they are mostly chance, so they are named
/// only if there is nothing else.
pub(super) fn is_ranked(comparison: &Comparison, metric: &MetricChange) -> bool {
    let is_time = |metric: &MetricChange| metric.columns.metric().unit() == Unit::Nanoseconds;
    !is_time(metric) || comparison.metrics.iter().all(is_time)
}

/// For the leading metrics, and then for the others.
pub(super) fn rankings<'c, 'a>(comparison: &'c Comparison<'a>) -> Vec<Ranking<'c, 'a>> {
    let leading = leading(comparison);
    let is_leading = |metric| leading.iter().any(|&other| std::ptr::eq(metric, other));
    let others =
        comparison.metrics.iter().filter(|it| !is_leading(*it) && is_ranked(comparison, it));
    let both_ends = |metric: &'c MetricChange<'a>| {
        let [helped, hurt] = metric.largest_first();
        [("Worst", hurt), ("Best", helped)].map(|(end, mut first)| {
            let count = first.len();
            first.truncate(MAX_SHADERS);
            Ranking { metric, end, first, count, is_leading: is_leading(metric) }
        })
    };
    leading.iter().copied().chain(others).flat_map(both_ends).filter(|it| it.count > 0).collect()
}

impl Bench<'_> {
    /// Names a page for each of the first `count` shaders in each ranking by a leading metric. By
    /// another metric only the very first gets one, which is the shader that charts name.
    pub fn extremes(&self, count: usize) -> io::Result<Links> {
        let mut links = Links::new();
        for (comparison, run) in self.comparisons()?.iter().zip(1..) {
            let first = |it: &Ranking| if it.is_leading { count } else { count.min(1) };
            for change in rankings(comparison).iter().flat_map(|it| it.first.iter().take(first(it)))
            {
                let row = comparison.pairing.pairs[change.pair].after;
                links.entry(row).or_default().insert(run, String::new());
            }
        }
        let entries = links.keys().map(|&row| &self.others[0].entries()[row]);
        let stage = |stage: &str| stage.trim_start_matches("MESA_SHADER_").to_owned();
        let names: Vec<_> =
            entries.map(|it| format!("{} {}", it.shader, stage(&it.stage))).collect();
        let runs = file_stems(self.runs().map(run_name));
        for (pages, shader) in links.values_mut().zip(file_stems(names.iter().map(String::as_str)))
        {
            for (&run, page) in pages {
                *page = format!("explain/{}/{shader}.html", runs[run]);
            }
        }
        Ok(links)
    }
}
