//! An input file, as a back end is shown it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// Reads the text of a file that another names, unless it has more than so many bytes.
pub type Include<'a> = &'a (dyn Fn(&Path, u64) -> io::Result<String> + Sync);

/// What a compiler's user passes beside a source.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourceOptions {
    /// Macros, each with its text. Of two with one name, the later counts, here and below.
    pub defines: Vec<(String, String)>,
    pub include_paths: Vec<PathBuf>,
    /// Specialisation constants and overrides, by name or id.
    pub constants: Vec<(String, String)>,
    /// The stage of a file whose name gives none, such as `fragment`.
    pub stage: Option<String>,
    /// A folder in which compiled GLSL is kept between runs.
    pub cache: Option<PathBuf>,
}

impl SourceOptions {
    pub const NONE: &Self = &Self {
        defines: Vec::new(),
        include_paths: Vec::new(),
        constants: Vec::new(),
        stage: None,
        cache: None,
    };
}

/// A file on disk or in the bundled corpus.
pub struct File<'a> {
    pub path: &'a Path,
    pub bytes: &'a [u8],
    pub include: Include<'a>,
    pub options: &'a SourceOptions,
    text: OnceLock<String>,
}

impl<'a> File<'a> {
    pub fn new(path: &'a Path, bytes: &'a [u8], include: Include<'a>) -> Self {
        Self { path, bytes, include, options: SourceOptions::NONE, text: OnceLock::new() }
    }

    #[must_use]
    pub fn with_options(self, options: &'a SourceOptions) -> Self {
        Self { options, ..self }
    }

    /// Its name in lower case, whose ending tells its kind.
    pub fn name(path: &Path) -> String {
        path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
    }

    pub fn text(&self) -> &str {
        self.text.get_or_init(|| decode(self.bytes))
    }

    /// Its text, if it was read as text and not as bytes.
    pub fn into_text(self) -> Option<String> {
        self.text.into_inner()
    }
}

/// A file's text, the same with or without a byte-order mark and carriage returns.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n")
}

/// `text` without terminal escapes, such as colour codes.
pub fn strip_escapes(text: &str) -> String {
    // Buildkite ends the escape that holds its time stamp with a bell, where the standard has `ESC \`.
    anstream::adapter::strip_str(&text.replace('\x07', "\x1b\\")).to_string()
}
