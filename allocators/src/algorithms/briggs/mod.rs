//! Chaitin–Briggs optimistic colouring, with degrees generalised to vectors.
//!
//! 1. [`build`] makes the interference graph of the live ranges that are in registers.
//! 2. [`simplify`] takes nodes out of the graph, and between removals [`coalesce`]s what is safe.
//! 3. [`select`] puts them back in reverse, and gives each a register if one is left.
//! 4. [`spills`] sends the others to memory, and the next round starts from the shorter ranges.
//!
//! Where the pressure would make the first graph huge, [`thin`] spills ahead of it.
//!
//! Each round but the last cuts a live range and no cut is undone, so the rounds end. The shared walk
//! then turns the colouring into edits, and finds room for what could be neither coloured nor cut.

mod build;
mod class;
mod coalesce;
mod edges;
mod graph;
mod groups;
#[cfg(test)]
mod growth_tests;
mod moves;
mod select;
mod simplify;
mod spills;
#[cfg(test)]
mod tests;
mod thin;
mod work;

use log::debug;

use graph::InterferenceGraph;
use select::Colouring;
use spills::Spills;

use crate::shared::analysis::{Liveness, Residency};
use crate::shared::vreg::VReg;
use crate::shared::walk::{Home, Plan, Task, Walker};
use crate::{
    Allocation, Allocator, Block, Entry, Error, OperandId, Problem, Tier, Word, fastest_tier,
};

/// Bounds the time for a tier. What is uncoloured after these is left to the walk.
const MAX_ROUNDS: usize = 32;

pub(crate) fn entry() -> Entry {
    Entry::new("briggs", "Chaitin-Briggs optimistic colouring with conservative coalescing", |_| {
        Ok(Briggs::default())
    })
}

#[derive(Debug, Default)]
struct Briggs {
    liveness: Liveness,
    walker: Walker,
}

impl Allocator for Briggs {
    fn allocate(&mut self, problem: &Problem) -> Result<Allocation, Error> {
        self.liveness.compute(problem);
        fastest_tier(problem, |tier| self.allocate_tier(problem, tier))
    }
}

impl Briggs {
    fn allocate_tier(&mut self, problem: &Problem, tier: &Tier) -> Result<Allocation, Error> {
        let liveness = &self.liveness;
        if let Some(obstacle) = liveness.rules_out(problem, tier) {
            debug!(
                "{} registers cannot hold a pressure of {}",
                tier.allowed.len(),
                liveness.peak_pressure()
            );
            return Err(Error::DoesNotFit(obstacle));
        }
        let mut spills = Spills::new(problem, liveness);
        spills.apply(problem, liveness, &thin::cuts(problem, liveness, &spills, tier));
        let mut round = 1;
        loop {
            let graph = build::build(problem, liveness, &spills, tier);
            let (groups, stack) = simplify::simplify(&graph);
            let colouring = select::select(&graph, &groups, &stack);
            let cuts = spills::cuts_for(&graph, &groups, &colouring);
            debug!(
                "{} registers, round {round}: {} nodes, {} groups uncoloured, {} cuts",
                tier.allowed.len(),
                graph.nodes.len(),
                colouring.failures.len(),
                cuts.len()
            );
            if cuts.is_empty() || round == MAX_ROUNDS {
                let residency = spills.residency(liveness);
                let plan = &ColouredGraph { graph: &graph, colouring: &colouring, residency };
                return self.walker.walk(&Task { problem, liveness, residency, tier, plan });
            }
            spills.apply(problem, liveness, &cuts);
            round += 1;
        }
    }
}

/// A colouring, as the walk reads it.
struct ColouredGraph<'a> {
    graph: &'a InterferenceGraph,
    colouring: &'a Colouring,
    residency: Residency<'a>,
}

impl ColouredGraph<'_> {
    fn home(&self, vreg: Option<VReg>) -> Home {
        let register = vreg.and_then(|vreg| self.colouring.register(vreg));
        Home { register, firm: register.is_some() }
    }
}

impl Plan for ColouredGraph<'_> {
    fn operand(&self, operand: OperandId) -> Home {
        self.home(self.graph.operand_vregs[operand.index()])
    }

    fn entries(&self, block: Block) -> impl Fn(Word, usize) -> Home {
        let (words, vregs) =
            (self.residency.at_entry(block), self.graph.entry_vregs.get(block.index()));
        |word, _| self.home(words.binary_search(&word).ok().map(|position| vregs[position]))
    }
}
