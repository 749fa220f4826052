//! Chooses the words that a block finds in registers.
//!
//! Before: the earlier predecessors have their exits. After: the block is offered at most the
//! limit, or at the entry whatever is preloaded. A choice that an edge does not meet costs a fill
//! there, so an ordinary block takes what its edges have. A loop header takes what the loop will
//! read: a fill before the loop runs once, and one inside it on every trip.

use std::cmp::Reverse;

use super::{Candidate, Ranking, Spiller};
use crate::shared::analysis::{Liveness, NextUses};
use crate::{Block, Problem, Word};

#[derive(Clone, Copy, Debug)]
pub(super) struct EntryCandidate {
    word: Word,
    distance: u32,
    /// How many of the predecessors seen so far would have to fill it.
    absences: u32,
    /// The lowest is kept first.
    rank: u64,
}

impl Spiller {
    pub(super) fn enter(
        &mut self,
        problem: &Problem,
        liveness: &Liveness,
        block: Block,
        limit: usize,
        ranking: &mut impl Ranking,
    ) {
        let (columns, earlier) = (&liveness.columns, problem.earlier_predecessors(block));
        let offered = self.offered.row_mut(block);
        offered.copy_from_slice(liveness.live_in.row(block));
        if let Some(latch) = problem.last_latch(block) {
            let pressure = liveness.loop_pressure(problem, block, latch);
            self.gather(problem, liveness, block);
            let kept = room_in_loop(&mut self.candidates, limit, pressure);
            return self.select(problem, liveness, (block, kept), ranking, |it| {
                (it.rank, Reverse(it.word))
            });
        }
        // A word that some edge lacks can wait in its slot until it is read. A phi has no slot
        // yet, and filling its source is cheaper than copying that from one slot to another.
        for &predecessor in earlier {
            let kept = self.exits.row(predecessor).iter().zip(columns.phis(block));
            offered.iter_mut().zip(kept).for_each(|(it, (exit, phis))| *it &= exit | phis);
        }
        if self.offered.count(block) > limit && !earlier.is_empty() {
            self.gather(problem, liveness, block);
            self.select(problem, liveness, (block, limit), ranking, |it| {
                (it.absences, it.rank, it.word)
            });
        }
        self.inherit_slots(problem, liveness, block);
    }

    /// Makes a candidate of each word that `block` is offered.
    fn gather(&mut self, problem: &Problem, liveness: &Liveness, block: Block) {
        let mut candidates = std::mem::take(&mut self.candidates);
        candidates.extend(self.offered.words(&liveness.columns, block).map(|word| {
            let lacks = |&&predecessor: &&Block| self.lacks(problem, liveness, predecessor, word);
            let absences = problem.earlier_predecessors(block).iter().filter(lacks).count() as u32;
            EntryCandidate {
                word,
                distance: self.next_uses.at_entry(liveness, block, word),
                absences,
                rank: 0,
            }
        }));
        self.candidates = candidates;
    }

    /// Cuts down the offer to the `kept` candidates that come first in `order`.
    fn select<K: Ord>(
        &mut self,
        problem: &Problem,
        liveness: &Liveness,
        (block, kept): (Block, usize),
        ranking: &mut impl Ranking,
        order: impl Fn(&EntryCandidate) -> K,
    ) {
        let mut candidates = std::mem::take(&mut self.candidates);
        if candidates.len() > kept {
            let at = problem.first_inst(block);
            let shown = |&EntryCandidate { word, distance, .. }: &EntryCandidate| {
                let stored = self.in_memory.contains(word.index());
                Candidate { word, at, block, entering: true, distance, stored }
            };
            ranking.prepare(candidates.iter().map(shown));
            candidates.iter_mut().for_each(|it| it.rank = ranking.rank(shown(it)));
            candidates.sort_unstable_by_key(order);
        }
        for EntryCandidate { word, distance, absences, .. } in candidates.drain(kept..) {
            log::trace!(
                "{block}: {word} enters in memory, behind {kept} better words: its next read is \
                 {distance} ahead, and {absences} edges lack it"
            );
            self.in_memory.insert(word.index());
        }
        self.offered.row_mut(block).fill(0);
        let kept = candidates.drain(..).filter_map(|candidate| liveness.columns.of(candidate.word));
        kept.for_each(|column| self.offered.insert(block, column));
        self.candidates = candidates;
    }

    /// Whether the edge from `predecessor` would have to fill `word`.
    pub(super) fn lacks(
        &self,
        problem: &Problem,
        liveness: &Liveness,
        predecessor: Block,
        word: Word,
    ) -> bool {
        let source = liveness.across(predecessor, word);
        problem.is_variable(source) && !self.exits.contains(&liveness.columns, predecessor, source)
    }

    /// A phi is in memory for nothing if all its sources are.
    fn inherit_slots(&mut self, problem: &Problem, liveness: &Liveness, block: Block) {
        for phi in problem.phi_words(block) {
            let is_stored = |&predecessor| {
                let source = liveness.across(predecessor, phi);
                source.is_defined() && self.in_memory.contains(source.index())
            };
            if problem.predecessors(block).iter().all(is_stored) {
                self.in_memory.insert(phi.index());
            }
        }
    }
}

/// How many words enter a loop in registers: those that it reads, and as many of those that only
/// pass through as can stay all the way round. Drops the latter if an edge would have to fill them.
///
/// With a limit of 8, a pressure of 10 and four words passing through, the loop needs 6 for itself
/// and two of the four can stay. A third would be evicted inside and filled again on the back edge.
fn room_in_loop(candidates: &mut Vec<EntryCandidate>, limit: usize, pressure: usize) -> usize {
    let passes_through = |candidate: &EntryCandidate| candidate.distance >= NextUses::LOOP_EXIT;
    let passing = candidates.iter().filter(|candidate| passes_through(candidate)).count();
    let read = candidates.len() - passing;
    candidates.retain(|candidate| !passes_through(candidate) || candidate.absences == 0);
    let spare = limit.saturating_sub(pressure.saturating_sub(passing));
    limit.min(read + spare).min(candidates.len())
}
