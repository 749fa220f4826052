//! The flags of the commands that take one file.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use rabench_backend::SourceOptions;
use rabench_backend::pipeline::{Pipeline, Program};
use rabench_sources::InFolder;

use super::sources::SourceFlags;
use super::{Compilation, Verify};
use crate::cli::report_caveats;
use crate::runner::{self, Caveats, FIXED_ADVICE, FIXED_BUDGET, Input, Named, Shader};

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

    pub fn changes_advice(&self) -> bool {
        self.compilation.changes_advice()
    }

    /// The pipeline, and at least one shader.
    pub fn open(&mut self, allocators: &[Named]) -> anyhow::Result<(Pipeline, Vec<Shader>)> {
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
        if let Some(saved) = taken.iter().find(|it| it.program.as_ref().is_ok_and(Program::is_bare))
        {
            ensure!(self.compilation.registers.is_none(), "{}: {FIXED_BUDGET}", saved.title());
            ensure!(!self.changes_advice(), "{}: {FIXED_ADVICE}", saved.title());
        }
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
