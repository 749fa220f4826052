//! Whether a total moved for the better, in the word that charts and pages use.

use super::comparison::{Comparison, MIN_SAMPLE, MetricChange};
use super::is_same_total;
use super::statistics::Interval;
use crate::results::{Direction, Metric};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    Unchanged,
    /// The confidence interval includes zero, an estimate depends on its assumptions, or the
    /// spreads of two times overlap.
    Unclear,
    /// Too few shaders changed for an interval.
    Untested,
    Helped,
    Hurt,
}

impl Effect {
    /// By the direction of the change alone.
    pub fn of(metric: &Metric, (before, after): (f64, f64)) -> Self {
        match (after < before) == (metric.direction() == Direction::LowerIsBetter) {
            _ if is_same_total(before, after) => Self::Unchanged,
            true => Self::Helped,
            false => Self::Hurt,
        }
    }

    /// Of a metric's total, taking the shaders as a sample.
    pub fn of_total<'a>(comparison: &Comparison<'a>, metric: &MetricChange<'a>) -> Self {
        match Self::of(metric.columns.metric(), metric.total) {
            Self::Unchanged => Self::Unchanged,
            _ if metric.changed() < MIN_SAMPLE => Self::Untested,
            _ if comparison.total_interval(metric).is_some_and(Interval::spans_zero) => {
                Self::Unclear
            }
            _ if spreads(comparison, metric.columns.metric()).is_some_and(overlap) => Self::Unclear,
            effect if metric.variants.iter().any(|it| Self::of_total(comparison, it) != effect) => {
                Self::Unclear
            }
            effect => effect,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Unchanged => "",
            Self::Unclear => "unclear",
            Self::Untested => "untested",
            Self::Helped => "helped",
            Self::Hurt => "hurt",
        }
    }
}

/// Whether two times, each from its least to its most, have some in common.
pub(super) fn overlap((a, b): ([f64; 2], [f64; 2])) -> bool {
    a[0] <= b[1] && b[0] <= a[1]
}

/// The least and the most of a time's total, before and after.
fn spreads(comparison: &Comparison, metric: &Metric) -> Option<([f64; 2], [f64; 2])> {
    let [least, most] =
        metric.spread()?.map(|end| Some(comparison.compare(comparison.columns(&end)?).total));
    least.zip(most).map(|(least, most)| ([least.0, most.0], [least.1, most.1]))
}

#[test]
fn rounding_in_a_total_is_no_change_but_one_instruction_is() {
    assert_eq!(Effect::of(&Metric::Cycles, (0.3, 0.1 + 0.2)), Effect::Unchanged);
    assert_eq!(Effect::of(&Metric::Inst, (1e9, 1e9 + 1.0)), Effect::Hurt);
}
