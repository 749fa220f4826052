//! Finds the phis that may need no place of their own.
//!
//! A register or slot can hold several words at once, since a phi is only a new name for its
//! source. Counting each would overstate both the pressure and the accesses. Leaving words out is
//! always sound, so the relaxation leaves these out, and no two live words that remain share a
//! place.

use std::collections::BTreeSet;

use rabench_allocators::analysis::Liveness;
use rabench_allocators::{Block, Origin, Problem, Word};

/// How many words, or pairs of words, a search visits before it gives a phi up as an alias.
const SEARCH_LIMIT: usize = 64;

/// The live phis that may share a place with a constant, or with a live word that remains.
pub(super) fn find(problem: &Problem, liveness: &Liveness) -> BTreeSet<Word> {
    let mut aliases = BTreeSet::new();
    for block in problem.blocks() {
        // Of two words that are live together, one is live where the other is defined.
        let live = liveness.live_in(block);
        for &phi in live.iter().filter(|&&word| problem.origin(word) == Origin::Phi(block)) {
            let mut others = live.iter().filter(|&other| *other != phi && !aliases.contains(other));
            if may_be_constant(problem, liveness, phi)
                || others.any(|&other| may_be_equal(problem, liveness, phi, other))
            {
                aliases.insert(phi);
            }
        }
    }
    aliases
}

/// Whether `phi` may be, on every path, undefined or one and the same constant.
fn may_be_constant(problem: &Problem, liveness: &Liveness, phi: Word) -> bool {
    let mut constant = None;
    none_refutes(phi, |word, sources| match problem.origin(word) {
        Origin::Constant => *constant.get_or_insert(word) != word,
        Origin::Preload(_) | Origin::Result(_) => true,
        Origin::Phi(block) => {
            let edges = problem.predecessors(block).iter();
            sources.extend(edges.map(|&it| liveness.across(it, word)).filter(|it| it.is_defined()));
            false
        }
    })
}

/// Whether one place may hold both words. It does only if, on each edge into the later one's block,
/// one place holds what they are called before that edge.
fn may_be_equal(problem: &Problem, liveness: &Liveness, a: Word, b: Word) -> bool {
    none_refutes((a, b), |(a, b), pairs| {
        let Some(block) = last_defined_by_phi(problem, a, b) else { return true };
        let edges = problem.predecessors(block).iter();
        let sources = edges.map(|&it| (liveness.across(it, a), liveness.across(it, b)));
        pairs.extend(sources.filter(|&(a, b)| a != b && a.is_defined() && b.is_defined()));
        false
    })
}

/// The block of the later of two words, if that is a phi. Anything else is written to a place, and
/// so displaces the other word.
fn last_defined_by_phi(problem: &Problem, a: Word, b: Word) -> Option<Block> {
    // Dominators come first, and a block's phis come before its first instruction's results.
    let position = |&origin: &Origin| match origin {
        Origin::Constant | Origin::Preload(_) => None,
        Origin::Phi(block) => Some(2 * problem.first_inst(block).index()),
        Origin::Result(inst) => Some(2 * inst.index() + 1),
    };
    match std::cmp::max_by_key(problem.origin(a), problem.origin(b), position) {
        Origin::Phi(block) => Some(block),
        _ => None,
    }
}

/// The greatest fixpoint of a claim that rests on others: it stands unless one of them is refuted.
/// `refutes` judges one claim, and adds those that it rests on.
fn none_refutes<T: Copy + Eq>(claim: T, mut refutes: impl FnMut(T, &mut Vec<T>) -> bool) -> bool {
    let (mut claims, mut premises) = (vec![claim], Vec::new());
    for next in 0..SEARCH_LIMIT {
        let Some(&claim) = claims.get(next) else { break };
        if refutes(claim, &mut premises) {
            return false;
        }
        for premise in premises.drain(..) {
            if claims.len() < SEARCH_LIMIT && !claims.contains(&premise) {
                claims.push(premise);
            }
        }
    }
    true
}
