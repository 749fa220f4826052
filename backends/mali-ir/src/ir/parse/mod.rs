//! Reads listings, alone or inside Mesa's debug output.

mod cursor;
mod listing;

use std::iter::Peekable;

use cursor::{Cursor, Fault, Parsed};
use listing::ListingReader;

use super::{Isa, Program, Stage};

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

/// Reads and validates every program in `text`, of which there must be at least one.
pub fn parse(text: &str) -> Result<Vec<Program>, ParseError> {
    read_programs(text).map_err(|Fault { offset, cause }| {
        let before = &text[..offset];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let line = before.matches('\n').count() + 1;
        ParseError { line, column: before[line_start..].chars().count() + 1, cause }
    })
}

fn read_programs(text: &str) -> Parsed<Vec<Program>> {
    let whole = |cause: &str| Fault { offset: 0, cause: cause.into() };
    if text.len() > SIZE_LIMIT {
        return Err(whole("the text is larger than 1 GiB"));
    }
    let mut lines = Cursor::lines(text).peekable();
    // An application's own output can come before a dump.
    if let Some(line) = skip_to_listing(&mut lines) {
        return Err(line.fault("a line such as `shader: MESA_SHADER_FRAGMENT` must come first"));
    }
    let mut reader = ListingReader::default();
    let mut programs = Vec::new();
    while let Some(heading) = lines.next() {
        let stage = read_stage(heading)?;
        let isa = lines.next_if(|&line| is_isa(line)).map_or(Ok(Isa::Bifrost), read_isa)?;
        let is_dump = lines.peek().is_some_and(|&line| is_property(line));
        if is_dump {
            skip_to_listing(&mut lines);
        }
        if lines.peek().is_none_or(|&line| is_heading(line)) {
            return Err(heading.fault("no block follows this `shader:` line"));
        }
        // In a dump, the listing after allocation follows, and then others.
        let ends = |line| is_heading(line) || (is_dump && starts_listing(line));
        let mut program = reader.read(stage, &mut lines, ends)?;
        program.isa = isa;
        programs.push(program);
        while lines.next_if(|&line| !is_heading(line)).is_some() {}
    }
    if programs.is_empty() {
        return Err(whole("there is no program: no line starts with `shader:`"));
    }
    Ok(programs)
}

/// Skips to the next heading or listing, and returns the line if it starts a listing.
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

/// Whether `line` is like the `name: GLSL1` with which NIR goes on after the heading.
fn is_property(mut line: Cursor) -> bool {
    !matches!(line.word(), "" | "shader") && line.eat(":")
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
