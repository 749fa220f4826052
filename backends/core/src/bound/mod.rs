//! A lower bound on the `spill_cost` of every valid allocation of a problem.
//!
//! It relaxes allocation to Appel and George's question: which words are absent from the registers
//! where? Any allocation answers that, and so gives a solution of a linear program whose cost is
//! at most what its accesses would cost if each word that they move were paid for. One access moves
//! at most [`Edit::MAX_WORDS`] words, so the program's minimum divided by that is a bound.
//!
//! `docs/bound.md` has the whole argument.

mod aliases;
mod capacity;
mod depths;
mod program;
mod regions;
mod relaxation;
#[cfg(test)]
mod tests;

use rabench_allocators::analysis::Liveness;
use rabench_allocators::{Edit, Problem};

use self::capacity::{Capacity, WHOLE};
use self::regions::Regions;

/// A `spill_cost` that no valid allocation of `problem` is below, in any tier.
///
/// The effort depends on the problem alone, and never on a clock.
pub fn spill_bound(problem: &Problem) -> u64 {
    let Relaxed { word_cost, peak_excess } = relax(problem);
    // Every access costs a multiple of this.
    let cheapest = Problem::access_cost_at_depth(0);
    let by_cost = (word_cost / Edit::MAX_WORDS as f64 / cheapest as f64).ceil() as u64;
    // Each slot that is in use at the peak is written by a spill and read by a fill.
    let by_count = 2 * u64::from(peak_excess.div_ceil(WHOLE * Edit::MAX_WORDS as u32));
    cheapest * by_cost.max(by_count)
}

/// What the relaxation proves about every allocation.
#[derive(Default)]
struct Relaxed {
    /// A lower bound on its cost if each word were an access, and each half were half of one.
    word_cost: f64,
    /// At some point it has this many halves in slots alone.
    peak_excess: u32,
}

fn relax(problem: &Problem) -> Relaxed {
    let liveness = Liveness::new(problem);
    let Some(mut capacity) = Capacity::if_short(problem, &liveness) else {
        return Relaxed::default();
    };
    let aliases = aliases::find(problem, &liveness);
    let regions = Regions::new(problem, &liveness, &aliases, &mut capacity);
    let shortages = capacity.into_shortages();
    Relaxed {
        word_cost: relaxation::pose(problem, &regions, &shortages).lower_bound(),
        peak_excess: shortages.iter().map(|shortage| shortage.excess).max().unwrap_or(0),
    }
}
