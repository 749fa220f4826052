//! Live intervals over the blocks in their given order, and the fixed intervals of registers.
//!
//! A word's interval is a list of disjoint live ranges, in order. It has holes where the order of the
//! blocks passes through one in which the word is dead. One forward pass finds them all: a
//! definition precedes its reads, and liveness says which words enter and leave each block.

use crate::shared::analysis::Liveness;
use crate::shared::coalesce::OffsetRange;
use crate::shared::lists::{Lists, reset};
use crate::{Block, Inst, OperandId, Problem, Reg, RegSet, Word};

/// A point of the program. Each instruction has three: it reads, clobbers and writes. So a source
/// that dies overlaps neither a clobber nor a result, and a word that lives on overlaps both.
pub(crate) type Position = u32;

pub(crate) const NEVER: Position = Position::MAX;

/// An interval's holes past this many ranges are filled in, to bound the cost of intersecting it.
const MAX_RANGES: usize = 64;

pub(crate) fn read_position(inst: Inst) -> Position {
    3 * inst.0
}

pub(crate) fn clobber_position(inst: Inst) -> Position {
    3 * inst.0 + 1
}

pub(crate) fn write_position(inst: Inst) -> Position {
    3 * inst.0 + 2
}

pub(crate) fn inst_at(position: Position) -> Inst {
    Inst(position / 3)
}

/// The positions from `start` to just before `end`, in which `word` wants a register.
#[derive(Clone, Copy)]
pub(crate) struct LiveRange {
    pub start: Position,
    pub end: Position,
    pub word: Word,
}

impl LiveRange {
    pub fn at(position: Position, word: Word) -> LiveRange {
        LiveRange { start: position, end: position + 1, word }
    }

    pub fn overlaps(self, other: LiveRange) -> bool {
        self.start < other.end && other.start < self.end
    }
}

/// Intervals only guide the choice of registers, so they may cover more than is live.
#[derive(Default)]
pub(crate) struct Intervals {
    /// By word, in order. Constants and dead phis have none.
    of_word: Lists<LiveRange>,
    /// By register, in order: its fixed operands, and as [`Word::UNDEFINED`] its clobbers and the
    /// times at which it is reserved.
    of_register: Lists<LiveRange>,
    ranges: Vec<LiveRange>,
    /// For each word, how many of `ranges` are its own and where the latest is.
    latest: Vec<(u8, u32)>,
    fixed: Vec<(usize, LiveRange)>,
}

impl Intervals {
    pub fn compute(&mut self, problem: &Problem, liveness: &Liveness) {
        self.ranges.clear();
        self.fixed.clear();
        reset(&mut self.latest, problem.word_count(), (0, 0));
        for block in problem.blocks() {
            self.add_block(problem, liveness, block);
        }
        let ranges = self.ranges.iter().map(|&range| (range.word.index(), range));
        self.of_word.group(problem.word_count(), ranges);
        self.of_register.group(Reg::LIMIT, self.fixed.iter().copied());
    }

    /// The ranges of a word that end after `now`.
    pub fn remaining(&self, word: Word, now: Position) -> &[LiveRange] {
        after(self.of_word.get(word.index()), now)
    }

    /// The same for the words of a vector, each at the offset of its component.
    pub fn in_row(&self, words: &[Word], now: Position) -> impl Iterator<Item = OffsetRange> {
        let defined = words.iter().zip(0..).filter(|(word, _)| word.is_defined());
        defined.flat_map(move |(&word, offset)| {
            self.remaining(word, now).iter().map(move |&range| OffsetRange { range, offset })
        })
    }

    /// The fixed ranges of a register that end after `now`.
    pub fn fixed(&self, reg: Reg, now: Position) -> &[LiveRange] {
        after(self.of_register.get(reg.index()), now)
    }

    fn add_block(&mut self, problem: &Problem, liveness: &Liveness, block: Block) {
        for &word in liveness.live_in(block) {
            self.open(word, read_position(problem.first_inst(block)));
        }
        for inst in problem.insts(block) {
            let (read, write) = (read_position(inst), write_position(inst));
            for source in problem.sources(inst) {
                self.add_fixed(problem, source, read);
                for &word in problem.operand_words(source) {
                    if problem.is_variable(word) {
                        self.extend(word, read + 1);
                    }
                }
            }
            for reg in problem.clobbers(inst).into_iter().flat_map(RegSet::iter) {
                self.fixed
                    .push((reg.index(), LiveRange::at(clobber_position(inst), Word::UNDEFINED)));
            }
            for result in problem.results(inst) {
                self.add_fixed(problem, result, write);
                let operand = problem.operand(result);
                let is_early = operand.is_early_and_untied();
                for &word in problem.operand_words(result) {
                    self.open(word, if is_early { read } else { write });
                    self.extend(word, write + 1);
                }
            }
            for reg in problem.reserved(inst).iter().flat_map(RegSet::iter) {
                self.fixed.push((
                    reg.index(),
                    LiveRange { start: read, end: write + 1, word: Word::UNDEFINED },
                ));
            }
        }
        for word in liveness.live_out(problem, block) {
            self.extend(word, write_position(problem.terminator(block)) + 1);
        }
    }

    /// Starts a range, unless the word's last one leads straight to it.
    fn open(&mut self, word: Word, start: Position) {
        let (count, latest) = self.latest[word.index()];
        let continues = count > 0 && self.ranges[latest as usize].end == start;
        if !continues && usize::from(count) < MAX_RANGES {
            self.latest[word.index()] = (count + 1, self.ranges.len() as u32);
            self.ranges.push(LiveRange::at(start, word));
        }
    }

    fn extend(&mut self, word: Word, end: Position) {
        let (count, latest) = self.latest[word.index()];
        debug_assert!(count > 0, "{word} is read before it is defined or live into a block");
        self.ranges[latest as usize].end = end;
    }

    fn add_fixed(&mut self, problem: &Problem, id: OperandId, position: Position) {
        let Some(base) = problem.operand(id).fixed else { return };
        let words = problem.operand_words(id);
        for (offset, &word) in words.iter().enumerate().filter(|(_, word)| word.is_defined()) {
            self.fixed.push((base.index() + offset, LiveRange::at(position, word)));
        }
    }
}

fn after(ranges: &[LiveRange], now: Position) -> &[LiveRange] {
    &ranges[ranges.partition_point(|range| range.end <= now)..]
}
