//! What a sum hides about a change: its size in the usual shader, and where most of it comes from.

use std::collections::BTreeMap;

use super::comparison::{Comparison, MIN_SAMPLE, MetricChange};
use super::effect::Effect;
use super::table::{Cell, Row, Table, amount, heading};
use super::warnings::shaders;
use super::{is_same_total, signed_percent};

/// Each shader's name, and its value before and after.
pub(super) struct Margin<'a>(pub Vec<(&'a str, (f64, f64))>);

impl Margin<'_> {
    /// Of the shaders' ratios. There is none if a value rises from zero or falls to it.
    pub fn geometric_mean(&self) -> Cell {
        let pairs = self.0.iter().map(|it| it.1).filter(|&it| it != (0.0, 0.0));
        let logarithms = Vec::from_iter(pairs.map(|(from, to)| (to / from).ln()));
        let mean = logarithms.iter().sum::<f64>() / logarithms.len() as f64;
        match mean.is_finite() {
            true => Cell::change(signed_percent((1.0, mean.exp())), Effect::Unchanged),
            false => Cell::figure("-"),
        }
    }

    /// The few shaders, or the one application, that give over half of the changes in the total's
    /// direction.
    pub fn source(&self) -> Option<String> {
        let (from, to) =
            self.0.iter().fold((0.0, 0.0), |sum, (_, it)| (sum.0 + it.0, sum.1 + it.1));
        if is_same_total(from, to) {
            return None;
        }
        let gain = |(before, after): (f64, f64)| ((after - before) * (to - from).signum()).max(0.0);
        let mut gains = Vec::from_iter(self.0.iter().map(|&(name, pair)| (gain(pair), name)));
        gains.sort_by(|a, b| b.0.total_cmp(&a.0));
        let half = gains.iter().map(|it| it.0).sum::<f64>() / 2.0;
        let are_most = |&count: &usize| gains.iter().take(count).map(|it| it.0).sum::<f64>() > half;
        match (1..MIN_SAMPLE).find(are_most) {
            Some(1) => return Some(gains[0].1.to_owned()),
            Some(count) => return Some(format!("{} and {} more", gains[0].1, count - 1)),
            None => {}
        }
        let mut folders = BTreeMap::<_, (usize, f64)>::new();
        for (gain, name) in gains {
            for (slash, _) in name.match_indices('/') {
                let (count, sum) = folders.entry(&name[..=slash]).or_default();
                (*count, *sum) = (*count + 1, *sum + gain);
            }
        }
        // Those with over half lie within each other, so the last is the innermost.
        let has_most = |(_, (count, sum)): &(_, (usize, f64))| *count < self.0.len() && *sum > half;
        folders.into_iter().rfind(has_most).map(|(folder, _)| folder.to_owned())
    }
}

impl<'a> Comparison<'a> {
    pub(super) fn margin(&self, metric: &MetricChange<'a>) -> Margin<'a> {
        let name = |pair: usize| &*self.pairing.pairs[pair].name.entry.shader;
        let samples = self.samples(metric.columns);
        Margin(samples.filter_map(|(pair, values)| Some((name(pair), values?))).collect())
    }

    /// A row for each of `metrics`, with its totals and how they came to change.
    pub(super) fn summary<'m>(
        &self,
        metrics: impl Iterator<Item = &'m MetricChange<'a>>,
        [before, after]: [&str; 2],
    ) -> Table
    where
        'a: 'm,
    {
        let row = |change: &MetricChange<'a>| {
            let (metric, total, margin) =
                (change.columns.metric(), change.total, self.margin(change));
            let cells = [
                Cell::figure(amount(metric, total.0)),
                Cell::figure(amount(metric, total.1)),
                Cell::change(signed_percent(total), Effect::of_total(self, change)),
                margin.geometric_mean(),
                Cell::figure(change.helped.len()),
                Cell::figure(change.hurt.len()),
                Cell::figure(margin.source().unwrap_or_default()),
            ];
            Row::new(heading(metric), cells)
        };
        let count = shaders(self.pairing.pairs.len());
        let caption = format!("Totals over the {count} that compiled in both runs.");
        let headings =
            [before, after, "in sum", "geometric mean", "helped", "hurt", "most of the change"];
        Table::new(caption, "Metric", headings, metrics.map(row)).with_text_in(&[6])
    }
}
