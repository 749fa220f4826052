//! Why each copy is there.
//!
//! No allocator is asked. A copy is put down to the first of these that applies:
//!
//! 1. what reads its destination in this block: a tied, fixed or vector source, or a phi;
//! 2. a collect of its word that the input has at this place;
//! 3. what takes its source register next in this block: a fixed or tied operand, or a clobber;
//! 4. its word's definition: in a fixed register that it leaves, or as a phi just before;
//! 5. otherwise, a split of its word's live range.

use std::collections::BTreeSet;

use rabench_allocators::analysis::Liveness;
use rabench_allocators::{
    Allocation, Block, Edit, IdentityKind, Inst, OperandId, Origin, Problem, Reg, Word,
};

use super::trace::{Trace, components, edits_before};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reason {
    Phi,
    Collect,
    Tie,
    Fixed,
    Split,
    /// Nothing reads the copy.
    Unread,
}

impl Reason {
    pub const ALL: [Self; 6] =
        [Self::Phi, Self::Collect, Self::Tie, Self::Fixed, Self::Split, Self::Unread];

    pub fn name(self) -> &'static str {
        match self {
            Self::Phi => "phi",
            Self::Collect => "collect",
            Self::Tie => "tie",
            Self::Fixed => "fixed register",
            Self::Split => "split",
            Self::Unread => "never read",
        }
    }
}

/// What a copy serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    Inst(Inst),
    Phi(Word),
}

type Cause = (Reason, Option<Purpose>);

/// A move or a swap.
#[derive(Clone, Copy, Debug)]
pub(super) struct Copy {
    /// Its position in the Allocation.
    pub edit: usize,
    /// How many instructions it takes.
    pub moves: usize,
    pub reason: Reason,
    pub purpose: Option<Purpose>,
}

/// Every copy of a checked allocation, in order.
pub(super) fn copies(
    problem: &Problem,
    liveness: &Liveness,
    allocation: &Allocation,
    trace: &Trace,
) -> Vec<Copy> {
    let collects = problem.identities().filter(|identity| identity.kind == IdentityKind::Collect);
    let collected = collects.flat_map(|collect| {
        problem.words(collect.result).iter().map(move |&word| (collect.before, word))
    });
    let mut scan = Scan {
        problem,
        liveness,
        allocation,
        trace,
        collected: collected.collect(),
        wanted: vec![None; Reg::LIMIT],
        claimed: vec![None; Reg::LIMIT],
        copies: Vec::new(),
    };
    problem.blocks().rev().for_each(|block| scan.block(block));
    scan.copies.reverse();
    scan.copies
}

/// Goes through each block from its end.
struct Scan<'a> {
    problem: &'a Problem,
    liveness: &'a Liveness,
    allocation: &'a Allocation,
    trace: &'a Trace,
    /// Each word that the input collects, with the instruction before which it does.
    collected: BTreeSet<(Inst, Word)>,
    /// By register: why its contents must be just there, and why its next contents must.
    wanted: Vec<Option<Cause>>,
    claimed: Vec<Option<Cause>>,
    copies: Vec<Copy>,
}

impl Scan<'_> {
    fn block(&mut self, block: Block) {
        self.wanted.fill(None);
        self.claimed.fill(None);
        for successor in self.problem.successors(block) {
            for &(reg, phi) in &self.trace.phis[successor.index()] {
                self.wanted[reg.index()] = Some((Reason::Phi, Some(Purpose::Phi(phi))));
            }
        }
        for inst in self.problem.insts(block).rev() {
            self.operands(inst);
            self.edits(inst);
        }
    }

    fn operands(&mut self, inst: Inst) {
        let (problem, allocation) = (self.problem, self.allocation);
        let cause = |reason| (reason, Some(Purpose::Inst(inst)));
        for result in problem.results(inst) {
            let operand = problem.operand(result);
            let claim =
                operand.fixed.and(Some(Reason::Fixed)).or(operand.tied.and(Some(Reason::Tie)));
            for (reg, _) in components(problem, allocation, result) {
                self.overwrite(reg, claim.map(cause));
            }
        }
        for reg in problem.clobbers(inst).into_iter().flat_map(|set| set.iter()) {
            self.overwrite(reg, Some(cause(Reason::Fixed)));
        }
        for (number, source) in (0..).zip(problem.sources(inst)) {
            let is_tied = problem.results(inst).any(|it| problem.operand(it).tied == Some(number));
            for (component, (reg, _)) in components(problem, allocation, source).enumerate() {
                let wanted = &mut self.wanted[reg.index()];
                let lives_on = self.liveness.ending(source) >> component & 1 == 0;
                *wanted = constraint(problem, source, is_tied, lives_on).map(cause).or(*wanted);
            }
        }
    }

    fn overwrite(&mut self, reg: Reg, cause: Option<Cause>) {
        self.wanted[reg.index()] = None;
        self.claimed[reg.index()] = cause.filter(|it| matches!(it.0, Reason::Fixed | Reason::Tie));
    }

    fn edits(&mut self, inst: Inst) {
        // A word can reach its place in several steps, as in a cycle, and all have the one cause.
        // An earlier copy of it has another.
        let mut relayed: Vec<(Reg, Cause)> = Vec::new();
        for position in edits_before(self.allocation, inst).rev() {
            let mut fill = |scan: &mut Self, to: Reg| {
                let passed_on = relayed.extract_if(.., |it| it.0 == to).last().map(|it| it.1);
                let cause = scan.wanted[to.index()].or(passed_on);
                scan.overwrite(to, cause);
                cause
            };
            let (steps, moves) = match self.allocation.edits[position].1 {
                Edit::Move { from, to } if from != to => (vec![(from, fill(self, to))], 1),
                Edit::Swap(a, b) => (vec![(a, fill(self, b)), (b, fill(self, a))], 3),
                Edit::Remat { to, .. } => {
                    fill(self, to);
                    continue;
                }
                Edit::Fill { to, words, .. } => {
                    (0..words.into()).for_each(|offset| _ = fill(self, to.plus(offset)));
                    continue;
                }
                Edit::Move { .. } | Edit::Spill { .. } => continue,
            };
            relayed.extend(steps.iter().filter_map(|&(from, cause)| Some((from, cause?))));
            let carried = steps.iter().zip(&self.trace.cargo[position]);
            let read = carried.filter_map(|(&(from, cause), &word)| Some((from, cause, word?)));
            let direct = read.clone().find_map(|(_, cause, _)| cause);
            let indirect = || read.clone().find_map(|(from, _, word)| self.infer(inst, from, word));
            let otherwise = if read.clone().count() > 0 { Reason::Split } else { Reason::Unread };
            let (reason, purpose) = direct.or_else(indirect).unwrap_or((otherwise, None));
            self.copies.push(Copy { edit: position, moves, reason, purpose });
        }
    }

    /// The cause of a copy of `word` whose destination could have been any register.
    fn infer(&self, inst: Inst, from: Reg, word: Word) -> Option<Cause> {
        let problem = self.problem;
        if self.collected.contains(&(inst, word)) {
            return Some((Reason::Collect, None));
        }
        self.claimed[from.index()].or(match problem.origin(word) {
            Origin::Preload(reg) if reg == from => Some((Reason::Fixed, None)),
            Origin::Phi(block) if problem.first_inst(block) == inst => {
                Some((Reason::Phi, Some(Purpose::Phi(word))))
            }
            Origin::Result(writer) => {
                let fixed =
                    problem.results(writer).filter(|&id| problem.operand(id).fixed.is_some());
                let mut written = fixed.flat_map(|id| components(problem, self.allocation, id));
                let is_leaving = written.any(|component| component == (from, word));
                is_leaving.then_some((Reason::Fixed, Some(Purpose::Inst(writer))))
            }
            _ => None,
        })
    }
}

/// What keeps a component of `source` from being read in just any register.
fn constraint(
    problem: &Problem,
    source: OperandId,
    is_tied: bool,
    lives_on: bool,
) -> Option<Reason> {
    let operand = problem.operand(source);
    let is_vector = problem.width(operand.value) > 1 || operand.align > 1;
    let reasons = [
        (is_tied && lives_on, Reason::Tie),
        (operand.fixed.is_some(), Reason::Fixed),
        (is_vector, Reason::Collect),
        (is_tied, Reason::Tie),
    ];
    reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
}
