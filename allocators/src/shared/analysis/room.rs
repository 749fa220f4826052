//! How many registers an instruction takes, beyond one for each live word.

use crate::{Inst, Problem, RegSet, Word};

/// The registers that the sources take beyond one for each of their `distinct` variable words:
/// constants, and further copies of a word in vectors. Early clobbers need theirs as soon.
pub(crate) fn extra_for_sources(problem: &Problem, inst: Inst, distinct: usize) -> usize {
    let values = || problem.sources(inst).map(|source| problem.operand_words(source));
    let mut taken = 0;
    for (index, words) in values().enumerate() {
        let is_covered = |(other, others): (usize, &[Word])| match words {
            [word] if others.len() > 1 => others.contains(word),
            _ => other < index && others == words,
        };
        if !values().enumerate().any(is_covered) {
            taken += words.iter().filter(|word| word.is_defined()).count();
        }
    }
    let results = problem.results(inst).map(|result| problem.operand(result));
    let early = results.filter(|result| result.is_early_and_untied());
    taken.saturating_sub(distinct) + early.map(|result| problem.width(result.value)).sum::<usize>()
}

/// At most how many more registers an instruction takes than its pressure counts.
#[inline]
pub(crate) fn most_waste(problem: &Problem, inst: Inst) -> usize {
    if problem.plain(inst).is_some() {
        return 0;
    }
    let widths = problem.sources(inst).map(|source| problem.operand_words(source).len());
    widths.sum::<usize>() + problem.clobbers(inst).map_or(0, RegSet::len)
}

/// How many words can stay in registers across an instruction.
pub(crate) fn room_across(problem: &Problem, inst: Inst, allowed: RegSet) -> usize {
    let (mut unwritten, mut floating) = (allowed, 0);
    for result in problem.results(inst).map(|result| problem.operand(result)) {
        match result.fixed {
            Some(base) => unwritten = unwritten - RegSet::span(base, problem.width(result.value)),
            None => floating += problem.width(result.value),
        }
    }
    let room = unwritten.len().saturating_sub(floating);
    // Results can take clobbered registers, so the two limits do not add up.
    problem.clobbers(inst).map_or(room, |&clobbers| room.min((unwritten - clobbers).len()))
}
