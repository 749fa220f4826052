//! Linearly constrained register allocation, tuned.
//!
//! 1. If the tier may spill and the pressure is too high for it, the shared spiller decides which
//!    parts of which live ranges stay in registers.
//! 2. [`graph`] turns those parts into nodes, with constraints on the bias between their registers
//!    and affinities where a copy could be saved. One graph serves all tiers that do not spill.
//! 3. [`solve`] gives each node a register, testing all candidates at once as a mask.
//! 4. [`victims`] weighs cost against benefit to decide which nodes go without.
//! 5. The shared walk sends words to their registers, and splits or spills the victims.
//!
//! No step is repeated within a tier, so the time is bounded by the size of the graph.

mod graph;
mod groups;
mod mask;
mod solve;
mod straight;
#[cfg(test)]
mod tests;
mod timeline;
mod victims;

use graph::{ConstraintGraph, GraphBuilder};
use solve::{Solution, Solver};

use crate::shared::analysis::{Liveness, Spiller};
use crate::shared::walk::{Home, Plan, Task, Walker};
use crate::{
    Allocation, Allocator, Block, Entry, Error, OperandId, Problem, RegSet, Tier, Word,
    first_tier_that_fits,
};

pub(crate) fn entry() -> Entry {
    Entry::new("lcra", "LCRA with coalescing, splitting and cost-benefit victims", |options| {
        let settings = LcraOptions {
            coalesce: options.switch("coalesce")?,
            prespill: options.switch("prespill")?,
            victims: options.switch("victims")?,
            spread: options.switch("spread")?,
            straight: options.switch("straight")?,
        };
        Ok(Lcra { settings, ..Lcra::default() })
    })
    .option("coalesce", "on", "Place the two sides of a copy together")
    .option("straight", "on", "Try a short cut first on a program of one block")
    .option("prespill", "on", "Split live ranges with the shared spiller before solving")
    .option("victims", "on", "Let a node without a register evict neighbours that need one less")
    .option(
        "spread",
        "on",
        "Take registers in turn, which spares a scheduler false dependencies",
    )
}

#[derive(Clone, Copy, Debug, Default)]
struct LcraOptions {
    coalesce: bool,
    prespill: bool,
    victims: bool,
    spread: bool,
    straight: bool,
}

#[derive(Debug, Default)]
struct Lcra {
    settings: LcraOptions,
    straight: straight::Straight,
    liveness: Liveness,
    spiller: Spiller,
    builder: GraphBuilder,
    /// Whether the builder's graph is that of the current problem with nothing spilled.
    has_plain_graph: bool,
    groups: groups::Groups,
    narrow: Solver<u64>,
    wide: Solver<RegSet>,
    walker: Walker,
}

impl Allocator for Lcra {
    fn allocate(&mut self, problem: &Problem) -> Result<Allocation, Error> {
        let LcraOptions { straight, coalesce, spread, .. } = self.settings;
        if let Some(best) = problem.tiers().first().filter(|_| straight && coalesce)
            && let Some(allocation) = self.straight.allocate(problem, best, spread)
        {
            return Ok(allocation);
        }
        self.liveness.compute(problem);
        self.has_plain_graph = false;
        let pressure = self.liveness.peak_pressure();
        first_tier_that_fits(problem, |tier| self.allocate_tier(problem, tier, pressure))
    }
}

impl Lcra {
    fn allocate_tier(
        &mut self,
        problem: &Problem,
        tier: &Tier,
        pressure: usize,
    ) -> Result<Allocation, Error> {
        let liveness = &self.liveness;
        let is_crowded = pressure > tier.allowed.len();
        if is_crowded && let Some(obstacle) = liveness.rules_out(problem, tier) {
            return Err(Error::DoesNotFit(obstacle));
        }
        let prespill = is_crowded && tier.may_spill && self.settings.prespill;
        let residency = match prespill {
            true => self.spiller.plan(problem, liveness, tier.allowed),
            false => liveness.residency(),
        };
        if !std::mem::replace(&mut self.has_plain_graph, !prespill) || prespill {
            self.builder.build(
                problem,
                liveness,
                residency,
                tier.allowed.len(),
                self.settings.coalesce,
            );
            self.groups.form(&self.builder.graph);
        }
        let graph = &self.builder.graph;
        let pressure = if prespill { tier.allowed.len() } else { pressure };
        let solution = match tier.allowed.last().is_none_or(|last| last.index() < 64) {
            true => self.narrow.solve(graph, &self.groups, tier.allowed, pressure, self.settings),
            false => self.wide.solve(graph, &self.groups, tier.allowed, pressure, self.settings),
        };
        let plan = &SolvedGraph { graph, solution };
        self.walker.walk(&Task { problem, liveness, residency, tier, plan })
    }
}

/// A solved graph, as the walk reads it.
struct SolvedGraph<'a> {
    graph: &'a ConstraintGraph,
    solution: &'a Solution,
}

impl Plan for SolvedGraph<'_> {
    #[inline]
    fn operand(&self, operand: OperandId) -> Home {
        self.solution.home(self.graph.operand_vregs[operand.index()])
    }

    #[inline]
    fn entries(&self, block: Block) -> impl Fn(Word, usize) -> Home {
        let (vregs, homes) = (self.graph.entry_vregs.get(block.index()), &self.solution.homes[..]);
        |_, column| homes.get(vregs[column].index()).copied().unwrap_or_default()
    }
}
