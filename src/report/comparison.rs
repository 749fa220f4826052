//! What changed between two runs, metric by metric, by the rules of shader-db's `report.py`.

use rayon::prelude::*;

use super::pairing::{Pair, Pairing};
use super::statistics::Interval;
use crate::results::{Column, Direction, Metric, ResultSet, Unit};

/// With fewer changed shaders than this, no interval is given.
pub(super) const MIN_SAMPLE: usize = 4;

/// What to compare.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The metrics, in order. When empty, all that both runs have, apart from times and auxiliary ones.
    pub metrics: Vec<Metric>,
    /// Only shaders of this stage.
    pub stage: Option<String>,
    /// Compare a shader even if its number of loops changed.
    pub ignore_loops: bool,
}

/// Why two runs cannot be compared as asked.
#[derive(Debug, thiserror::Error)]
pub enum CompareError {
    /// A metric that was asked for is missing from a run.
    #[error("the files do not both have the metric \"{metric}\"; they share: {shared}")]
    MissingMetric {
        /// The metric.
        metric: Metric,
        /// The metrics that both runs have.
        shared: String,
    },
    /// Neither run has a shader of the stage that was asked for.
    #[error("no shader has the stage {stage:?}; the stages are: {present}")]
    MissingStage {
        /// The stage.
        stage: String,
        /// The stages that the runs have.
        present: String,
    },
    /// The runs measured different things.
    #[error("the files have no metric in common")]
    NoSharedMetric,
}

/// Two runs, compared.
pub struct Comparison<'a> {
    pub(super) before: &'a ResultSet,
    pub(super) after: &'a ResultSet,
    pub(super) pairing: Pairing<'a>,
    pub(super) metrics: Vec<MetricChange<'a>>,
    pub(super) options: Options,
}

impl<'a> Comparison<'a> {
    /// Compares the shaders that compiled in both runs.
    pub fn new(
        before: &'a ResultSet,
        after: &'a ResultSet,
        options: Options,
    ) -> Result<Self, CompareError> {
        let mut pairing = Pairing::new(before, after);
        if let Some(stage) = &options.stage {
            keep_stage(&mut pairing, stage, [before, after])?;
        }
        let columns = match select_columns(before, after, &options.metrics) {
            // A run in which everything failed has no metrics, and its losses are the report.
            Err(_) if before.columns().is_empty() || after.columns().is_empty() => Vec::new(),
            selection => selection?,
        };
        let mut comparison = Self { before, after, pairing, metrics: Vec::new(), options };
        comparison.metrics =
            columns.into_par_iter().map(|columns| comparison.compare(columns)).collect();
        Ok(comparison)
    }

    /// Whether a shader that compiled in the earlier run is recorded as failing in the later one.
    pub fn has_new_failures(&self) -> bool {
        self.pairing.lost.iter().any(|name| name.entry.failure.is_some())
    }

    /// The two allocators' names if they differ, or else "before" and "after".
    pub(super) fn names(&self) -> [&'a str; 2] {
        match [self.before, self.after].map(|run| Some(run.provenance.as_ref()?.name())) {
            [Some(before), Some(after)] if before != after => [before, after],
            _ => ["before", "after"],
        }
    }

    pub(super) fn columns(&self, metric: &Metric) -> Option<Columns<'a>> {
        Columns::of(metric, self.before, self.after)
    }

    /// The pairs that count towards a metric, by position, with their values if both rows have one.
    pub(super) fn samples(
        &self,
        columns: Columns<'a>,
    ) -> impl Iterator<Item = (usize, Option<(f64, f64)>)> {
        // Unrolling a loop makes every other metric misleading.
        let by_loops = !self.options.ignore_loops && *columns.metric() != Metric::Loops;
        let loops = self.columns(&Metric::Loops).filter(|_| by_loops);
        let same_loops = move |pair| loops.and_then(|l| l.get(pair)).is_none_or(|(b, a)| b == a);
        // Adreno's waves come in two sizes, and only `threads` can compare those.
        let threads = self.columns(&Metric::Threads).filter(|_| *columns.metric() == Metric::Waves);
        let same_size = move |pair| {
            let both = threads.and_then(|threads| threads.get(pair).zip(columns.get(pair)));
            both.is_none_or(|(threads, waves)| threads.0 * waves.1 == threads.1 * waves.0)
        };
        let pairs = self.pairing.pairs.iter().enumerate();
        pairs
            .filter(move |(_, pair)| same_loops(pair) && same_size(pair))
            .map(move |(at, pair)| (at, columns.get(pair)))
    }

    pub(super) fn compare(&self, columns: Columns<'a>) -> MetricChange<'a> {
        let mut result = MetricChange {
            columns,
            total: (0.0, 0.0),
            helped: Vec::new(),
            hurt: Vec::new(),
            unchanged: 0,
            unmeasured: 0,
            variants: (columns.metric().variants().iter())
                .filter_map(|variant| Some(self.compare(self.columns(variant)?)))
                .collect(),
        };
        let rise_helps = columns.metric().direction() == Direction::HigherIsBetter;
        for (pair, values) in self.samples(columns) {
            let Some((before, after)) = values else {
                result.unmeasured += 1;
                continue;
            };
            result.total = (result.total.0 + before, result.total.1 + after);
            if before == after {
                result.unchanged += 1;
            } else if (after > before) == rise_helps {
                result.helped.push(Change { pair, before, after });
            } else {
                result.hurt.push(Change { pair, before, after });
            }
        }
        result
    }

    /// The interval for the relative change of a metric's total, taking the shaders as a sample.
    pub(super) fn total_interval(&self, metric: &MetricChange<'a>) -> Option<Interval> {
        let values: Vec<_> = self.samples(metric.columns).filter_map(|(_, pair)| pair).collect();
        (metric.changed() >= MIN_SAMPLE && metric.total.0 > 0.0)
            .then(|| Interval::of_total(&values))
    }
}

fn keep_stage(
    pairing: &mut Pairing,
    stage: &str,
    sets: [&ResultSet; 2],
) -> Result<(), CompareError> {
    let stages = || sets.iter().flat_map(|set| set.entries()).map(|entry| &*entry.stage);
    if !stages().any(|present| present == stage) {
        let present = Vec::from_iter(std::collections::BTreeSet::from_iter(stages())).join(", ");
        return Err(CompareError::MissingStage { stage: stage.to_owned(), present });
    }
    pairing.pairs.retain(|pair| &*pair.name.entry.stage == stage);
    for names in [&mut pairing.lost, &mut pairing.gained, &mut pairing.repeats] {
        names.retain(|name| &*name.entry.stage == stage);
    }
    Ok(())
}

fn select_columns<'a>(
    before: &'a ResultSet,
    after: &'a ResultSet,
    wanted: &[Metric],
) -> Result<Vec<Columns<'a>>, CompareError> {
    let find = |metric: &Metric| Columns::of(metric, before, after);
    let shared = || before.columns().iter().filter_map(|column| find(column.metric()));
    if shared().next().is_none() {
        return Err(CompareError::NoSharedMetric);
    }
    if wanted.is_empty() {
        let is_shown =
            |metric: &Metric| metric.unit() != Unit::Nanoseconds && !metric.is_auxiliary();
        return Ok(shared().filter(|both| is_shown(both.metric())).collect());
    }
    let missing = |metric: &Metric| CompareError::MissingMetric {
        metric: metric.clone(),
        shared: shared().map(|both| both.metric().name()).collect::<Vec<_>>().join(", "),
    };
    wanted.iter().map(|metric| find(metric).ok_or_else(|| missing(metric))).collect()
}

/// One metric's column in each run.
#[derive(Clone, Copy)]
pub(super) struct Columns<'a> {
    before: &'a Column,
    after: &'a Column,
}

impl<'a> Columns<'a> {
    fn of(metric: &Metric, before: &'a ResultSet, after: &'a ResultSet) -> Option<Self> {
        Some(Self { before: before.column(metric)?, after: after.column(metric)? })
    }

    pub fn metric(self) -> &'a Metric {
        self.before.metric()
    }

    /// The files' own spelling where they agree on one, as `report.py` would print it.
    pub fn label(self) -> &'a str {
        let spelling = self.before.spelling();
        let own = spelling == self.after.spelling() && spelling != self.metric().name();
        if own { spelling } else { self.metric().label() }
    }

    /// A shader's value before and after. Mesa prints fractions from single precision, so
    /// fractions that agree that far are one value.
    pub fn get(self, pair: &Pair) -> Option<(f64, f64)> {
        let (before, after) = (self.before.get(pair.before)?, self.after.get(pair.after)?);
        let noise = 1e-6 + before * f64::from(f32::EPSILON);
        let same = (before - after).abs() <= noise && before.fract() != 0.0;
        Some((before, if same { before } else { after }))
    }
}

/// A shader whose value changed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Change {
    /// The position in [`Pairing::pairs`].
    pub pair: usize,
    pub before: f64,
    pub after: f64,
}

impl Change {
    pub fn absolute(&self) -> f64 {
        self.after - self.before
    }

    /// A rise from zero has no ratio, and counts as zero.
    pub fn relative(&self) -> f64 {
        if self.before == 0.0 { 0.0 } else { self.absolute() / self.before }
    }
}

/// How one metric changed over the shaders.
pub(super) struct MetricChange<'a> {
    pub columns: Columns<'a>,
    /// Before and after.
    pub total: (f64, f64),
    pub helped: Vec<Change>,
    pub hurt: Vec<Change>,
    pub unchanged: usize,
    /// Shaders left out because a row lacks the metric.
    pub unmeasured: usize,
    /// The same estimate under other assumptions.
    pub variants: Vec<Self>,
}

impl MetricChange<'_> {
    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.helped.iter().chain(&self.hurt)
    }

    pub fn changed(&self) -> usize {
        self.helped.len() + self.hurt.len()
    }

    /// Whether every change has a percentage, which a rise from zero lacks.
    pub fn is_relative(&self) -> bool {
        self.changes().all(|change| change.before > 0.0)
    }

    /// The helped and the hurt shaders, each with the largest change first: in percent if all have
    /// one, and otherwise as a difference.
    pub fn largest_first(&self) -> [Vec<&Change>; 2] {
        let is_relative = self.is_relative();
        let size = |it: &Change| if is_relative { it.relative() } else { it.absolute() }.abs();
        [&self.helped, &self.hurt].map(|changes| {
            let mut changes = Vec::from_iter(changes);
            changes.sort_by(|a, b| {
                size(b).total_cmp(&size(a)).then(b.absolute().abs().total_cmp(&a.absolute().abs()))
            });
            changes
        })
    }

    /// The total over the changed shaders, before and after.
    pub fn affected(&self) -> (f64, f64) {
        self.changes().fold((0.0, 0.0), |sum, c| (sum.0 + c.before, sum.1 + c.after))
    }

    /// Whether a change of this sign is for the better.
    pub fn helps(&self, change: f64) -> bool {
        (change < 0.0) == (self.columns.metric().direction() == Direction::LowerIsBetter)
    }

    /// The intervals for the mean change of the changed shaders, if there are enough of them.
    pub fn significance(&self) -> Option<Significance> {
        let interval = |of| Interval::of_mean(&self.changes().map(of).collect::<Vec<_>>());
        (self.changed() >= MIN_SAMPLE).then(|| {
            let [absolute, relative] = [Change::absolute, Change::relative].map(interval);
            let verdict = if absolute.spans_zero() {
                Verdict::AbsoluteSpansZero
            } else if relative.spans_zero() {
                Verdict::RelativeSpansZero
            } else if (absolute.low < 0.0) != (relative.low < 0.0) {
                Verdict::Disagree
            } else {
                let own = if self.helps(absolute.low) { Verdict::Helped } else { Verdict::Hurt };
                let agrees = |it: &Self| it.significance().is_some_and(|it| it.verdict == own);
                if self.variants.iter().all(agrees) { own } else { Verdict::DependsOnLatency }
            };
            Significance { absolute, relative, verdict }
        })
    }
}

pub(super) struct Significance {
    pub absolute: Interval,
    pub relative: Interval,
    pub verdict: Verdict,
}

/// A metric is helped or hurt only when both intervals lie on the same side of zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Helped,
    Hurt,
    AbsoluteSpansZero,
    RelativeSpansZero,
    Disagree,
    /// It does not hold with the latency of memory halved, or doubled.
    DependsOnLatency,
}
