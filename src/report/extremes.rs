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

/// For how many of the leading metrics the worst and best shaders are listed, and how many of each.
const RANKED_METRICS: usize = 3;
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
    let is_time = |metric: &MetricChange| metric.columns.metric().unit() == Unit::Nanoseconds;
    let only_times = comparison.metrics.iter().all(is_time);
    changed().filter(|metric| only_times || !is_time(metric)).take(MAX_METRICS).collect()
}

/// The largest changes in percent. A rise from zero outranks all, and the difference breaks ties.
pub(super) fn rankings<'c, 'a>(
    comparison: &'c Comparison<'a>,
) -> impl Iterator<Item = Ranking<'c, 'a>> {
    let sizes =
        |change: &Change| [change.absolute() / change.before, change.absolute()].map(f64::abs);
    let metrics = leading(comparison).into_iter().take(RANKED_METRICS);
    let ends = metrics.flat_map(|it| [(it, "Worst", &it.hurt), (it, "Best", &it.helped)]);
    ends.filter(|(_, _, changes)| !changes.is_empty()).map(move |(metric, end, changes)| {
        let mut first: Vec<_> = changes.iter().collect();
        first.sort_by(|a, b| {
            let (a, b) = (sizes(a), sizes(b));
            b[0].total_cmp(&a[0]).then(b[1].total_cmp(&a[1]))
        });
        first.truncate(MAX_SHADERS);
        Ranking { metric, end, first, count: changes.len() }
    })
}

impl Bench<'_> {
    /// Names a page for each of the first `count` shaders in each ranking.
    pub fn extremes(&self, count: usize) -> io::Result<Links> {
        let mut links = Links::new();
        for (comparison, run) in self.comparisons()?.iter().zip(1..) {
            for change in rankings(comparison).flat_map(|it| it.first.into_iter().take(count)) {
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
