//! Why each copy is there.
//!
//! No allocator is asked. A copy is put down to the first of these that applies:
//!
//! 1. what reads its destination in this block: a constrained source, or a phi;
//! 2. a collect of its word that the input has at this place;
//! 3. what takes its source register next in this block: a fixed, tied or limited operand,
//!    or a clobber;
//! 4. its word's definition: in a fixed register that it leaves, or as a phi just before;
//! 5. otherwise, a split of its word's live range.

use std::collections::{BTreeMap, BTreeSet};

use rabench_allocators::analysis::Liveness;
use rabench_allocators::{
    Allocation, Block, Edit, IdentityKind, Inst, OperandId, Origin, Problem, Size, Word,
};

use super::cell::Cell;
use super::trace::{Trace, components, edits_before};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reason {
    Phi,
    Collect,
    Tie,
    Fixed,
    Class,
    /// It keeps a source from another, or from an early clobber.
    Overlap,
    Split,
    /// Nothing reads the copy.
    Unread,
}

impl Reason {
    pub const ALL: [Self; 8] = [
        Self::Phi,
        Self::Collect,
        Self::Tie,
        Self::Fixed,
        Self::Class,
        Self::Overlap,
        Self::Split,
        Self::Unread,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Phi => "phi",
            Self::Collect => "collect",
            Self::Tie => "tie",
            Self::Fixed => "fixed register",
            Self::Class => "register class",
            Self::Overlap => "overlap",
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
        wanted: BTreeMap::new(),
        claimed: BTreeMap::new(),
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
    wanted: BTreeMap<Cell, Cause>,
    claimed: BTreeMap<Cell, Cause>,
    copies: Vec<Copy>,
}

impl Scan<'_> {
    fn block(&mut self, block: Block) {
        self.wanted.clear();
        self.claimed.clear();
        for successor in self.problem.successors(block) {
            for &(reg, phi) in &self.trace.phis[successor.index()] {
                self.wanted.insert(reg, (Reason::Phi, Some(Purpose::Phi(phi))));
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
            let claim = claim.or(operand.class.and(Some(Reason::Class)));
            let claim = claim.or(operand.early_clobber.then_some(Reason::Overlap));
            for (reg, _) in components(problem, allocation, result) {
                self.overwrite(reg, claim.map(cause));
            }
        }
        for reg in problem.clobbers(inst).into_iter().flat_map(|set| set.iter()) {
            self.overwrite(Cell::new(reg, Size::Whole), Some(cause(Reason::Fixed)));
        }
        for (number, source) in (0..).zip(problem.sources(inst)) {
            let is_tied = problem.results(inst).any(|it| problem.operand(it).tied == Some(number));
            for (component, (reg, _)) in components(problem, allocation, source).enumerate() {
                let lives_on = self.liveness.wide_ending(source) >> component & 1 == 0;
                self.wanted.extend(
                    constraint(problem, source, is_tied, lives_on).map(|it| (reg, cause(it))),
                );
            }
        }
    }

    fn overwrite(&mut self, reg: Cell, cause: Option<Cause>) {
        let claim = cause.filter(|it| !matches!(it.0, Reason::Phi | Reason::Collect));
        for cell in reg.carried() {
            self.wanted.remove(&cell);
            self.claimed.remove(&cell);
            self.claimed.extend(claim.map(|claim| (cell, claim)));
        }
    }

    fn edits(&mut self, inst: Inst) {
        // A word can reach its place in several steps, as in a cycle, and all have the one cause.
        // An earlier copy of it has another.
        let mut relayed: Vec<(Cell, Cause)> = Vec::new();
        for position in edits_before(self.allocation, inst).rev() {
            let (edit, size) =
                (self.allocation.edits[position].1, self.allocation.edit_size(position));
            let at = |reg| Cell::new(reg, size);
            let mut fill = |scan: &mut Self, to| {
                let passed_on = relayed.extract_if(.., |it| it.0 == at(to)).last().map(|it| it.1);
                let cause =
                    at(to).carried().find_map(|cell| scan.wanted.get(&cell).copied()).or(passed_on);
                scan.overwrite(at(to), cause);
                cause
            };
            let steps = match edit {
                Edit::Move { from, to } if from != to => vec![(at(from), fill(self, to))],
                Edit::Swap(a, b) => vec![(at(a), fill(self, b)), (at(b), fill(self, a))],
                Edit::Remat { to, .. } => {
                    (0..self.trace.cargo[position].len())
                        .for_each(|offset| _ = fill(self, to.plus(offset)));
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
            let moves = self.problem.edit_costs().of(edit);
            self.copies.push(Copy { edit: position, moves, reason, purpose });
        }
    }

    /// The cause of a copy of `word` whose destination could have been any register.
    fn infer(&self, inst: Inst, from: Cell, word: Word) -> Option<Cause> {
        let problem = self.problem;
        if self.collected.contains(&(inst, word)) {
            return Some((Reason::Collect, None));
        }
        self.claimed.get(&from).copied().or(match problem.origin(word) {
            Origin::Preload(reg) if reg == from.reg => Some((Reason::Fixed, None)),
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
        (operand.class.is_some(), Reason::Class),
        (is_vector, Reason::Collect),
        (is_tied, Reason::Tie),
        (operand.apart, Reason::Overlap),
    ];
    reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
}
