//! Reads an input into the shaders that it holds.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::allocators::Problem;
use crate::generate;
use crate::ir::{self, Program};
use crate::results::InputHash;

/// The most bytes that an input file can have.
const SIZE_LIMIT: u64 = 1 << 30;

/// A file or bundled shader. It is read only when its turn comes.
pub(crate) struct Input {
    /// What result rows call it.
    pub name: String,
    pub source: Source,
}

pub(crate) enum Source {
    File(PathBuf),
    Bundled(Box<Program>),
    /// Something in a folder that cannot be opened, and why.
    Unreadable(String),
}

/// What an allocator can be run on.
pub(crate) enum Shader {
    Program(Program),
    Problem(Box<Problem>),
}

impl Shader {
    /// Its stage, as result rows give it.
    pub fn stage(&self) -> &'static str {
        match self {
            Self::Program(program) => program.stage.name(),
            Self::Problem(_) => "PROBLEM",
        }
    }
}

/// What an input holds.
pub(crate) struct Contents {
    pub hash: InputHash,
    /// At least one, each with its name.
    pub shaders: Vec<(String, Shader)>,
}

impl Input {
    /// The shaders that are used when the user names none.
    pub fn bundled(seed: u64) -> Vec<Self> {
        let programs = generate::bundled(seed).into_iter();
        programs
            .map(|(name, program)| Self { name, source: Source::Bundled(program.into()) })
            .collect()
    }

    /// Reads it. The error names the file, and the place in it where there is one.
    pub fn read(&self) -> Result<Contents, String> {
        let (text, shaders) = match &self.source {
            Source::File(path) => {
                let text = read_text(path)
                    .map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
                let shaders = parse(path, &text)?;
                (text, shaders)
            }
            Source::Bundled(program) => {
                (program.to_string(), vec![Shader::Program(Program::clone(program))])
            }
            Source::Unreadable(cause) => return Err(cause.clone()),
        };
        Ok(Contents { hash: InputHash::of(text.as_bytes()), shaders: self.name_each(shaders) })
    }

    /// Name and stage identify a row, so the second shader of a stage is `name#2`.
    fn name_each(&self, shaders: Vec<Shader>) -> Vec<(String, Shader)> {
        let mut counts = std::collections::BTreeMap::<_, usize>::new();
        let named = shaders.into_iter().map(|shader| {
            match counts.entry(shader.stage()).and_modify(|count| *count += 1).or_insert(1) {
                1 => (self.name.clone(), shader),
                number => (format!("{}#{number}", self.name), shader),
            }
        });
        named.collect()
    }
}

/// A file's text, the same with or without a byte-order mark and carriage returns.
fn read_text(path: &Path) -> io::Result<String> {
    let file = File::open(path)?;
    let too_large = || io::Error::other(format!("it has more than {SIZE_LIMIT} bytes"));
    let size = file.metadata()?.len();
    if size > SIZE_LIMIT {
        return Err(too_large());
    }
    // A pipe has no size to check beforehand.
    let mut bytes = Vec::with_capacity(size as usize);
    if file.take(SIZE_LIMIT + 1).read_to_end(&mut bytes)? as u64 > SIZE_LIMIT {
        return Err(too_large());
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n"))
}

fn parse(path: &Path, text: &str) -> Result<Vec<Shader>, String> {
    let file = path.display();
    if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
        let programs = ir::parse(text).map_err(|error| format!("{file}:{error}"))?;
        return Ok(programs.into_iter().map(Shader::Program).collect());
    }
    let problems = serde_json::Deserializer::from_str(text).into_iter();
    let shaders = problems.map(|problem| problem.map(Shader::Problem));
    match shaders.collect::<Result<Vec<_>, _>>() {
        Ok(shaders) if shaders.is_empty() => Err(format!("{file}: there is no problem in it")),
        read => read.map_err(|error| format!("{file}: {error}")),
    }
}
