//! One tier of a problem, without splitting or spilling.
//!
//! Each word has one register for its whole life, its home. Each operand is a node of consecutive
//! registers, and a component that is not at its home is copied: before the instruction for a
//! source, after it for a result. Preloads are copied home at the entry, and phis on their edges.

mod build;

use smallvec::SmallVec;

use crate::contract::allocator::FixedRegisters;
use crate::{Inst, Origin, Problem, Reg, RegSet, Tier, Word};

/// What a tier lets an allocation do with each register. Each set contains the one before.
#[derive(Clone, Copy, Debug)]
pub(super) struct UsableRegisters {
    /// Any result can be written here.
    pub allowed: RegSet,
    /// An edit can write here.
    pub editable: RegSet,
    /// A word can be here, if only by arriving.
    pub reachable: RegSet,
}

impl UsableRegisters {
    pub fn new(problem: &Problem, tier: &Tier) -> Self {
        let fixed = FixedRegisters::new(problem);
        let editable = tier.allowed | fixed.sources;
        let reachable =
            if has_empty_phi(problem) { !RegSet::EMPTY } else { editable | fixed.all() };
        Self { allowed: tier.allowed, editable, reachable }
    }
}

/// Whether some phi receives nothing but undefined words. It is then in every register at once.
fn has_empty_phi(problem: &Problem) -> bool {
    let mut fed_by = vec![Vec::new(); problem.word_count()];
    for block in problem.blocks() {
        for (phi, source) in problem.phi_copies(block).filter(|(_, source)| source.is_defined()) {
            fed_by[source.index()].push(phi);
        }
    }
    let words = (0..problem.word_count()).map(Word::new);
    let mut is_empty: Vec<_> =
        words.clone().map(|word| matches!(problem.origin(word), Origin::Phi(_))).collect();
    let mut pending: Vec<_> = words.filter(|word| !is_empty[word.index()]).collect();
    while let Some(source) = pending.pop() {
        let phis = fed_by[source.index()].iter();
        pending.extend(phis.filter(|phi| std::mem::take(&mut is_empty[phi.index()])));
    }
    is_empty.contains(&true)
}

/// One register of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct NodeReg {
    pub node: usize,
    pub offset: usize,
}

impl NodeReg {
    fn plus(self, count: usize) -> NodeReg {
        NodeReg { offset: self.offset + count, ..self }
    }

    /// Its register, given the first of each node.
    pub fn register(self, bases: &[Reg]) -> Reg {
        bases[self.node].plus(self.offset)
    }
}

/// Forbids that node `other` starts `bias` registers after the node that has this constraint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Constraint {
    pub other: usize,
    pub bias: isize,
}

#[derive(Clone, Debug)]
pub(super) struct Node {
    /// The registers at which it can start.
    pub bases: RegSet,
    /// Each constraint is listed at both of its ends.
    pub constraints: Vec<Constraint>,
}

/// Costs a copy unless `own` shares a register with one of `others`, which hold the same word.
/// Where no edit can write, it has to.
#[derive(Clone, Debug)]
pub(super) struct Affinity {
    pub own: NodeReg,
    pub others: SmallVec<[NodeReg; 1]>,
}

/// A word that has to get into a node's register: from another or, for a constant, from nowhere.
#[derive(Clone, Copy, Debug)]
pub(super) struct WordCopy {
    pub word: Word,
    pub from: Option<NodeReg>,
    pub to: NodeReg,
}

/// Copies that happen at once.
#[derive(Clone, Debug)]
pub(super) struct CopyPoint {
    pub before: Inst,
    pub word_copies: Vec<WordCopy>,
    /// The homes of the other words that are live there.
    pub live_through: Vec<NodeReg>,
}

#[derive(Clone, Debug)]
pub(super) struct Model {
    pub file: UsableRegisters,
    /// Node `n` is the home of word `n`, and those of operands follow.
    pub nodes: Vec<Node>,
    pub affinities: Vec<Affinity>,
    /// The node of each operand. The two sides of a tie share one.
    pub operands: Vec<usize>,
    /// In execution order.
    pub copy_points: Vec<CopyPoint>,
}

impl Model {
    /// Roughly where each node starts in an allocation with these operand `registers`.
    pub fn hints(&self, registers: &[Reg]) -> Vec<Option<Reg>> {
        let only = |node: &Node| node.bases.first().filter(|_| node.bases.len() == 1);
        let mut hints: Vec<_> = self.nodes.iter().map(only).collect();
        for (&node, &reg) in self.operands.iter().zip(registers) {
            hints[node].get_or_insert(reg);
        }
        // What is left are homes, which are one register wide.
        for Affinity { own, others } in &self.affinities {
            let origin = hints[others[0].node].map(|base| base.plus(others[0].offset));
            hints[own.node] = hints[own.node].or(origin);
        }
        hints
    }
}
