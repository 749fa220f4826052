//! Coalesces the words that phis, ties and vector operands relate.
//!
//! Before: the live intervals. After: groups in which no two ranges overlap at one offset, so that
//! a whole group can claim its registers without getting in its own way. Each affinity is tried
//! once, hottest block first, and dropped if its merge is refused.
//!
//! A source whose words cannot all be coalesced still needs consecutive registers for a moment. So
//! its group also gets a short range for each copy. If `w1` and `w2` are read as `[w1 w2]` and later
//! as `[w2 w1]`, the second read keeps offset 2 free for a copy of `w1`.

use log::trace;

use crate::shared::coalesce::{
    Groups, Membership, OffsetRange, RangeGroup, Refusal, Sharing, hottest_first,
};
use crate::shared::intervals::{Intervals, LiveRange, read_position};
use crate::{Inst, Operand, Problem, RegSet, Word};

/// A group stops growing at this many ranges, which keeps the work per affinity constant.
const MAX_RANGES: usize = 512;

/// The claims on a register are disjoint, even those of one word.
const SHARING: Sharing = Sharing::Never;

/// The groups, whose members are words. A word without affinities or constraints is in none.
pub(super) fn coalesce(
    problem: &Problem,
    intervals: &Intervals,
    allowed: RegSet,
) -> Groups<RangeGroup> {
    let mut coalescer = HintCoalescer { problem, intervals, allowed, groups: Groups::default() };
    coalescer.groups.reset(problem.word_count());
    for &(value, base) in problem.preloads() {
        coalescer.definition(Operand::new(value).fixed_at(base));
    }
    let insts = (0..problem.inst_count()).map(Inst::new);
    for result in insts.flat_map(|inst| problem.results(inst)) {
        coalescer.definition(problem.operand(result));
    }
    for block in hottest_first(problem) {
        problem.insts(block).for_each(|inst| coalescer.inst(inst));
        for (phi, source) in problem.phi_copies(block) {
            coalescer.join(source, phi, 0);
        }
    }
    coalescer.groups
}

struct HintCoalescer<'a> {
    problem: &'a Problem,
    intervals: &'a Intervals,
    allowed: RegSet,
    groups: Groups<RangeGroup>,
}

impl HintCoalescer<'_> {
    /// Makes a group of those `words` that are ever live, each at its position in the list.
    fn add_group(&mut self, words: &[Word], bases: RegSet) {
        let group = self.groups.add_group(RangeGroup::new(bases, self.intervals.in_row(words, 0)));
        for (word, offset) in words.iter().zip(0..) {
            if !self.intervals.remaining(*word, 0).is_empty() {
                self.groups.insert(group, word.index(), offset);
            }
        }
    }

    /// The words of a definition arrive together, so they are a group before any copy is considered.
    fn definition(&mut self, operand: Operand) {
        if !self.problem.takes_any_register(operand) {
            let bases = self.problem.legal_bases(operand, self.allowed);
            self.add_group(self.problem.words(operand.value), bases);
        }
    }

    /// The group of a word that has an interval. It is given one if it has none.
    fn membership(&mut self, word: Word) -> Option<Membership> {
        if self.problem.is_variable(word) && self.groups.of(word.index()).is_none() {
            self.add_group(&[word], self.allowed);
        }
        self.groups.of(word.index())
    }

    fn has_room(&self, group: usize, other: &RangeGroup) -> bool {
        self.groups[group].ranges().len() + other.ranges().len() <= MAX_RANGES
    }

    /// Tries to put `b` in the register `distance` after `a`'s, and says whether it is then there.
    fn join(&mut self, a: Word, b: Word, distance: isize) -> bool {
        let (Some(first), Some(second)) = (self.membership(a), self.membership(b)) else {
            return false;
        };
        let shift = first.offset + distance - second.offset;
        if first.group == second.group {
            return shift == 0;
        }
        let outcome = match self.has_room(first.group, &self.groups[second.group]) {
            true => self.groups.coalesce(first.group, second.group, shift, SHARING),
            false => Err(Refusal::TooLarge),
        };
        match outcome {
            Ok(()) => trace!("{b} is hinted to {a}{distance:+}"),
            Err(refusal) => trace!("{b} is not hinted to {a}{distance:+}: {refusal}"),
        }
        outcome.is_ok()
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
                // One word of the source is enough: the others are lined up with it if they can be.
                let written = problem.operand_words(result)[0];
                let mut read = problem.operand_words(source).iter().zip(0..);
                read.any(|(&word, offset)| self.join(written, word, offset));
            }
        }
    }

    fn source(&mut self, inst: Inst, source: Operand) {
        let words = self.problem.words(source.value);
        // The operand is best read where most of its words already are: around the leader.
        let mut followers = [0; Problem::MAX_WIDE_WIDTH];
        for (offset, &word) in words.iter().enumerate() {
            let leader = (0..offset).find(|&n| self.join(words[n], word, (offset - n) as isize));
            followers[leader.unwrap_or(offset)] += usize::from(self.membership(word).is_some());
        }
        let leader = (0..words.len()).rev().max_by_key(|&n| followers[n]).unwrap_or(0);
        let Some(Membership { group, offset }) = self.groups.of(words[leader].index()) else {
            return;
        };

        // That group takes on the operand's constraints, and keeps room for the other components.
        let shift = offset - leader as isize;
        let copies = words.iter().zip(0..).filter(|&(word, offset)| {
            let in_place = Membership { group, offset: offset + shift };
            word.is_defined() && self.groups.of(word.index()) != Some(in_place)
        });
        let copies = copies.map(|(&word, offset)| OffsetRange {
            range: LiveRange::at(read_position(inst), word),
            offset,
        });
        let operand = RangeGroup::new(self.problem.legal_bases(source, self.allowed), copies);
        if self.has_room(group, &operand)
            && let Err(refusal) = self.groups[group].absorb(&operand, shift, SHARING)
        {
            trace!("{inst} has no hint around {}: {refusal}", words[leader]);
        }
    }
}
