//! Rows of results, and the table that holds them.

use std::collections::BTreeMap;
use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Metric, Miss, Part};

/// A fingerprint of a shader's input, which tells whether two runs compiled the same thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InputHash(pub(super) u64);

impl InputHash {
    /// The 64-bit FNV-1a hash of `bytes`: the same on every machine and in every release.
    pub fn of(bytes: &[u8]) -> Self {
        let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        Self(bytes.iter().fold(0xcbf2_9ce4_8422_2325, step))
    }
}

/// The prefix keeps a spreadsheet from taking the digits for a number.
impl fmt::Display for InputHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "fnv:{:016x}", self.0)
    }
}

impl FromStr for InputHash {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u64::from_str_radix(text.strip_prefix("fnv:").unwrap_or(text), 16).map(Self)
    }
}

/// What came of compiling one shader.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// The shader's path below the folder that was given.
    pub shader: String,
    /// Mesa's name for the stage, such as `MESA_SHADER_FRAGMENT`.
    pub stage: String,
    /// The fingerprint of the input, if it could be read.
    pub input_hash: Option<InputHash>,
    /// The metrics in the order to print them, or why there are none.
    pub outcome: Result<Vec<(Metric, f64)>, Miss>,
}

/// The settings of the run that produced a [`ResultSet`]: enough to run it again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    /// The target's name.
    pub target: String,
    /// The allocator with its options, as `--allocator` takes it.
    pub allocator: String,
    /// The register budget, if `--registers` set one.
    pub registers: Option<u32>,
    /// Whether `--no-opt` was given.
    pub no_opt: bool,
    /// The passes named by `--disable`.
    pub disabled_passes: Vec<String>,
    /// The paths as given. None means the bundled corpus.
    pub inputs: Vec<String>,
    /// The patterns given to `--filter`.
    pub filters: Vec<String>,
    /// The value of `--seed`, if it was given.
    pub seed: Option<u64>,
    /// Whether `--verify` was given.
    pub verify: bool,
    /// The values of `-D`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub defines: Vec<String>,
    /// The values of `-I`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub include_paths: Vec<String>,
    /// The values of `--constant`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub constants: Vec<String>,
    /// The value of `--stage`, if it was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stage: Option<String>,
    /// Whether `--spill-for-occupancy` was given.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub spill_for_occupancy: bool,
    /// Whether `--profile` was given.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub profile: bool,
    /// The values of `--latency`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub latencies: Vec<String>,
    /// Whether `--bound` was given.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub bound: bool,
    /// The value of `--repeat`, if it was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeat: Option<u16>,
    /// The `NAME` of `NAME=SPEC`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The code that ran.
    #[serde(flatten)]
    pub build: Build,
}

/// The code that made a run. It is no setting: runs are compared to learn what a change in it does.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Build {
    /// rabench's version.
    #[serde(rename = "rabench", skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The hash of each file that an `exec:` allocator's command names.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, String>,
}

impl Provenance {
    /// What reports call the allocator.
    pub fn name(&self) -> &str {
        self.name.as_ref().unwrap_or(&self.allocator)
    }

    /// The part that the command line decides.
    pub fn settings(&self) -> Self {
        Self { build: Build::default(), ..self.clone() }
    }
}

/// Everything about a row but its numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    /// See [`Row::shader`].
    pub shader: Box<str>,
    /// See [`Row::stage`].
    pub stage: Box<str>,
    /// See [`Row::input_hash`].
    pub input_hash: Option<InputHash>,
    /// Why the shader did not compile.
    pub failure: Option<Box<str>>,
    /// What the shader was skipped for.
    pub skipped: Option<Box<str>>,
    /// Whether the row is a log line that names one of Intel's scheduling modes.
    pub(crate) scheduled: bool,
}

impl Entry {
    /// Whether the row has metrics.
    pub fn is_compiled(&self) -> bool {
        self.failure.is_none() && self.skipped.is_none()
    }
}

/// One metric's values, by row.
#[derive(Clone, Debug)]
pub struct Column {
    metric: Metric,
    spelling: String,
    /// NaN where a row lacks the metric, as do all rows past the end.
    values: Vec<f64>,
}

impl Column {
    /// The metric that this column holds.
    pub fn metric(&self) -> &Metric {
        &self.metric
    }

    /// The metric's name as the source wrote it.
    pub fn spelling(&self) -> &str {
        &self.spelling
    }

    /// The value in a row, if that row has one.
    pub fn get(&self, row: usize) -> Option<f64> {
        self.values.get(row).copied().filter(|value| !value.is_nan())
    }
}

/// The results of one run. Stored by column, so a row costs its names and eight bytes a metric.
#[derive(Clone, Debug, Default)]
pub struct ResultSet {
    /// What produced the rows. Of the file formats, only JSON records it.
    pub provenance: Option<Provenance>,
    /// The name of the file that `bench` took the rows from, in place of running an allocator.
    pub file_name: Option<String>,
    /// Set if the rows are one shard of a run. Only JSON records it.
    pub part: Option<Part>,
    /// The sum of the threads' times that shader-db's runner printed into a log.
    pub(crate) cpu_seconds: f64,
    pub(super) entries: Vec<Entry>,
    columns: Vec<Column>,
}

impl ResultSet {
    /// The results of a run with these settings.
    pub fn new(provenance: Provenance, rows: impl IntoIterator<Item = Row>) -> Self {
        let mut set = Self { provenance: Some(provenance), ..Self::default() };
        rows.into_iter().for_each(|row| set.push(row));
        set
    }

    /// Appends a row.
    pub fn push(&mut self, row: Row) {
        for (metric, value) in row.outcome.iter().flatten() {
            let column = self.ensure_column(metric, metric.name());
            self.set_in_next_row(column, *value);
        }
        let (failure, skipped) = match row.outcome {
            Ok(_) => (None, None),
            Err(Miss::Failed(cause)) => (Some(cause.into()), None),
            Err(Miss::Skipped(feature)) => (None, Some(feature.into())),
        };
        self.entries.push(Entry {
            shader: row.shader.into(),
            stage: row.stage.into(),
            input_hash: row.input_hash,
            failure,
            skipped,
            scheduled: false,
        });
    }

    /// The rows' names and failures. A position here is a row number for [`Column::get`].
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The shaders that did not compile, each with its cause.
    pub fn failures(&self) -> impl Iterator<Item = (&Entry, &str)> {
        self.entries.iter().filter_map(|entry| Some((entry, entry.failure.as_deref()?)))
    }

    /// The shaders that were skipped, each with the stage or feature that it needs.
    pub fn skipped(&self) -> impl Iterator<Item = (&Entry, &str)> {
        self.entries.iter().filter_map(|entry| Some((entry, entry.skipped.as_deref()?)))
    }

    /// The metrics, in the order in which they first appear.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The values of one metric.
    pub fn column(&self, metric: &Metric) -> Option<&Column> {
        self.columns.iter().find(|column| column.metric == *metric)
    }

    /// The metrics that a row has, in column order.
    pub fn values(&self, row: usize) -> impl Iterator<Item = (&Metric, f64)> {
        self.columns.iter().filter_map(move |column| Some((&column.metric, column.get(row)?)))
    }

    /// The position of the metric's column, which is added if it is new.
    pub(super) fn ensure_column(&mut self, metric: &Metric, spelling: &str) -> usize {
        self.columns.iter().position(|column| column.metric == *metric).unwrap_or_else(|| {
            let (metric, spelling) = (metric.clone(), spelling.to_owned());
            self.columns.push(Column { metric, spelling, values: Vec::new() });
            self.columns.len() - 1
        })
    }

    /// Gives a value to the row whose entry is pushed next. Six decimals are kept, as in Mesa's
    /// logs, so that a run gives the same report through every format.
    pub(super) fn set_in_next_row(&mut self, column: usize, value: f64) {
        let whole = value.fract() == 0.0;
        let values = &mut self.columns[column].values;
        values.resize(self.entries.len(), f64::NAN);
        values.push(if whole { value } else { (value * 1e6).round_ties_even() / 1e6 });
    }
}
