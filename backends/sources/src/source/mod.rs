//! From a source file to a program for each of its shaders.

#[cfg(test)]
mod tests;

use std::io;
use std::path::Path;

use rabench_backend::SourceOptions;
use rabench_mali_ir::ir::{Isa, Program, Stage};

#[cfg(feature = "glsl")]
use super::glsl;
use super::lexer::Lexer;
use super::{Error, Reflection, Result, declarations, ensure, nesting, shader_test, spirv, wgsl};

/// The most bytes that a source can have, with the files that it includes.
pub(crate) const MAX_SOURCE_BYTES: usize = 4 << 20;

/// The most shader sections that a `.shader_test` can have.
const MAX_SECTIONS: usize = 64;

/// Reads a file that a source includes.
pub(crate) type Include<'a> = &'a (dyn Fn(&Path) -> io::Result<String> + Sync);

/// A file to compile, and how.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub path: &'a Path,
    #[cfg_attr(not(feature = "glsl"), expect(dead_code, reason = "only GLSL has includes"))]
    pub include: Include<'a>,
    pub options: &'a SourceOptions,
    pub isa: Isa,
    /// Whether to fill in a [`Reflection`].
    pub reflects: bool,
}

impl<'a> Request<'a> {
    /// For a file with no options, which includes no other.
    #[cfg(test)]
    pub fn plain(name: &'a str, isa: Isa) -> Self {
        let include = &|_: &Path| Err(io::ErrorKind::NotFound.into());
        Self { path: Path::new(name), include, options: SourceOptions::NONE, isa, reflects: false }
    }
}

/// A stage of the graphics or compute pipeline, and its names.
#[derive(Debug, PartialEq)]
pub(crate) struct StageNames {
    mesa: &'static str,
    /// glslang's, for a file.
    extension: &'static str,
    /// As in a `.shader_test` heading.
    words: &'static str,
}

const STAGES: [StageNames; 14] = {
    const fn stage(mesa: &'static str, extension: &'static str, words: &'static str) -> StageNames {
        StageNames { mesa, extension, words }
    }
    [
        stage(Stage::Vertex.name(), "vert", "vertex"),
        stage(Stage::Fragment.name(), "frag", "fragment"),
        stage(Stage::Compute.name(), "comp", "compute"),
        stage("MESA_SHADER_GEOMETRY", "geom", "geometry"),
        stage("MESA_SHADER_TESS_CTRL", "tesc", "tessellation control"),
        stage("MESA_SHADER_TESS_EVAL", "tese", "tessellation evaluation"),
        stage("MESA_SHADER_TASK", "task", "task"),
        stage("MESA_SHADER_MESH", "mesh", "mesh"),
        stage("MESA_SHADER_RAYGEN", "rgen", "ray generation"),
        stage("MESA_SHADER_ANY_HIT", "rahit", "any-hit"),
        stage("MESA_SHADER_CLOSEST_HIT", "rchit", "closest-hit"),
        stage("MESA_SHADER_MISS", "rmiss", "miss"),
        stage("MESA_SHADER_INTERSECTION", "rint", "intersection"),
        stage("MESA_SHADER_CALLABLE", "rcall", "callable"),
    ]
};

/// What a source file is written in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Language {
    Glsl(&'static StageNames),
    ShaderTest,
    Wgsl,
}

/// One shader of a file.
#[derive(Debug)]
pub(crate) struct Lowered {
    /// Mesa's name for its stage, where that is known.
    pub stage: Option<&'static str>,
    pub program: Result<Program>,
    pub reflection: Reflection,
    pub caveat: Option<&'static str>,
}

pub(super) const UNKNOWN_CONSTANT: &str = "it lacks a constant that was given a value";

/// One shader of a file, on its way to being lowered.
pub(super) struct Unit {
    pub stage: Option<&'static str>,
    pub words: Result<Vec<u32>>,
    /// Present if the constants have been given their values already: whether it has them all.
    pub has_constants: Option<bool>,
}

/// Whether GLSL has an entry point, and so is more than a header.
pub(super) fn has_main(text: &str) -> bool {
    let tokens: Vec<_> = Lexer::glsl(text, 1).map(|lexeme| lexeme.text).collect();
    tokens.windows(3).any(|it| it == ["void", "main", "("])
}

/// The stage that `#pragma shader_stage(…)` names.
pub(super) fn stated_stage(text: &str) -> Option<&str> {
    let tokens: Vec<_> = Lexer::glsl(text, 1).map(|lexeme| lexeme.text).collect();
    tokens
        .windows(5)
        .find_map(|it| it.strip_prefix(&["#", "pragma", "shader_stage", "("]))
        .map(|it| it[0])
}

impl Language {
    /// The language that a file's name, in lower case, stands for.
    pub fn of(name: &str) -> Option<Self> {
        match name.rsplit_once('.')? {
            (_, "shader_test") => Some(Self::ShaderTest),
            (_, "wgsl") => Some(Self::Wgsl),
            (stem, "glsl") => Self::glsl(stem.rsplit_once('.')?.1),
            (_, extension) => Self::glsl(extension),
        }
    }

    fn glsl(extension: &str) -> Option<Self> {
        let extension = match extension {
            "vs" | "vsh" => "vert",
            "fs" | "fsh" => "frag",
            "cs" | "csh" => "comp",
            other => other,
        };
        STAGES.iter().find(|stage| stage.extension == extension).map(Self::Glsl)
    }

    /// GLSL of the stage that its text or else the user states.
    pub fn of_stage(text: &str, options: &SourceOptions) -> Result<Self, String> {
        let advice = "the name gives no stage; pass --stage, add #pragma shader_stage(…), \
                      or end it in .vert, .frag or .comp";
        let name = stated_stage(text).or(options.stage.as_deref()).ok_or(advice)?;
        let is_named = |stage: &&StageNames| {
            [stage.words, stage.extension, stage.mesa]
                .iter()
                .any(|it| it.eq_ignore_ascii_case(name))
        };
        let unknown = || format!("there is no stage {name:?}; take vertex, fragment or compute");
        STAGES.iter().find(is_named).map(Self::Glsl).ok_or_else(unknown)
    }

    /// The shaders in `text`: at least one, even if it is only an error. Errors name `path`.
    ///
    /// The deepest source that the limits allow takes [`STACK_BYTES`] of stack.
    pub fn lower(self, request: Request, text: &str) -> Vec<Lowered> {
        let lower = |Unit { stage, words, has_constants }| {
            let options =
                if has_constants.is_some() { SourceOptions::NONE } else { request.options };
            let request = Request { options, ..request };
            let entries = words.map(|words| named(request.path, spirv::lower(&words, request)));
            entries.unwrap_or_else(whole_file).into_iter().map(move |entry| {
                let caveat =
                    entry.caveat.or((has_constants == Some(false)).then_some(UNKNOWN_CONSTANT));
                Lowered { stage: stage.or(entry.stage), caveat, ..entry }
            })
        };
        self.compile(request, text)
            .map_or_else(whole_file, |units| units.into_iter().flat_map(lower).collect())
    }

    pub(super) fn compile(self, request: Request, text: &str) -> Result<Vec<Unit>> {
        let path = request.path;
        ensure!(text.len() <= MAX_SOURCE_BYTES, "{}: {}", path.display(), too_large());
        match self {
            Self::Glsl(stage) => {
                let sources = [Source {
                    path,
                    text,
                    first_line: 1,
                    default_version: 110,
                    is_for_opengl: false,
                }];
                Ok(vec![stage.compile(&sources, request)])
            }
            Self::ShaderTest => compile_sections(request, text),
            Self::Wgsl => wgsl::compile(path, text, &request.options.constants),
        }
    }
}

/// The stack that lowering a source needs. Only what is used of it takes memory.
pub(crate) const STACK_BYTES: usize = 512 << 20;

/// The shaders of a SPIR-V module: at least one, even if it is only an error. Errors name `path`.
pub(crate) fn lower_module(request: Request, bytes: &[u8]) -> Vec<Lowered> {
    named(request.path, spirv::lower_bytes(bytes, request))
}

fn named(path: &Path, entries: Result<Vec<spirv::Entry>>) -> Vec<Lowered> {
    let lowered = |entry: spirv::Entry| Lowered {
        stage: entry.stage.map(Stage::name),
        reflection: entry.reflection,
        caveat: entry.lacks_constant.then_some(UNKNOWN_CONSTANT),
        program: entry
            .program
            .map_err(|error| error.at(entry.name.escape_debug()).at(path.display())),
    };
    match entries {
        Ok(entries) => entries.into_iter().map(lowered).collect(),
        Err(error) => whole_file(error.at(path.display())),
    }
}

pub(super) fn whole_file(error: Error) -> Vec<Lowered> {
    vec![Lowered {
        stage: None,
        program: Err(error),
        reflection: Reflection::default(),
        caveat: None,
    }]
}

/// Holds the tokens of a source to the limits. Gives the position of the one that passes a limit,
/// and the cause.
pub(super) fn check_limits(tokens: &[&str]) -> Result<(), (usize, String)> {
    nesting::check(tokens.iter().copied())?;
    declarations::check(tokens)
}

pub(super) fn too_large() -> String {
    format!("the source is larger than the limit of {} MiB", MAX_SOURCE_BYTES >> 20)
}

/// A piece of GLSL.
#[cfg_attr(not(feature = "glsl"), expect(dead_code, reason = "only glslang's side reads it"))]
pub(super) struct Source<'a> {
    pub path: &'a Path,
    pub text: &'a str,
    /// The line of the file on which `text` starts.
    pub first_line: usize,
    /// The version, unless the text states one.
    pub default_version: u32,
    /// Whether it is known not to be for Vulkan.
    pub is_for_opengl: bool,
}

/// Sections with the same heading are linked into one shader.
fn compile_sections(request: Request, text: &str) -> Result<Vec<Unit>> {
    let path = request.path;
    let default_version = shader_test::required_version(text).unwrap_or(110);
    let mut groups: Vec<(&str, Vec<Source>)> = Vec::new();
    for shader_test::Section { heading, text, first_line } in shader_test::shaders(text) {
        let source = Source { path, text, first_line, default_version, is_for_opengl: true };
        match groups.iter_mut().find(|(other, _)| *other == heading) {
            Some((_, sources)) => sources.push(source),
            None => groups.push((heading, vec![source])),
        }
        let (count, limit) =
            (groups.iter().map(|group| group.1.len()).sum::<usize>(), MAX_SECTIONS);
        ensure!(
            count <= limit,
            "{}:{first_line}: more than the limit of {limit} sections",
            path.display()
        );
    }
    ensure!(!groups.is_empty(), "{}: there is no section like [fragment shader]", path.display());
    let units = groups.iter().map(|(heading, sources)| {
        match STAGES.iter().find_map(|stage| Some((stage, heading.strip_prefix(stage.words)?))) {
            Some((stage, " shader")) => stage.compile(sources, request),
            other => Unit {
                stage: other.map(|(stage, _)| stage.mesa),
                words: Err(Error::skipped(format_args!("[{}] sections", heading.escape_debug()))),
                has_constants: None,
            },
        }
    });
    Ok(units.collect())
}

impl StageNames {
    fn compile(&self, sources: &[Source], request: Request) -> Unit {
        let words = match Stage::from_name(self.mesa) {
            Some(stage) => glsl::compile(sources, stage, request),
            None => Err(Error::skipped(format_args!("{} shaders", self.words))),
        };
        Unit { stage: Some(self.mesa), words, has_constants: None }
    }
}

#[cfg(not(feature = "glsl"))]
mod glsl {
    use super::{Error, Request, Result, Source, Stage};

    pub fn compile(_: &[Source], _: Stage, _: Request) -> Result<Vec<u32>> {
        Err(Error::skipped(
            "GLSL, which needs rabench built with the `glsl` feature and a C++ compiler",
        ))
    }
}
