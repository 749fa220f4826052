//! What the default limit on `waves` goes by.
//!
//! Adreno's waves come in two sizes, so a shader can lose threads and gain waves, or the reverse.
//! Where `threads` is gated it decides alone. Freedreno's own logs lack it, but their other figures
//! tell the size.

use super::{Policy, Sample};
use crate::report::Comparison;
use crate::report::pairing::Pair;
use crate::results::{Metric, ResultSet};

/// Each shader's waves before and after, both at the size that they had before.
pub(super) fn samples<'a>(comparison: &'a Comparison<'a>, policy: &Policy) -> Vec<Sample<'a>> {
    let Some(waves) = comparison.columns(&Metric::Waves) else { return Vec::new() };
    let gates_threads = policy.rules.iter().any(|rule| rule.quantity.0 == [Metric::Threads]);
    let threads = comparison.columns(&Metric::Threads).filter(|_| gates_threads);
    let sample = |pair: &Pair<'a>| {
        let (before, after) = waves.get(pair)?;
        let sizes =
            wave_size(comparison.before, pair.before).zip(wave_size(comparison.after, pair.after));
        Some((pair.name, (before, sizes.map_or(after, |(old, new)| after * new / old))))
    };
    let lacks_threads = |pair: &&Pair| threads.and_then(|threads| threads.get(pair)).is_none();
    comparison.pairing.pairs.iter().filter(lacks_threads).filter_map(sample).collect()
}

/// How many threads each wave of a shader has, if its row tells.
fn wave_size(results: &ResultSet, row: usize) -> Option<f64> {
    let value = |metric| results.column(&metric)?.get(row);
    let waves = value(Metric::Waves).filter(|&waves| waves > 0.0)?;
    let threads = value(Metric::Threads).filter(|&threads| threads > 0.0).or_else(|| {
        let stage = &results.entries()[row].stage;
        let threads =
            rabench_adreno::threads_of_row(stage, value(Metric::Full)? as usize, waves as usize);
        threads.map(|threads| threads as f64)
    })?;
    Some(threads / waves)
}
