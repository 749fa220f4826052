//! Completes a reply that gives only a home for each word.

use rabench_allocators::analysis::{Liveness, Spiller};
use rabench_allocators::{
    Allocation, Error, Mender, Obstacle, Origin, Problem, Reg, RegSet, Size, Word,
    first_tier_that_fits,
};

/// The allocation in the first tier that has the homes and fits. The last tier need not have them.
pub(super) fn complete(problem: &Problem, homes: &[Option<Reg>]) -> Result<Allocation, Error> {
    let (liveness, wanted) = (Liveness::new(problem), wanted(problem, homes));
    let (mut spiller, mut mender) = (Spiller::default(), Mender::default());
    let mut later_tiers = problem.tiers().len();
    first_tier_that_fits(problem, |tier| {
        later_tiers -= 1;
        if later_tiers > 0 && !(wanted - tier.allowed).is_empty() {
            return Err(Error::DoesNotFit(Obstacle::default()));
        }
        let residency = match tier.may_spill && liveness.peak_pressure() > tier.allowed.len() {
            true => spiller.plan(problem, &liveness, tier.allowed),
            false => liveness.residency(),
        };
        mender.mend(problem, &liveness, residency, tier, homes)
    })
}

/// The registers that the homes ask of a tier. A preload can stay where it arrives in any tier, and
/// a register that no tier has is no reason to prefer one.
fn wanted(problem: &Problem, homes: &[Option<Reg>]) -> RegSet {
    let register = |(word, &home): (Word, &Option<Reg>)| match (home?, problem.word_size(word)) {
        (home, _) if problem.origin(word) == Origin::Preload(home) => None,
        (Reg(half), Size::Half) => Some(Reg(half / 2)),
        (home, _) => Some(home),
    };
    let asked: RegSet = (0..).map(Word::new).zip(homes).filter_map(register).collect();
    asked & problem.tiers().iter().fold(RegSet::EMPTY, |all, tier| all | tier.allowed)
}
