//! Short looks down the instruction list, for choices that the plan has not made.
//!
//! They run on through the blocks in order, ignoring control flow: a wrong guess costs a move.

use super::file::RegisterFile;
use super::{Plan, Task};
use crate::{Inst, Problem, Reg, RegSet, Word};

/// How many instructions are looked at. It bounds the time of a walk.
const REACH: usize = 128;

fn upcoming(problem: &Problem, now: Inst) -> impl Iterator<Item = Inst> + use<> {
    (now.index()..problem.inst_count()).take(REACH).map(Inst::new)
}

/// The one of `candidates` for which the plan has no use while `word` needs it, or latest has one.
///
/// A word that has lost its home must not take another's: that word would be displaced in turn, and
/// one repair would become a chain. If the word is next gathered into a vector, its place there is
/// better still, since that saves the copy.
pub(super) fn undisturbed_longest<P: Plan>(
    task: &Task<'_, P>,
    word: Word,
    mut candidates: RegSet,
    now: Inst,
) -> Option<Reg> {
    let problem = task.problem;
    for inst in upcoming(problem, now) {
        if candidates.first() == candidates.last() {
            break;
        }
        let clobbers = problem.clobbers(inst).copied().unwrap_or_default();
        let mut left = problem.usable_at(inst, candidates) - clobbers;
        let mut ends_here = false;
        for id in problem.sources(inst).chain(problem.results(inst)) {
            if ends_here && problem.results(inst).any(|result| result == id) {
                break;
            }
            let words = problem.operand_words(id);
            let home = task.plan.operand(id).register;
            for (component, &other) in words.iter().enumerate() {
                let home = home.map(|base| base.plus(component));
                if other != word {
                    home.into_iter().for_each(|reg| left.remove(reg));
                } else if words.len() > 1 && home.is_some_and(|reg| candidates.contains(reg)) {
                    return home;
                } else {
                    ends_here |= task.residency.wide_released(id) >> component & 1 != 0;
                }
            }
        }
        if left.is_empty() {
            break;
        }
        candidates = left;
        if ends_here {
            break;
        }
    }
    candidates.first()
}

/// The one of `candidates` whose word is read last: Belady's rule, which puts off the fill longest.
pub(super) fn read_last(
    problem: &Problem,
    file: &RegisterFile,
    mut candidates: RegSet,
    now: Inst,
) -> Option<Reg> {
    let sources = upcoming(problem, now).flat_map(|inst| problem.sources(inst));
    for &word in sources.flat_map(|source| problem.operand_words(source)) {
        if candidates.first() == candidates.last() {
            break;
        }
        file.find(word).into_iter().for_each(|reg| candidates.remove(reg));
    }
    candidates.first()
}
