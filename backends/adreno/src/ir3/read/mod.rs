//! Reads listings, and the dumps that Mesa prints under `IR3_SHADER_DEBUG=optmsgs,disasm`.

mod blocks;
mod line;

pub use blocks::Listed;

use super::Stage;

/// What is wrong with a file, and where.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}: {cause}")]
pub struct Error {
    pub line: usize,
    pub cause: String,
}

/// A line that is not blank, without its indentation.
#[derive(Clone, Copy)]
struct Line<'a> {
    /// Counted from 1.
    number: usize,
    text: &'a str,
}

impl<'a> Line<'a> {
    fn all(text: &'a str, first: usize) -> impl Iterator<Item = Self> {
        let lines = (first..).zip(text.lines());
        let lines = lines.map(|(number, text)| Self { number, text: text.trim() });
        lines.filter(|line| !line.text.is_empty() && !line.text.starts_with("//"))
    }

    fn error(&self, cause: String) -> Error {
        Error { line: self.number, cause }
    }
}

/// Reads the blocks that follow one `AFTER:` line, before or after allocation. `text` starts on
/// `first_line` of its file.
pub fn section(stage: Stage, text: &str, first_line: usize) -> Result<Listed, Error> {
    blocks::read(stage, first_line, &Line::all(text, first_line).collect::<Vec<_>>())
}
