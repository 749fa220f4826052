//! Chooses the registers in which words enter a block with several predecessors.
//!
//! Before: the earlier predecessors have been walked, and the latches of a loop have not. After:
//! each word that the block expects has a register of its own, unless the tier has run out. Any
//! such choice is correct, since the edges are resolved afterwards; a good one leaves them nothing
//! to do.
//!
//! A word that is at home on some edge stays there. For the others, each predecessor votes for the
//! register in which it has the word. If three edges bring a phi in r1, r1 and r2, then r1 costs
//! one move, r2 two and any other register three.

use std::cmp::Reverse;

use super::{Plan, Task, Walker};
use crate::{Block, Origin, Problem, Reg, Word};

/// A reason to give `word` the register `reg`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Vote {
    word: Word,
    reg: Reg,
    weight: u32,
}

/// A predecessor has the word there already, which saves a move.
const SAVES_A_MOVE: u32 = 2;

#[derive(Clone, Debug, Default)]
pub(super) struct JoinBuffers {
    votes: Vec<Vote>,
    settled_phis: Vec<(Word, Reg)>,
    /// The words that are put to the vote.
    open: Vec<Word>,
}

impl Walker {
    pub(super) fn enter_join<P: Plan>(&mut self, task: &Task<'_, P>, block: Block) {
        let problem = task.problem;
        let mut buffers = std::mem::take(&mut self.join);
        self.keep_words_at_home(task, block, &mut buffers);
        if !buffers.open.is_empty() {
            buffers.open.sort_unstable();
            self.hold_vote(task, block, &buffers.open, &mut buffers.votes);
        }
        for word in buffers.open.drain(..) {
            if self.file.find(word).is_none()
                && let free = task.tier.allowed - self.file.occupied()
                && let Some(reg) = self.choose(task, word, free, problem.first_inst(block))
            {
                self.file.occupy(word, reg);
            }
            let place = self.file.find(word);
            match place {
                Some(reg) => log::trace!("{block}: {word} enters in {reg}, by its edges and home"),
                None => log::trace!("{block}: {word} is evicted, as the other words fill the tier"),
            }
            let is_taken = |home| place != Some(home) && self.file.occupied().contains(home);
            self.repairs.misplaced += u32::from(self.homes[word.index()].is_some_and(is_taken));
            self.repairs.evictions += u32::from(place.is_none());
        }
        self.join = buffers;
    }

    /// Most words are at home on the latest edge, and stay there. The others become `open`.
    fn keep_words_at_home<P: Plan>(
        &mut self,
        task: &Task<'_, P>,
        block: Block,
        JoinBuffers { settled_phis, open, .. }: &mut JoinBuffers,
    ) {
        let (problem, residency, allowed) = (task.problem, task.residency, task.tier.allowed);
        let latest = *problem.earlier_predecessors(block).last().expect("a block is reachable");
        self.resume_after(latest, block);
        let (column_of, home_of) = (residency.entering(block), task.plan.entries(block));
        let (file, homes) = (&self.file, &mut self.homes[..]);
        let at_home = file.occupied().filter(|reg| {
            let word = file.holder(reg);
            let Some(column) = column_of(word) else { return false };
            let home = home_of(word, column).register;
            homes[word.index()] = home;
            if home != Some(reg) {
                open.push(word);
            }
            home == Some(reg)
        });
        let staying = at_home & allowed;
        open.extend((at_home - allowed).iter().map(|reg| file.holder(reg)));
        for (phi, source) in problem.phi_copies(latest) {
            let Some(home) = task.entry_home(block, phi) else { continue };
            self.homes[phi.index()] = home.register;
            match home.register.filter(|&reg| allowed.contains(reg) && !staying.contains(reg)) {
                Some(reg) if self.file.holder(reg) == source => settled_phis.push((phi, reg)),
                _ => open.push(phi),
            }
        }
        // The latest edge may lack some words. Counting shows whether to look for them.
        if staying.len() + open.len() + settled_phis.len() < residency.entries.count(block) {
            let is_absent = |&word: &Word| {
                problem.origin(word) != Origin::Phi(block)
                    && self.file.find(word).is_none_or(|reg| !self.file.occupied().contains(reg))
            };
            for word in residency.entries.words(residency.columns, block).filter(is_absent) {
                self.homes[word.index()] = task.entry_home(block, word).and_then(|it| it.register);
                open.push(word);
            }
        }
        self.file.destroy(!staying);
        settled_phis.drain(..).for_each(|(phi, reg)| self.offer(phi, reg));
    }

    /// Gives registers to as many of the `open` words as get a vote, the heaviest choice first.
    fn hold_vote<P: Plan>(
        &mut self,
        task: &Task<'_, P>,
        block: Block,
        open: &[Word],
        votes: &mut Vec<Vote>,
    ) {
        let (problem, allowed) = (task.problem, task.tier.allowed);
        let (earlier, is_loop) =
            (problem.earlier_predecessors(block), problem.is_loop_header(block));
        for &word in open {
            let mut vote = |reg, weight| votes.push(Vote { word, reg, weight });
            let home = task.entry_home(block, word).unwrap_or_default();
            let mut is_home_somewhere = false;
            for &predecessor in earlier {
                let source = task.liveness.across(predecessor, word);
                if let Some(reg) = self.rewriter.place_at_exit(predecessor, source, home.register) {
                    is_home_somewhere |= home.register == Some(reg);
                    vote(reg, SAVES_A_MOVE);
                }
            }
            match home.register.filter(|&reg| allowed.contains(reg)) {
                Some(reg) if is_home_somewhere => self.offer(word, reg),
                // A firm home saves a move later, and at a loop header the latch, which has no vote
                // yet, will aim for it. Either outweighs one edge. Any other home only breaks a
                // tie.
                Some(reg) => vote(reg, if home.firm || is_loop { SAVES_A_MOVE + 1 } else { 1 }),
                None => {}
            }
        }
        tally(votes);
        for Vote { word, reg, weight } in votes.drain(..) {
            // No edge may have to write a register outside the tier.
            let is_undisturbed = || {
                weight == SAVES_A_MOVE * earlier.len() as u32
                    && problem.origin(word) != Origin::Phi(block)
                    && problem
                        .reserved_at_entry(block)
                        .is_none_or(|reserved| !reserved.contains(reg))
                    && (!is_loop || survives_loops(problem, word, reg, task.tier.may_spill))
            };
            if allowed.contains(reg) || is_undisturbed() {
                self.offer(word, reg);
            }
        }
    }

    /// Gives `reg` to `word` unless either is spoken for, so the first offer wins.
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
        let is_same = (vote.word, vote.reg) == (kept.word, kept.reg);
        kept.weight += if is_same { vote.weight } else { 0 };
        is_same
    });
    votes.sort_unstable_by_key(|vote| (Reverse(vote.weight), *vote));
}

/// Whether `word` in `reg`, which is outside the tier, is sure to be there again at a latch: either
/// an edit may put it back, or nothing can take it away.
fn survives_loops(problem: &Problem, word: Word, reg: Reg, may_spill: bool) -> bool {
    let covers = |id| problem.fixed_span(id).contains(reg);
    let insts = || problem.blocks().flat_map(|block| problem.insts(block));
    // The walk keeps a word in one place, so an operand that needs it elsewhere takes it away.
    let moves = |inst, id| {
        problem.operand_words(id).contains(&word)
            && (!problem.takes_any_register(problem.operand(id))
                || problem.result_tied_to(inst, id).is_some())
    };
    let destroys = |inst| {
        problem.sources(inst).any(|id| moves(inst, id))
            || problem.results(inst).any(covers)
            || problem.clobbers(inst).is_some_and(|set| set.contains(reg))
    };
    insts().any(|inst| problem.sources(inst).any(covers)) || !may_spill && !insts().any(destroys)
}
