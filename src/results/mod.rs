//! The results of a run, and the files that hold them.

pub(crate) mod csv;
mod file;
mod halves;
mod json;
mod log;
mod read;
mod set;
mod shard;
#[cfg(test)]
pub(crate) mod tests;

use std::io::{self, Write};
use std::path::Path;

pub use file::{read_within, write_whole};
pub use rabench_backend::{Direction, Metric, Miss, Unit};
pub use set::{Build, Column, Entry, InputHash, Provenance, ResultSet, Row};
pub use shard::{Part, Shard, merge};

/// The names that CSV and JSON give to the parts of a row other than its metrics.
mod field {
    pub const SHADER: &str = "shader";
    pub const STAGE: &str = "stage";
    pub const INPUT_HASH: &str = "input_hash";
    pub const FAILURE: &str = "error";
    pub const SKIPPED: &str = "skipped";
}

/// A kind of result file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// A line for each shader, as Mesa's drivers print for shader-db
    #[default]
    ShaderDb,
    /// A table with a column for each metric
    Csv,
    /// The rows, and the settings that produced them
    Json,
}

impl Format {
    /// Every format.
    pub const ALL: [Self; 3] = [Self::ShaderDb, Self::Csv, Self::Json];

    /// The format that a file's name stands for, if any.
    pub fn of(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        Self::ALL.into_iter().find(|format| extension.eq_ignore_ascii_case(format.extension()))
    }

    /// The usual extension of a file in this format.
    pub fn extension(self) -> &'static str {
        match self {
            Self::ShaderDb => "log",
            Self::Csv => "csv",
            Self::Json => "json",
        }
    }
}

impl ResultSet {
    /// Writes the results in many small pieces, so `out` should be buffered.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::ShaderDb => log::write(self, out),
            Format::Csv => csv::write(self, out),
            Format::Json => json::write(self, out),
        }
    }
}
