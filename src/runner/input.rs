//! Reads an input into the shaders that it holds.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::{io, thread};

use super::files::{Files, decode};
use super::isolate;
use crate::allocators::Problem;
use crate::frontend::{self, Language, Lowered};
use crate::generate;
use crate::ir::{self, Isa, Program};
use crate::results::{InputHash, Miss};
use crate::target::TargetName;

/// The stage in the row of a shader whose stage is not known.
pub(super) const UNKNOWN_STAGE: &str = "UNKNOWN";

/// A file or bundled shader. It is read only when its turn comes.
pub(crate) struct Input {
    /// What result rows call it.
    pub name: String,
    pub source: Source,
}

pub(crate) enum Source {
    File(PathBuf),
    /// A file of the bundled corpus.
    Bundled(&'static Path),
    Generated(Box<Program>),
    /// Something in a folder that cannot be opened, and why.
    Unreadable(String),
}

/// What a file is, going by its name.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    Listing,
    Problems,
    Spirv,
    Source(Language),
}

impl Kind {
    /// The kind of a file that is taken from a folder.
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        match name.rsplit_once('.')?.1 {
            "bir" => Some(Self::Listing),
            "json" => name.ends_with(".problem.json").then_some(Self::Problems),
            "spv" => Some(Self::Spirv),
            _ => Language::of(&name).map(Self::Source),
        }
    }

    /// A file that the user names can have any name, as a Mesa dump does.
    fn of_named(path: &Path) -> Result<Self, String> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        match (Self::of(path), extension.to_str()) {
            (Some(kind), _) => Ok(kind),
            (None, Some("json")) => Ok(Self::Problems),
            (None, Some("glsl")) => Err(format!(
                "{}: the name gives no stage; end it in .vert, .frag or .comp",
                path.display()
            )),
            (None, _) => Ok(Self::Listing),
        }
    }
}

/// What an allocator can be run on.
pub(crate) enum Code {
    Program(Program),
    Problem(Box<Problem>),
}

/// One shader of an input.
pub(crate) struct Shader {
    pub name: String,
    /// As result rows give it.
    pub stage: &'static str,
    /// Its place among the input's shaders of that stage, counted from 1.
    pub number: usize,
    pub code: Result<Code, Miss>,
}

impl Shader {
    /// What messages call it.
    pub fn title(&self) -> String {
        format!("{} ({})", self.name, self.stage)
    }
}

/// What an input holds.
pub(crate) struct Contents {
    pub hash: InputHash,
    /// At least one.
    pub shaders: Vec<Shader>,
}

/// A shader's stage and code.
type Unnamed = (&'static str, Result<Code, Miss>);

impl Input {
    /// A file that is called by its path.
    pub fn file(path: &Path) -> Self {
        Self { name: path.display().to_string(), source: Source::File(path.to_owned()) }
    }

    /// Where it is on disk, if it is.
    pub fn path(&self) -> Option<&PathBuf> {
        match &self.source {
            Source::File(path) => Some(path),
            _ => None,
        }
    }

    /// The shaders that are used when the user names none: the corpus, then generated programs.
    pub fn bundled(seed: u64, isa: Isa) -> Vec<Self> {
        let sources = Files::bundled().into_iter().filter(|path| Kind::of(path).is_some());
        let sources = sources
            .map(|path| Self { name: path.display().to_string(), source: Source::Bundled(path) });
        let programs = generate::bundled(seed, isa).into_iter();
        let programs = programs
            .map(|(name, program)| Self { name, source: Source::Generated(program.into()) });
        sources.chain(programs).collect()
    }

    /// Reads it for `target`. The error names the file, and the place in it where there is one. A
    /// source that does not compile, or a listing for another target, is no error here, but a
    /// shader that failed.
    pub fn read(&self, target: TargetName) -> Result<Contents, String> {
        let (hash, shaders) = match &self.source {
            Source::File(path) => read(Files::Disk, path, target)?,
            Source::Bundled(path) => read(Files::Bundled, path, target)?,
            Source::Generated(program) => (
                InputHash::of(program.to_string().as_bytes()),
                vec![ready(Program::clone(program))],
            ),
            Source::Unreadable(cause) => return Err(cause.clone()),
        };
        Ok(Contents { hash, shaders: self.name_each(shaders) })
    }

    /// Name and stage identify a row, so the second shader of a stage is `name#2`.
    fn name_each(&self, shaders: Vec<Unnamed>) -> Vec<Shader> {
        let mut counts = std::collections::BTreeMap::<_, usize>::new();
        let named = shaders.into_iter().map(|(stage, code)| {
            let number = *counts.entry(stage).and_modify(|count| *count += 1).or_insert(1);
            let name = match number {
                1 => self.name.clone(),
                _ => format!("{}#{number}", self.name),
            };
            Shader { name, stage, number, code }
        });
        named.collect()
    }
}

fn read(
    files: Files,
    path: &Path,
    target: TargetName,
) -> Result<(InputHash, Vec<Unnamed>), String> {
    let file = path.display();
    let kind = Kind::of_named(path)?;
    let bytes = files.read(path).map_err(|cause| format!("cannot read {file}: {cause}"))?;
    let text = match kind {
        Kind::Spirv => {
            let shaders = lower(path, || frontend::lower_module(path, &bytes, target.isa()));
            return Ok((InputHash::of(&bytes), shaders));
        }
        _ => decode(&bytes),
    };
    let mut hashed = String::new();
    let shaders = match kind {
        Kind::Source(language) => lower(path, || {
            let included = RefCell::new(&mut hashed);
            let include = |path: &Path| -> io::Result<String> {
                let text = files.read_included(path)?;
                included.borrow_mut().push_str(&InputHash::of(text.as_bytes()).to_string());
                Ok(text)
            };
            language.lower(path, &text, &include, target.isa())
        }),
        Kind::Problems => problems(&text).map_err(|cause| format!("{file}: {cause}"))?,
        _ => {
            let programs = ir::parse(&text).map_err(|error| format!("{file}:{error}"))?;
            programs.into_iter().map(|program| listing(program, path, target)).collect()
        }
    };
    Ok((InputHash::of((text + &hashed).as_bytes()), shaders))
}

fn ready(program: Program) -> Unnamed {
    (program.stage.name(), Ok(Code::Program(program)))
}

fn listing(program: Program, path: &Path, target: TargetName) -> Unnamed {
    let stage = program.stage.name();
    let taken = if target.is_model() { Ok(program) } else { program.for_isa(target.isa()) };
    let failure = |wrong| Miss::Failed(format!("{}: {wrong}", path.display()));
    (stage, taken.map(Code::Program).map_err(failure))
}

/// Runs the front end on a thread with the stack that it needs.
fn lower(path: &Path, work: impl FnOnce() -> Vec<Lowered> + Send) -> Vec<Unnamed> {
    let outcome = thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(frontend::STACK_BYTES);
        let thread = builder.spawn_scoped(scope, || isolate(|| Ok::<_, String>(work())));
        let thread = thread.map_err(|error| format!("cannot start a thread: {error}"))?;
        thread.join().expect("its panics are caught")
    });
    let shader = |Lowered { stage, program }| {
        let code = program.map(Code::Program).map_err(|error| match error {
            frontend::Error::Failed(cause) => Miss::Failed(cause),
            frontend::Error::Skipped(feature) => Miss::Skipped(feature),
        });
        (stage.unwrap_or(UNKNOWN_STAGE), code)
    };
    match outcome {
        Ok(lowered) => lowered.into_iter().map(shader).collect(),
        Err(cause) => {
            vec![(UNKNOWN_STAGE, Err(Miss::Failed(format!("{}: {cause}", path.display()))))]
        }
    }
}

fn problems(text: &str) -> Result<Vec<Unnamed>, String> {
    let problems = serde_json::Deserializer::from_str(text).into_iter();
    let shaders = problems.map(|problem| Ok(("PROBLEM", Ok(Code::Problem(problem?)))));
    match shaders.collect::<serde_json::Result<Vec<_>>>() {
        Ok(shaders) if shaders.is_empty() => Err("there is no problem in it".to_owned()),
        read => read.map_err(|error| error.to_string()),
    }
}
