//! Finds the programs in what an application prints under `IR3_SHADER_DEBUG=optmsgs,disasm`.
//!
//! For each variant of a shader, Mesa prints its NIR, then its IR after each pass under a line
//! `AFTER: pass:`, then its machine code under `Native code for`, which alone names the stage. The
//! statistics follow the code as comments.

use rabench_backend::{DriverListing, DriverOutput};

use super::{Entry, Error, Line, blocks, line, ssa};
use crate::ir3::{Kind, Opcode, Stage, Workgroup};

const PASS: &str = "AFTER: ";
const NATIVE: &str = "Native code for ";
/// The pass whose output enters the allocator.
const INPUT: &str = "create_parallel_copies";
const ASSIGNED: &str = "register allocation";
const LOWERED: &str = "ir3_lower_copies";

const CUT_SHORT: &str = "the dump ends before the driver's statistics, so it may be cut short";

pub(super) fn is_dump(text: &str) -> bool {
    ["AFTER: nir->ir3", "AFTER: ir3_", "AFTER: create_parallel_copies", " max_waves, "]
        .iter()
        .any(|sign| text.contains(sign))
}

pub(super) fn read(text: &str) -> Result<Vec<Entry>, Error> {
    let (mut entries, mut variant, mut workgroup) = (Vec::new(), None::<Variant>, None);
    for line in own_lines(text) {
        if let Some(pass) = line.text.strip_prefix(PASS).map(|it| it.trim_end_matches(':')) {
            if pass == INPUT {
                let ended = variant.replace(Variant::new(line, workgroup));
                entries.extend(ended.map(|it| it.read(false)).transpose()?.flatten());
            }
            variant.iter_mut().for_each(|variant| variant.start(pass));
        } else {
            super::read_workgroup(line.text, &mut workgroup);
            variant.iter_mut().for_each(|variant| variant.add(line));
        }
    }
    let Some(last) = variant else {
        let cause = format!(
            "this dump has no `{PASS}{INPUT}`; make it with IR3_SHADER_DEBUG=optmsgs,disasm"
        );
        return Err(Error { line: 1, cause });
    };
    entries.extend(last.read(true)?);
    if entries.is_empty() {
        let cause = "this dump has only the driver's own shaders".to_owned();
        return Err(Error { line: 1, cause });
    }
    Ok(entries)
}

/// Mesa's lines, from the end of its logger's tag on. What precedes the tag is a time stamp, or a
/// line that the application left unfinished. Without any tag, someone has cleaned the log already.
fn own_lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let is_tagged = text.lines().any(|line| untag(line).is_some_and(is_dump));
    Line::all(text, 1).filter_map(move |line| {
        let text = if is_tagged { untag(line.text)?.trim() } else { line.text };
        (!text.is_empty()).then_some(Line { text, ..line })
    })
}

/// Android's log pads the tag and has no `info:`.
fn untag(line: &str) -> Option<&str> {
    line.match_indices("MESA").find_map(|(at, tag)| {
        let rest = line[at + tag.len()..].trim_start().strip_prefix(':')?.trim_start();
        let is_complaint = ["warning:", "error:", "debug:"].iter().any(|it| rest.starts_with(it));
        (!is_complaint).then(|| rest.strip_prefix("info:").unwrap_or(rest))
    })
}

/// The lines about one program, from where it enters the allocator.
struct Variant<'a> {
    heading: Line<'a>,
    workgroup: Option<Workgroup>,
    /// Those of `INPUT`, `ASSIGNED` and `LOWERED`.
    sections: [Vec<Line<'a>>; 3],
    /// The section that is being printed, if it is one of them.
    current: Option<usize>,
    is_in_block: bool,
    native: Option<Line<'a>>,
    figures: Vec<&'a str>,
}

impl<'a> Variant<'a> {
    fn new(heading: Line<'a>, workgroup: Option<Workgroup>) -> Self {
        let (sections, figures) = (Default::default(), Vec::new());
        Self {
            heading,
            workgroup,
            sections,
            current: None,
            is_in_block: false,
            native: None,
            figures,
        }
    }

    fn start(&mut self, pass: &str) {
        self.current = [INPUT, ASSIGNED, LOWERED].iter().position(|&known| known == pass);
        self.is_in_block = false;
    }

    fn add(&mut self, line: Line<'a>) {
        if line.text.starts_with(NATIVE) {
            (self.native, self.current) = (self.native.or(Some(line)), None);
        } else if let Some(section) = self.current {
            self.is_in_block |= blocks::label(line.text).is_some();
            self.sections[section].extend(self.is_in_block.then_some(line));
            self.is_in_block &= line.text != "}";
        } else if let (Some(_), Some(comment)) = (self.native, line.text.strip_prefix("; ")) {
            // `; FRAG prog 10/1: 195 instr, 27 nops`, and then `; 53 preamble-instr`.
            let figures = comment.split_once(" prog ").and_then(|(_, rest)| rest.split_once(": "));
            let is_last = comment.contains(" preamble-instr");
            self.figures.extend(figures.map(|it| it.1).or(is_last.then_some(comment)));
        }
    }

    /// `None` for one of the driver's own shaders.
    fn read(mut self, is_last: bool) -> Result<Option<Entry>, Error> {
        let Some(native) = self.native else {
            let why = match is_last {
                true => "the dump is cut short, or IR3_SHADER_DEBUG lacked `disasm`",
                false => "IR3_SHADER_DEBUG lacked `disasm`, or two threads compiled at once",
            };
            return Err(self
                .heading
                .error(format!("no `{NATIVE}` line names this program's stage: {why}")));
        };
        let (before, name) = native.text.rsplit_once(" shader ").unwrap_or_default();
        let stage = before.rsplit(' ').next().and_then(Stage::named);
        let stage = stage.ok_or_else(|| native.error("this line names no stage".to_owned()))?;
        // Its clears and blits come from TGSI, which no application gives it.
        if name.starts_with("TTN") {
            return Ok(None);
        }
        let [input, assigned, lowered] = std::mem::take(&mut self.sections);
        let program = ssa(stage, self.workgroup, self.heading.number, &input)?;
        let driver =
            DriverOutput { listing: listing(&assigned, &lowered), statistics: self.statistics() };
        let caveat = driver.statistics.is_none().then_some(CUT_SHORT);
        Ok(Some(Entry { stage, program, driver, caveat }))
    }

    /// Under the names of Mesa's line for shader-db.
    fn statistics(&self) -> Option<String> {
        let figures = self.figures.iter().flat_map(|line| line.split(", "));
        let mut figures: Vec<String> = figures
            .filter(|figure| !figure.ends_with("double_threadsize"))
            .map(|figure| figure.replace("instr", "inst").replace("max_waves", "waves"))
            .collect();
        let has = |name| figures.iter().any(|figure| figure.ends_with(name));
        let is_whole = has(" waves");
        if !has(" early-preamble") {
            figures.push("0 preamble-inst, 0 early-preamble".to_owned());
        }
        is_whole.then(|| figures.join(", "))
    }
}

/// The text of `lowered`, with the lines where they were. Mesa prints a spill's offset only while it
/// is a macro, so each gets that back from `assigned`.
fn listing(assigned: &[Line], lowered: &[Line]) -> Option<DriverListing> {
    let first_line = lowered.first()?.number;
    let mut offsets = without_keeps(assigned).flat_map(store_offsets);
    let (mut text, mut number) = (String::new(), first_line);
    for line in without_keeps(lowered) {
        text.extend(std::iter::repeat_n('\n', line.number - number));
        number = line.number;
        let is_outer = line.text == "}" || blocks::label(line.text).is_some();
        text.extend([if is_outer { "" } else { "\t" }, line.text]);
        if let Some(offset) = store(line).and_then(|_| offsets.next()).flatten() {
            let at =
                text.len() - line.text.find(", false-deps:").map_or(0, |at| line.text.len() - at);
            text.insert_str(at, &format!(" dst_offset={offset}"));
        }
    }
    Some(DriverListing { text: text + "\n", first_line })
}

fn without_keeps<'a>(lines: &'a [Line<'a>]) -> impl Iterator<Item = &'a Line<'a>> {
    let mut is_inside = false;
    lines.iter().filter(move |line| {
        let is_kept = is_inside || line.text == "/* keeps:";
        is_inside = is_kept && line.text != "*/";
        !is_kept
    })
}

/// The instruction of `line`, if it stores to private memory.
fn store(line: &Line) -> Option<crate::ir3::Instruction> {
    let may_store = line.text.contains("stp ") || line.text.contains("spill.macro ");
    may_store.then(|| line::instruction(line.text).ok()).flatten().map(|(inst, _)| inst)
}

/// For each `stp` that `line` becomes, the offset that it has if it is a spill.
fn store_offsets(line: &Line) -> Vec<Option<u32>> {
    let Some(inst) = store(line) else { return Vec::new() };
    let (Opcode::SpillMacro, [_, data, count]) = (inst.opcode, &inst.sources[..]) else {
        return vec![None];
    };
    let Kind::Immediate(count @ ..=384) = count.kind else { return Vec::new() };
    let bytes = data.component_bytes();
    let pieces =
        (0..count).step_by(4).map(|word| (inst.offset + word * bytes, (count - word).min(4)));
    // What is out of an `stp`'s reach goes into its base register instead.
    let is_near = |offset, words| offset + words * bytes < crate::ir3::PRIVATE_REACH;
    pieces.map(|(offset, words)| Some(if is_near(offset, words) { offset } else { 0 })).collect()
}
