//! The one decision of the spiller that a user can replace: which word goes to memory.

use crate::{Block, Inst, Problem, Word};

/// A word that could give up its register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Candidate {
    /// The word, which is live and no constant.
    pub word: Word,
    /// The instruction that needs the room, or the first of a block that is being entered.
    pub at: Inst,
    /// The block of that instruction.
    pub block: Block,
    /// Whether the choice is of the words that enter that block, a loop header or a join, in memory.
    pub entering: bool,
    /// How many instructions lie between `at` and the word's next read, on the shortest path. Each
    /// loop that the path leaves adds [`LOOP_EXIT`](crate::analysis::NextUses::LOOP_EXIT).
    pub distance: u32,
    /// Whether it has been evicted before. A word is stored only once, so this time costs no store.
    pub stored: bool,
}

/// Chooses the words that the [`Spiller`](super::Spiller) evicts. No choice can make code wrong.
///
/// The spiller decides where room is needed and how much. A closure that takes a `&Problem` and a
/// `&Candidate` is a policy.
pub trait EvictionPolicy {
    /// The candidate with the highest priority is evicted first. NaN counts as negative infinity,
    /// and the words' numbers break ties.
    fn priority(&mut self, problem: &Problem, candidate: &Candidate) -> f64;

    /// Comes before the first choice of each plan, and is the place to analyse `problem`.
    fn start(&mut self, problem: &Problem) {
        _ = problem;
    }

    /// Sets the priority of each candidate of one choice. They are at least one, and agree in `at`,
    /// `block` and `entering`. The spiller asks only this, so a policy can weigh them together.
    fn prioritise(&mut self, problem: &Problem, candidates: &[Candidate], priorities: &mut [f64]) {
        for (candidate, priority) in candidates.iter().zip(priorities) {
            *priority = self.priority(problem, candidate);
        }
    }
}

impl<F: FnMut(&Problem, &Candidate) -> f64> EvictionPolicy for F {
    fn priority(&mut self, problem: &Problem, candidate: &Candidate) -> f64 {
        self(problem, candidate)
    }
}
