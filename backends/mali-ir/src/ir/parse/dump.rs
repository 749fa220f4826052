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

/// Whether some heading in `text` is followed by NIR's properties, and not by a block.
pub(super) fn is_dump(text: &str) -> bool {
    text.match_indices(HEADING).any(|(at, _)| {
        let lines = text[at..].lines().skip(1).take_while(|line| !line.contains(HEADING));
        let lines = lines.filter(|line| !line.trim_start().starts_with("//"));
        let mut properties = lines.take_while(|line| !line.contains('{') || line.contains(": {"));
        properties.any(|line| line.contains(": ") && !line.contains("isa:"))
    })
}

pub(super) fn read(text: &str) -> Parsed<Vec<Entry>> {
    let prefix = LogPrefix::of(text);
    let mut lines = Line::all(text, |line| prefix.strip(line)).peekable();
    let (mut reader, mut entries) = (ProgramReader::default(), Vec::new());
    let mut section: Option<Section> = None;
    while let Some(line) = lines.next() {
        let content = line.cursor.rest();
        // An application may have left its own line unfinished.
        let is_nir = lines.peek().is_some_and(|next| next.cursor.rest().starts_with("source_"));
        match (content.find(HEADING).filter(|&at| at == 0 || is_nir), &mut section) {
            (Some(at), _) => {
                let ended = section.replace(Section::new(line.cursor.after(at)));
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
    is_indented: bool,
}

impl<'a> Line<'a> {
    /// `strip` gives the end of a line that counts.
    fn all(text: &'a str, strip: impl Fn(&'a str) -> &'a str) -> impl Iterator<Item = Self> {
        let mut start = 0;
        let lines = text.split_inclusive('\n').zip(1..).map(move |(whole, number)| {
            let content = whole.trim_ascii_end();
            let (own, end) = (strip(content), start + content.len());
            start += whole.len();
            Self {
                cursor: Cursor::new(own, end),
                number,
                is_indented: own.starts_with([' ', '\t']),
            }
        });
        lines.filter(|line| !line.cursor.is_at_end())
    }

    /// Whether it is Mesa's, given that it is inside a block. An indented line always counts, so
    /// that an instruction which cannot be read is an error and not a gap.
    fn is_instruction(self) -> bool {
        let text = self.cursor.rest();
        let operation = text.split_once(" = ").map_or(text, |(_, operation)| operation);
        let name = operation.split([' ', '.']).next().unwrap_or_default();
        let has_ssa_result = text.starts_with("32") && text.contains(" %") && text.contains(" = ");
        self.is_indented || has_ssa_result || Opcode::with_stem(name).next().is_some()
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
            self.statistics = statistics(text);
        } else if text.starts_with('}') || line.is_instruction() {
            self.is_in_block = !text.starts_with('}');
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
        let is_early = !is_verbose && listing.is_some() && is_ssa(input);
        let statistics = self.statistics.map(|(_, figures)| figures.to_owned());
        Ok(Entry { program, is_early, driver: DriverOutput { listing, statistics } })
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
        text.extend([if line.is_indented { "   " } else { "" }, line.cursor.rest()]);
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
