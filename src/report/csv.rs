//! A comparison as one table for a spreadsheet: a record for each total and each changed shader.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::Serialize;

use super::TextOptions;
use super::comparison::{Comparison, MetricChange};
use super::findings::rounded;
use super::pairing::Name;
use crate::results::csv::{guard, io_error};

/// The fields of [`Record`], which an empty table has too.
const HEADER: &str = "kind,metric,shader,stage,repeat,before,after,percent,helped,hurt,verdict";

#[derive(Default, Serialize)]
struct Record<'a> {
    kind: &'static str,
    metric: Cow<'a, str>,
    shader: Cow<'a, str>,
    stage: Cow<'a, str>,
    repeat: Option<usize>,
    before: String,
    after: String,
    percent: String,
    helped: Option<usize>,
    hurt: Option<usize>,
    verdict: &'static str,
}

impl<'a> Record<'a> {
    fn of_shader(kind: &'static str, Name { entry, repeat }: Name<'a>) -> Self {
        let (shader, stage) = (guard(&entry.shader), guard(&entry.stage));
        Self { kind, shader, stage, repeat: (repeat > 0).then_some(repeat + 1), ..Self::default() }
    }

    fn of_total(metric: &MetricChange<'a>) -> Self {
        let counts = Self {
            kind: "total",
            helped: Some(metric.helped.len()),
            hurt: Some(metric.hurt.len()),
            verdict: metric.judgement().map_or("", |judgement| judgement.verdict),
            ..Self::default()
        };
        counts.with_values(metric, metric.total)
    }

    fn with_values(self, metric: &MetricChange<'a>, (before, after): (f64, f64)) -> Self {
        // A change from zero has no ratio.
        let cell = |n: f64| if n.is_finite() { rounded(n).to_string() } else { String::new() };
        let [before, after, percent] = [before, after, (after - before) / before * 100.0].map(cell);
        Self { metric: guard(metric.columns.metric().name()), before, after, percent, ..self }
    }
}

impl Comparison<'_> {
    /// Writes the totals, the lost and gained shaders, and then the changed ones.
    pub fn write_csv(&self, options: TextOptions, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{HEADER}")?;
        let mut table = csv::WriterBuilder::new().has_headers(false).from_writer(out);
        let mut write = |record: Record| table.serialize(record).map_err(io_error);
        self.shown(options).try_for_each(|metric| write(Record::of_total(metric)))?;
        for (kind, names) in [("lost", &self.pairing.lost), ("gained", &self.pairing.gained)] {
            names.iter().try_for_each(|&name| write(Record::of_shader(kind, name)))?;
        }
        for metric in self.metrics.iter().filter(|_| !options.summary_only) {
            for shader in self.changed_shaders(metric) {
                let record = Record::of_shader(shader.effect, shader.name);
                write(record.with_values(metric, shader.values))?;
            }
        }
        table.flush()
    }
}
