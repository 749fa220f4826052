//! A comparison as a verdict: whether the later run stays within a policy's limits.

mod policy;
#[cfg(test)]
mod tests;
mod waves;
mod write;

use anyhow::{bail, ensure};
pub use policy::Policy;
use policy::{Check, Limit, Quantity, Rule, Waiver};

use super::comparison::Columns;
use super::findings::rounded;
use super::pairing::{Name, Pair};
use super::warnings::shaders;
use super::{Comparison, Options, signed_percent};
use crate::results::{Metric, ResultSet, Unit};
use crate::text::{Printable, counted};

/// How many shaders are named for each regression.
const MAX_NAMED: usize = 10;

/// What a policy makes of two runs.
pub struct Verdict {
    compared: usize,
    regressions: Vec<Regression>,
    totals: Vec<Total>,
    /// A line for each waiver that excused something.
    waived: Vec<String>,
    warnings: Vec<String>,
}

/// A rule that was broken.
struct Regression {
    statement: String,
    /// A line for each of the worst shaders, then one that counts the rest.
    shaders: Vec<String>,
}

struct Total {
    label: String,
    /// Before and after.
    values: (f64, f64),
    limit: Option<String>,
}

/// A shader's value before and after.
type Sample<'a> = (Name<'a>, (f64, f64));

impl Verdict {
    /// Judges `after` against `before`. It is an error if the policy asks for what the baseline
    /// did not measure, or if none of its limits applies.
    pub fn new(before: &ResultSet, after: &ResultSet, policy: &Policy) -> anyhow::Result<Self> {
        let options = Options { ignore_loops: true, ..Options::default() };
        let comparison = &Comparison::new(before, after, options)?;
        let verdict = Self {
            compared: comparison.pairing.pairs.len(),
            regressions: Vec::new(),
            totals: Vec::new(),
            waived: Vec::new(),
            warnings: comparison.caveats(),
        };
        let excused = vec![0; policy.waivers.len()];
        let mut judge = Judge { comparison, waivers: &policy.waivers, excused, verdict };
        judge.check_shaders();
        let mut gated = Vec::new();
        for rule in &policy.rules {
            judge.check_presence(rule)?;
            let samples = match rule.quantity.0[..] {
                [Metric::Waves] if !rule.is_requested => waves::samples(comparison, policy),
                _ => judge.samples(&rule.quantity.0),
            };
            if !samples.is_empty() {
                judge.check_limits(rule, samples);
                gated.extend(&rule.quantity.0);
            }
        }
        let Self { regressions, totals, compared, .. } = &judge.verdict;
        ensure!(
            !regressions.is_empty() || (!totals.is_empty() && *compared > 0),
            "nothing was gated: no shader has a metric with limits in both runs; the baseline \
             has: {}",
            metric_names(before)
        );
        judge.warn_of_gaps(&gated);
        judge.show_times(policy);
        Ok(judge.finish())
    }

    /// Whether there is no regression.
    pub fn passes(&self) -> bool {
        self.regressions.is_empty()
    }
}

struct Judge<'a> {
    comparison: &'a Comparison<'a>,
    waivers: &'a [Waiver],
    /// For each waiver, how many changes for the worse it has excused.
    excused: Vec<usize>,
    verdict: Verdict,
}

impl<'a> Judge<'a> {
    /// Whether a waiver covers the shader. It counts as needed if the shader `is_worse`.
    fn waives(&mut self, check: &Check, name: Name, is_worse: bool) -> bool {
        let covers =
            |w: &Waiver| w.checks.contains(check) && w.shaders.is_match(&*name.entry.shader);
        let waiver = self.waivers.iter().position(covers);
        waiver.inspect(|&at| self.excused[at] += usize::from(is_worse)).is_some()
    }

    fn fail(&mut self, statement: String, lines: impl ExactSizeIterator<Item = String>) {
        let more = lines.len().saturating_sub(MAX_NAMED);
        let rest = (more > 0).then(|| format!("and {more} more"));
        let shaders = lines.take(MAX_NAMED).chain(rest).collect();
        self.verdict.regressions.push(Regression { statement, shaders });
    }

    /// Fails for those of `names` that no waiver covers.
    fn forbid(&mut self, check: &Check, what: &str, mut names: Vec<Name>) {
        names.retain(|&name| !self.waives(check, name, true));
        let line = |name: &Name| match &name.entry.failure {
            Some(cause) => format!("{name}: {}", Printable(cause)),
            None => name.to_string(),
        };
        if !names.is_empty() {
            self.fail(format!("{what}: {}", shaders(names.len())), names.iter().map(line));
        }
    }

    fn check_shaders(&mut self) {
        let Comparison { after, pairing, .. } = self.comparison;
        let failed = after.failures().map(|(entry, _)| Name { entry, repeat: 0 });
        self.forbid(&Check::Failed, "failed", failed.collect());
        let lost = pairing.lost.iter().filter(|name| name.entry.failure.is_none());
        self.forbid(&Check::Lost, "lost", lost.copied().collect());
        if !pairing.gained.is_empty() {
            let gained = shaders(pairing.gained.len());
            self.verdict.warnings.push(format!("not gated, for want of a baseline: {gained}"));
        }
    }

    /// A shader must have each metric of the rule in both runs or in neither.
    fn check_presence(&mut self, rule: &Rule) -> anyhow::Result<()> {
        let (quantity, check) = (&rule.quantity, &Check::Limits(rule.quantity.clone()));
        let Comparison { before, after, pairing, .. } = self.comparison;
        for metric in &quantity.0 {
            let Some(old) = before.column(metric) else {
                if rule.is_requested {
                    bail!(
                        "the policy limits the metric {:?}, but the baseline has only: {}",
                        metric.name(),
                        metric_names(before)
                    );
                }
                continue;
            };
            let new = after.column(metric);
            let only_in = |presence: (bool, bool)| -> Vec<_> {
                let has_new = |pair: &Pair| new.is_some_and(|new| new.get(pair.after).is_some());
                let pairs = pairing.pairs.iter();
                let pairs =
                    pairs.filter(|it| (old.get(it.before).is_some(), has_new(it)) == presence);
                pairs.map(|pair| pair.name).collect()
            };
            let what = format!("{} is gated but missing from the later run", metric.label());
            self.forbid(check, &what, only_in((true, false)));
            let mut unmeasured = only_in((false, true));
            unmeasured.retain(|&name| !self.waives(check, name, true));
            if let Some(name) = unmeasured.first() {
                bail!(
                    "the baseline has {} for other shaders, but not for {name}: is it cut short?",
                    metric.label()
                );
            }
        }
        Ok(())
    }

    fn check_limits(&mut self, rule: &Rule, mut samples: Vec<Sample>) {
        let (quantity, check) = (&rule.quantity, &Check::Limits(rule.quantity.clone()));
        let is_worse = |values| quantity.worsening(values) > 0.0;
        samples.retain(|&(name, values)| !self.waives(check, name, is_worse(values)));
        let values = total(&samples);
        let limit = rule.total.map(|limit| quantity.describe(limit));
        self.verdict.totals.push(Total { label: quantity.to_string(), values, limit });

        samples.retain(|&(_, values)| is_worse(values));
        samples.sort_by(|a, b| quantity.worsening(b.1).total_cmp(&quantity.worsening(a.1)));
        let broken = rule.total.filter(|&limit| quantity.exceeds(limit, values));
        if let Some(limit) = broken {
            self.exceed(format!("total {quantity}: {}", change(values)), quantity, limit, &samples);
        }
        // A broken total has listed every shader that got worse.
        if let Some(limit) = rule.shader.filter(|it| broken.is_none() || !it.allows_nothing()) {
            samples.retain(|&(_, values)| quantity.exceeds(limit, values));
            if !samples.is_empty() {
                let what = format!("{quantity} of {}", shaders(samples.len()));
                self.exceed(what, quantity, limit, &samples);
            }
        }
    }

    /// Spills and occupancy are what an allocator decides, so a pass without them says little.
    fn warn_of_gaps(&mut self, gated: &[&Metric]) {
        let spills = gated.iter().any(|metric| metric.is_spilling());
        let occupancy = gated.iter().any(|metric| metric.is_occupancy());
        let missing = match (spills, occupancy) {
            (true, true) => return,
            (true, false) => "occupancy",
            (false, true) => "spill",
            (false, false) => "spill or occupancy",
        };
        let present = metric_names(self.comparison.before);
        let warning = format!("no {missing} metric is gated; the baseline has: {present}");
        self.verdict.warnings.push(warning);
    }

    fn exceed(&mut self, what: String, quantity: &Quantity, limit: Limit, worst: &[Sample]) {
        let lines = worst.iter().map(|&(name, values)| format!("{name}: {}", change(values)));
        self.fail(format!("{what}; the limit is {}", quantity.describe(limit)), lines);
    }

    /// For each shader that has any of the metrics in both runs, the sum of those.
    fn samples(&self, metrics: &[Metric]) -> Vec<Sample<'a>> {
        let columns: Vec<Columns> =
            metrics.iter().filter_map(|metric| self.comparison.columns(metric)).collect();
        let sample = |pair: &Pair<'a>| {
            Some((pair.name, columns.iter().filter_map(|both| both.get(pair)).reduce(add)?))
        };
        self.comparison.pairing.pairs.iter().filter_map(sample).collect()
    }

    /// Adds the totals of the times that no rule has listed.
    fn show_times(&mut self, policy: &Policy) {
        for column in self.comparison.before.columns() {
            let time = std::slice::from_ref(column.metric());
            let is_gated = policy.rules.iter().any(|rule| rule.quantity.0 == time);
            if time[0].unit() == Unit::Nanoseconds && !time[0].is_auxiliary() && !is_gated {
                let samples = self.samples(time);
                let (label, values) = (time[0].label().to_owned(), total(&samples));
                let total = Total { label, values, limit: None };
                self.verdict.totals.extend((!samples.is_empty()).then_some(total));
            }
        }
    }

    fn finish(mut self) -> Verdict {
        for (Waiver { name, reason, .. }, count) in self.waivers.iter().zip(self.excused) {
            match count {
                0 => self.verdict.warnings.push(format!("the waiver {name:?} excused nothing")),
                _ => self.verdict.waived.push(format!(
                    "the waiver {name:?} excused {}: {reason}",
                    counted(count, "change")
                )),
            }
        }
        self.verdict
    }
}

fn add(a: (f64, f64), b: (f64, f64)) -> (f64, f64) {
    (a.0 + b.0, a.1 + b.1)
}

fn total(samples: &[Sample]) -> (f64, f64) {
    samples.iter().map(|&(_, values)| values).fold((0.0, 0.0), add)
}

fn change(values: (f64, f64)) -> String {
    format!("{} -> {} ({})", rounded(values.0), rounded(values.1), signed_percent(values))
}

fn metric_names(set: &ResultSet) -> String {
    let names: Vec<_> = set.columns().iter().map(|column| column.metric().name()).collect();
    Printable(&names.join(", ")).to_string()
}
