//! `rabench run`: one allocator over many shaders.

use std::path::PathBuf;
use std::process::ExitCode;

use rabench_allocators::Registry;
use rabench_backend::Share;

use super::flags::{DEFAULT_ALLOCATOR, Workload, resolve};
use super::{deliver, prepare_output, remark, report_failures, report_verification};
use crate::results::{Format, Metric, Shard};
use crate::runner::Input;

#[derive(clap::Args)]
pub struct Args {
    /// The allocator, with any options: [NAME=]ALLOCATOR[:OPTION=VALUE,...]
    #[arg(short, long, value_name = "SPEC", default_value = DEFAULT_ALLOCATOR)]
    allocator: String,
    #[command(flatten)]
    workload: Workload,
    /// Run only part I of N, counted from 1, for `merge` to join with the others
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// How to write the results [default: json with --shard; by the output's extension; or shader-db]
    #[arg(short, long, value_enum)]
    format: Option<Format>,
    /// Write the results to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(mut args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let allocators = [resolve(&args.allocator, registry)?];
    args.workload.settle(&allocators)?;
    let outcome = args.workload.with_plan(&allocators, |plan, inputs| {
        if let Some(output) = &args.output {
            prepare_output(output, inputs.iter().filter_map(Input::path))?;
        }
        match args.shard {
            Some(shard) => plan.run_shard(inputs, shard),
            None => plan.run(&inputs),
        }
    })?;
    // Only JSON can be merged, whatever a shard is called.
    let implied = args.shard.map(|_| Format::Json).or(args.output.as_deref().and_then(Format::of));
    let format = args.format.or(implied).unwrap_or_default();
    deliver(args.output.as_deref(), &[], |out| outcome.results[0].write(format, out))?;
    let status = report_failures(&outcome);
    report_verification(&outcome);
    let results = &outcome.results[0];
    if let Some(proven) = results.column(&Metric::Proven) {
        let claims = Vec::from_iter((0..results.entries().len()).filter_map(|row| proven.get(row)));
        let share =
            Share { part: claims.iter().filter(|&&it| it == 1.0).count(), whole: claims.len() };
        remark(format_args!(
            "{}: proved {share} optimal without live-range splitting",
            allocators[0].name()
        ));
    }
    Ok(status)
}
