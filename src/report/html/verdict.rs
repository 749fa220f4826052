//! Whether a run is better than the baseline, in a sentence and a few figures.

use crate::report::comparison::{Comparison, MetricChange};
use crate::report::effect::Effect;
use crate::report::extremes::leading;
use crate::report::signed_percent;
use crate::report::table::{Cell, short_heading};
use crate::report::warnings::shaders;
use crate::results::Metric;
use crate::text::Printable;

pub(super) struct Verdict {
    /// Its position among the runs.
    pub run: usize,
    pub sentence: String,
    pub effect: Effect,
    /// A metric's name and the change in its total.
    pub figures: Vec<(String, Cell)>,
    pub warnings: Vec<String>,
}

impl Verdict {
    pub fn new(run: usize, comparison: &Comparison, [baseline, name]: [&str; 2]) -> Self {
        let figure = |metric: &MetricChange| {
            let change =
                Cell::change(signed_percent(metric.total), Effect::of_total(comparison, metric));
            (Printable(&short_heading(metric.columns)).to_string(), change)
        };
        let figures: Vec<_> = leading(comparison).into_iter().map(figure).collect();
        let any = |effect| figures.iter().any(|(_, change)| change.effect == effect);
        let pairing = &comparison.pairing;
        // The estimate weighs the other figures against each other.
        let runtime = comparison.metrics.iter().find(|it| *it.columns.metric() == Metric::Runtime);
        let speed = runtime.map(|metric| Effect::of_total(comparison, metric));
        let (effect, relation) = match (any(Effect::Helped), any(Effect::Hurt)) {
            _ if pairing.pairs.is_empty() => (Effect::Unclear, "cannot be compared with"),
            _ if speed == Some(Effect::Helped) => {
                (Effect::Helped, "is estimated to be faster than")
            }
            _ if speed == Some(Effect::Hurt) => (Effect::Hurt, "is estimated to be slower than"),
            (true, true) => (Effect::Unclear, "is partly better and partly worse than"),
            (true, false) => (Effect::Helped, "is better than"),
            (false, true) => (Effect::Hurt, "is worse than"),
            _ if figures.is_empty() => (Effect::Unchanged, "gives the same results as"),
            _ if any(Effect::Untested) && !any(Effect::Unclear) => {
                (Effect::Unclear, "differs in too few shaders for a verdict against")
            }
            _ => (Effect::Unclear, "is not clearly different from"),
        };
        let mut sentence = match pairing.lost.len() {
            0 => format!("{name} {relation} {baseline}"),
            lost if pairing.pairs.is_empty() => {
                format!("{name} loses all of {baseline}'s {}", shaders(lost))
            }
            lost => {
                format!("{name} loses {}, and on the rest {relation} {baseline}", shaders(lost))
            }
        };
        if !pairing.gained.is_empty() {
            sentence += &format!("; it gains {}", shaders(pairing.gained.len()));
        }
        let effect = if pairing.lost.is_empty() { effect } else { Effect::Hurt };
        Self { run, sentence, effect, figures, warnings: comparison.warnings() }
    }
}
