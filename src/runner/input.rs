//! Reads an input into the shaders that it holds.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rabench_allocators::Problem;
use rabench_backend::pipeline::{Pipeline, Program};
use rabench_backend::{File, Found, Miss, SourceOptions, decode, isolate};
use rabench_sources::InFolder;

use super::files::Files;
use crate::results::InputHash;
use crate::targets::{self, FileKinds, Target};

/// The ending by which saved problems are known in a folder. Named directly, any JSON file is one.
pub(crate) const PROBLEM_ENDING: &str = ".problem.json";

/// A file or bundled shader. It is read only when its turn comes.
pub(crate) struct Input {
    /// What result rows call it.
    pub name: String,
    pub source: Source,
    pub options: Arc<SourceOptions>,
}

pub(crate) enum Source {
    File(PathBuf),
    /// A file of the bundled corpus.
    Bundled(&'static Path),
    Generated(Found<Program>),
    /// Something in a folder that cannot be opened, and why.
    Unreadable(String),
}

/// What is made of a file in a folder, by back ends that take these `kinds`.
pub(crate) fn in_folder(path: &Path, kinds: &[FileKinds], options: &SourceOptions) -> InFolder {
    let name = File::name(path);
    if name.ends_with(PROBLEM_ENDING) || kinds.iter().any(|it| it.takes_listing(&name)) {
        InFolder::Taken
    } else if kinds.iter().any(|it| it.takes_sources) {
        let text = || Files::Disk.read(path).map(|bytes| decode(&bytes)).unwrap_or_default();
        rabench_sources::in_folder(&name, options.stage.is_some(), text)
    } else {
        InFolder::Ignored
    }
}

/// One shader of an input.
pub(crate) struct Shader {
    pub name: String,
    /// As result rows give it.
    pub stage: &'static str,
    /// Its place among the input's shaders of that stage, counted from 1.
    pub number: usize,
    pub program: Result<Program, Miss>,
    /// Why its figures may not be what the user expects.
    pub caveat: Option<&'static str>,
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

impl Input {
    /// A file that is called by its path.
    pub fn file(path: &Path) -> Self {
        Self {
            name: path.display().to_string(),
            source: Source::File(path.to_owned()),
            options: Arc::default(),
        }
    }

    /// Where it is on disk, if it is.
    pub fn path(&self) -> Option<&PathBuf> {
        match &self.source {
            Source::File(path) => Some(path),
            _ => None,
        }
    }

    /// The shaders that are used when the user names none: the corpus, then generated programs.
    pub fn bundled(kinds: FileKinds, pipeline: &Pipeline, seed: u64) -> Vec<Self> {
        let files = Files::bundled()
            .into_iter()
            .filter(|path| kinds.takes(&File::name(path)) && !File::name(path).ends_with(".glsl"));
        let files = files.map(|path| Self {
            name: path.display().to_string(),
            source: Source::Bundled(path),
            options: Arc::default(),
        });
        let programs = pipeline.bundled(seed).into_iter();
        let programs = programs.map(|(name, found)| Self {
            name,
            source: Source::Generated(found),
            options: Arc::default(),
        });
        files.chain(programs).collect()
    }

    /// Reads it for `pipeline`. The error names the file, and the place in it where there is one. A
    /// source that does not compile, or a listing for another target, is no error here, but a
    /// shader that failed.
    pub fn read(&self, pipeline: &Pipeline) -> Result<Contents, String> {
        let (hash, shaders) = match &self.source {
            Source::File(path) => read(Files::Disk, path, &self.options, pipeline)?,
            Source::Bundled(path) => read(Files::Bundled, path, &self.options, pipeline)?,
            Source::Generated(found) => {
                let listing = found.program.as_ref().map(Program::to_string).unwrap_or_default();
                (InputHash::of(listing.as_bytes()), vec![found.clone()])
            }
            Source::Unreadable(cause) => return Err(cause.clone()),
        };
        Ok(Contents { hash, shaders: self.name_each(shaders) })
    }

    /// Its path, if it may be a listing or a dump and can be read twice, as a pipe cannot.
    fn listing_path(&self) -> Option<&PathBuf> {
        self.path().filter(|path| !targets::is_source(&File::name(path)) && path.is_file())
    }

    /// Whether it has the driver's own allocation for each of its shaders.
    pub fn has_driver(&self, pipeline: &Pipeline) -> bool {
        let is_allocated =
            |it: &Shader| it.program.as_ref().is_ok_and(|it| it.driver().listing.is_some());
        let contents = self.listing_path().and_then(|_| isolate(|| self.read(pipeline)).ok());
        contents.is_some_and(|contents| contents.shaders.iter().all(is_allocated))
    }

    /// Name and stage identify a row, so the second shader of a stage is `name#2`.
    fn name_each(&self, shaders: Vec<Found<Program>>) -> Vec<Shader> {
        let mut counts = std::collections::BTreeMap::<_, usize>::new();
        let named = shaders.into_iter().map(|Found { stage, program, caveat, .. }| {
            let number = *counts.entry(stage).and_modify(|count| *count += 1).or_insert(1);
            let name = match number {
                1 => self.name.clone(),
                _ => format!("{}#{number}", self.name),
            };
            Shader { name, stage, number, program, caveat }
        });
        named.collect()
    }
}

/// The default target if any input was made for it, or else the first that some input was made
/// for. Beside a source, only targets that take it count. Damage is left for the run to report.
pub(crate) fn evident_target(inputs: &[Input]) -> &'static Target {
    let mut paths = inputs.iter().filter_map(Input::path);
    let has_mali_ir = paths.any(|path| targets::DEFAULT.files.takes(&File::name(path)));
    let possible = targets::ALL.iter().filter(|it| it.files.takes_sources || !has_mali_ir);
    let mut other = None;
    for path in inputs.iter().filter_map(Input::listing_path) {
        let Ok(bytes) = Files::Disk.read(path) else { continue };
        let file = File::new(path, &bytes, &|_, _| Ok(String::new()));
        match possible.clone().find(|target| (target.claims)(&file)) {
            // Only Mali's two dialects share their files, so any other target is certain at once.
            Some(target) if target.name == targets::DEFAULT.name || !target.files.takes_sources => {
                return target;
            }
            target => other = other.or(target),
        }
    }
    other.unwrap_or(targets::DEFAULT)
}

fn read(
    files: Files,
    path: &Path,
    options: &SourceOptions,
    pipeline: &Pipeline,
) -> Result<(InputHash, Vec<Found<Program>>), String> {
    let shown = path.display();
    let bytes = files.read(path).map_err(|cause| format!("cannot read {shown}: {cause}"))?;
    // What is given to a source is a part of the input, as what it includes is.
    let given = options
        .defines
        .iter()
        .chain(&options.constants)
        .filter(|_| targets::is_source(&File::name(path)));
    let included =
        Mutex::new(String::from_iter(given.map(|(name, value)| format!("{name}={value}\n"))));
    let include = |path: &Path, limit| {
        let text = files.read_included(path, limit)?;
        let hash = InputHash::of(text.as_bytes()).to_string();
        included.lock().expect("appending does not panic").push_str(&hash);
        Ok(text)
    };
    let file = File::new(path, &bytes, &include).with_options(options);
    let shaders = match File::name(path).ends_with(".json") {
        true => problems(file.text()).map_err(|cause| format!("{shown}: {cause}"))?,
        false => pipeline.read(&file)?,
    };
    // Text is hashed as it was decoded, so that line ends do not change a shader's identity.
    let text = file.into_text();
    let included = included.into_inner().expect("appending does not panic");
    let own = text.as_ref().map_or(&*bytes, |text| text.as_bytes());
    let hash = InputHash::of(&[own, included.as_bytes()].concat());
    Ok((hash, shaders))
}

fn problems(text: &str) -> Result<Vec<Found<Program>>, String> {
    let problems = serde_json::Deserializer::from_str(text).into_iter::<Problem>();
    let shaders = problems.map(|read| Ok(Found::new("PROBLEM", Ok(read?.into()))));
    match shaders.collect::<serde_json::Result<Vec<_>>>() {
        Ok(shaders) if shaders.is_empty() => Err("there is no problem in it".to_owned()),
        read => read.map_err(|error| error.to_string()),
    }
}
