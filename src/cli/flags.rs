//! The flags that several commands share.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser};
use globset::{Glob, GlobSetBuilder};
use rabench_allocators::{Entry, Factory, Registry};
use rabench_backend::pipeline::Pipeline;
use rabench_backend::{Settings, SourceOptions};
use rabench_sources::InFolder;

use super::sources::SourceFlags;
use super::{remark, report_caveats};
use crate::driver::is_driver;
use crate::results::Provenance;
use crate::runner::{self, Caveats, Finds, Input, PROBLEM_ENDING, Plan, Shader};
use crate::targets::{self, Target};
use crate::text::counted;

/// The allocator of `run` and `compile`, unless the user names another.
pub const DEFAULT_ALLOCATOR: &str = "lcra";

/// Offers the optional passes. It takes the others too, so that they are refused with a reason.
fn optional_pass_names() -> PossibleValuesParser {
    let names = targets::passes()
        .into_iter()
        .map(|pass| PossibleValue::new(pass.name).hide(!pass.optional));
    PossibleValuesParser::new(names)
}

/// `first`, then the allocators that `lists` name or else the default ones, each once.
pub fn resolve_all(
    first: Option<&str>,
    lists: &[String],
    registry: &Registry,
) -> anyhow::Result<Vec<Factory>> {
    let mut named: Vec<_> = lists.iter().flat_map(|list| registry.split_specs(list)).collect();
    if named.is_empty() {
        named.extend(registry.defaults().map(Entry::name).map(String::from));
    }
    let mut allocators: Vec<Factory> = Vec::new();
    for spec in first.into_iter().chain(named.iter().map(String::as_str)) {
        if allocators.iter().all(|other| other.spec() != spec) {
            allocators.push(registry.resolve(spec)?);
        }
    }
    Ok(allocators)
}

/// How many threads `--jobs` stands for.
pub fn threads(jobs: Option<NonZeroUsize>) -> usize {
    jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
}

// How to compile.
#[derive(clap::Args)]
pub struct Compilation {
    /// The machine to compile for [default: the one that the listings are for, or else bifrost]
    #[arg(short, long, value_enum)]
    target: Option<Target>,
    /// Use at most this many registers (`rabench list` gives each target's range)
    #[arg(short, long, value_name = "N")]
    registers: Option<u32>,
    /// Run no optional pass before allocation
    #[arg(long)]
    no_opt: bool,
    /// Leave out an optional pass; may be repeated
    #[arg(long, value_name = "PASS", value_delimiter = ',', value_parser = optional_pass_names(), hide_possible_values = true)]
    disable: Vec<String>,
}

impl Compilation {
    pub fn target(&self) -> &Target {
        self.target.as_ref().unwrap_or(targets::DEFAULT)
    }

    /// Settles what the user has left open, given the files and the allocators.
    fn settle(&mut self, files: &[Input], allocators: &[Factory]) {
        self.target.get_or_insert_with(|| runner::evident_target(files).clone());
        // The driver allocated the program as it stands. Passes would help only its rivals.
        if !self.no_opt && allocators.iter().any(is_driver) {
            self.no_opt = true;
            if allocators.len() > 1 {
                remark("note: `driver` implies --no-opt, so that all allocate the same programs");
            }
        }
    }

    /// `verify` is the seed of the inputs, if the code is to be run.
    fn pipeline(&self, verify: Option<u64>) -> anyhow::Result<Pipeline> {
        self.pipeline_within(self.registers, self.no_opt, verify)
    }

    /// A pipeline that verifies for each budget that the flags leave open, smallest first.
    pub fn verifying_pipelines(&self) -> anyhow::Result<Vec<(u32, Pipeline)>> {
        let (least, most) = self.target().budgets.clone().into_inner();
        let budgets = self.registers.map_or(least as u32..=most as u32, |budget| budget..=budget);
        // The inputs' seed is that of a plain `--verify`. Passes would smooth out the awkward shapes.
        budgets
            .map(|budget| Ok((budget, self.pipeline_within(Some(budget), true, Some(0))?)))
            .collect()
    }

    /// The flags that give one of those pipelines, with `registers` if there is no `--registers`.
    pub fn arguments(&self, registers: Option<u32>) -> Vec<String> {
        let mut words = vec!["--target".to_owned(), self.target().to_string()];
        if let Some(registers) = self.registers.or(registers) {
            words.extend(["--registers".to_owned(), registers.to_string()]);
        }
        words.push("--no-opt".to_owned());
        words.extend(self.disable.iter().flat_map(|pass| ["--disable".to_owned(), pass.clone()]));
        words
    }

    fn pipeline_within(
        &self,
        registers: Option<u32>,
        no_opt: bool,
        verify: Option<u64>,
    ) -> anyhow::Result<Pipeline> {
        for pass in targets::passes().into_iter().filter(|pass| !pass.optional) {
            let name = pass.name;
            ensure!(
                !self.disable.iter().any(|other| other == name),
                "the pass `{name}` is required, so it cannot be disabled"
            );
        }
        let settings = Settings { no_opt, disabled: self.disable.clone(), verify };
        self.target().pipeline(registers, settings).context("--registers")
    }
}

// Whether to run the code.
#[derive(clap::Args)]
pub struct Verify {
    /// Run each program and its finished code on the same inputs, and compare what they do
    #[arg(long)]
    verify: bool,
    /// The seed of those inputs, and of the bundled shaders where they are used [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

impl Verify {
    /// The seed of the inputs, if the code is to be run.
    fn inputs_seed(&self) -> Option<u64> {
        self.verify.then(|| self.seed.unwrap_or(0))
    }

    /// Checks the flags for shaders that the user has named.
    fn check_for_files(&self) -> anyhow::Result<()> {
        let is_idle = self.seed.is_some() && !self.verify;
        ensure!(!is_idle, "on files, --seed has no effect without --verify");
        Ok(())
    }

    fn bundled(&self, target: &Target, pipeline: &Pipeline) -> Vec<Input> {
        Input::bundled(target.files, pipeline, self.seed.unwrap_or(0))
    }
}

// The shaders of one file, and how to compile them.
#[derive(clap::Args)]
pub struct OneFile {
    /// A source, SPIR-V module, listing or Mesa dump, or the name of a bundled shader
    file: PathBuf,
    /// Take only the file's shaders of this stage, such as `fragment`; for a .glsl file, its stage
    #[arg(long)]
    stage: Option<String>,
    /// Take only its Nth shader of each stage, which results call NAME#N
    #[arg(long, value_name = "N")]
    nth: Option<NonZeroUsize>,
    /// Of a manifest, the variant to take
    #[arg(long, value_name = "NAME")]
    variant: Option<String>,
    #[command(flatten)]
    sources: SourceFlags,
    #[command(flatten)]
    compilation: Compilation,
    #[command(flatten)]
    verify: Verify,
}

impl OneFile {
    pub fn path(&self) -> &PathBuf {
        &self.file
    }

    pub fn has_budget(&self) -> bool {
        self.compilation.registers.is_some()
    }

    /// The pipeline, and at least one shader.
    pub fn open(&mut self, allocators: &[Factory]) -> anyhow::Result<(Pipeline, Vec<Shader>)> {
        self.compilation.settle(&[Input::file(&self.file)], allocators);
        let pipeline = self.compilation.pipeline(self.verify.inputs_seed())?;
        let bundled = match self.file.exists() {
            true => Vec::new(),
            false => self.verify.bundled(self.compilation.target(), &pipeline),
        };
        let options = self.sources.options(self.stage.as_ref())?;
        let input = match bundled.into_iter().find(|input| self.file.as_os_str() == &*input.name) {
            Some(input) => Input { options: options.into(), ..input },
            None => self.verify.check_for_files().and_then(|()| self.input(options))?,
        };
        let shaders = input.read(&pipeline).map_err(anyhow::Error::msg)?.shaders;
        let (taken, others): (Vec<_>, _) = shaders.into_iter().partition(|it| self.takes(it));
        let titles = || others.iter().map(Shader::title).collect::<Vec<_>>().join(", ");
        ensure!(!taken.is_empty(), "no shader matches --stage and --nth; there are: {}", titles());
        let mut caveats = Caveats::default();
        taken.iter().for_each(|shader| caveats.add(shader.caveat, &shader.name));
        report_caveats(&caveats);
        Ok((pipeline, taken))
    }

    /// The file, or the chosen variant if it is a manifest.
    fn input(&self, options: SourceOptions) -> anyhow::Result<Input> {
        if !runner::is_manifest(&self.file, true) {
            ensure!(
                self.variant.is_none(),
                "--variant takes a manifest, and {} is none",
                self.file.display()
            );
            return Ok(Input { options: options.into(), ..Input::file(&self.file) });
        }
        let paths = std::slice::from_ref(&self.file);
        let mut variants = runner::find(paths, &|_| InFolder::Ignored, Some(&options))?.inputs;
        let is_only =
            variants.len() == 1 && (self.variant.is_none() || variants[0].path().is_none());
        let chosen =
            variants.iter().position(|it| is_only || Some(&it.name) == self.variant.as_ref());
        let names = || {
            Vec::from_iter(variants.iter().map(|it| it.name.escape_debug().to_string())).join(", ")
        };
        let chosen = chosen.with_context(|| format!("choose with --variant among: {}", names()))?;
        Ok(variants.swap_remove(chosen))
    }

    fn takes(&self, shader: &Shader) -> bool {
        // Mesa divides a vertex shader into these two.
        let is_half = matches!(shader.stage, "MESA_SHADER_POSITION" | "MESA_SHADER_VARYING");
        let whole = if is_half { "MESA_SHADER_VERTEX" } else { shader.stage };
        let names =
            [shader.stage, whole].map(|it| [it, it.trim_start_matches("MESA_SHADER_")]).concat();
        let is_named = |stage: &String| {
            // `frag` is short for `fragment`, as in a file's name.
            let is_short =
                |name: &str| stage.len() == 4 && name.to_lowercase().starts_with(stage.as_str());
            names.iter().any(|name| name.eq_ignore_ascii_case(stage) || is_short(name))
        };
        self.stage.as_ref().is_none_or(is_named)
            && self.nth.is_none_or(|n| n.get() == shader.number)
    }
}

// Which shaders to compile, and how.
#[derive(clap::Args)]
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
}

impl Workload {
    /// Settles what the user has left open. It comes before any plan.
    pub fn settle(&mut self, allocators: &[Factory]) -> anyhow::Result<()> {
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
        allocators: &[Factory],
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

    /// Replaces the register budget, if the target allows the new one.
    pub fn set_registers(&mut self, registers: u32) -> anyhow::Result<()> {
        self.compilation.registers = Some(registers);
        self.compilation.pipeline(None).map(drop)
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
        let Compilation { registers, no_opt, ref disable, .. } = self.compilation;
        Provenance {
            target: self.compilation.target().to_string(),
            allocator: String::new(),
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
