//! `rabench run`: one allocator over many shaders.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use super::flags::{DEFAULT_ALLOCATOR, Workload};
use super::{print, report_failures, report_verification};
use crate::allocators::Registry;
use crate::results::{Format, write_whole};

#[derive(clap::Args)]
pub struct Args {
    /// The allocator, with any options: NAME[:OPTION=VALUE,...]
    #[arg(short, long, value_name = "SPEC", default_value = DEFAULT_ALLOCATOR)]
    allocator: String,
    #[command(flatten)]
    workload: Workload,
    /// How to write the results
    #[arg(short, long, value_enum, default_value_t)]
    format: Format,
    /// Write the results to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let outcome = args.workload.run(&[registry.resolve(&args.allocator)?])?;
    let write = |out: &mut dyn Write| outcome.results[0].write(args.format, out);
    match &args.output {
        Some(path) => write_whole(path, write)?,
        None => print(write)?,
    }
    let status = report_failures(&outcome);
    report_verification(&outcome);
    Ok(status)
}
