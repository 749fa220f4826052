//! `rabench export`: the problems of many shaders as files, perhaps with an allocator's answers.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;

use anyhow::{Context, Error, ensure};
use rabench_allocators::Registry;
use rabench_backend::pipeline::Program;
use rabench_backend::{Miss, isolate};

use super::compile::NO_ANSWER;
use super::flags::{Workload, resolve};
use super::{BAD_INPUT, complain, ensure_fresh, print, remark_skipped};
use crate::report::file_stems;
use crate::results::write_whole;
use crate::runner::{Input, PROBLEM_ENDING, Shader, Worker};
use crate::text::counted;

const ALLOCATION_ENDING: &str = ".allocation.json";
/// The file that says which shader each problem comes from.
const INDEX: &str = "index.jsonl";

#[derive(clap::Args)]
pub struct Args {
    /// Also write this allocator's answer to each problem: ALLOCATOR[:OPTION=VALUE,...]
    #[arg(short, long, value_name = "SPEC")]
    allocator: Option<String>,
    #[command(flatten)]
    workload: Workload,
    /// Write the files into this folder, which must be new or empty
    #[arg(short, long, value_name = "FOLDER")]
    out: PathBuf,
}

/// What came of one input.
#[derive(Default)]
struct Exported {
    /// A line of the index for each problem.
    lines: Vec<String>,
    status: u8,
}

pub fn run(mut args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let allocator = args.allocator.as_deref().map(|spec| resolve(spec, registry)).transpose()?;
    ensure!(
        !args.workload.asks_for_results(),
        "--bound, --repeat and --verify go with `run`: `export` finishes no code"
    );
    ensure_fresh(&args.out)?;
    args.workload.settle(allocator.as_slice())?;
    let exported = args.workload.with_plan(allocator.as_slice(), |plan, inputs| {
        let stems = file_stems(inputs.iter().map(|input| input.name.as_str()));
        let all = Vec::from_iter(inputs.iter().map(|_| Mutex::new(Exported::default())));
        plan.share_out(inputs.len(), "files", |worker, number| {
            let shaders = isolate(|| Input::read(&inputs[number], plan.pipeline));
            let mut exported = all[number].lock().expect("each input has its own");
            match shaders {
                Ok(contents) => contents.shaders.into_iter().for_each(|shader| {
                    exported.add(shader, &args.out, &stems[number], worker);
                }),
                Err(cause) => exported.fail(cause, BAD_INPUT),
            }
        })?;
        Ok(Vec::from_iter(all.into_iter().flat_map(Mutex::into_inner)))
    })?;
    let lines = || exported.iter().flat_map(|it| &it.lines);
    write_whole(&args.out.join(INDEX), |out| lines().try_for_each(|line| writeln!(out, "{line}")))?;
    print(|out| {
        writeln!(out, "{} in {}", counted(lines().count(), "problem"), args.out.display())
    })?;
    Ok(exported.iter().map(|it| it.status).max().unwrap_or(0).into())
}

impl Exported {
    fn add(&mut self, shader: Shader, folder: &Path, stem: &str, worker: &mut Worker) {
        let (title, Shader { name, stage, number, program, .. }) = (shader.title(), shader);
        let short = stage.trim_start_matches("MESA_SHADER_").to_lowercase().replace(' ', "-");
        let stem = format!(
            "{stem}.{short}{}",
            if number > 1 { format!("-{number}") } else { String::new() }
        );
        match program.map(|program| isolate(|| write(program, folder, &stem, worker))) {
            Ok(Ok(())) => {
                let problem = stem + PROBLEM_ENDING;
                let line = serde_json::json!({"problem": problem, "shader": name, "stage": stage});
                self.lines.push(line.to_string());
            }
            Ok(Err(cause)) => self.fail(format!("{title}: {cause}"), 1),
            Err(Miss::Failed(cause)) => self.fail(cause, 1),
            Err(Miss::Skipped(feature)) => remark_skipped(&name, stage, &feature),
        }
    }

    fn fail(&mut self, cause: String, status: u8) {
        complain(cause);
        self.status = self.status.max(status);
    }
}

/// A problem is written only if its answer can be, so that the two kinds of file pair up.
fn write(program: Program, folder: &Path, stem: &str, worker: &mut Worker) -> anyhow::Result<()> {
    let save = |ending: &str, json: String| {
        write_whole(&folder.join(format!("{stem}{ending}")), |out| writeln!(out, "{json}"))
    };
    let front = program.front(&mut |_, _| {})?;
    if let Some(instance) = worker.allocators.first_mut() {
        let compiled = instance.back(&front, &mut |_, _| {}).map_err(Error::msg)?;
        save(ALLOCATION_ENDING, serde_json::to_string(&compiled.allocation.context(NO_ANSWER)?)?)?;
    }
    Ok(save(PROBLEM_ENDING, serde_json::to_string(front.problem())?)?)
}
