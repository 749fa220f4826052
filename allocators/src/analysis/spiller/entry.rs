//! Chooses the words that a block finds in registers.

use std::cmp::Reverse;

use super::{Access, Resident, Spiller};
use crate::analysis::liveness::is_variable;
use crate::analysis::{Liveness, NextUses};
use crate::{Block, Origin, Problem, Word};

#[derive(Clone, Copy)]
struct Candidate {
    word: Word,
    distance: u32,
    /// How many of the predecessors seen so far would have to fill it.
    absences: u32,
}

impl Spiller {
    pub(super) fn enter(
        &mut self,
        problem: &Problem,
        liveness: &Liveness,
        block: Block,
        limit: usize,
    ) {
        let live_in = self.next_uses.at_entry(liveness, block);
        let mut candidates: Vec<_> =
            live_in.map(|(word, distance)| Candidate { word, distance, absences: 0 }).collect();
        let predecessors = problem.predecessors(block);
        let seen = predecessors.partition_point(|&predecessor| predecessor < block);
        for &predecessor in &predecessors[..seen] {
            self.mark_exit(problem, predecessor);
            for candidate in &mut candidates {
                let source = liveness.across(problem, predecessor, candidate.word);
                let absent = is_variable(problem, source) && !self.marks.contains(source.index());
                candidate.absences += u32::from(absent);
            }
        }
        if let Some(&latch) = predecessors[seen..].last() {
            choose_for_loop(&mut candidates, limit, loop_pressure(problem, liveness, block, latch));
        } else if seen > 0 {
            // A word that some edge lacks can wait in its slot until it is read. A phi has no slot
            // yet, and filling its source is cheaper than copying that from one slot to another.
            candidates.retain(|c| c.absences == 0 || problem.origin(c.word) == Origin::Phi(block));
            if candidates.len() > limit {
                candidates.sort_unstable_by_key(|c| (c.absences, c.distance, c.word));
                candidates.truncate(limit);
            }
        }
        candidates.sort_unstable_by_key(|candidate| candidate.word);
        for &Candidate { word, distance, .. } in &candidates {
            let last_access = Access::Entry(self.needed.len() as u32);
            self.access(Resident { word, next_read: distance, last_access });
            self.needed.push(false);
        }
        self.offered.close_with(candidates.iter().map(|candidate| candidate.word));
        self.note_words_in_memory(problem, liveness, block, &predecessors[..seen]);
    }

    fn note_words_in_memory(
        &mut self,
        problem: &Problem,
        liveness: &Liveness,
        block: Block,
        seen: &[Block],
    ) {
        for &word in liveness.live_in(block) {
            let is_stored = |&predecessor| {
                let source = liveness.across(problem, predecessor, word);
                source.is_defined() && self.in_memory.contains(source.index())
            };
            // A phi shares the slot of its sources, if they all have one.
            let inherits = || {
                problem.origin(word) == Origin::Phi(block)
                    && seen == problem.predecessors(block)
                    && seen.iter().all(is_stored)
            };
            if self.find(word).is_none() || inherits() {
                self.in_memory.insert(word.index());
            }
        }
    }

    /// Makes `marks` the words that `block` leaves in registers.
    pub(super) fn mark_exit(&mut self, problem: &Problem, block: Block) {
        self.marks.reset(problem.word_count());
        for resident in self.exits.get(block.index()) {
            self.marks.insert(resident.word.index());
        }
    }
}

/// Takes the words that the loop reads, nearest first, then as many of those that only pass through
/// as can stay in their registers all the way round.
fn choose_for_loop(candidates: &mut Vec<Candidate>, limit: usize, pressure: usize) {
    let passes_through = |candidate: &Candidate| candidate.distance >= NextUses::LOOP_EXIT;
    let passing = candidates.iter().filter(|candidate| passes_through(candidate)).count();
    let read = candidates.len() - passing;
    candidates.retain(|candidate| !passes_through(candidate) || candidate.absences == 0);
    candidates.sort_unstable_by_key(|candidate| (candidate.distance, Reverse(candidate.word)));
    let spare = limit.saturating_sub(pressure.saturating_sub(passing));
    candidates.truncate(limit.min(read + spare));
}

/// The highest pressure in a loop, which is taken to be the blocks from its header to its last latch.
fn loop_pressure(problem: &Problem, liveness: &Liveness, header: Block, latch: Block) -> usize {
    let insts = problem.first_inst(header).index()..=problem.terminator(latch).index();
    insts.map(|inst| liveness.pressure(crate::Inst::new(inst))).max().unwrap_or(0)
}
