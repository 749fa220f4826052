//! GLSL to SPIR-V, through glslang.

mod cache;
mod compatibility;
mod condition;
mod counters;
mod dialect;
mod fetch;
mod lengths;
mod macros;
mod preprocess;
mod prototypes;
mod restate;
mod samplers;
mod syntax;
mod token;
mod uncalled;

use std::path::PathBuf;

use glslang::error::GlslangError;
use glslang::{
    Compiler, CompilerOptions, Shader, ShaderInput, ShaderOptions, ShaderSource, ShaderStage,
    SpirvVersion, Target, VulkanVersion,
};
use rabench_mali_ir::ir::Stage;

use self::preprocess::Preprocessor;
use self::syntax::Edits;
use self::token::{Fault, Place, Token};
use super::Error;
use super::source::{Request, Source, check_limits};

/// The release of the `glslang` crate, as `Cargo.toml` pins it.
const RELEASE: &str = "0.9.1";
const TARGET: Target =
    Target::Vulkan { version: VulkanVersion::Vulkan1_2, spirv_version: SpirvVersion::SPIRV1_5 };

/// These accept OpenGL's loose uniforms and missing locations, and all that Vulkan does.
fn shader_options() -> ShaderOptions {
    ShaderOptions::VULKAN_RULES_RELAXED
        | ShaderOptions::AUTO_MAP_BINDINGS
        | ShaderOptions::AUTO_MAP_LOCATIONS
}

/// Compiles the sources that together are one stage.
pub(super) fn compile(
    sources: &[Source],
    stage: Stage,
    request: Request,
) -> Result<Vec<u32>, Error> {
    let texts = sources.iter().map(|source| Text::new(source, sources.len() == 1, stage, request));
    let texts = texts.collect::<Result<Vec<_>, _>>()?;
    let Some(folder) = &request.options.cache else { return link(&texts, stage) };
    let code = Vec::from_iter(texts.iter().map(|text| &text.code));
    let question = format!("{RELEASE} {TARGET:?} {:?} {stage:?} {code:?}", shader_options().0);
    cache::through(folder, &question, || link(&texts, stage))
}

fn link(texts: &[Text], stage: Stage) -> Result<Vec<u32>, Error> {
    let compiler = Compiler::acquire().ok_or(Error::Failed("glslang does not start".to_owned()))?;
    let stage = match stage {
        Stage::Vertex => ShaderStage::Vertex,
        Stage::Fragment => ShaderStage::Fragment,
        _ => ShaderStage::Compute,
    };
    let shaders = texts.iter().map(|text| text.parse(compiler, stage));
    let shaders = shaders.collect::<Result<Vec<_>, _>>()?;
    let mut program = compiler.create_program();
    shaders.iter().for_each(|shader| program.add_shader(shader));
    program.compile(stage).map_err(|error| texts[0].error(&error))
}

/// What glslang is given, and where its lines come from.
struct Text {
    code: String,
    /// For each line. Those of our own making are given the first line of the source.
    places: Vec<Place>,
    files: Vec<PathBuf>,
}

impl Text {
    fn new(source: &Source, is_alone: bool, stage: Stage, request: Request) -> Result<Self, Error> {
        let mut preprocessor = Preprocessor::new(source, request);
        let outcome = preprocessor.run(source);
        let files = preprocessor.files;
        let (dialect, tokens) = outcome.map_err(|fault| failure(&files, fault))?;
        check_limits(&Vec::from_iter(tokens.iter().map(|token| &*token.text)))
            .map_err(|(at, cause)| failure(&files, (tokens[at].place, cause)))?;
        if tokens.iter().any(|it| it.is("mainImage")) && !tokens.iter().any(|it| it.is("main")) {
            let advice = "this is Shadertoy's form; declare its uniforms, and add a `main` that calls `mainImage`";
            return Err(Error::failed(advice).at(files[0].display()));
        }
        let mut edits =
            Edits::new(if is_alone { uncalled::drop_functions(tokens) } else { tokens });
        lengths::bound(&mut edits).map_err(|fault| failure(&files, fault))?;
        samplers::take_out_of_structures(&mut edits)?;
        counters::number(&mut edits)?;
        fetch::read_from_tiles(&mut edits, stage);
        if dialect.is_embedded() {
            prototypes::follow_definitions(&mut edits);
        }
        let (prelude, tokens) = edits.apply();
        let (declarations, tokens) = restate::restate(&tokens, dialect, stage);
        // Extensions are enabled on lines of their own.
        let prelude = format!("#version {}\n{prelude}{declarations}", dialect.compiled_version());
        let (lines, mut code) = (prelude.split('\n').count(), prelude);
        let mut places = vec![Place { file: 0, line: source.first_line }; lines];
        // A directive has a line to itself, and so a place.
        for line in tokens.chunk_by(|a: &Token, b| a.place == b.place) {
            code.push('\n');
            code.extend(line.iter().flat_map(|token| [&*token.text, " "]));
            places.push(line[0].place);
        }
        Ok(Self { code, places, files })
    }

    fn parse<'c>(&self, compiler: &'c Compiler, stage: ShaderStage) -> Result<Shader<'c>, Error> {
        let options = CompilerOptions { target: TARGET, ..CompilerOptions::default() };
        let source = ShaderSource::from(self.code.as_str());
        let input =
            ShaderInput::new(&source, stage, &options, None::<&[(&str, Option<&str>)]>, None);
        let mut builder = Shader::new(compiler, input.map_err(|error| self.error(&error))?);
        builder.options(shader_options());
        builder.parse().map_err(|error| self.error(&error))
    }

    /// The first of glslang's errors, in the user's terms.
    fn error(&self, error: &GlslangError) -> Error {
        let log = match error {
            GlslangError::ParseError(log) | GlslangError::LinkError(log) => log.log.clone(),
            other => other.to_string(),
        };
        // A message goes on over the lines that are indented.
        let rest = log.split_once("ERROR: ").map_or(&*log, |(_, rest)| rest).replace("\n ", " ");
        let first = rest.lines().next().unwrap_or_default();
        let located = first.strip_prefix("0:").and_then(|rest| rest.split_once(": "));
        let cause = located.map_or(first, |(_, cause)| cause).trim_start_matches("'' :");
        let mut cause =
            cause.replace(restate::PREFIX, "").split_whitespace().collect::<Vec<_>>().join(" ");
        if let Some((_, extension)) = cause.split_once("extension not supported: ") {
            return Error::Skipped(format!("the extension {extension}"));
        }
        if cause.starts_with("'subroutine' : not allowed") {
            return Error::Skipped("subroutines".to_owned());
        }
        if cause.ends_with("array size must be a positive integer") {
            cause += &lengths::advice();
        }
        match located.and_then(|(line, _)| line.parse::<usize>().ok()) {
            Some(line) => {
                let place = self.places[line.clamp(1, self.places.len()) - 1];
                failure(&self.files, (place, cause))
            }
            None => Error::Failed(format!("{}: {cause}", self.files[0].display())),
        }
    }
}

fn failure(files: &[PathBuf], (place, cause): Fault) -> Error {
    Error::Failed(format!("{}:{}: {cause}", files[place.file].display(), place.line))
}

#[test]
fn the_cache_knows_the_release_of_glslang() {
    assert!(
        include_str!("../../Cargo.toml")
            .contains(&format!("glslang = {{ version = \"={RELEASE}\""))
    );
}
