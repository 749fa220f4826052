//! `rabench import`: a driver's dumps as a folder of listings.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use rabench_backend::{Miss, Settings, isolate};

use rabench_sources::InFolder;

use super::{BAD_INPUT, complain, ensure_fresh, print, remark, remark_skipped, report_caveats};
use crate::import::{Importer, STATISTICS};
use crate::results::write_whole;
use crate::runner::{self, Caveats, Shader};
use crate::targets::Target;
use crate::text::counted;

#[derive(clap::Args)]
pub struct Args {
    /// What a driver printed, or folders in which every file is such a dump
    #[arg(value_name = "DUMP", required = true)]
    dumps: Vec<PathBuf>,
    /// Write the listings and stats.log into this folder, which must be new or empty
    #[arg(short, long, value_name = "FOLDER")]
    out: PathBuf,
    /// The machine that the driver compiled for [default: what the dumps show]
    #[arg(short, long, value_enum)]
    target: Option<Target>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (out, inputs) = (&args.out, runner::find(&args.dumps, &|_| InFolder::Taken, None)?.inputs);
    ensure_fresh(out)?;
    let target = args.target.as_ref().unwrap_or_else(|| runner::evident_target(&inputs));
    let pipeline = target.pipeline(None, Settings::default())?;

    let (mut importer, mut caveats, mut status) = (Importer::default(), Caveats::default(), 0);
    for input in &inputs {
        let shaders = isolate(|| input.read(&pipeline)).map(|contents| contents.shaders);
        let shaders = shaders.unwrap_or_else(|cause| {
            complain(cause);
            status = BAD_INPUT;
            Vec::new()
        });
        for Shader { name, stage, program, caveat, .. } in shaders {
            caveats.add(caveat, &name);
            match program.map(|it| importer.add(&input.name, stage, &it, target.files.listing)) {
                Ok(Some((name, text))) => {
                    write_whole(&out.join(name), |file| file.write_all(text.as_bytes()))?;
                }
                Ok(None) => {}
                Err(Miss::Skipped(feature)) => remark_skipped(&name, stage, &feature),
                Err(Miss::Failed(cause)) => {
                    complain(cause);
                    status = status.max(1);
                }
            }
        }
    }
    ensure!(importer.count() > 0, "there is no program to import");
    if !importer.statistics.is_empty() {
        write_whole(&out.join(STATISTICS), |file| file.write_all(importer.statistics.as_bytes()))?;
    }
    report_caveats(&caveats);
    if importer.without_statistics > 0 {
        let programs = counted(importer.without_statistics, "program");
        remark(format_args!("warning: the driver printed no statistics for {programs}"));
    }
    let (programs, repeats) = (counted(importer.count(), "program"), importer.repeats);
    print(|to| {
        writeln!(to, "{programs} for {target} in {}; {repeats} more were repeats", out.display())
    })?;
    Ok(status.into())
}
