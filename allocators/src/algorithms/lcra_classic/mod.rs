//! The baseline: linearly constrained register allocation as Mesa 22.3's Bifrost compiler does it.
//!
//! The problem is [lowered](lower) once to code over nodes that are written many times. Each round
//! then [rewrites](plan) that code with the spills and copies decided so far, builds its
//! [equations] from nothing and solves them by first fit. A failed round makes one [repair].
//!
//! A repair spills a node or moves an access to a later [`Route`](plan::Route), and none is ever
//! undone, so there are at most as many rounds as nodes plus twice the accesses.
//!
//! It is the yardstick, so it has to make Mesa's decisions, the weak ones too. That is why it uses none
//! of the shared liveness, coalescing or spilling: Mesa leaves SSA form first, and saves a copy only
//! where [lowering](lower) does not make it or first fit happens to give both ends one register.

mod code;
mod equations;
mod liveness;
mod lower;
mod pin;
mod plan;
mod repair;
#[cfg(test)]
mod tests;

use log::{Level, debug, log_enabled};

use code::{Access, NodeCode, Op};
use equations::{Equations, TierRegisters};
use liveness::NodeLiveness;
use lower::OutOfSsa;
use plan::{Rewritten, SpillPlan};
use repair::Repair;

use crate::{
    Allocation, Allocator, Edit, Entry, Error, Inst, Problem, Reg, Tier, first_tier_that_fits,
};

pub(crate) fn entry() -> Entry {
    Entry::new("lcra-classic", "The baseline: LCRA as in Mesa 22.3", |_| Ok(LcraClassic::default()))
}

/// Mesa's LCRA, with its heuristics and without its wrong results: `lcra-classic`.
#[derive(Debug, Default)]
struct LcraClassic {
    out_of_ssa: OutOfSsa,
    code: NodeCode,
    liveness: NodeLiveness,
    plan: SpillPlan,
    rewritten: Rewritten,
    equations: Equations,
}

impl Allocator for LcraClassic {
    fn allocate(&mut self, problem: &Problem) -> Result<Allocation, Error> {
        self.out_of_ssa.lower(problem, &mut self.code);
        self.liveness.compute(problem, &self.code);
        self.liveness.drop_dead_copies(problem, &mut self.code);
        self.code.number_by_first_appearance();
        self.liveness.compute(problem, &self.code);
        first_tier_that_fits(problem, |tier| self.allocate_tier(problem, tier))
    }
}

impl LcraClassic {
    fn allocate_tier(&mut self, problem: &Problem, tier: &Tier) -> Result<Allocation, Error> {
        let Self { code, liveness, plan, rewritten, equations, .. } = self;
        let file = TierRegisters::new(problem, tier);
        plan.reset(code);
        let mut round = 0;
        loop {
            round += 1;
            rewritten.rewrite(code, plan);
            equations.build(problem, &file, &rewritten.code, liveness, plan);
            let Err(failure) = equations.solve(rewritten.order()) else {
                if log_enabled!(Level::Trace) {
                    equations.trace_solution(problem, &rewritten.code);
                }
                debug!("solved in round {round}");
                return Ok(emit(problem, &rewritten.code, equations));
            };
            Repair { problem, file: &file, code, rewritten, equations, plan }
                .apply(failure)
                .inspect_err(|_| debug!("round {round} fails beyond repair"))?;
        }
    }
}

/// Reads the answer off solved code. A move onto itself disappears.
fn emit(problem: &Problem, code: &NodeCode, equations: &Equations) -> Allocation {
    let register = |access: &Access| -> Reg { equations.base(access.node).plus(access.offset()) };
    let mut registers = Vec::with_capacity(problem.operand_count());
    let mut edits = Vec::new();
    let mut next = Inst::new(0);
    for statement in &code.statements {
        let edit = match (statement.op, code.accesses(statement)) {
            (Op::Inst(inst), operands) => {
                registers.extend(operands.iter().map(register));
                next = Inst::new(inst.index() + 1);
                continue;
            }
            (Op::Move, [from, to]) if register(from) != register(to) => {
                Edit::Move { from: register(from), to: register(to) }
            }
            (Op::Remat(word), [to]) => Edit::Remat { word, to: register(to) },
            (Op::Spill(to), [from]) => Edit::Spill { from: register(from), to, words: from.width },
            (Op::Fill(from), [to]) => Edit::Fill { from, to: register(to), words: to.width },
            _ => continue,
        };
        edits.push((next, edit));
    }
    debug_assert_eq!(registers.len(), problem.operand_count(), "each operand is one access");
    Allocation::new(0, registers, edits)
}
