//! `rabench explain`: why a shader came out as it did.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use rabench_allocators::Registry;

use super::flags::{DEFAULT_ALLOCATOR, OneFile, resolve_all, with_first};
use super::{complain, deliver, print, remark, remark_skipped};
use crate::explain::{Explanation, Home, Study, write_page};
use crate::results::Miss;
use crate::runner::Worker;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    file: OneFile,
    /// One allocator, or two to set side by side, each [NAME=]ALLOCATOR[:OPTION=VALUE,...] or, last, [NAME=]exec:COMMAND
    #[arg(short, long, value_name = "SPEC,...", default_value = DEFAULT_ALLOCATOR)]
    allocator: Vec<String>,
    /// The allocator to set it against: the same as naming that one first
    #[arg(short, long, value_name = "SPEC")]
    baseline: Option<String>,
    /// Also write a page with the registers as a picture, beside the final listing
    #[arg(short, long, value_name = "PAGE.html")]
    output: Option<PathBuf>,
}

pub fn run(mut args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let mut allocators = resolve_all(&args.allocator, registry)?;
    if let Some(baseline) = &args.baseline {
        allocators = with_first(baseline, allocators, registry)?;
    }
    ensure!(allocators.len() <= 2, "explain takes one allocator or two; `bench` compares more");
    let (_, shaders) = args.file.open(&allocators)?;
    let worker = &mut Worker::new(&allocators);
    let (mut studies, mut status, mut gap) = (Vec::new(), ExitCode::SUCCESS, "");
    let mut show = |explanation: &Explanation| {
        print(|out| write!(out, "{}{explanation}", std::mem::replace(&mut gap, "\n")))
    };
    for shader in shaders {
        let title = shader.title();
        let study = match shader.program {
            Ok(program) => {
                let study = Study::new(&title, program, worker, &[0, 1][..allocators.len()]);
                study.map_err(|cause| format!("{title}: {cause}"))
            }
            Err(Miss::Skipped(feature)) => {
                remark_skipped(&shader.name, shader.stage, &feature);
                continue;
            }
            // The cause names the file.
            Err(Miss::Failed(cause)) => Err(cause),
        };
        if study.as_ref().map_or(true, Study::has_failure) {
            status = ExitCode::FAILURE;
        }
        match study {
            // It is explained once, for both the text and the page.
            Ok(study) if args.output.is_some() => studies.push(study),
            Ok(study) => show(&study.explanation())?,
            Err(cause) => complain(cause),
        }
    }
    match args.output.as_deref() {
        Some(page) if studies.is_empty() => {
            remark(format_args!("nothing compiled, so {} is not written", page.display()));
        }
        Some(page) => {
            let explanations: Vec<_> = studies.iter().map(Study::explanation).collect();
            explanations.iter().try_for_each(show)?;
            deliver(Some(page), &[args.file.path()], |out| {
                write_page(&explanations, Home::None, out)
            })?;
            remark(format_args!("\nThe page is {}", page.display()));
        }
        None => {}
    }
    Ok(status)
}
