//! SSA-based allocation in two phases, as in Mesa's ir3, ACO, AGX and NAK.
//!
//! In SSA form the registers that a program needs are its highest pressure, the demand. So the tier
//! is known before any register is chosen. If the demand exceeds it, the shared spiller lowers the
//! demand first. [`assign`] then visits the blocks in dominance order and never goes back: a vector
//! that does not fit moves live words out of its way.

mod assign;
mod evicting;
#[cfg(test)]
mod tests;

use self::assign::{Assigner, Choices};
pub use self::evicting::Evicting;
use crate::shared::analysis::{ByGain, Ranking, Spiller};
use crate::shared::halves;
use crate::shared::intervals::Intervals;
use crate::shared::tiers::{Attempt, Tiers};
use crate::shared::walk::Walker;
use crate::{Allocation, Allocator, Entry, Error, Features, Problem};

pub(crate) fn entry() -> Entry {
    let summary = "Spills first, then assigns in dominance order, like today's GPU compilers";
    Entry::new("ssa", summary, |_| Ok(Ssa::default()))
}

#[derive(Default)]
struct Ssa {
    tiers: Tiers,
    intervals: Intervals,
    spiller: Spiller,
    choices: Choices,
    walker: Walker,
}

impl Allocator for Ssa {
    fn features(&self) -> Features {
        Features::VERSION_2
    }

    fn allocate(&mut self, problem: &Problem) -> Result<Allocation, Error> {
        halves::allocate(problem, |part, _| self.solve(part, &mut ByGain))
    }
}

impl Ssa {
    /// Allocates a problem without halves.
    fn solve(
        &mut self,
        problem: &Problem,
        ranking: &mut impl Ranking,
    ) -> Result<Allocation, Error> {
        let Self { tiers, intervals, spiller, choices, walker } = self;
        tiers.allocate(problem, |Attempt { problem, repeats, liveness, tier, is_new }| {
            if is_new {
                intervals.compute(problem, liveness);
                ranking.set_repeats(repeats);
            }
            let residency = match tier.may_spill && liveness.exceeds(problem, tier) {
                true => spiller.plan_by(problem, liveness, tier.allowed, ranking),
                false => liveness.residency(),
            };
            Assigner::new(problem, liveness, residency, tier, intervals, choices).run(walker)
        })
    }
}
