//! Reads listings, and the dumps that Mesa prints under `IR3_SHADER_DEBUG=optmsgs,disasm`.

mod blocks;
mod dependencies;
mod dump;
mod line;

pub use blocks::Listed;
use rabench_backend::{DriverListing, DriverOutput, strip_escapes};

use super::{Program, Stage, Workgroup};

const HEADING: &str = "shader: ";

/// One program of a file.
pub struct Entry {
    pub stage: Stage,
    /// A valid program in SSA form, or what it has that is not supported.
    pub program: Result<Program, String>,
    pub driver: DriverOutput,
    pub caveat: Option<&'static str>,
}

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

/// Whether `text` is evidently a listing or a dump of ir3.
pub fn is_ir3(text: &str) -> bool {
    dump::is_dump(text) || Line::all(text, 1).next().is_some_and(|line| stage(line).is_ok())
}

/// The programs of a dump or of a file of listings, at least one.
pub fn entries(text: &str) -> Result<Vec<Entry>, Error> {
    let text = if text.contains('\x1b') { &strip_escapes(text) } else { text };
    if dump::is_dump(text) {
        return dump::read(text);
    }
    let lines: Vec<_> = Line::all(text, 1).collect();
    if lines.is_empty() {
        return Err(Error { line: 1, cause: "there is no program".to_owned() });
    }
    let (all, listings) =
        (Vec::from_iter(text.lines()), lines.chunk_by(|_, next| !next.text.starts_with(HEADING)));
    listings.map(|lines| listing(lines, &all)).collect()
}

/// Reads from a `shader:` line to the next. `all` is the whole file, by line.
fn listing(lines: &[Line], all: &[&str]) -> Result<Entry, Error> {
    let (stage, mut workgroup) = (stage(lines[0])?, None);
    let header = lines[1..].iter().take_while(|line| read_workgroup(line.text, &mut workgroup));
    let body = &lines[1 + header.count()..];
    let mut parts = body.splitn(2, |line| line.text == DriverListing::HEADING);
    let program = ssa(stage, workgroup, lines[0].number, parts.next().unwrap_or_default())?;
    let listing = parts.next().and_then(|lines| {
        let (first_line, last) = (lines.first()?.number, lines.last()?.number);
        Some(DriverListing { text: all[first_line - 1..last].join("\n") + "\n", first_line })
    });
    Ok(Entry { stage, program, driver: DriverOutput { listing, statistics: None }, caveat: None })
}

fn stage(line: Line) -> Result<Stage, Error> {
    line.text.strip_prefix(HEADING).and_then(Stage::named).ok_or_else(|| {
        let found = line::excerpt(line.text);
        line.error(format!("expected a dump of ir3, or a line like `shader: FRAG`, not `{found}`"))
    })
}

/// Takes in one of the two lines of NIR's that describe a workgroup, and tells whether it is one.
fn read_workgroup(text: &str, workgroup: &mut Option<Workgroup>) -> bool {
    if let Some(sizes) = text.strip_prefix("workgroup_size: ") {
        let mut sizes = sizes.split(", ").map(|size| size.parse::<u32>().ok());
        // A size that is left to the dispatch is followed by a remark.
        let threads = sizes.try_fold(1, |all: u32, size| all.checked_mul(size?));
        let threads = threads.filter(|threads| (1..=1 << 16).contains(threads));
        *workgroup = threads.map(|threads| Workgroup { threads, shared_bytes: 0 });
    } else if let Some(Ok(bytes @ ..=0xff_ffff)) =
        text.strip_prefix("shared_size: ").map(str::parse)
    {
        workgroup.iter_mut().for_each(|workgroup| workgroup.shared_bytes = bytes);
    } else {
        return false;
    }
    true
}

/// Reads and validates a program as it enters the allocator.
fn ssa(
    stage: Stage,
    workgroup: Option<Workgroup>,
    heading: usize,
    lines: &[Line],
) -> Result<Result<Program, String>, Error> {
    let Listed { mut program, lines, unsupported } = blocks::read(stage, heading, lines)?;
    if let Some(feature) = unsupported.map(str::to_owned).or_else(|| program.unsupported()) {
        return Ok(Err(feature));
    }
    program.validate().map_err(|invalid| Error {
        line: lines[invalid.block][invalid.index.map_or(0, |index| index + 1)],
        cause: invalid.cause,
    })?;
    program.workgroup = workgroup.filter(|_| stage == Stage::Compute);
    program.blocks.iter_mut().for_each(dependencies::resolve);
    Ok(Ok(program))
}

/// The one program of a listing that this crate has printed or written.
pub fn program(text: &str) -> Result<Program, String> {
    entries(text).map_err(|error| error.to_string())?.swap_remove(0).program
}
