//! `rabench report`: compares two result files.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;

use super::{deliver, remark};
use crate::report::{Comparison, Options, TextOptions};
use crate::results::{Metric, ResultSet};

#[derive(clap::Args)]
pub struct Args {
    /// The earlier results: a shader-db log, Fossilize's CSV, or rabench's CSV or JSON
    before: PathBuf,
    /// The later results, in any of those formats
    after: PathBuf,
    /// Metrics to report [default: all that both files have, apart from times]
    #[arg(short, long, value_name = "A,B", value_delimiter = ',')]
    measurements: Vec<String>,
    /// Leave out the lines about single shaders
    #[arg(short, long)]
    summary_only: bool,
    /// Leave out the metrics that did not change
    #[arg(short, long)]
    changes_only: bool,
    /// Compare only shaders of this stage
    #[arg(short = 'S', long)]
    stage: Option<String>,
    /// Compare a shader even if its number of loops changed
    #[arg(long)]
    ignore_loops: bool,
    /// How to write the report [default: by the output's extension, or text]
    #[arg(short, long, value_enum)]
    format: Option<Format>,
    /// Write the report to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// What shader-db's report prints, for commit messages
    #[default]
    Text,
    /// Tables for a merge request
    Markdown,
    /// Every figure, for scripts
    Json,
    /// One table, for a spreadsheet
    Csv,
    /// One page with charts, which opens offline
    Html,
    /// The table of totals, for a paper
    Latex,
}

impl Format {
    /// The format that a file's name stands for, if any.
    fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "md" => Some(Self::Markdown),
            "json" => Some(Self::Json),
            "csv" => Some(Self::Csv),
            "html" => Some(Self::Html),
            "tex" => Some(Self::Latex),
            _ => None,
        }
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (before, after) =
        rayon::join(|| ResultSet::read(&args.before), || ResultSet::read(&args.after));
    let (before, after) = (before?, after?);
    let metrics = args.measurements.iter().map(|name| Metric::named(name)).collect();
    let options = Options { metrics, stage: args.stage, ignore_loops: args.ignore_loops };
    let comparison = Comparison::new(&before, &after, options).with_context(|| {
        format!("cannot compare {} with {}", args.before.display(), args.after.display())
    })?;
    let text = TextOptions { summary_only: args.summary_only, changes_only: args.changes_only };
    let format = args.format.or(args.output.as_deref().and_then(Format::of)).unwrap_or_default();
    let write = |out: &mut dyn Write| match format {
        Format::Text => comparison.write_text(text, out),
        Format::Markdown => comparison.write_markdown(text, out),
        Format::Json => comparison.write_json(text, out),
        Format::Csv => comparison.write_csv(text, out),
        Format::Html => comparison.write_html(text, out),
        Format::Latex => comparison.write_latex(text, out),
    };
    deliver(args.output.as_deref(), &[&args.before, &args.after], write)?;
    for warning in comparison.warnings() {
        remark(format_args!("warning: {warning}"));
    }
    Ok(if comparison.has_new_failures() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
