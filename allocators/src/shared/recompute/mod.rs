//! Lowers pressure by running instructions again, before anything is spilled.
//!
//! Before: a problem whose pressure is too high for a tier. After: one in which chosen reads have a
//! [repeat](Repeats) of their own just before them, so that the first result need not wait in a
//! register. Any allocator can solve that.
//!
//! ```text
//! a = x + 1              a = x + 1
//! use a                  use a
//! ... crowded ...        ... one word fewer ...
//! use a, x               a' = x + 1
//!                        use a', x
//! ```
//!
//! A repeat reads only words that are live there anyway, or that other repeats make from such words, so
//! it makes no live range longer. Results are taken in order of the crowded points that they relieve
//! for their cost. Where the tier may spill, each word also competes at the cost of spilling it, so that
//! a result is not recomputed in a loop if an idle word could leave instead. Those spills are only
//! counted: the allocator chooses its own.

mod copies;
mod ranges;
#[cfg(test)]
mod tests;

use std::collections::BinaryHeap;

use log::{debug, trace};

use self::copies::{Copies, Way};
use self::ranges::LiveRanges;
use crate::contract::problem::{Prices, Repeats};
use crate::shared::analysis::Liveness;
use crate::shared::excess::Excess;
use crate::{Kind, Problem, Tier, Word};

#[derive(Clone, Debug, Default)]
pub(crate) struct Recomputer {
    excess: Excess,
    ranges: LiveRanges,
    copies: Copies,
    /// The best first, each as it was when last weighed, or better.
    queue: BinaryHeap<(u32, Way)>,
    repeats: Repeats,
}

impl Recomputer {
    /// The repeats that are worth having in `tier`, if any are.
    #[inline]
    pub fn plan(
        &mut self,
        problem: &Problem,
        liveness: &Liveness,
        tier: &Tier,
    ) -> Option<&Repeats> {
        let is_wanted = problem.has_repeatable() && liveness.exceeds(problem, tier);
        (is_wanted && self.find_repeats(problem, liveness, tier)).then(|| {
            self.repeats.derive(problem);
            &self.repeats
        })
    }

    fn find_repeats(&mut self, problem: &Problem, liveness: &Liveness, tier: &Tier) -> bool {
        // Seldom can a third of the live words be recomputed.
        if !tier.may_spill && 2 * liveness.peak_pressure() > 3 * tier.allowed.len() {
            return false;
        }
        let index = problem.tiers().iter().position(|it| it == tier).unwrap_or(0);
        let prices = problem.prices(index).unwrap_or(UNPRICED);
        self.excess.compute(problem, liveness, tier.allowed, |_| [0, 0]);
        self.ranges.compute(problem, liveness, &self.excess);
        self.copies.start(problem, prices);
        self.repeats.reset(problem);
        self.queue.clear();
        for word in (0..problem.word_count()).map(Word::new) {
            let own = problem.repeatable_origin(word);
            let words = own.map(|inst| problem.repeated_words(inst)).filter(|all| all[0] == word);
            let is_crowded = |word: &Word| !self.ranges.runs(*word).is_empty();
            let recompute = own.filter(|_| words.is_some_and(|all| all.iter().any(is_crowded)));
            if let Some(way) = recompute.map(Way::Recompute) {
                let merit = self.weigh(problem, liveness, way);
                self.queue.extend(merit.map(|(merit, _)| (merit, way)));
            }
            // Most words are too short-lived ever to come up, so at first a spill counts only its store.
            if tier.may_spill && !self.ranges.runs(word).is_empty() {
                let points = self.ranges.runs(word).iter().map(|&(start, end)| end - start).sum();
                let store =
                    prices.spill * problem.frequency(self.ranges.definition(problem, word).0);
                self.queue.push((self.merit(points, store), Way::Spill(word)));
            }
        }
        let cost = self.choose(problem, liveness);
        !self.repeats.is_empty()
            && (tier.may_spill
                || self.excess.is_gone() && gains(problem, liveness, index, prices.runtime + cost))
    }

    /// Takes the best ways until no point is crowded, and returns the cost of the repeats. Relief
    /// only lowers the benefit of the others, so one that is still first when weighed again is the best.
    fn choose(&mut self, problem: &Problem, liveness: &Liveness) -> f64 {
        let mut total = 0.0;
        while let Some((_, way)) = self.queue.pop().filter(|_| !self.excess.is_gone()) {
            let Some((merit, cost)) = self.weigh(problem, liveness, way) else { continue };
            if self.queue.peek().is_some_and(|&(next, _)| merit < next) {
                self.queue.push((merit, way));
                continue;
            }
            self.copies.relieved().iter().for_each(|run| self.excess.relieve(run.clone()));
            self.copies.commit(problem, &self.ranges, way, &mut self.repeats);
            if let Way::Recompute(inst) = way {
                trace!("{inst} is run again for its later reads, at a cost of {cost:.3}");
                total += cost;
            }
        }
        total
    }

    /// The benefit of `way` for its cost, in bits that order as it does, and the cost.
    fn weigh(&mut self, problem: &Problem, liveness: &Liveness, way: Way) -> Option<(u32, f64)> {
        let cost = self.copies.place(problem, liveness, &self.ranges, &self.excess, way)?;
        let benefit: u32 =
            self.copies.relieved().iter().map(|run| self.excess.count(run.clone())).sum();
        (benefit > 0).then_some((self.merit(benefit, cost), cost))
    }

    /// Moving an instruction down to its one reader costs nothing. The longest moves go first.
    fn merit(&self, benefit: u32, cost: f64) -> u32 {
        ((f64::from(benefit) / cost.max(self.copies.least_cost())) as f32).to_bits()
    }
}

/// For a problem without a core: an access is taken to be as dear as eight other instructions.
const UNPRICED: Prices = {
    let mut by_kind = [8.0; Kind::ALL.len()];
    by_kind[Kind::Arithmetic as usize] = 1.0;
    Prices { runtime: 0.0, by_kind, spill: 8.0, fill: 8.0 }
};

/// Whether this `runtime` in the tier `index` beats the next tier that has room with no repeat.
fn gains(problem: &Problem, liveness: &Liveness, index: usize, runtime: f64) -> bool {
    let mut later = problem.tiers().iter().enumerate().skip(index + 1);
    let rival = later.find(|(_, tier)| !liveness.exceeds(problem, tier));
    rival.and_then(|(index, _)| problem.worth(index)).is_none_or(|worth| {
        debug!(
            "about {runtime:.3} cycles with repeats, against {:.3} in a later tier",
            worth.runtime
        );
        runtime <= worth.runtime
    })
}
