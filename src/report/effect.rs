//! Whether a total moved for the better, in the word that charts and pages use.

use super::comparison::{Comparison, MIN_SAMPLE, MetricChange};
use super::is_same_total;
use super::statistics::Interval;
use crate::results::{Direction, Metric};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    Unchanged,
    /// The confidence interval includes zero, or an estimate depends on its assumptions.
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

#[test]
fn rounding_in_a_total_is_no_change_but_one_instruction_is() {
    assert_eq!(Effect::of(&Metric::Cycles, (0.3, 0.1 + 0.2)), Effect::Unchanged);
    assert_eq!(Effect::of(&Metric::Inst, (1e9, 1e9 + 1.0)), Effect::Hurt);
}
