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
use crate::shared::analysis::NextUses;
use crate::shared::edits::Rewriter;
use crate::shared::halves;
use crate::shared::intervals::Intervals;
use crate::shared::tiers::{Attempt, Tiers};
use crate::{Allocation, Allocator, Entry, Error, Features, Problem};

pub(crate) fn entry() -> Entry {
    let summary = "Linear scan on SSA form, with lifetime holes, interval splitting and hints";
    Entry::new("linear-scan", summary, |_| Ok(LinearScan::default()))
}

#[derive(Default)]
struct LinearScan {
    tiers: Tiers,
    analyses: Analyses,
    rewriter: Rewriter,
}

/// What is known about a problem before any tier is tried.
#[derive(Default)]
struct Analyses {
    next_uses: NextUses,
    intervals: Intervals,
    fixed: FixedRegisters,
}

impl Allocator for LinearScan {
    fn features(&self) -> Features {
        Features::VERSION_2
    }

    fn allocate(&mut self, problem: &Problem) -> Result<Allocation, Error> {
        halves::allocate(problem, |part, _| self.solve(part))
    }
}

impl LinearScan {
    /// Allocates a problem without halves.
    fn solve(&mut self, problem: &Problem) -> Result<Allocation, Error> {
        let Self { tiers, analyses, rewriter } = self;
        tiers.allocate(problem, |Attempt { problem, liveness, tier, is_new, .. }| {
            if is_new {
                analyses.next_uses.compute(problem, liveness);
                analyses.intervals.compute(problem, liveness);
                analyses.fixed = FixedRegisters::new(problem);
            }
            rewriter.start(problem);
            let registers = Scan::new(problem, liveness, analyses, *tier, rewriter).run();
            rewriter.finish(problem, liveness, tier, registers.map_err(Error::DoesNotFit)?)
        })
    }
}
