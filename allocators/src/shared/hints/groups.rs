//! Register hints, extended to vectors.
//!
//! Words that phis, ties and vector operands would like in the same or in neighbouring registers
//! form a group, in which each has a lane. Hints are taken hottest first, and one is dropped if it
//! would put intersecting intervals in one lane or leave the group no legal first register.

use std::cmp::Reverse;

use crate::shared::intervals::{Intervals, LiveRange, read_position};
use crate::{Inst, Operand, Problem, Reg, RegSet, Word};

/// A group stops growing at this many pieces, which keeps the work per hint constant.
const MAX_PIECES: usize = 512;

/// A range in one lane.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    pub range: LiveRange,
    pub lane: u8,
    /// Whether this only keeps room for a copy of a word that lives elsewhere.
    pub is_copy: bool,
}

#[derive(Default)]
pub(crate) struct Group {
    /// Sorted by lane, then by position.
    pub pieces: Vec<Piece>,
    /// The registers that lane 0 can have.
    pub bases: RegSet,
}

impl Group {
    /// The group in which lane `n` of `other` is lane `n + shift` of `self`, if they agree.
    fn merged(&self, other: &Group, shift: isize) -> Option<Group> {
        let (up, other_up) = ((-shift).max(0) as usize, shift.max(0) as usize);
        let bases = (self.bases >> up) & (other.bases >> other_up);
        if bases.is_empty() || self.pieces.len() + other.pieces.len() > MAX_PIECES {
            return None;
        }
        let mut pieces = Vec::with_capacity(self.pieces.len() + other.pieces.len());
        for (group, up) in [(self, up), (other, other_up)] {
            pieces.extend(group.pieces.iter().map(|&p| Piece { lane: p.lane + up as u8, ..p }));
        }
        pieces.sort_by_key(|piece| (piece.lane, piece.range.start));
        let is_apart = |a: &Piece, b: &Piece| a.lane != b.lane || a.range.end <= b.range.start;
        let is_narrow = pieces.last().is_some_and(|p| usize::from(p.lane) < Problem::MAX_WIDTH);
        (is_narrow && pieces.is_sorted_by(is_apart)).then_some(Group { pieces, bases })
    }
}

#[derive(Default)]
pub(crate) struct Hints {
    pub groups: Vec<Group>,
    /// Each word's group and lane.
    membership: Vec<Option<(u32, u8)>>,
}

impl Hints {
    pub fn new(problem: &Problem, intervals: &Intervals, allowed: RegSet) -> Hints {
        let hints = Hints { groups: Vec::new(), membership: vec![None; problem.word_count()] };
        let mut finder = Finder { problem, intervals, allowed, hints };
        for &(value, base) in problem.preloads() {
            finder.definition(Operand::new(value).fixed_at(base));
        }
        let insts = (0..problem.inst_count()).map(Inst::new);
        for result in insts.flat_map(|inst| problem.results(inst)) {
            finder.definition(problem.operand(result));
        }
        let mut blocks: Vec<_> = problem.blocks().collect();
        blocks.sort_by_key(|&block| Reverse(problem.loop_depth(block)));
        for block in blocks {
            problem.insts(block).for_each(|inst| finder.inst(inst));
            for (phi, source) in problem.phi_copies(block) {
                finder.join(source, phi, 0);
            }
        }
        finder.hints
    }

    /// The group and lane of a word that has any hint.
    pub fn of(&self, word: Word) -> Option<(usize, usize)> {
        let (group, lane) = (*self.membership.get(word.index())?)?;
        Some((group as usize, lane.into()))
    }

    fn set(&mut self, index: usize, group: Group) {
        for piece in group.pieces.iter().filter(|piece| !piece.is_copy) {
            self.membership[piece.range.word.index()] = Some((index as u32, piece.lane));
        }
        self.groups[index] = group;
    }
}

struct Finder<'a> {
    problem: &'a Problem,
    intervals: &'a Intervals,
    allowed: RegSet,
    hints: Hints,
}

impl Finder<'_> {
    fn add_group(&mut self, words: &[Word], bases: RegSet) {
        let pieces = self.intervals.pieces(words, 0).collect();
        self.hints.groups.push(Group::default());
        self.hints.set(self.hints.groups.len() - 1, Group { pieces, bases });
    }

    fn definition(&mut self, operand: Operand) {
        if !self.problem.takes_any_register(operand) {
            let bases = self.problem.legal_bases(operand, self.allowed);
            self.add_group(self.problem.words(operand.value), bases);
        }
    }

    /// The group and lane of a word that has an interval. It is given a group if it has none.
    fn member(&mut self, word: Word) -> Option<(usize, usize)> {
        if self.problem.is_variable(word) && self.hints.of(word).is_none() {
            self.add_group(&[word], self.allowed);
        }
        self.hints.of(word)
    }

    /// Tries to put `b` in the lane `distance` after `a`'s.
    fn join(&mut self, a: Word, b: Word, distance: isize) -> bool {
        let (Some((first, lane_a)), Some((second, lane_b))) = (self.member(a), self.member(b))
        else {
            return false;
        };
        let shift = lane_a as isize + distance - lane_b as isize;
        if first == second {
            return shift == 0;
        }
        let groups = &mut self.hints.groups;
        let Some(merged) = groups[first].merged(&groups[second], shift) else { return false };
        groups[second] = Group::default();
        self.hints.set(first, merged);
        true
    }

    fn inst(&mut self, inst: Inst) {
        let problem = self.problem;
        for source in problem.sources(inst).map(|id| problem.operand(id)) {
            if !problem.takes_any_register(source) {
                self.source(inst, source);
            }
        }
        for result in problem.results(inst) {
            if let Some(source) = problem.source_tied_to(inst, result) {
                let written = problem.operand_words(result)[0];
                let mut read = problem.operand_words(source).iter().zip(0..);
                read.any(|(&word, offset)| self.join(written, word, offset));
            }
        }
    }

    fn source(&mut self, inst: Inst, source: Operand) {
        let words = self.problem.words(source.value);
        // The component whose group has most of the others in their lanes.
        let mut followers = [0; Problem::MAX_WIDTH];
        for (offset, &word) in words.iter().enumerate() {
            let leader = (0..offset).find(|&n| self.join(words[n], word, (offset - n) as isize));
            followers[leader.unwrap_or(offset)] += usize::from(self.member(word).is_some());
        }
        let leader = (0..words.len()).rev().max_by_key(|&n| followers[n]).unwrap_or(0);
        let Some((index, lane)) = self.hints.of(words[leader]) else { return };

        // That group takes on the operand's constraints, and keeps room for the other components.
        let shift = lane as isize - leader as isize;
        let copies = words.iter().zip(0u8..).filter(|&(&word, offset)| {
            let place = usize::from(offset).checked_add_signed(shift).map(|lane| (index, lane));
            word.is_defined() && (place.is_none() || self.hints.of(word) != place)
        });
        let piece = |(&word, lane)| Piece {
            range: LiveRange::at(read_position(inst), word),
            lane,
            is_copy: true,
        };
        let bases = self.problem.legal_bases(source, self.allowed);
        let operand = Group { pieces: copies.map(piece).collect(), bases };
        if let Some(merged) = self.hints.groups[index].merged(&operand, shift) {
            self.hints.set(index, merged);
        }
    }
}

impl Intervals {
    /// What remains at `now` of the intervals of `words`, each in the lane of its position.
    pub(crate) fn pieces(&self, words: &[Word], now: u32) -> impl Iterator<Item = Piece> {
        let defined = words.iter().zip(0..).filter(|(word, _)| word.is_defined());
        defined.flat_map(move |(&word, lane)| {
            self.remaining(word, now).iter().map(move |&range| Piece {
                range,
                lane,
                is_copy: false,
            })
        })
    }
}

impl Piece {
    /// Its register, if lane 0 is `base`.
    pub fn register(self, base: Reg) -> Reg {
        base.plus(self.lane.into())
    }
}
