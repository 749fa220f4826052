//! One run against the baseline: charts, applications, and the worst and best shaders.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;

use crate::report::charts::{self, Pieces};
use crate::report::comparison::{Change, Comparison, MetricChange};
use crate::report::extremes::{MAX_SHADERS, Ranking, leading, rankings};
use crate::report::pairing::Pair;
use crate::report::table::{Cell, Row, Table, shader_amount, short_heading};

const MAX_APPLICATIONS: usize = 200;

/// Gives the explanation of the shader in a row of the later run, if there is one.
type Link<'a> = &'a dyn Fn(usize) -> Option<String>;

pub(super) struct Details {
    pub title: String,
    pub summary: Option<Table>,
    pub charts: Vec<Pieces>,
    pub applications: Option<Table>,
    /// By the leading metrics, and by the others.
    pub extremes: [Vec<Table>; 2],
}

impl Details {
    pub fn new(comparison: &Comparison, names: [&str; 2], link: Link) -> io::Result<Self> {
        let title = format!("{} against {}", names[1], names[0]);
        let metrics = leading(comparison);
        let (mut summary, mut charts, mut applications) = (None, Vec::new(), None);
        if !metrics.is_empty() {
            let changed = Vec::from_iter(comparison.metrics.iter().filter(|it| it.changed() > 0));
            summary = Some(comparison.summary(metrics.iter().copied(), names));
            charts = vec![
                charts::totals(comparison, &changed, "Change in the totals", 2).pieces()?,
                charts::shaders(comparison, &metrics, "Change in each shader").pieces()?,
                charts::before_after(comparison, &metrics, names).pieces()?,
            ];
            applications = Some(by_application(comparison, &metrics));
        }
        let mut extremes = [Vec::from_iter(lost(comparison)), Vec::new()];
        for it in rankings(comparison) {
            extremes[usize::from(!it.is_leading)].push(ranking(comparison, &it, names, link));
        }
        Ok(Self { title, summary, charts, applications, extremes })
    }
}

/// As in shader-db, each application has a folder.
fn application<'a>(pair: &Pair<'a>) -> &'a str {
    pair.name.entry.shader.rsplit_once('/').map_or(".", |(folder, _)| folder)
}

fn by_application<'a>(comparison: &Comparison<'a>, metrics: &[&MetricChange<'a>]) -> Table {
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
        Row::new(name, std::iter::once(Cell::figure(count)).chain(changes))
    });
    let labels = metrics.iter().map(|metric| metric.columns.label());
    Table::new(caption, "Application", std::iter::once("Shaders").chain(labels), rows)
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
        let cells = [before, after].map(|it| Cell::figure(shader_amount(columns.metric(), it)));
        let cells = cells.into_iter().chain([change]);
        Row { link: link(pair.after), ..Row::new(pair.name, cells) }
    });
    let Ranking { end, count, .. } = ranking;
    let caption = format!("{end} for {}: {} of {count}", short_heading(columns), rows.len());
    Table::new(caption, "Shader", [names[0], names[1], "Change"], rows)
}
