//! Explanations as one page that needs no other file. The template escapes all text.
//!
//! The picture runs down beside the program, so that it is as legible at any length. The overview
//! above it is the same drawing on its side, squeezed to the width of the page. Drawings stretch with
//! the window, and their labels are placed in percent so that they do not.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use askama::Template;
use rabench_allocators::{Block, Reg, Size, Value};
use rabench_backend::listing::Site;

use super::mentions::Mentions;
use super::picture::{MARKS, PRESSURE_WIDTH, Picture, ROW, Row, mark_of};
use super::section::{Link, Section, Style, figure};
use super::{Answer, Explanation, Subject};

/// The height of the overview's plots, in pixels.
const OVERVIEW_HEIGHT: f64 = 128.0;
/// How many instructions are labelled along the overview, at most.
const TICKS: usize = 8;

/// What a page links back to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Home {
    None,
    /// The page is `explain/RUN/SHADER.html` in a report's folder.
    Report,
}

#[derive(Template)]
#[template(path = "explanation.html")]
struct Page<'a> {
    shaders: Vec<Shader<'a>>,
    home: Home,
}

struct Shader<'a> {
    subject: &'a Subject,
    /// What comes before the overview, and what after it.
    summary: Vec<Section>,
    accounts: Vec<Section>,
    picture: Picture,
    /// For each of the picture's panels.
    sides: Vec<Side<'a>>,
    /// For each of its rows.
    lines: Vec<Line>,
    /// The values that can be followed.
    values: BTreeSet<Value>,
}

struct Side<'a> {
    name: &'a str,
    /// Each line of the final listing, with the numbers of the rows that it stands for.
    listing: Vec<(&'a str, String)>,
}

struct Line {
    text: String,
    class: &'static str,
    /// It has one if a link leads there.
    anchor: Option<String>,
    /// The numbers of the values in each list of its [`Mentions`], with semicolons between the lists.
    mentions: String,
}

/// Writes a page with each of `explanations`.
pub(crate) fn write_page(
    explanations: &[Explanation],
    home: Home,
    out: &mut dyn Write,
) -> io::Result<()> {
    Page { shaders: explanations.iter().map(Shader::new).collect(), home }.write_into(out)
}

impl<'a> Shader<'a> {
    fn new(explanation: &Explanation<'a>) -> Self {
        let (subject, (shader, accounts, differences)) =
            (explanation.subject, explanation.sections());
        let summary: Vec<_> = [shader].into_iter().chain(differences).collect();
        let solved = explanation.accounts.iter();
        let solved =
            solved.filter_map(|it| Some((it.allocator.as_str(), it.outcome.as_ref().ok()?)));
        let (names, answers): (Vec<_>, Vec<_>) = solved.unzip();
        let picture = Picture::new(subject, &answers);

        let links = summary.iter().chain(&accounts).flat_map(Section::links);
        let linked: BTreeSet<_> = links.map(|link| destination(subject, link)).collect();
        let mut values = BTreeSet::new();
        let lines = picture.rows.iter().map(|&row| {
            let (text, class) = describe(subject, &answers, row);
            let Mentions { defined, used, read_again } = subject.mentions(&answers, row);
            let lists = [defined, used, read_again];
            values.extend(lists.iter().flatten());
            let lists = lists.map(|list| numbers(list.into_iter().map(Value::index)));
            let mentions = lists.join(";").trim_end_matches(';').to_owned();
            Line { text, class, anchor: linked.contains(&row).then(|| anchor(row)), mentions }
        });
        let lines = lines.collect();
        let rows: BTreeMap<_, _> = picture.rows.iter().copied().zip(0..).collect();
        let sides =
            (0..answers.len()).map(|side| Side::new(names[side], side, answers[side], &rows));
        Self { subject, sides: sides.collect(), lines, summary, accounts, picture, values }
    }

    fn anchor_of(&self, link: &Link) -> String {
        anchor(destination(self.subject, *link))
    }

    fn register(&self, reg: &Reg) -> String {
        self.subject.labels.register(*reg, Size::Whole)
    }

    /// Round numbers of instructions, each with its place along the overview.
    fn ticks(&self) -> Vec<(String, usize)> {
        let (rows, insts) = (self.picture.rows.len() as f64, &self.picture.inst_rows);
        let mut steps = (0..).flat_map(|power| [1, 2, 5].map(|digit| digit * 10usize.pow(power)));
        let step = steps.find(|step| step * TICKS >= insts.len()).expect("steps have no end");
        let place = |(inst, &row)| (percent((row as f64 + 0.5) / rows), inst);
        insts.iter().enumerate().step_by(step).map(place).collect()
    }

    /// The place in the picture that is `share` of the way across the columns that start at `left`.
    fn across(&self, left: &f64, share: &f64) -> String {
        percent((left + share * self.panel_width()) / self.picture.width)
    }

    fn panel_width(&self) -> f64 {
        self.picture.column * self.picture.registers.len() as f64
    }

    /// How far along an axis of `length` a number of words is.
    fn along(&self, words: &usize, length: f64) -> f64 {
        length * *words as f64 / self.picture.most_words as f64
    }

    /// The limits that are far enough apart to be labelled, from the highest down.
    fn labelled_limits(&self, length: f64) -> Vec<usize> {
        let mut limits = self.picture.limits.clone();
        limits.sort_unstable_by(|a, b| b.cmp(a));
        limits.dedup_by(|lower, kept| self.along(&(*kept - *lower), length) < 28.0);
        limits
    }

    /// The name of a side, with its letter if there are two.
    fn lettered(&self, side: &usize) -> String {
        match self.sides[*side].name {
            name if self.sides.len() > 1 => format!("{}: {name}", letter(*side)),
            name => name.to_owned(),
        }
    }
}

fn percent(share: f64) -> String {
    figure(100.0 * share) + "%"
}

fn numbers(numbers: impl Iterator<Item = usize>) -> String {
    Vec::from_iter(numbers.map(|number| number.to_string())).join(" ")
}

/// Text in which a line may break after the punctuation of a path or of an allocator's options, but not
/// at the hyphen of a name.
#[derive(Template)]
#[template(path = "breakable.html")]
struct Breakable<'a> {
    text: &'a str,
}

fn breakable(text: &str) -> Breakable<'_> {
    Breakable { text }
}

/// What tells the two sides apart in a line, where names would be too long.
fn letter(side: usize) -> &'static str {
    ["A", "B"][side]
}

/// Where a link leads without the page's script.
fn destination(subject: &Subject, link: Link) -> Row {
    match link {
        Link::Row(row) => row,
        Link::Value(value) => subject.defining_row(value).unwrap_or(Row::Header(Block::new(0))),
    }
}

fn anchor(row: Row) -> String {
    match row {
        Row::Header(block) => block.to_string(),
        Row::Edit { side, position } => format!("edit{}{position}", letter(side)),
        Row::Inst(inst) => inst.to_string(),
    }
}

/// The text of a row, and its class.
fn describe(subject: &Subject, answers: &[&Answer], row: Row) -> (String, &'static str) {
    match row {
        Row::Inst(inst) => (format!("{:>5} {}", inst.index(), subject.labels.inst(inst)), ""),
        Row::Header(block) => {
            let mut text = block.to_string();
            if let depth @ 1.. = subject.problem.loop_depth(block) {
                text += &format!(", loop depth {depth}");
            }
            let names =
                Vec::from_iter(subject.arrivals(block).iter().map(|&it| subject.labels.value(it)));
            if !names.is_empty() {
                let kind = if block.index() == 0 { "preloads" } else { "phis" };
                text += &format!(", {kind} {}", names.join(" "));
            }
            (text, "block")
        }
        Row::Edit { side, position } => {
            let (answer, whose) =
                (answers[side], if answers.len() > 1 { letter(side) } else { "" });
            let mut text = format!("{whose:>5} {}", subject.edit(answer, position));
            if let Ok(copy) = answer.copies.binary_search_by_key(&position, |copy| copy.edit) {
                text += &format!(" ({})", answer.copies[copy].reason.name());
            }
            let edit = answer.allocation.edits[position].1;
            let carried = answer.trace.cargo[position].iter().flatten();
            let carried = BTreeSet::from_iter(carried.map(|&word| subject.labels.definition(word)));
            let heirs =
                subject.mentions(answers, row).used.into_iter().filter(|it| !carried.contains(it));
            let heirs = Vec::from_iter(heirs.map(|value| subject.labels.value(value)));
            if !heirs.is_empty() {
                text += &format!(" (also for {})", heirs.join(" "));
            }
            (text, MARKS[mark_of(edit)])
        }
    }
}

impl<'a> Side<'a> {
    /// `rows` has the number of each row.
    fn new(name: &'a str, side: usize, answer: &'a Answer, rows: &BTreeMap<Row, usize>) -> Self {
        let lines = answer.code.iter().flat_map(|code| code.lines());
        let mut listing: Vec<_> = lines.map(|line| (line, String::new())).collect();
        for line in
            answer.listing.iter().filter(|_| answer.is_listed).flat_map(|listing| &listing.lines)
        {
            let Some(number) = line.number else { continue };
            let row = |&site: &Site| match site {
                Site::Inst(inst) => rows.get(&Row::Inst(inst)),
                Site::Edit(position) => rows.get(&Row::Edit { side, position }),
            };
            listing[number].1 = numbers(line.sites.iter().filter_map(row).copied());
        }
        Self { name, listing }
    }
}
