//! Finds the listings in what an application prints under `BIFROST_MESA_DEBUG=shaders`.
//!
//! After a program's NIR, Mesa prints it up to five times, each time from `block0 {` on:
//!
//! 1. in SSA form, before the last lowering and the scheduling for pressure;
//! 2. with `verbose`, as it enters the allocator;
//! 3. with `verbose`, after the SSA spiller, if that ran;
//! 4. on registers;
//! 5. scheduled.
//!
//! The disassembly follows and, with `shaderdb`, the statistics. With `verbose`, the driver's own
//! shaders print the second listing too, without a heading, and are passed over.

use rabench_backend::{DriverListing, DriverOutput};

use super::cursor::{Cursor, Parsed};
use super::log_prefix::LogPrefix;
use super::values::ProgramReader;
use super::{Entry, is_isa, read_isa, read_stage, starts_listing};
use crate::ir::{Isa, Opcode, Stage};

const HEADING: &str = "shader: MESA_SHADER_";
/// How many listings a program has without `verbose`.
const PLAIN_LISTINGS: usize = 3;

/// How NIR goes on after a heading.
const NIR_STARTS: [&str; 2] = ["source_blake3: {", "source_sha1: {"];

const EARLY: &str = "the dump has only the listing from before Mesa's last passes, which is not \
    quite what its allocator got; from Mesa 26 on, BIFROST_MESA_DEBUG=shaders,verbose,shaderdb has that";
const CUT_SHORT: &str = "the dump ends before the driver's allocation, so it may be cut short";

/// Whether some heading in `text` is followed by NIR's properties, and not by a block.
pub(super) fn is_dump(text: &str) -> bool {
    NIR_STARTS.iter().any(|start| text.contains(start))
        || text.match_indices(HEADING).any(|(at, _)| {
            let lines = text[at..].lines().skip(1).take_while(|line| !line.contains(HEADING));
            let lines = lines.filter(|line| !line.trim_start().starts_with("//"));
            let mut properties =
                lines.take_while(|line| !line.contains('{') || line.contains(": {"));
            properties.any(|line| line.contains(": ") && !line.contains("isa:"))
        })
}

pub(super) fn read(text: &str) -> Parsed<Vec<Entry>> {
    let (mut reader, mut entries) = (ProgramReader::default(), Vec::new());
    let (mut section, mut doubtful): (Option<Section>, _) = (None, None);
    for line in Line::all(text) {
        let content = line.cursor.rest();
        let is_stage = |at: &usize| !content[at + HEADING.len()..].contains(char::is_whitespace);
        // After other text, a heading may be an application's own words. Or that text is a line
        // that the application left unfinished, or a new kind of prefix, and then NIR follows.
        let heading = match content.find(HEADING).filter(is_stage) {
            Some(0) => Some(line.cursor),
            Some(at) => {
                doubtful = Some(line.cursor.after(at));
                continue;
            }
            None if NIR_STARTS.iter().any(|start| content.contains(start)) => doubtful.take(),
            None => None,
        };
        match (heading, &mut section) {
            (Some(heading), _) => {
                doubtful = None;
                let ended = section.replace(Section::new(heading));
                entries.extend(ended.map(|it| it.read(&mut reader)).transpose()?);
            }
            (None, Some(section)) => section.add(line),
            (None, None) => {}
        }
    }
    entries.extend(section.map(|it| it.read(&mut reader)).transpose()?);
    Ok(entries)
}

/// A line that is not blank.
#[derive(Clone, Copy)]
struct Line<'a> {
    cursor: Cursor<'a>,
    /// Counted from 1.
    number: usize,
    indentation: &'a str,
    has_line_end: bool,
}

impl<'a> Line<'a> {
    fn all(text: &'a str) -> impl Iterator<Item = Self> {
        let (mut start, mut prefix) = (0, LogPrefix::of(text).unwrap_or_default());
        let lines = text.split_inclusive('\n').zip(1..).map(move |(whole, number)| {
            let content = whole.trim_ascii_end();
            // Logs are joined, and clocks grow longer, so each block teaches it anew.
            prefix = LogPrefix::of(content).unwrap_or(prefix);
            let (own, end) = (prefix.strip(content), start + content.len());
            start += whole.len();
            Self {
                cursor: Cursor::new(own, end),
                number,
                indentation: &own[..own.len() - own.trim_ascii_start().len()],
                has_line_end: whole.ends_with('\n'),
            }
        });
        lines.filter(|line| !line.cursor.is_at_end())
    }

    /// Whether it is Mesa's, given that it is inside a block. What is indented counts, and so does
    /// an instruction after an unknown prefix, so that one which cannot be read is an error and
    /// not a gap.
    fn is_instruction(self) -> bool {
        let text = self.cursor.rest();
        let has_opcode = |rest: &str| {
            let name = rest.trim_start().split([' ', '.']).next().unwrap_or_default();
            Opcode::with_stem(name).next().is_some()
        };
        let has_ssa_result = text.starts_with("32") && text.contains(" %") && text.contains(" = ");
        let mut starts = text.split(" = ").flat_map(|part| part.split("   "));
        !self.indentation.is_empty() || has_ssa_result || starts.any(has_opcode)
    }

    fn closes_block(mut self) -> bool {
        self.cursor.eat("}")
            && (self.cursor.is_at_end() || self.cursor.eat("->") || self.cursor.eat("from"))
    }
}

/// What follows one heading.
struct Section<'a> {
    heading: Cursor<'a>,
    isa_line: Option<Cursor<'a>>,
    listings: Vec<Vec<Line<'a>>>,
    is_in_block: bool,
    /// The stage that the statistics name, and their figures.
    statistics: Option<(Stage, &'a str)>,
    /// Whether Valhall's flow control has been seen.
    has_flow: bool,
}

impl<'a> Section<'a> {
    fn new(heading: Cursor<'a>) -> Self {
        let (isa_line, statistics, listings) = (None, None, Vec::new());
        Self { heading, isa_line, listings, is_in_block: false, statistics, has_flow: false }
    }

    fn add(&mut self, line: Line<'a>) {
        let text = line.cursor.rest();
        if self.statistics.is_some() {
            return;
        }
        if starts_listing(line.cursor) {
            self.listings.push(Vec::new());
        }
        let Some(listing) = self.listings.last_mut() else {
            self.isa_line = self.isa_line.or(is_isa(line.cursor).then_some(line.cursor));
            return;
        };
        let number = text.strip_prefix("block").and_then(|rest| rest.strip_suffix(" {"));
        if number.is_some_and(|number| number.parse::<u32>().is_ok()) {
            self.is_in_block = true;
            listing.push(line);
        } else if !self.is_in_block {
            // Half a line would pass for all that the driver counts.
            self.statistics =
                statistics(text).filter(|it| line.has_line_end || it.1.contains("spills:fills"));
        } else if line.closes_block() || line.is_instruction() {
            self.is_in_block = !line.closes_block();
            self.has_flow |= text.contains(".flow");
            listing.push(line);
        }
    }

    fn read(self, reader: &mut ProgramReader) -> Parsed<Entry> {
        let stage = self.statistics.map_or_else(|| read_stage(self.heading), |it| Ok(it.0))?;
        let [first, later @ ..] = &self.listings[..] else {
            return Err(self.heading.fault("no block follows this `shader:` line"));
        };
        // A program without values looks the same in every form, and only the count tells.
        let is_verbose =
            self.listings.len() > PLAIN_LISTINGS || later.first().is_some_and(|it| is_ssa(it));
        let (input, later) = if is_verbose { (&later[0], &later[1..]) } else { (first, later) };
        let lines = input.iter().map(|line| line.cursor);
        let mut program = reader.read(stage, &mut lines.peekable(), |_| false)?;
        program.isa = match self.isa_line {
            Some(line) => read_isa(line)?,
            None if self.has_flow => Isa::Valhall,
            None if self.statistics.is_some_and(|it| it.1.contains(" cvt")) => Isa::Valhall,
            None => Isa::Bifrost,
        };
        let listing = later.iter().find(|listing| !is_ssa(listing)).map(|lines| copy(lines));
        let caveat = match listing {
            None => Some(CUT_SHORT),
            Some(_) => (!is_verbose && is_ssa(input)).then_some(EARLY),
        };
        let statistics = self.statistics.map(|(_, figures)| figures.to_owned());
        Ok(Entry { program, caveat, driver: DriverOutput { listing, statistics } })
    }
}

/// Whether some instruction defines a value.
fn is_ssa(listing: &[Line]) -> bool {
    listing.iter().any(|line| matches!(line.cursor.peek(), b'%' | b'0'..=b'9'))
}

/// The text of a listing, which has at least one line, with the lines where they were.
fn copy(lines: &[Line]) -> DriverListing {
    let (mut text, mut number) = (String::new(), lines[0].number);
    for line in lines {
        text.extend(std::iter::repeat_n('\n', line.number - number));
        text.extend([line.indentation, line.cursor.rest()]);
        number = line.number;
    }
    DriverListing { text: text + "\n", first_line: lines[0].number }
}

/// Reads `STAGE shader: FIGURES`, as the compiler prints it. shader-db's runner prints such lines
/// too, after a file's name and a dash, but only once all of the file's programs are compiled.
fn statistics(line: &str) -> Option<(Stage, &str)> {
    let (before, figures) = line.split_once(" shader: ").filter(|it| !it.0.contains(" - "))?;
    let stage = Stage::from_name(&before[before.rfind("MESA_SHADER_")?..])?;
    figures.starts_with(|c: char| c.is_ascii_digit()).then_some((stage, figures))
}
