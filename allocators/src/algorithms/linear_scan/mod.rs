//! Linear scan on SSA form, after Wimmer and Franz, *Linear Scan Register Allocation on SSA Form*,
//! and Wimmer and Mössenböck, *Optimized Interval Splitting in a Linear Scan Register Allocator*.
//!
//! Each word has an interval with holes, and intervals that would like to share or neighbour
//! registers are hinted to each other ([`hints`](crate::shared::hints)). One pass over the
//! instructions (`scan`) gives each interval the register that stays free for longest, and splits
//! intervals where operands need their registers (`operands`) and at joins and loops (`entry`). The
//! [`Rewriter`] adds the stores and resolves the edges.
//!
//! The pass never goes back, and its one search has a budget, so it ends.
//! `docs/allocators/linear-scan.md` says where this departs from the papers.

mod entry;
mod operands;
mod scan;
#[cfg(test)]
mod tests;

use self::scan::Scan;
use crate::contract::allocator::FixedRegisters;
use crate::shared::analysis::{Liveness, NextUses};
use crate::shared::edits::Rewriter;
use crate::shared::halves;
use crate::shared::intervals::Intervals;
use crate::{Allocation, Allocator, Entry, Error, Features, Problem, first_tier_that_fits};

pub(crate) fn entry() -> Entry {
    let summary = "Linear scan on SSA form, with lifetime holes, interval splitting and hints";
    Entry::new("linear-scan", summary, |_| Ok(LinearScan::default()))
}

#[derive(Default)]
struct LinearScan {
    analyses: Analyses,
    rewriter: Rewriter,
}

/// What is known about a problem before any tier is tried.
#[derive(Default)]
struct Analyses {
    liveness: Liveness,
    next_uses: NextUses,
    intervals: Intervals,
    fixed: FixedRegisters,
}

impl Allocator for LinearScan {
    fn features(&self) -> Features {
        Features::VERSION_2
    }

    fn allocate(&mut self, problem: &Problem) -> Result<Allocation, Error> {
        if problem.features().contains(Features::HALVES) {
            return halves::allocate(problem, problem.tiers(), |part| self.allocate(part));
        }
        let Self { analyses, rewriter } = self;
        analyses.liveness.compute(problem);
        analyses.next_uses.compute(problem, &analyses.liveness);
        analyses.intervals.compute(problem, &analyses.liveness);
        analyses.fixed = FixedRegisters::new(problem);
        first_tier_that_fits(problem, |tier| {
            rewriter.start(problem);
            let registers = Scan::new(problem, analyses, *tier, rewriter).run();
            rewriter.finish(
                problem,
                &analyses.liveness,
                tier,
                registers.map_err(Error::DoesNotFit)?,
            )
        })
    }
}
