//! Takes an allocator through the tiers: recomputes where that helps, and keeps the fastest answer.

use crate::contract::problem::Repeats;
use crate::shared::analysis::Liveness;
use crate::shared::recompute::Recomputer;
use crate::{Allocation, Error, Problem, Tier, fastest_tier};

/// One tier to try.
#[derive(Clone, Copy)]
pub(crate) struct Attempt<'a> {
    /// The user's, or the one that `repeats` has derived from it.
    pub problem: &'a Problem,
    pub repeats: Option<&'a Repeats>,
    pub liveness: &'a Liveness,
    pub tier: &'a Tier,
    /// Whether the attempt before had another problem, so that analyses of that are stale.
    pub is_new: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Tiers {
    /// Whether to save the time of recomputing in a tier that may spill instead.
    pub spills_at_once: bool,
    liveness: Liveness,
    recomputer: Recomputer,
    derived_liveness: Liveness,
}

impl Tiers {
    /// `problem` has no halves. `solve` is spared the tiers that the pressure rules out.
    pub fn allocate(
        &mut self,
        problem: &Problem,
        mut solve: impl FnMut(Attempt) -> Result<Allocation, Error>,
    ) -> Result<Allocation, Error> {
        let Self { spills_at_once, liveness, recomputer, derived_liveness } = self;
        liveness.compute(problem);
        log::debug!("the pressure is {}", liveness.peak_pressure());
        let mut was_derived = true;
        let mut attempt =
            |problem: &Problem, repeats: Option<&Repeats>, liveness: &Liveness, tier: &Tier| {
                // With more live words than registers, no way of placing them could succeed.
                if let Some(obstacle) = liveness.rules_out(problem, tier) {
                    return Err(Error::DoesNotFit(obstacle));
                }
                let is_new =
                    std::mem::replace(&mut was_derived, repeats.is_some()) || repeats.is_some();
                solve(Attempt { problem, repeats, liveness, tier, is_new })
            };
        fastest_tier(problem, |tier| {
            let recomputes = !(*spills_at_once && tier.may_spill);
            let Some(repeats) =
                recomputes.then(|| recomputer.plan(problem, liveness, tier)).flatten()
            else {
                return attempt(problem, None, liveness, tier);
            };
            derived_liveness.compute(repeats.derived());
            log::debug!("recomputing lowers the pressure to {}", derived_liveness.peak_pressure());
            match attempt(repeats.derived(), Some(repeats), derived_liveness, tier) {
                Ok(answer) => Ok(repeats.raise(problem, &answer)),
                Err(Error::DoesNotFit(place)) => {
                    Err(Error::DoesNotFit(repeats.raise_obstacle(place)))
                }
                Err(error) => Err(error),
            }
        })
    }
}
