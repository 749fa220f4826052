//! Prices the reuse of a register, by how much it would hold up the scheduler.
//!
//! A write must stay after the reads of what the register held before. That is free if the
//! [forecast](Forecast) has them in this order anyway, and costs more the further it has them the
//! other way round. So besides the biases that are forbidden, a node has some that are dear.
//!
//! The best register is often that of a dying source: the instruction has to follow that word's
//! writer anyway, and the registers that have been idle longest stay so for a new chain.

use std::ops::Range;

use super::ConstraintGraph;
use crate::algorithms::lcra::mask::RegMask;
use crate::algorithms::lcra::solve::Solution;
use crate::shared::coalesce::Member;
use crate::shared::forecast::{Forecast, MARGIN, Slot};
use crate::shared::lists::reset;
use crate::shared::vreg::VReg;
use crate::{Inst, Problem, Reg, RegSet};

/// How many accesses before and after a vreg's own are looked at, which bounds the time.
const REACH: usize = 128;

/// A read or write of a vreg, or the time for which words of the other size have some registers.
#[derive(Clone, Copy, Debug)]
struct Access {
    user: User,
    inst: Inst,
    /// The slots in which it needs the register.
    from: Slot,
    until: Slot,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum User {
    VReg(VReg),
    Reserved(Reg),
}

/// The accesses of one vreg.
#[derive(Clone, Copy, Debug)]
struct Uses {
    first: usize,
    last: usize,
    until: Slot,
}

/// It is empty if the problem has no timings.
#[derive(Clone, Debug, Default)]
pub(in crate::algorithms::lcra) struct Reuse {
    /// In program order.
    accesses: Vec<Access>,
    /// By vreg.
    uses: Vec<Option<Uses>>,
}

/// A cost for each register.
type Costs = [Slot; Reg::LIMIT];

impl Reuse {
    pub fn is_empty(&self) -> bool {
        self.accesses.is_empty()
    }

    pub(super) fn compute(
        &mut self,
        problem: &Problem,
        forecast: &Forecast,
        operands: &[VReg],
        vregs: usize,
    ) {
        self.accesses.clear();
        if forecast.of(problem, Inst::new(0)).is_none() {
            return;
        }
        reset(&mut self.uses, vregs, None);
        let mut reserved = RegSet::EMPTY;
        for inst in (0..problem.inst_count()).map(Inst::new) {
            let issue = forecast.of(problem, inst).expect("all instructions have timings");
            let was_reserved =
                std::mem::replace(&mut reserved, problem.reserved(inst).unwrap_or_default());
            for reg in ((reserved - was_reserved) | (was_reserved - reserved)).iter() {
                // A register comes with a write, and goes after the previous instruction.
                let at = if reserved.contains(reg) { inst } else { Inst::new(inst.index() - 1) };
                let slot = forecast.of(problem, at).unwrap_or(issue).start;
                self.accesses.push(Access {
                    user: User::Reserved(reg),
                    inst: at,
                    from: slot,
                    until: slot,
                });
            }
            let read = problem.sources(inst).map(|id| (id, issue.released));
            for (id, until) in read.chain(problem.results(inst).map(|id| (id, issue.done))) {
                let words = problem.operand_words(id).iter().enumerate();
                for (component, _) in words.filter(|(_, word)| word.is_defined()) {
                    let (vreg, at) = (operands[id.index()].plus(component), self.accesses.len());
                    let uses =
                        self.uses[vreg.index()].get_or_insert(Uses { first: at, last: at, until });
                    (uses.last, uses.until) = (at, uses.until.max(until));
                    self.accesses.push(Access {
                        user: User::VReg(vreg),
                        inst,
                        from: issue.start,
                        until,
                    });
                }
            }
        }
    }

    /// Those of the `candidates` for the base of `members` that cost least, among the placed nodes.
    /// One that is `wished` is let off an overlap of the margin.
    pub fn cheapest<M: RegMask>(
        &self,
        graph: &ConstraintGraph,
        solution: &Solution,
        members: &[Member],
        candidates: M,
        wished: M,
    ) -> M {
        if candidates.count() < 2 {
            return candidates;
        }
        let (mut by_base, mut chaining) = ([0; Reg::LIMIT], M::default());
        for member in members {
            for (vreg, offset) in graph.nodes[member.id].vregs().zip(member.offset..) {
                let Some(uses) = self.uses[vreg.index()] else { continue };
                let (before, dying) = self.cost_before::<M>(solution, uses);
                let after = self.cost_after::<M>(solution, uses);
                chaining |= dying.lowered(offset);
                for base in candidates.iter() {
                    let reg = base.index().wrapping_add_signed(offset);
                    // Two small overlaps hold up less than one of their sum.
                    by_base[base.index()] += before[reg].pow(2) + after[reg].pow(2);
                }
            }
        }
        let cost = |base: Reg| {
            (
                by_base[base.index()] - Slot::from(wished.has(base)) * MARGIN.pow(2),
                !chaining.has(base),
            )
        };
        let least = candidates.iter().map(cost).min();
        let cheapest = candidates.iter().filter(|&base| Some(cost(base)) == least);
        cheapest.fold(M::default(), |all, base| all | M::single(base))
    }

    /// How far each register's earlier users run into `uses`, and the registers of the sources of
    /// its first instruction.
    fn cost_before<M: RegMask>(&self, solution: &Solution, uses: Uses) -> (Costs, M) {
        let (first, mut costs, mut dying) =
            (self.accesses[uses.first], [0; Reg::LIMIT], M::default());
        let mut settled = M::default();
        for (at, other, reg) in
            self.placed(solution, uses.first.saturating_sub(REACH)..uses.first).rev()
        {
            if other.inst == first.inst {
                dying |= M::single(reg);
            } else if dying.has(reg) && self.begins(at) {
                // It follows the writer of its source anyway, and so all that came before in that register.
                settled |= M::single(reg);
            } else if !settled.has(reg) {
                costs[reg.index()] = costs[reg.index()].max(other.until + MARGIN - first.from);
            }
        }
        (costs, dying)
    }

    /// How far `uses` run into each register's later users.
    fn cost_after<M: RegMask>(&self, solution: &Solution, uses: Uses) -> Costs {
        let (last, mut costs, mut chained) =
            (self.accesses[uses.last], [0; Reg::LIMIT], M::default());
        let later = uses.last + 1..self.accesses.len().min(uses.last + 1 + REACH);
        for (at, other, reg) in self.placed(solution, later) {
            if other.inst == last.inst {
                chained |= M::single(reg);
            } else if !chained.has(reg) && self.begins(at) {
                costs[reg.index()] = costs[reg.index()].max(uses.until + MARGIN - other.from);
            }
        }
        costs
    }

    /// The accesses in `range` that have a register so far.
    fn placed(
        &self,
        solution: &Solution,
        range: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = (usize, Access, Reg)> {
        range.filter_map(|at| match self.accesses[at].user {
            User::VReg(vreg) => Some((at, self.accesses[at], solution.register(vreg)?)),
            User::Reserved(reg) => Some((at, self.accesses[at], reg)),
        })
    }

    /// Whether the access `at` is its user's first.
    fn begins(&self, at: usize) -> bool {
        match self.accesses[at].user {
            User::VReg(vreg) => self.uses[vreg.index()].is_some_and(|uses| uses.first == at),
            User::Reserved(_) => true,
        }
    }
}
