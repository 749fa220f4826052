//! One run against the baseline: charts, applications, and the worst and best shaders.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;

use super::table::{Cell, Row, Table};
use crate::report::charts;
use crate::report::comparison::{Change, Comparison, MetricChange};
use crate::report::extremes::{MAX_SHADERS, Ranking, leading, rankings};
use crate::report::pairing::Pair;
use crate::report::text::Number;
use crate::text::Printable;

const MAX_APPLICATIONS: usize = 200;

/// Gives the explanation of the shader in a row of the later run, if there is one.
type Link<'a> = &'a dyn Fn(usize) -> Option<String>;

pub(super) struct Details {
    pub title: String,
    pub charts: Vec<String>,
    pub applications: Option<Table>,
    pub extremes: Vec<Table>,
}

impl Details {
    pub fn new(comparison: &Comparison, names: [&str; 2], link: Link) -> io::Result<Self> {
        let title = format!("{} against {}", names[1], names[0]);
        let metrics = leading(comparison);
        let mut charts = vec![charts::totals(comparison, "Change in the totals")?];
        if !metrics.is_empty() {
            charts.push(charts::shaders(comparison, &metrics, "Change in each shader")?);
            charts.push(charts::before_after(comparison, &metrics, names)?);
        }
        let mut extremes = Vec::from_iter(lost(comparison));
        extremes.extend(rankings(comparison).map(|it| ranking(comparison, &it, names, link)));
        let applications = (!metrics.is_empty()).then(|| applications(comparison, &metrics));
        Ok(Self { title, charts, applications, extremes })
    }
}

/// As in shader-db, each application has a folder.
fn application<'a>(pair: &Pair<'a>) -> &'a str {
    pair.name.entry.shader.rsplit_once('/').map_or(".", |(folder, _)| folder)
}

fn applications<'a>(comparison: &Comparison<'a>, metrics: &[&MetricChange<'a>]) -> Table {
    let pairs = &comparison.pairing.pairs;
    let mut groups = BTreeMap::new();
    for pair in pairs {
        groups
            .entry(application(pair))
            .or_insert_with(|| (0, vec![(0.0, 0.0); metrics.len()]))
            .0 += 1;
    }
    for (column, metric) in metrics.iter().enumerate() {
        for (pair, values) in comparison.samples(metric.columns) {
            let group = groups.get_mut(application(&pairs[pair]));
            if let Some(((_, totals), (before, after))) = group.zip(values) {
                totals[column] = (totals[column].0 + before, totals[column].1 + after);
            }
        }
    }
    let mut caption = "The change in each folder's totals.".to_owned();
    let mut groups = Vec::from_iter(groups);
    if groups.len() > MAX_APPLICATIONS {
        caption += &format!(" These are the {MAX_APPLICATIONS} largest of {}.", groups.len());
        groups.sort_by_key(|(_, (count, _))| Reverse(*count));
        groups.truncate(MAX_APPLICATIONS);
    }
    let rows = groups.into_iter().map(|(name, (count, totals))| {
        let changes = metrics.iter().zip(totals).map(|(m, t)| Cell::between(m.columns.metric(), t));
        Row::new(Printable(name), std::iter::once(Cell::figure(count)).chain(changes))
    });
    let labels = metrics.iter().map(|metric| metric.columns.label());
    Table::new(
        caption,
        "Application",
        std::iter::once("Shaders").chain(labels).map(Printable),
        rows,
    )
}

fn lost(comparison: &Comparison) -> Option<Table> {
    let lost = &comparison.pairing.lost;
    let rows = lost.iter().take(MAX_SHADERS).map(|name| Row::new(name, []));
    let caption = format!("Lost: {} of {}", rows.len(), lost.len());
    (!lost.is_empty()).then(|| Table::new(caption, "Shader", [""; 0], rows))
}

fn ranking(comparison: &Comparison, ranking: &Ranking, names: [&str; 2], link: Link) -> Table {
    let columns = ranking.metric.columns;
    let rows = ranking.first.iter().map(|&&Change { pair, before, after }| {
        let (pair, change) =
            (comparison.pairing.pairs[pair], Cell::between(columns.metric(), (before, after)));
        let cells = [Cell::figure(Number(before)), Cell::figure(Number(after)), change];
        Row { link: link(pair.after), ..Row::new(pair.name, cells) }
    });
    let Ranking { end, count, .. } = ranking;
    let caption = format!("{end} for {}: {} of {count}", Printable(columns.label()), rows.len());
    Table::new(caption, "Shader", [names[0], names[1], "Change"], rows)
}
