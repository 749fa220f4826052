//! Chooses where the windows start, so that regalloc2 needs few copies to serve them.
//!
//! Before: the windows, each with its legal bases. After: a base for each that is not fixed. They
//! are only a first choice: [`Windows::make_consistent`] moves those that collide at an instruction.
//!
//! Windows are coalesced with the words that pass between them, directly or through phis and ties,
//! hottest block first. All that is fixed is one group. The others are then packed where they overlap
//! least. Only the windows' bases are kept: the words remain regalloc2's to place.

use std::cmp::Reverse;

use log::trace;

use super::file::ManagedRegisters;
use super::windows::{Window, Windows};
use crate::shared::analysis::Liveness;
use crate::shared::coalesce::{
    Groups, Membership, OffsetRange, RangeGroup, Refusal, Sharing, hottest_first, register_at,
};
use crate::shared::intervals::{
    Intervals, LiveRange, clobber_position, read_position, write_position,
};
use crate::shared::lists::reset;
use crate::{Inst, Problem, Reg, RegSet, Word};

/// An affinity is dropped rather than compare more pairs of ranges than this.
const MAX_COMPARISONS: usize = 1 << 14;

/// The group whose offsets are the registers themselves.
const FIXED: usize = 0;

#[derive(Default)]
pub(super) struct WindowPlanner {
    intervals: Intervals,
    /// The members are the words, then the windows.
    groups: Groups<RangeGroup>,
    /// By position: the registers of the groups packed so far.
    taken: Vec<RegSet>,
}

impl WindowPlanner {
    pub fn choose_bases(
        &mut self,
        problem: &Problem,
        liveness: &Liveness,
        file: &ManagedRegisters,
        windows: &mut Windows,
    ) {
        if windows.list.iter().all(|window| window.fixed.is_some()) {
            return;
        }
        self.intervals.compute(problem, liveness);
        self.start_groups(problem, &windows.list);
        self.coalesce(problem, file, &windows.list);
        self.pack(problem, &mut windows.list);
    }

    /// Makes the fixed group, and one for each other window.
    fn start_groups(&mut self, problem: &Problem, windows: &[Window]) {
        let Self { intervals, groups, .. } = self;
        groups.reset(problem.word_count() + windows.len());
        groups.add_group(RangeGroup::absolute());
        for &(value, base) in problem.preloads() {
            for (&word, offset) in problem.words(value).iter().zip(base.0.into()..) {
                let ranges = intervals.remaining(word, 0).iter();
                groups[FIXED].extend(ranges.map(|&range| OffsetRange { range, offset }));
                groups.insert(FIXED, word.index(), offset);
            }
        }
        for inst in (0..problem.inst_count()).map(Inst::new) {
            let range = LiveRange::at(clobber_position(inst), Word::UNDEFINED);
            let clobbers = problem.clobbers(inst).into_iter().flat_map(RegSet::iter);
            groups[FIXED].extend(clobbers.map(|reg| OffsetRange { range, offset: reg.0.into() }));
        }
        for (window, member) in windows.iter().zip(problem.word_count()..) {
            let (group, first) = match window.fixed {
                Some(reg) => (FIXED, reg.0.into()),
                None if window.bases.is_empty() => continue,
                None => (groups.add_group(RangeGroup::new(window.bases, [])), 0),
            };
            groups.insert(group, member, first);
            let sides = [
                (window.request(problem).read, read_position(window.inst)),
                (window.request(problem).written, write_position(window.inst)),
            ];
            for (words, position) in sides {
                let defined = words.iter().zip(first..).filter(|(word, _)| word.is_defined());
                groups[group].extend(defined.map(|(&word, offset)| OffsetRange {
                    range: LiveRange::at(position, word),
                    offset,
                }));
            }
        }
    }

    fn coalesce(&mut self, problem: &Problem, file: &ManagedRegisters, windows: &[Window]) {
        let join_window = |planner: &mut Self, index: usize, words: &[Word]| {
            for (&word, offset) in words.iter().zip(0..) {
                planner.join(file, problem.word_count() + index, offset, word);
            }
        };
        // Results go first: a word has one definition, and staying there serves all its reads.
        for (index, window) in windows.iter().enumerate() {
            join_window(self, index, window.request(problem).written);
        }
        for block in hottest_first(problem) {
            let first = windows.partition_point(|window| window.inst < problem.first_inst(block));
            let end = windows.partition_point(|window| window.inst <= problem.terminator(block));
            for (window, index) in windows[first..end].iter().zip(first..) {
                join_window(self, index, window.request(problem).read);
            }
            for (phi, source) in problem.phi_copies(block) {
                if self.membership(file, phi).is_some() {
                    self.join(file, phi.index(), 0, source);
                }
            }
        }
    }

    /// The group of a word that is ever live. It is given one if it has none.
    fn membership(&mut self, file: &ManagedRegisters, word: Word) -> Option<Membership> {
        if !word.is_defined() || self.intervals.remaining(word, 0).is_empty() {
            return None;
        }
        if self.groups.of(word.index()).is_none() {
            let ranges = RangeGroup::new(file.managed, self.intervals.in_row(&[word], 0));
            let group = self.groups.add_group(ranges);
            self.groups.insert(group, word.index(), 0);
        }
        self.groups.of(word.index())
    }

    /// Tries to put `word` in the register `distance` after `member`'s.
    fn join(&mut self, file: &ManagedRegisters, member: usize, distance: isize, word: Word) {
        let (Some(a), Some(b)) = (self.groups.of(member), self.membership(file, word)) else {
            return;
        };
        if a.group == b.group {
            return;
        }
        // The fixed group cannot move. Otherwise the smaller does, so that few members are relabelled.
        let weight = |group| (group == FIXED, self.groups.size(group));
        let shift = a.offset + distance - b.offset;
        let (into, from, shift) = match weight(a.group) >= weight(b.group) {
            true => (a.group, b.group, shift),
            false => (b.group, a.group, -shift),
        };
        let comparisons = self.groups[into].ranges().len() * self.groups[from].ranges().len();
        let outcome = match comparisons <= MAX_COMPARISONS {
            // A window has a range for each of its words, which that word's own range covers.
            true => self.groups.coalesce(into, from, shift, Sharing::SameWord),
            false => Err(Refusal::TooLarge),
        };
        if let Err(refusal) = outcome {
            trace!("{word} is not coalesced with a window or phi: {refusal}");
        }
    }

    /// Places the groups that have windows: the fixed one, then the widest, for which a gap is
    /// hardest to find later.
    fn pack(&mut self, problem: &Problem, windows: &mut [Window]) {
        let Self { groups, taken, .. } = self;
        let members = problem.word_count()..problem.word_count() + windows.len();
        let mut order: Vec<_> =
            members.clone().filter_map(|it| Some(groups.of(it)?.group)).collect();
        order.push(FIXED);
        order.sort_unstable();
        order.dedup();
        order.sort_by_cached_key(|&group| {
            let start = groups[group].ranges().iter().map(|it| it.range.start).min();
            (group != FIXED, Reverse(groups[group].width()), start)
        });
        reset(taken, read_position(Inst::new(problem.inst_count())) as usize, RegSet::EMPTY);
        for group in order {
            let group = &mut groups[group];
            let Some(base) = least_crowded_base(group, taken) else { continue };
            group.bases = RegSet::span(base, 1);
            for &OffsetRange { range, offset } in group.ranges() {
                let during = &mut taken[range.start as usize..range.end as usize];
                during.iter_mut().for_each(|taken| taken.insert(register_at(base, offset)));
            }
        }
        for (window, member) in windows.iter_mut().zip(members).filter(|(w, _)| w.fixed.is_none()) {
            window.base = groups.of(member).and_then(|Membership { group, offset }| {
                Some(register_at(groups[group].bases.first()?, offset))
            });
        }
    }
}

/// The lowest base at which the fewest of a group's ranges meet those already packed. Each that
/// does makes regalloc2 split a live range.
fn least_crowded_base(group: &RangeGroup, taken: &[RegSet]) -> Option<Reg> {
    let blocked = |&OffsetRange { range, offset }: &OffsetRange| {
        let during = &taken[range.start as usize..range.end as usize];
        during.iter().fold(RegSet::EMPTY, |all, &now| all | now).lowered_by(offset)
    };
    let free = group.ranges().iter().fold(group.bases, |free, range| free - blocked(range));
    free.first().or_else(|| {
        let mut collisions = [0u32; Reg::LIMIT];
        for range in group.ranges() {
            (blocked(range) & group.bases).iter().for_each(|base| collisions[base.index()] += 1);
        }
        group.bases.iter().min_by_key(|base| collisions[base.index()])
    })
}
