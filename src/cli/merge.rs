//! `rabench merge`: joins the shards of a run.

use std::path::PathBuf;
use std::process::ExitCode;

use super::{deliver, remark};
use crate::results::{Format, ResultSet, merge};

#[derive(clap::Args)]
pub struct Args {
    /// The JSON that `run --shard` wrote: every shard once, in any order
    #[arg(value_name = "SHARD", required = true)]
    shards: Vec<PathBuf>,
    /// How to write the results [default: by the output's extension, or json]
    #[arg(short, long, value_enum)]
    format: Option<Format>,
    /// Write the results to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let files = args.shards.iter().map(|path| Ok((&**path, ResultSet::read_shard(path)?)));
    let files = files.collect::<anyhow::Result<Vec<_>>>()?;
    let whole = merge(&files, |warning| remark(format_args!("warning: {warning}")))?;
    let inputs: Vec<_> = args.shards.iter().collect();
    let output = args.output.as_deref();
    let format = args.format.or(output.and_then(Format::of)).unwrap_or(Format::Json);
    deliver(output, &inputs, |out| whole.write(format, out))?;
    Ok(ExitCode::SUCCESS)
}
