//! What the Markdown, JSON and CSV reports say of a metric and of a shader.

use serde::Serialize;

use super::TextOptions;
use super::comparison::{Change, Comparison, MetricChange, Verdict};
use super::pairing::Name;
use super::statistics::Interval;
use crate::results::Metric;

/// A shader whose value of some metric changed.
pub(super) struct ChangedShader<'a> {
    pub name: Name<'a>,
    /// Before and after.
    pub values: (f64, f64),
    /// `helped` or `hurt`.
    pub effect: &'static str,
}

/// The 95% intervals for the mean change of the changed shaders, and what they show.
#[derive(Serialize)]
pub(super) struct Judgement {
    pub mean_change: [f64; 2],
    pub mean_percent: [f64; 2],
    /// `helped`, `hurt` or `inconclusive`.
    pub verdict: &'static str,
}

impl<'a> Comparison<'a> {
    /// The metrics that get a summary.
    pub(super) fn shown(&self, options: TextOptions) -> impl Iterator<Item = &MetricChange<'a>> {
        self.metrics.iter().filter(move |metric| !options.changes_only || metric.changed() > 0)
    }

    /// The shaders that were hurt, then those that were helped, each with the largest ratio first.
    pub(super) fn changed_shaders(&self, metric: &MetricChange) -> Vec<ChangedShader<'a>> {
        let size = |change: &Change| (change.absolute() / change.before).abs();
        let mut shaders = Vec::with_capacity(metric.changed());
        for (effect, changes) in [("hurt", &metric.hurt), ("helped", &metric.helped)] {
            let mut changes = changes.clone();
            changes.sort_by(|a, b| size(b).total_cmp(&size(a)));
            shaders.extend(changes.iter().map(|change| ChangedShader {
                name: self.pairing.pairs[change.pair].name,
                values: (change.before, change.after),
                effect,
            }));
        }
        shaders
    }
}

impl MetricChange<'_> {
    /// Few shaders spill, and by wildly different amounts, so statistics of them would mislead.
    pub(super) fn is_spills_or_fills(&self) -> bool {
        matches!(self.columns.metric(), Metric::Spills | Metric::Fills)
    }

    /// Present exactly where the text report gives intervals.
    pub(super) fn judgement(&self) -> Option<Judgement> {
        let significance = self.significance().filter(|_| !self.is_spills_or_fills())?;
        let ends = |Interval { low, high }, scale: f64| [low * scale, high * scale].map(rounded);
        Some(Judgement {
            mean_change: ends(significance.absolute, 1.0),
            mean_percent: ends(significance.relative, 100.0),
            verdict: match significance.verdict {
                Verdict::Helped => "helped",
                Verdict::Hurt => "hurt",
                _ => "inconclusive",
            },
        })
    }
}

/// Keeps the six decimals that results have, which drops the noise of summing fractions.
pub(super) fn rounded(value: f64) -> f64 {
    if value.fract() == 0.0 { value } else { (value * 1e6).round() / 1e6 }
}
