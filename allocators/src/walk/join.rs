//! Chooses the registers in which words enter a block with several predecessors.

use std::cmp::Reverse;

use super::{Plan, Task, Walker};
use crate::{Block, Origin, Problem, Reg, RegSet, Word};

/// A reason to give the word at `position` of the entry list the register `reg`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Vote {
    position: u32,
    reg: Reg,
    weight: u32,
}

/// A predecessor has the word there already, which saves a move.
const SAVES_A_MOVE: u32 = 2;

#[derive(Clone, Debug, Default)]
pub(super) struct Buffers {
    votes: Vec<Vote>,
}

impl Walker {
    pub(super) fn enter_join<P: Plan>(&mut self, task: &Task<'_, P>, block: Block) {
        let (problem, entering) = (task.problem, task.residency.at_entry(block));
        let home = |position| task.plan.entry(task.residency.entry_number(block, position));
        let predecessors = problem.predecessors(block);
        let seen = predecessors.partition_point(|&predecessor| predecessor < block);
        let is_loop = seen < predecessors.len();

        let mut votes = std::mem::take(&mut self.join.votes);
        votes.clear();
        for &predecessor in &predecessors[..seen] {
            for &(word, reg) in self.rewriter.exit_of(predecessor) {
                self.file.write(word, reg);
            }
            for (position, &word) in entering.iter().enumerate() {
                let found = self.file.find(task.liveness.across(problem, predecessor, word));
                votes.extend(found.map(|reg| Vote {
                    position: position as u32,
                    reg,
                    weight: SAVES_A_MOVE,
                }));
            }
            self.file.clear();
        }

        // A word that is at home on some edge stays there.
        for (position, &word) in entering.iter().enumerate() {
            self.homes[word.index()] = home(position).register;
        }
        for vote in &votes {
            let word = entering[vote.position as usize];
            if self.homes[word.index()] == Some(vote.reg) && task.tier.allowed.contains(vote.reg) {
                self.offer(word, vote.reg);
            }
        }
        votes.retain(|vote| self.file.find(entering[vote.position as usize]).is_none());
        for (position, &word) in entering.iter().enumerate() {
            let home = home(position);
            if let Some(reg) = home.register.filter(|&reg| task.tier.allowed.contains(reg))
                && self.file.find(word).is_none()
            {
                let weight = if home.firm || is_loop { SAVES_A_MOVE + 1 } else { 1 };
                votes.push(Vote { position: position as u32, reg, weight });
            }
        }
        tally(&mut votes);
        for vote in &votes {
            let word = entering[vote.position as usize];
            // No edge may have to write a register outside the tier.
            let is_undisturbed = || {
                vote.weight == SAVES_A_MOVE * seen as u32
                    && problem.origin(word) != Origin::Phi(block)
                    && (!is_loop || survives_loops(problem, vote.reg, task.tier.may_spill))
            };
            if task.tier.allowed.contains(vote.reg) || is_undisturbed() {
                self.offer(word, vote.reg);
            }
        }
        self.join.votes = votes;

        for &word in entering {
            let free = task.tier.allowed - self.file.occupied();
            if self.file.find(word).is_none()
                && let Some(reg) = self.choose(task, word, free, problem.first_inst(block))
            {
                self.file.occupy(word, reg);
            }
        }
    }

    fn offer(&mut self, word: Word, reg: Reg) {
        if self.file.find(word).is_none() && !self.file.occupied().contains(reg) {
            self.file.occupy(word, reg);
        }
    }
}

/// Adds up the votes for the same choice, and puts the heaviest first.
fn tally(votes: &mut Vec<Vote>) {
    votes.sort_unstable();
    votes.dedup_by(|vote, kept| {
        let is_same = (vote.position, vote.reg) == (kept.position, kept.reg);
        kept.weight += if is_same { vote.weight } else { 0 };
        is_same
    });
    votes.sort_unstable_by_key(|vote| (Reverse(vote.weight), *vote));
}

/// Whether a word in `reg`, which is outside the tier, is sure to be there again at a latch: either
/// an edit may put it back, or nothing can take it away.
fn survives_loops(problem: &Problem, reg: Reg, may_spill: bool) -> bool {
    let covers = |id| {
        let operand = problem.operand(id);
        operand
            .fixed
            .is_some_and(|base| RegSet::span(base, problem.width(operand.value)).contains(reg))
    };
    let insts = || problem.blocks().flat_map(|block| problem.insts(block));
    let destroys = |inst| {
        problem.results(inst).any(covers)
            || problem.clobbers(inst).is_some_and(|set| set.contains(reg))
    };
    insts().any(|inst| problem.sources(inst).any(covers)) || !may_spill && !insts().any(destroys)
}
