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
    settled: Vec<(Word, Reg)>,
    /// The positions of the words that are put to the vote.
    open: Vec<usize>,
}

impl Walker {
    pub(super) fn enter_join<P: Plan>(&mut self, task: &Task<'_, P>, block: Block) {
        let (problem, entering) = (task.problem, task.residency.at_entry(block));
        let first = task.residency.entry_number(block, 0);
        let home = |position| task.plan.entry(first + position);
        let predecessors = problem.predecessors(block);
        let seen = predecessors.partition_point(|&predecessor| predecessor < block);
        let is_loop = seen < predecessors.len();

        // Most words are at home on the latest edge, and stay there.
        let latest = predecessors[seen - 1];
        self.resume_after(latest, block);
        let Buffers { mut votes, mut settled, mut open } = std::mem::take(&mut self.join);
        let across = task.liveness.edge(latest);
        for (position, &word) in entering.iter().enumerate() {
            let source = across(word);
            self.homes[word.index()] = home(position).register;
            match self.homes[word.index()].filter(|&reg| task.tier.allowed.contains(reg)) {
                Some(reg) if self.file.holder(reg) == source => settled.push((word, reg)),
                _ => open.push(position),
            }
        }
        self.file.clear();
        settled.drain(..).for_each(|(word, reg)| self.offer(word, reg));

        for position in open.drain(..) {
            let mut vote =
                |reg, weight| votes.push(Vote { position: position as u32, reg, weight });
            let (word, home) = (entering[position], home(position));
            let mut is_home_somewhere = false;
            for &predecessor in &predecessors[..seen] {
                let source = task.liveness.across(predecessor, word);
                if let Some(&(_, reg)) =
                    self.rewriter.exit_of(predecessor).iter().find(|exit| exit.0 == source)
                {
                    is_home_somewhere |= home.register == Some(reg);
                    vote(reg, SAVES_A_MOVE);
                }
            }
            match home.register.filter(|&reg| task.tier.allowed.contains(reg)) {
                Some(reg) if is_home_somewhere => self.offer(word, reg),
                Some(reg) => vote(reg, if home.firm || is_loop { SAVES_A_MOVE + 1 } else { 1 }),
                None => {}
            }
        }
        tally(&mut votes);
        for vote in votes.drain(..) {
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
        self.join = Buffers { votes, settled, open };

        for &word in entering {
            if self.file.find(word).is_none()
                && let free = task.tier.allowed - self.file.occupied()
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
