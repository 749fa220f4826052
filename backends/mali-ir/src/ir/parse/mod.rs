//! Reads listings, alone or inside Mesa's debug output.

mod cursor;
mod dump;
mod listing;
mod log_prefix;
mod registers;
mod values;

use std::iter::Peekable;

use cursor::{Cursor, Fault, Parsed};
use rabench_backend::{DriverListing, DriverOutput, strip_escapes};
use values::ProgramReader;

use super::{Block, Isa, Program, Registers, Release, Stage};

/// The most bytes that a text can have.
const SIZE_LIMIT: usize = 1 << 30;

/// Why a text is not a valid listing, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {cause}")]
pub struct ParseError {
    /// The line, counted from 1.
    pub line: usize,
    /// The character in that line, counted from 1.
    pub column: usize,
    /// What is wrong there.
    pub cause: String,
}

impl ParseError {
    fn locate(text: &str, Fault { offset, cause }: Fault) -> Self {
        let before = &text[..offset];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let line = before.matches('\n').count() + 1;
        Self { line, column: before[line_start..].chars().count() + 1, cause }
    }
}

/// One program of a text.
pub struct Entry {
    pub program: Program,
    /// What its dump lacks.
    pub caveat: Option<&'static str>,
    pub driver: DriverOutput,
}

/// Reads and validates every program in `text`, of which there must be at least one.
pub fn parse(text: &str) -> Result<Vec<Program>, ParseError> {
    Ok(parse_entries(text)?.into_iter().map(|entry| entry.program).collect())
}

/// [`parse`], with what the driver made of each program.
pub fn parse_entries(text: &str) -> Result<Vec<Entry>, ParseError> {
    let whole = |cause: &str| ParseError { line: 1, column: 1, cause: cause.into() };
    if text.len() > SIZE_LIMIT {
        return Err(whole("the text is larger than 1 GiB"));
    }
    let text = &strip_escapes(text);
    let entries = if dump::is_dump(text) { dump::read(text) } else { read_listings(text) };
    match entries.map_err(|fault| ParseError::locate(text, fault))? {
        entries if entries.is_empty() => {
            Err(whole("there is no program: no line starts with `shader:`"))
        }
        entries => Ok(entries),
    }
}

/// Reads and validates a program as the allocator of Mesa's `release` left it.
pub fn parse_allocated(
    DriverListing { text, first_line }: &DriverListing,
    release: Release,
) -> Result<Vec<Block<Registers>>, ParseError> {
    registers::read(text, release).map_err(|fault| {
        let error = ParseError::locate(text, fault);
        ParseError { line: first_line + error.line - 1, ..error }
    })
}

fn read_listings(text: &str) -> Parsed<Vec<Entry>> {
    let mut lines = Cursor::lines(text).peekable();
    if let Some(line) = skip_to_listing(&mut lines) {
        return Err(line.fault("a line such as `shader: MESA_SHADER_FRAGMENT` must come first"));
    }
    let (mut reader, mut entries) = (ProgramReader::default(), Vec::new());
    // Lines are counted as far as `counted`, so that many programs take no quadratic time.
    let (mut counted, mut first_line) = (0, 1);
    while let Some(heading) = lines.next() {
        let stage = read_stage(heading)?;
        let isa = lines.next_if(|&line| is_isa(line)).map_or(Ok(Isa::Bifrost), read_isa)?;
        if lines.peek().is_none_or(|&line| is_heading(line)) {
            return Err(heading.fault("no block follows this `shader:` line"));
        }
        let is_driver = |line: Cursor| line.rest() == DriverListing::HEADING;
        let mut program = reader.read(stage, &mut lines, |it| is_heading(it) || is_driver(it))?;
        program.isa = isa;
        let listing = lines.next_if(|&line| is_driver(line)).map(|line| {
            while lines.next_if(|&line| !is_heading(line)).is_some() {}
            let start = line.offset() + line.rest().len();
            first_line += text[std::mem::replace(&mut counted, start)..start].matches('\n').count();
            let end = lines.peek().map_or(text.len(), Cursor::offset);
            DriverListing { text: text[start..end].to_owned(), first_line }
        });
        let driver = DriverOutput { listing, statistics: None };
        entries.push(Entry { program, caveat: None, driver });
    }
    Ok(entries)
}

/// Skips to the first heading or listing, and returns the line if it starts a listing.
fn skip_to_listing<'a>(
    lines: &mut Peekable<impl Iterator<Item = Cursor<'a>>>,
) -> Option<Cursor<'a>> {
    while lines.next_if(|&line| !is_heading(line) && !starts_listing(line)).is_some() {}
    lines.peek().copied().filter(|&line| starts_listing(line))
}

fn is_heading(mut line: Cursor) -> bool {
    line.eat("shader") && line.eat(":")
}

fn is_isa(mut line: Cursor) -> bool {
    line.eat("isa") && line.eat(":")
}

fn starts_listing(mut line: Cursor) -> bool {
    line.eat("block0") && line.eat("{")
}

fn read_stage(mut heading: Cursor) -> Parsed<Stage> {
    heading.expect("shader")?;
    heading.expect(":")?;
    let stage = heading.word_as("a stage such as MESA_SHADER_FRAGMENT", Stage::from_name)?;
    heading.expect_end()?;
    Ok(stage)
}

fn read_isa(mut line: Cursor) -> Parsed<Isa> {
    ["isa", ":", "valhall"].into_iter().try_for_each(|word| line.expect(word))?;
    line.expect_end()?;
    Ok(Isa::Valhall)
}
