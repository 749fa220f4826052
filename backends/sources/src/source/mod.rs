//! From a source file to a program for each of its shaders.

#[cfg(test)]
mod tests;

use std::io;
use std::path::Path;

use rabench_mali_ir::ir::{Isa, Program, Stage};

#[cfg(feature = "glsl")]
use super::glsl;
use super::{Error, Result, declarations, ensure, nesting, shader_test, spirv, wgsl};

/// The most bytes that a source can have, with the files that it includes.
pub(crate) const MAX_SOURCE_BYTES: usize = 4 << 20;

/// The most shader sections that a `.shader_test` can have.
const MAX_SECTIONS: usize = 64;

/// Reads a file that a source includes.
pub(crate) type Include<'a> = &'a dyn Fn(&Path) -> io::Result<String>;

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
}

/// One shader of a file, on its way to being lowered.
pub(super) struct Unit {
    pub stage: Option<&'static str>,
    pub words: Result<Vec<u32>>,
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
        STAGES.iter().find(|stage| stage.extension == extension).map(Self::Glsl)
    }

    /// The shaders in `text`: at least one, even if it is only an error. Errors name `path`.
    ///
    /// The deepest source that the limits allow takes [`STACK_BYTES`] of stack.
    pub fn lower(self, path: &Path, text: &str, include: Include, isa: Isa) -> Vec<Lowered> {
        let lower = |Unit { stage, words }| {
            let entries = words.map(|words| named(path, spirv::lower(&words, isa)));
            let entries = entries.unwrap_or_else(whole_file).into_iter();
            entries.map(move |entry| Lowered { stage: stage.or(entry.stage), ..entry })
        };
        self.compile(path, text, include)
            .map_or_else(whole_file, |units| units.into_iter().flat_map(lower).collect())
    }

    pub(super) fn compile(self, path: &Path, text: &str, include: Include) -> Result<Vec<Unit>> {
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
                Ok(vec![stage.compile(&sources, include)])
            }
            Self::ShaderTest => compile_sections(path, text, include),
            Self::Wgsl => wgsl::compile(path, text),
        }
    }
}

/// The stack that lowering a source needs. Only what is used of it takes memory.
pub(crate) const STACK_BYTES: usize = 512 << 20;

/// The shaders of a SPIR-V module: at least one, even if it is only an error. Errors name `path`.
pub(crate) fn lower_module(path: &Path, bytes: &[u8], isa: Isa) -> Vec<Lowered> {
    named(path, spirv::lower_bytes(bytes, isa))
}

fn named(path: &Path, entries: Result<Vec<spirv::Entry>>) -> Vec<Lowered> {
    let lowered = |entry: spirv::Entry| Lowered {
        stage: entry.stage.map(Stage::name),
        program: entry
            .program
            .map_err(|error| error.at(entry.name.escape_debug()).at(path.display())),
    };
    match entries {
        Ok(entries) => entries.into_iter().map(lowered).collect(),
        Err(error) => whole_file(error.at(path.display())),
    }
}

fn whole_file(error: Error) -> Vec<Lowered> {
    vec![Lowered { stage: None, program: Err(error) }]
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
fn compile_sections(path: &Path, text: &str, include: Include) -> Result<Vec<Unit>> {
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
            Some((stage, " shader")) => stage.compile(sources, include),
            other => Unit {
                stage: other.map(|(stage, _)| stage.mesa),
                words: Err(Error::skipped(format_args!("[{}] sections", heading.escape_debug()))),
            },
        }
    });
    Ok(units.collect())
}

impl StageNames {
    fn compile(&self, sources: &[Source], include: Include) -> Unit {
        let words = match Stage::from_name(self.mesa) {
            Some(stage) => glsl::compile(sources, stage, include),
            None => Err(Error::skipped(format_args!("{} shaders", self.words))),
        };
        Unit { stage: Some(self.mesa), words }
    }
}

#[cfg(not(feature = "glsl"))]
mod glsl {
    use super::{Error, Include, Result, Source, Stage};

    pub fn compile(_: &[Source], _: Stage, _: Include) -> Result<Vec<u32>> {
        Err(Error::skipped(
            "GLSL, which needs rabench built with the `glsl` feature and a C++ compiler",
        ))
    }
}
