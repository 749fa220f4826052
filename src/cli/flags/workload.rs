//! The flags of the commands that take many files.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use globset::{Glob, GlobSetBuilder};
use rabench_backend::SourceOptions;
use rabench_backend::pipeline::Pipeline;

use super::sources::SourceFlags;
use super::{Compilation, Verify, threads};
use crate::cli::remark;
use crate::results::Provenance;
use crate::runner::{self, Finds, Input, Named, PROBLEM_ENDING, Plan};
use crate::targets::{self, Target};
use crate::text::counted;

// Which shaders to compile, and how.
#[derive(Clone, clap::Args)]
pub struct Workload {
    /// GLSL, WGSL, SPIR-V, .shader_test files, manifests, listings, saved problems, or folders to search [default: the bundled shaders]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    compilation: Compilation,
    #[command(flatten)]
    sources: SourceFlags,
    /// The stage of .glsl files that do not state one: vertex, fragment or compute
    #[arg(long)]
    stage: Option<String>,
    /// Take only the shaders whose name matches, such as 'skia/*'; may be repeated
    #[arg(long, value_name = "GLOB")]
    filter: Vec<Glob>,
    /// How many shaders to compile at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    verify: Verify,
    /// Add `spill_bound`, a lower bound on the spill cost of any allocation that recomputes nothing
    #[arg(long)]
    bound: bool,
    /// Compile each shader N times, and record the median of each time with its least and its most
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1000))]
    repeat: Option<u16>,
}

impl Workload {
    /// Whether it asks for something that only a row of results can hold.
    pub fn asks_for_results(&self) -> bool {
        self.bound || self.repeat.is_some() || self.verify.verify
    }

    /// Settles what the user has left open. It comes before any plan.
    pub fn settle(&mut self, allocators: &[Named]) -> anyhow::Result<()> {
        let files =
            if self.compilation.target.is_some() { Vec::new() } else { self.files()?.inputs };
        self.compilation.settle(&files, allocators);
        Ok(())
    }

    /// Whether the driver's own allocation of every shader is at hand, and fits the settings.
    pub fn has_driver(&mut self) -> anyhow::Result<bool> {
        self.settle(&[])?;
        let Compilation { registers, .. } = self.compilation;
        if self.paths.is_empty() || registers.is_some() || !self.compilation.target().has_driver {
            return Ok(false);
        }
        let pipeline = &self.compilation.pipeline(None)?;
        Ok(self.inputs(pipeline)?.inputs.iter().all(|input| input.has_driver(pipeline)))
    }

    /// The files that the paths lead to: those for the target, or for any if none is chosen yet.
    fn files(&self) -> anyhow::Result<Finds> {
        let targets = self.compilation.target.as_ref().map_or(targets::ALL, std::slice::from_ref);
        let (kinds, options) = (Vec::from_iter(targets.iter().map(|it| it.files)), self.options()?);
        let manifests = kinds.iter().any(|it| it.takes_sources).then_some(&options);
        runner::find(
            &self.paths,
            &|path: &Path| runner::in_folder(path, &kinds, &options),
            manifests,
        )
    }

    fn options(&self) -> anyhow::Result<SourceOptions> {
        self.sources.options(self.stage.as_ref())
    }

    /// Hands `work` the plan and the inputs that the flags describe.
    pub fn with_plan<T>(
        &self,
        allocators: &[Named],
        work: impl FnOnce(&Plan, Vec<Input>) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let pipeline = &self.compilation.pipeline(self.verify.inputs_seed())?;
        let plan =
            Plan { pipeline, allocators, provenance: self.provenance(), jobs: threads(self.jobs) };
        let Finds { inputs, passed_over } = self.inputs(pipeline)?;
        passed_over_note(&passed_over)
            .into_iter()
            .for_each(|note| remark(format_args!("note: {note}")));
        work(&plan, inputs)
    }

    /// The same for `target`, if it has any shader for that.
    pub fn for_target(&self, target: &Target) -> anyhow::Result<Self> {
        let mut workload = self.clone();
        workload.compilation.target = Some(target.clone());
        workload.inputs(&workload.compilation.pipeline(None)?)?;
        Ok(workload)
    }

    /// The same with another register budget, if there is one and the target allows it.
    pub fn with_registers(&self, registers: Option<u32>) -> anyhow::Result<Self> {
        let mut workload = self.clone();
        workload.compilation.registers = registers.or(self.compilation.registers);
        workload.compilation.pipeline(None)?;
        Ok(workload)
    }

    fn inputs(&self, pipeline: &Pipeline) -> anyhow::Result<Finds> {
        let target = self.compilation.target();
        let Finds { mut inputs, passed_over } = match &self.paths[..] {
            [] => {
                let options = std::sync::Arc::new(self.options()?);
                let bundled = self.verify.bundled(target, pipeline).into_iter();
                Finds {
                    inputs: bundled.map(|it| Input { options: options.clone(), ..it }).collect(),
                    ..Finds::default()
                }
            }
            _ => self.verify.check_for_files().and_then(|()| self.files())?,
        };
        let Some(example) = inputs.first().map(|input| input.name.clone()) else {
            let paths: Vec<_> = self.paths.iter().map(|path| path.to_string_lossy()).collect();
            let (paths, endings) = (paths.join(", "), target.files.endings().join(", "));
            let note =
                passed_over_note(&passed_over).map_or(String::new(), |note| format!("; {note}"));
            bail!("no file in {paths} ends in {endings} or {PROBLEM_ENDING}{note}");
        };
        if !self.filter.is_empty() {
            let mut globs = GlobSetBuilder::new();
            self.filter.iter().for_each(|glob| _ = globs.add(glob.clone()));
            let globs = globs.build()?;
            inputs.retain(|input| globs.is_match(&input.name));
            ensure!(!inputs.is_empty(), "no shader matches --filter; names are like `{example}`");
        }
        Ok(Finds { inputs, passed_over })
    }

    fn provenance(&self) -> Provenance {
        let Compilation { registers, no_opt, ref disable, spill_for_occupancy, profile, .. } =
            self.compilation;
        Provenance {
            target: self.compilation.target().to_string(),
            registers,
            no_opt,
            disabled_passes: disable.clone(),
            inputs: self.paths.iter().map(|path| path.to_string_lossy().into()).collect(),
            filters: self.filter.iter().map(Glob::to_string).collect(),
            seed: self.verify.seed,
            verify: self.verify.verify,
            defines: self.sources.defines.clone(),
            include_paths: self
                .sources
                .include_paths
                .iter()
                .map(|path| path.to_string_lossy().into())
                .collect(),
            constants: self.sources.constants.clone(),
            stage: self.stage.clone(),
            spill_for_occupancy,
            profile,
            latencies: self.compilation.latencies(),
            bound: self.bound,
            repeat: self.repeat,
            ..Provenance::default()
        }
    }
}

fn passed_over_note(files: &[PathBuf]) -> Option<String> {
    let (count, first) = (counted(files.len(), "file"), files.first()?.to_string_lossy());
    let advice = "name one to learn what it needs";
    Some(format!(
        "passed over {count} that may be shaders, such as {}; {advice}",
        first.escape_debug()
    ))
}
