//! Explanations as one page that needs no other file. The template escapes all text.
//!
//! The picture runs down the page beside the listing, so that it is as legible at any length. The
//! overview above it is the same drawing on its side, squeezed to the width of the page.

use std::collections::BTreeSet;
use std::io::{self, Write};

use askama::Template;
use rabench_allocators::{Block, Inst};

use super::picture::{MARKS, PRESSURE_WIDTH, Picture, ROW, Row, mark_of};
use super::section::Section;
use super::{Answer, Explanation, Subject};

/// The size of the overview's plots, in the units of its view box.
const OVERVIEW_WIDTH: f64 = 1100.0;
const OVERVIEW_HEIGHT: f64 = 128.0;
/// How many instructions are labelled along the overview, at most.
const TICKS: usize = 10;

#[derive(Template)]
#[template(path = "explanation.html")]
struct Page {
    shaders: Vec<Shader>,
}

struct Shader {
    /// What comes before the overview, and what after it.
    summary: Vec<Section>,
    accounts: Vec<Section>,
    picture: Picture,
    /// For each of the picture's panels.
    sides: Vec<Side>,
    /// For each of its rows.
    lines: Vec<Line>,
}

struct Side {
    name: String,
    /// The final listing, cut where blocks start, each part with its block's name.
    listing: Vec<(String, String)>,
}

#[derive(Default)]
struct Line {
    text: String,
    class: &'static str,
    /// The name of the block that it starts, or of its instruction if a link leads there.
    anchor: Option<String>,
}

/// Writes a page with each of `explanations`.
pub(crate) fn write_page(explanations: &[Explanation], out: &mut dyn Write) -> io::Result<()> {
    Page { shaders: explanations.iter().map(Shader::new).collect() }.write_into(out)
}

impl Shader {
    fn new(explanation: &Explanation) -> Self {
        let (shader, accounts, differences) = explanation.sections();
        let summary: Vec<_> = [shader].into_iter().chain(differences).collect();
        let solved = explanation.accounts.iter().filter_map(|account| {
            let answer = account.outcome.as_ref().ok()?;
            Some((answer, Side::new(&account.allocator, answer)))
        });
        let (answers, sides): (Vec<_>, _) = solved.unzip();
        let (subject, linked) = (explanation.subject, links(summary.iter().chain(&accounts)));
        let picture = Picture::new(subject, &answers);
        let lines = picture.rows.iter().map(|&row| match row {
            Row::Header(block) => Line::of_header(subject, block),
            Row::Edit { side, position } => Line::of_edit(subject, &answers, side, position),
            Row::Inst(inst) => Line {
                text: format!("{:>6}  {}", inst.index(), subject.labels.inst(inst)),
                anchor: linked.contains(&inst).then(|| inst.to_string()),
                ..Line::default()
            },
        });
        Self { lines: lines.collect(), summary, accounts, picture, sides }
    }

    /// Round numbers of instructions, each with its place along the overview.
    fn ticks(&self) -> Vec<(f64, usize)> {
        let (rows, insts) = (self.picture.rows.len() as f64, &self.picture.inst_rows);
        let mut steps = (0..).flat_map(|power| [1, 2, 5].map(|digit| digit * 10usize.pow(power)));
        let step = steps.find(|step| step * TICKS >= insts.len()).expect("steps have no end");
        let place = |(inst, &row)| (OVERVIEW_WIDTH * (row as f64 + 0.5) / rows, inst);
        insts.iter().enumerate().step_by(step).map(place).collect()
    }

    /// How far along an axis of `length` a number of words is.
    fn along(&self, words: &usize, length: f64) -> f64 {
        length * *words as f64 / self.picture.most_words as f64
    }

    /// The limits that are far enough apart to be labelled, from the highest down.
    fn labelled_limits(&self, length: f64) -> Vec<usize> {
        let mut limits = self.picture.limits.clone();
        limits.sort_unstable_by(|a, b| b.cmp(a));
        limits.dedup_by(|lower, kept| self.along(&(*kept - *lower), length) < 20.0);
        limits
    }

    fn overview_pitch(&self) -> f64 {
        OVERVIEW_HEIGHT / self.picture.registers.len() as f64
    }
}

/// The instructions that `sections` point to.
fn links<'a>(sections: impl Iterator<Item = &'a Section>) -> BTreeSet<Inst> {
    let of = |section: &'a Section| {
        let quoted = section.statements.iter().filter_map(|it| Some(it.quote.as_ref()?.0));
        quoted.chain(section.tables.iter().flat_map(|table| &table.rows).filter_map(|row| row.at))
    };
    sections.flat_map(of).collect()
}

/// What tells the two sides apart in a line, where names would be too long.
fn letter(side: &usize) -> &'static str {
    ["A", "B"][*side]
}

impl Side {
    fn new(name: &str, answer: &Answer) -> Self {
        let mut listing: Vec<(String, String)> = Vec::new();
        for line in answer.listing.iter().flat_map(|text| text.split_inclusive('\n')) {
            match (line.strip_suffix(" {\n"), listing.last_mut()) {
                (None, Some((_, text))) => *text += line,
                (block, _) => listing.push((block.unwrap_or_default().into(), line.into())),
            }
        }
        Self { name: name.to_owned(), listing }
    }
}

impl Line {
    fn of_header(subject: &Subject, block: Block) -> Self {
        let (problem, mut text) = (&subject.problem, block.to_string());
        if let depth @ 1.. = problem.loop_depth(block) {
            text += &format!(", loop depth {depth}");
        }
        let phis: Vec<_> = problem.phis(block).iter().map(|&it| subject.labels.value(it)).collect();
        if !phis.is_empty() {
            text += &format!(", phis {}", phis.join(" "));
        }
        Self { text, class: "block", anchor: Some(block.to_string()) }
    }

    fn of_edit(subject: &Subject, answers: &[&Answer], side: usize, position: usize) -> Self {
        let answer = answers[side];
        let whose = if answers.len() > 1 { letter(&side) } else { "" };
        let mut text = format!("{whose:>6}  {}", subject.edit(answer, position));
        if let Ok(copy) = answer.copies.binary_search_by_key(&position, |copy| copy.edit) {
            text += &format!(" ({})", answer.copies[copy].reason.name());
        }
        Self { text, class: MARKS[mark_of(answer.allocation.edits[position].1)], anchor: None }
    }
}
