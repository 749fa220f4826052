//! Chooses the words that a block finds in registers.

use std::cmp::Reverse;

use super::{Access, Resident, Spiller};
use crate::analysis::liveness::is_variable;
use crate::analysis::{Liveness, NextUses};
use crate::{Block, Origin, Problem, Word};

#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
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
        let mut candidates = std::mem::take(&mut self.candidates);
        let live_in = self.next_uses.at_entry(liveness, block);
        candidates.extend(live_in.map(|(word, distance)| Candidate {
            word,
            distance,
            absences: 0,
        }));
        let predecessors = problem.predecessors(block);
        let seen = predecessors.partition_point(|&predecessor| predecessor < block);
        for &predecessor in &predecessors[..seen] {
            self.mark_exit(problem, predecessor);
            let across = liveness.edge(predecessor);
            for candidate in &mut candidates {
                let source = across(candidate.word);
                let absent = source.is_defined()
                    && !self.marks.contains(source.index())
                    && is_variable(problem, source);
                candidate.absences += u32::from(absent);
            }
        }
        let is_phi = |word| problem.origin(word) == Origin::Phi(block);
        let kept = if let Some(&latch) = predecessors[seen..].last() {
            rank_for_loop(&mut candidates, limit, loop_pressure(problem, liveness, block, latch))
        } else {
            // A word that some edge lacks can wait in its slot until it is read. A phi has no slot
            // yet, and filling its source is cheaper than copying that from one slot to another.
            candidates.retain(|candidate| candidate.absences == 0 || is_phi(candidate.word));
            if candidates.len() > limit && seen > 0 {
                candidates.sort_unstable_by_key(|c| (c.absences, c.distance, c.word));
                limit
            } else {
                candidates.len()
            }
        };
        candidates
            .drain(kept..)
            .for_each(|left_out| _ = self.in_memory.insert(left_out.word.index()));
        candidates.sort_unstable_by_key(|candidate| candidate.word);

        let first = self.needed.len();
        self.needed.resize(first + kept, false);
        self.resident.extend(candidates.iter().enumerate().map(|(position, candidate)| {
            self.position[candidate.word.index()] = position as u32;
            let last_access = Access::Entry((first + position) as u32);
            Resident { word: candidate.word, next_read: candidate.distance, last_access }
        }));
        self.offered.close_with(candidates.drain(..).map(|candidate| candidate.word));
        self.candidates = candidates;
        if seen == predecessors.len() {
            self.inherit_slots(problem, liveness, block);
        }
    }

    /// A phi is in memory for nothing if all its sources are.
    fn inherit_slots(&mut self, problem: &Problem, liveness: &Liveness, block: Block) {
        for phi in problem.phis(block).iter().map(|&phi| problem.words(phi)[0]) {
            let is_stored = |&predecessor| {
                let source = liveness.across(predecessor, phi);
                source.is_defined() && self.in_memory.contains(source.index())
            };
            if problem.predecessors(block).iter().all(is_stored) {
                self.in_memory.insert(phi.index());
            }
        }
    }

    /// Makes `marks` the words that `block` leaves in registers.
    fn mark_exit(&mut self, problem: &Problem, block: Block) {
        self.marks.reset(problem.word_count());
        for resident in self.exits.get(block.index()) {
            self.marks.insert(resident.word.index());
        }
    }
}

/// Puts first the words that the loop reads, nearest first, then as many of those that only pass
/// through as can stay in their registers all the way round. Returns how many that makes.
fn rank_for_loop(candidates: &mut Vec<Candidate>, limit: usize, pressure: usize) -> usize {
    let passes_through = |candidate: &Candidate| candidate.distance >= NextUses::LOOP_EXIT;
    let passing = candidates.iter().filter(|candidate| passes_through(candidate)).count();
    let read = candidates.len() - passing;
    candidates.retain(|candidate| !passes_through(candidate) || candidate.absences == 0);
    candidates.sort_unstable_by_key(|candidate| (candidate.distance, Reverse(candidate.word)));
    let spare = limit.saturating_sub(pressure.saturating_sub(passing));
    limit.min(read + spare).min(candidates.len())
}

/// The highest pressure in a loop, which is taken to be the blocks from its header to its last latch.
fn loop_pressure(problem: &Problem, liveness: &Liveness, header: Block, latch: Block) -> usize {
    let insts = problem.first_inst(header).index()..=problem.terminator(latch).index();
    insts.map(|inst| liveness.pressure(crate::Inst::new(inst))).max().unwrap_or(0)
}
