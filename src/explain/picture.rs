//! The geometry of the picture: a row for each instruction and edit, a column for each register.
//!
//! Two allocators share their rows, so that an instruction is at the same height in both.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use rabench_allocators::{Block, Edit, Inst, Origin, Reg, RegSet, Value};

use super::cell::{Cell, Part};
use super::trace::{Point, edits_before};
use super::{Answer, Subject};

/// In pixels. The listing has the same line height.
pub(super) const ROW: usize = 14;
pub(super) const PRESSURE_WIDTH: f64 = 56.0;
const GAP: f64 = 12.0;
/// How wide the register columns of all allocators are together, unless that makes each needlessly
/// thick. The page stretches or squeezes the picture to suit the window.
const REGISTERS_WIDTH: f64 = 384.0;
const WIDEST_COLUMN: f64 = 8.0;

/// What a row shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Row {
    Header(Block),
    Edit { side: usize, position: usize },
    Inst(Inst),
}

pub(super) struct Picture {
    pub rows: Vec<Row>,
    /// The row of each instruction.
    pub inst_rows: Vec<usize>,
    pub width: f64,
    /// The top and height of each loop. Nested ones overlap.
    pub loops: Vec<(usize, usize)>,
    /// The outline of the pressure, with x in words, and the x at the right edge.
    pub pressure: String,
    pub most_words: usize,
    /// How many registers each tier has, of those that lie within `most_words`.
    pub limits: Vec<usize>,
    /// The registers that have a column, and how wide that is.
    pub registers: Vec<Reg>,
    pub column: f64,
    pub panels: Vec<Panel>,
}

/// One allocator's registers.
pub(super) struct Panel {
    pub left: f64,
    pub bars: Vec<Bars>,
    /// For each of [`MARKS`].
    pub marks: [Marks; MARKS.len()],
}

/// All the stays of one value.
pub(super) struct Bars {
    pub value: Value,
    /// With x in columns.
    pub path: String,
    pub class: &'static str,
    pub is_half: bool,
    pub title: String,
}

/// The edits of one kind.
#[derive(Default)]
pub(super) struct Marks {
    /// Their symbols, in pixels from the panel's left edge.
    pub symbols: String,
    /// A tick at the height of each, from x 0 to 1.
    pub ticks: String,
}

/// The kinds of edit. They differ in shape as well as colour.
pub(super) const MARKS: [&str; 4] = ["spill", "fill", "copy", "remat"];

pub(super) fn mark_of(edit: Edit) -> usize {
    match edit {
        Edit::Spill { .. } => 0,
        Edit::Fill { .. } => 1,
        Edit::Move { .. } | Edit::Swap(..) => 2,
        Edit::Remat { .. } => 3,
    }
}

/// Where each point of the program is, in rows.
#[derive(Default)]
struct Layout {
    rows: Vec<Row>,
    /// By block, and one more for the end.
    starts: Vec<usize>,
    insts: Vec<usize>,
    /// By side, then edit. A move of a register to itself has no row.
    edits: Vec<Vec<Option<usize>>>,
}

impl Layout {
    fn new(subject: &Subject, answers: &[&Answer]) -> Self {
        let edits = answers.iter().map(|answer| vec![None; answer.allocation.edits.len()]);
        let mut layout = Self { edits: edits.collect(), ..Self::default() };
        let Self { rows, starts, insts, edits } = &mut layout;
        for block in subject.problem.blocks() {
            starts.push(rows.len());
            rows.push(Row::Header(block));
            for inst in subject.problem.insts(block) {
                for (side, answer) in answers.iter().enumerate() {
                    let positions = edits_before(&answer.allocation, inst);
                    for position in positions.filter(|&it| !answer.trace.cargo[it].is_empty()) {
                        edits[side][position] = Some(rows.len());
                        rows.push(Row::Edit { side, position });
                    }
                }
                insts.push(rows.len());
                rows.push(Row::Inst(inst));
            }
        }
        starts.push(rows.len());
        layout
    }

    fn y(&self, side: usize, point: Point) -> usize {
        match point {
            Point::Start(block) => self.starts[block.index()] * ROW,
            Point::Inst(inst) => middle(self.insts[inst.index()]),
            Point::Edit(at) => middle(self.edits[side][at].expect("it carries a word")),
        }
    }

    fn loops(&self, subject: &Subject) -> Vec<(usize, usize)> {
        let depths = subject.problem.blocks().map(|block| subject.problem.loop_depth(block));
        // A saved problem can state any depth, and no eye tells more shades apart.
        let depths = depths.map(|depth| depth.min(8) as usize).chain([0]);
        let (mut loops, mut tops) = (Vec::new(), Vec::new());
        for (depth, &row) in depths.zip(&self.starts) {
            let ended = tops.drain(depth.min(tops.len())..);
            loops.extend(ended.map(|top| (top * ROW, (row - top) * ROW)));
            tops.resize(depth, row);
        }
        loops
    }

    /// An instruction's pressure reaches up over its edits.
    fn pressure(&self, subject: &Subject) -> String {
        let words = |inst: usize| subject.liveness.pressure(Inst::new(inst));
        let insts: Vec<_> = (0..self.insts.len()).collect();
        let mut path = "M0 0".to_owned();
        for level in insts.chunk_by(|&a, &b| words(a) == words(b)) {
            let last = level[level.len() - 1];
            _ = write!(path, "H{}V{}", words(last), (self.insts[last] + 1) * ROW);
        }
        path + "H0z"
    }
}

fn middle(row: usize) -> usize {
    row * ROW + ROW / 2
}

impl Picture {
    pub fn new(subject: &Subject, answers: &[&Answer]) -> Self {
        let (layout, tiers) = (Layout::new(subject, answers), subject.problem.tiers());
        let mut shown = RegSet::EMPTY;
        for answer in answers {
            shown |= tiers[answer.allocation.tier].allowed;
            shown |= answer.trace.bars.iter().map(|bar| bar.cell.reg).collect();
        }
        let columns = (shown.len() * answers.len()) as f64;
        // Eighths keep the coordinates short.
        let column = ((8.0 * REGISTERS_WIDTH / columns).floor() / 8.0).min(WIDEST_COLUMN);
        let left =
            |side: usize| PRESSURE_WIDTH + GAP + side as f64 * (shown.len() as f64 * column + GAP);
        let panels = answers.iter().enumerate().map(|(side, answer)| {
            let painter = Painter { subject, answer, side, layout: &layout, shown, column };
            Panel { left: left(side), bars: painter.bars(), marks: painter.marks() }
        });
        // The limits in view are those that matter: up to the first that holds the peak.
        let (peak, sizes) =
            (subject.liveness.peak_pressure(), tiers.iter().map(|it| it.allowed.len()));
        let reached = answers.iter().map(|answer| tiers[answer.allocation.tier].allowed.len());
        let holding = sizes.clone().find(|&size| size >= peak);
        let most_words = reached.chain(holding).fold(peak.max(1), usize::max);
        Self {
            width: left(answers.len()),
            loops: layout.loops(subject),
            pressure: layout.pressure(subject),
            most_words,
            limits: sizes.filter(|&size| size <= most_words).collect(),
            registers: shown.iter().collect(),
            column,
            panels: panels.collect(),
            rows: layout.rows,
            inst_rows: layout.insts,
        }
    }

    pub fn height(&self) -> usize {
        self.rows.len() * ROW
    }

    /// At most `count` registers to label, each with how far across the columns its own starts.
    pub fn labelled(&self, count: usize) -> impl Iterator<Item = (f64, Reg)> {
        let step = self.registers.len().div_ceil(count).next_power_of_two();
        let columns = self.registers.iter().enumerate().step_by(step);
        columns.map(move |(column, &reg)| (column as f64 / self.registers.len() as f64, reg))
    }
}

/// Draws one allocator's panel.
struct Painter<'a> {
    subject: &'a Subject,
    answer: &'a Answer,
    side: usize,
    layout: &'a Layout,
    shown: RegSet,
    column: f64,
}

impl Painter<'_> {
    /// In columns.
    fn middle(&self, cell: Cell) -> f64 {
        (self.shown & RegSet::range(0..cell.reg.index())).len() as f64 + cell.middle()
    }

    fn bars(&self) -> Vec<Bars> {
        let Subject { problem, labels, .. } = self.subject;
        let mut is_spilled = vec![false; problem.word_count()];
        let edits = self.answer.allocation.edits.iter().zip(&self.answer.trace.cargo);
        let accesses =
            edits.filter(|((_, it), _)| matches!(it, Edit::Spill { .. } | Edit::Fill { .. }));
        accesses
            .flat_map(|(_, cargo)| cargo)
            .flatten()
            .for_each(|it| is_spilled[it.index()] = true);
        let mut by_value = BTreeMap::<_, Vec<_>>::new();
        for bar in self.answer.trace.bars.iter().rev() {
            by_value.entry(labels.definition(bar.word)).or_default().push(bar);
        }
        let drawn = by_value.into_iter().map(|(value, bars)| {
            let class = match problem.origin(bars[0].word) {
                Origin::Constant => "k",
                _ if bars.iter().any(|bar| is_spilled[bar.word.index()]) => "s",
                // Neighbours mostly differ, and the words of a vector are alike.
                _ => ["a", "b", "c"][value.index() % 3],
            };
            let mut path = String::new();
            for bar in &bars {
                // The gaps part a word from the next one in its register.
                let top = self.layout.y(self.side, bar.from) + 1;
                let length = self.layout.y(self.side, bar.to).saturating_sub(top + 1).max(ROW / 4);
                _ = write!(path, "M{} {top}v{length}", self.middle(bar.cell));
            }
            let cells = BTreeSet::from_iter(bars.iter().map(|bar| bar.cell));
            let names = Vec::from_iter(cells.into_iter().map(|cell| self.subject.register(cell)));
            let title = format!("{} in {}", labels.value(value), names.join(" "));
            Bars { value, path, class, is_half: bars[0].cell.part != Part::Whole, title }
        });
        drawn.collect()
    }

    fn marks(&self) -> [Marks; MARKS.len()] {
        let mut all: [Marks; MARKS.len()] = Default::default();
        let allocation = &self.answer.allocation;
        for (position, &(_, edit)) in allocation.edits.iter().enumerate() {
            let Some(y) = self.layout.edits[self.side][position].map(middle) else { continue };
            let x = |reg| self.middle(Cell::new(reg, allocation.edit_size(position))) * self.column;
            let Marks { symbols, ticks } = &mut all[mark_of(edit)];
            _ = write!(ticks, "M0 {y}h1");
            let mut draw = |base: Reg, words: u8, shape: &str| {
                for reg in (0..words.into()).map(|offset| base.plus(offset)) {
                    _ = write!(symbols, "M{} {y}{shape}", x(reg));
                }
            };
            let dot = "m-2-2h4v4h-4z";
            match edit {
                Edit::Spill { from, words, .. } => draw(from, words, "m0 5l-4.5-9h9z"),
                Edit::Fill { to, words, .. } => draw(to, words, "m0-5l-4.5 9h9z"),
                Edit::Remat { to, .. } => draw(to, 1, "m0-3l3 3l-3 3l-3-3z"),
                Edit::Move { from, to } => draw(to, 1, &format!("{dot}m2 2H{}", x(from))),
                Edit::Swap(a, b) => draw(a, 1, &format!("{dot}m2 2H{}{dot}", x(b))),
            }
        }
        all
    }
}
