//! A comparison as JSON, for scripts.

use std::io::{self, Write};

use serde::{Serialize, Serializer};

use super::TextOptions;
use super::comparison::{Comparison, MetricChange};
use super::findings::{ChangedShader, Judgement, rounded};
use super::pairing::Name;
use crate::results::{Direction, Provenance};

/// Raised when a key is removed or changes its meaning.
const VERSION: u32 = 1;

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    before: &'a Option<Provenance>,
    after: &'a Option<Provenance>,
    warnings: Vec<String>,
    compared: usize,
    lost: Vec<Shader<'a>>,
    gained: Vec<Shader<'a>>,
    metrics: Vec<Total<'a>>,
}

#[derive(Serialize)]
struct Shader<'a> {
    shader: &'a str,
    stage: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    repeat: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
}

impl<'a> From<&Name<'a>> for Shader<'a> {
    fn from(&Name { entry, repeat }: &Name<'a>) -> Self {
        let (repeat, error) = ((repeat > 0).then_some(repeat + 1), entry.failure.as_deref());
        Self { shader: &entry.shader, stage: &entry.stage, repeat, error }
    }
}

#[derive(Serialize)]
struct Total<'a> {
    metric: &'a str,
    higher_is_better: bool,
    #[serde(flatten)]
    total: Values,
    affected: Values,
    helped: usize,
    hurt: usize,
    unchanged: usize,
    significance: Option<Judgement>,
    #[serde(skip_serializing_if = "Option::is_none")]
    shaders: Option<Vec<Changed<'a>>>,
}

#[derive(Serialize)]
struct Changed<'a> {
    #[serde(flatten)]
    shader: Shader<'a>,
    #[serde(flatten)]
    values: Values,
    effect: &'static str,
}

impl<'a> From<&ChangedShader<'a>> for Changed<'a> {
    fn from(ChangedShader { name, values, effect }: &ChangedShader<'a>) -> Self {
        Self { shader: name.into(), values: (*values).into(), effect }
    }
}

#[derive(Serialize)]
struct Values {
    #[serde(serialize_with = "number")]
    before: f64,
    #[serde(serialize_with = "number")]
    after: f64,
}

impl From<(f64, f64)> for Values {
    fn from((before, after): (f64, f64)) -> Self {
        Self { before, after }
    }
}

/// Writes a count without a fraction.
fn number<S: Serializer>(&value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    match value as u64 {
        whole if whole as f64 == value => serializer.serialize_u64(whole),
        _ => serializer.serialize_f64(rounded(value)),
    }
}

impl<'a> Comparison<'a> {
    /// Writes one JSON object, in which names are exactly as they were read.
    pub fn write_json(&self, options: TextOptions, out: &mut dyn Write) -> io::Result<()> {
        let document = Document {
            version: VERSION,
            before: &self.before.provenance,
            after: &self.after.provenance,
            warnings: self.warnings(),
            compared: self.pairing.pairs.len(),
            lost: self.pairing.lost.iter().map(Shader::from).collect(),
            gained: self.pairing.gained.iter().map(Shader::from).collect(),
            metrics: self.shown(options).map(|metric| self.json_total(metric, options)).collect(),
        };
        serde_json::to_writer_pretty(&mut *out, &document)?;
        writeln!(out)
    }

    fn json_total(&self, metric: &MetricChange<'a>, options: TextOptions) -> Total<'a> {
        let shaders = || self.changed_shaders(metric).iter().map(Changed::from).collect();
        Total {
            metric: metric.columns.metric().name(),
            higher_is_better: metric.columns.metric().direction() == Direction::HigherIsBetter,
            total: metric.total.into(),
            affected: metric.affected().into(),
            helped: metric.helped.len(),
            hurt: metric.hurt.len(),
            unchanged: metric.unchanged,
            significance: metric.judgement(),
            shaders: (!options.summary_only).then(shaders),
        }
    }
}
