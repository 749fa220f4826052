//! Linearly constrained register allocation, tuned.
//!
//! A *node* is a run of consecutive registers, and the *bias* between two nodes is the difference of
//! their first registers. Interference forbids biases: if `a` and `b` are pairs that are live together,
//! `b - a` cannot be -1, 0 or 1, and once the second word of `a` is dead it can be 1. A node's
//! *affinity mask* has the registers at which it may start. Together these state vectors, alignment
//! and partly dead values without a register class for each.
//!
//! 1. If the pressure is too high for the tier, results are recomputed where that pays. If the tier
//!    may spill, [`spill`] then weighs cost against benefit to choose the parts of live ranges that
//!    go to memory, and the words that go or return together.
//! 2. [`graph`] turns the other parts into nodes, with their constraints, and with affinities where a
//!    copy or an access could be saved. One graph serves all tiers that do not spill.
//! 3. [`coalesce`] groups the nodes whose affinities can be met together.
//! 4. [`solve`] gives each node a register, testing all candidates at once as a mask, and taking the
//!    one that costs the machine least.
//! 5. The shared walk sends words to their registers, and finds room for nodes that have none.
//!
//! The walk is correct for any solution, so the steps before it decide only how good the code is. No
//! step runs more than three times for a tier. A program of one block first tries [`straight`].

mod coalesce;
mod graph;
mod mask;
mod solve;
mod spill;
mod straight;
mod surroundings;
#[cfg(test)]
mod tests;
mod timeline;

use log::debug;

use coalesce::Coalescer;
use graph::{ConstraintGraph, GraphBuilder};
use solve::{Solution, Solver};
use spill::Spills;

use crate::contract::problem::Repeats;
use crate::shared::analysis::Spiller;
use crate::shared::halves;
use crate::shared::tiers::{Attempt, Tiers};
use crate::shared::walk::{Home, Plan, Task, Walker};
use crate::{
    Allocation, Allocator, Block, Entry, Error, Features, OperandId, Problem, RegSet, Word,
};

pub(crate) fn entry() -> Entry {
    Entry::new("lcra", "LCRA with coalescing, and spilling by cost against benefit", |options| {
        options.switch("victims")?;
        let options = LcraOptions {
            coalesce: options.switch("coalesce")?,
            prespill: options.switch("prespill")?,
            spread: options.switch("spread")?,
            straight: options.switch("straight")?,
            effort: options.choice("effort", &[("low", Effort::Low), ("full", Effort::Full)])?,
        };
        let mut lcra = Lcra { steps: Steps { options, ..Steps::default() }, ..Lcra::default() };
        lcra.tiers.spills_at_once = options.effort == Effort::Low;
        Ok(lcra)
    })
    .option("coalesce", "on", "Place the two sides of a copy together")
    .option("straight", "on", "Try a short cut first on a program of one block")
    .option("prespill", "on", "Choose what to spill by cost against benefit, before solving")
    .option("spread", "on", "Choose registers that spare a scheduler false dependencies")
    .option("effort", "full", "With `low`, save time: spill by next use, and recompute less")
    .option("victims", "on", "No effect: it is accepted for the sake of stored commands")
}

#[derive(Clone, Copy, Debug, Default)]
struct LcraOptions {
    coalesce: bool,
    prespill: bool,
    spread: bool,
    straight: bool,
    effort: Effort,
}

/// How much time a program that spills is worth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Effort {
    Low,
    #[default]
    Full,
}

#[derive(Debug, Default)]
struct Lcra {
    tiers: Tiers,
    straight: straight::Straight,
    steps: Steps,
}

/// What one tier takes, with its buffers.
#[derive(Debug, Default)]
struct Steps {
    options: LcraOptions,
    spills: Spills,
    spiller: Spiller,
    builder: GraphBuilder,
    /// Whether the builder's graph is that of the current problem with nothing spilled.
    has_plain_graph: bool,
    /// For problems without wide values, and for those with them.
    coalescer: Coalescer<u64>,
    wide_coalescer: Coalescer<RegSet>,
    /// For tiers within the first 64 registers, and for the others.
    narrow: Solver<u64>,
    wide: Solver<RegSet>,
    walker: Walker,
}

impl Allocator for Lcra {
    fn features(&self) -> Features {
        Features::VERSION_2
    }

    fn allocate(&mut self, problem: &Problem) -> Result<Allocation, Error> {
        halves::allocate(problem, |part, whole| self.allocate_words(part, whole))
    }
}

impl Lcra {
    /// `whole` is the problem that this is a part of, or else the same.
    fn allocate_words(&mut self, problem: &Problem, whole: &Problem) -> Result<Allocation, Error> {
        let LcraOptions { straight, coalesce, spread, .. } = self.steps.options;
        if let Some(best) = problem.tiers().first().filter(|_| straight && coalesce)
            && let Some(allocation) = self.straight.allocate(problem, best, spread)
        {
            return Ok(allocation);
        }
        self.tiers.allocate(problem, |attempt| {
            if attempt.is_new {
                self.steps.has_plain_graph = false;
                // Words of either size order the instructions, so a part has the forecast of the whole.
                if spread {
                    let timed = attempt.repeats.map_or(whole, Repeats::derived);
                    self.steps.builder.forecast.compute(timed);
                }
            }
            self.steps.allocate(attempt)
        })
    }
}

impl Steps {
    fn allocate(
        &mut self,
        Attempt { problem, liveness, tier, .. }: Attempt,
    ) -> Result<Allocation, Error> {
        let pressure = liveness.peak_pressure();
        let is_wide = problem.features().contains(Features::WIDE_VALUES);
        let prespill = tier.may_spill && self.options.prespill && liveness.exceeds(problem, tier);
        let (residency, batches) = match prespill {
            true if self.options.effort == Effort::Low => {
                (self.spiller.plan(problem, liveness, tier.allowed), &[][..])
            }
            true => self.spills.plan(problem, liveness, tier.allowed),
            false => (liveness.residency(), &[][..]),
        };
        if !std::mem::replace(&mut self.has_plain_graph, !prespill) || prespill {
            self.builder.build(
                problem,
                liveness,
                (residency, batches),
                tier.allowed.len(),
                self.options.coalesce,
            );
            match is_wide {
                true => self.wide_coalescer.coalesce(&self.builder.graph),
                false => self.coalescer.coalesce(&self.builder.graph),
            }
        }
        let graph = &self.builder.graph;
        let groups = if is_wide { &self.wide_coalescer.groups } else { &self.coalescer.groups };
        debug!(
            "a pressure of {}{}: {} nodes, {} groups",
            { pressure },
            if prespill { ", spilled first" } else { "" },
            graph.nodes.len(),
            groups.count()
        );
        let pressure = if prespill { tier.allowed.len() } else { pressure };
        let solution = match !is_wide && tier.allowed.last().is_none_or(|last| last.index() < 64) {
            true => self.narrow.solve(graph, groups, tier.allowed, pressure, self.options),
            false => self.wide.solve(graph, groups, tier.allowed, pressure, self.options),
        };
        debug!(
            "{} nodes have no register",
            graph.nodes.iter().filter(|node| solution.register(node.first).is_none()).count()
        );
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
