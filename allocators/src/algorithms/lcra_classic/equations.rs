//! LCRA's constraints, and their solution by first fit.
//!
//! Each node has an affinity, the registers at which it may start, and a row that says for each
//! neighbour which differences between their first registers would make two live words collide
//! (Rosenzweig, "Linearly Constrained Register Allocation").
//!
//! After a solved round, every node meets its own constraints and no row forbids the bias between two
//! nodes. Rows are filled at writes only: of two words that are live together, one was written while
//! the other was live.

use log::trace;

use super::code::{Access, Node, NodeCode, Op, Statement, WordMask, offsets};
use super::liveness::{LiveSet, NodeLiveness};
use super::plan::SpillPlan;
use crate::contract::allocator::FixedRegisters;
use crate::shared::lists::reset;
use crate::{Problem, Reg, RegSet, Tier};

/// A tier's registers, and what the Problem's fixed operands add to them.
pub(super) struct TierRegisters {
    pub tier: Tier,
    /// What an edit may write: the allowed registers and those of fixed sources.
    pub editable: RegSet,
    /// The registers of fixed results.
    pub fixed_results: RegSet,
    /// By width less one, where a vector can start inside the allowed registers.
    allowed_bases: [RegSet; Problem::MAX_WIDTH],
}

impl TierRegisters {
    pub fn new(problem: &Problem, tier: &Tier) -> TierRegisters {
        let fixed = FixedRegisters::new(problem);
        let (editable, fixed_results) = (tier.allowed | fixed.sources, fixed.results);
        let mut bases = tier.allowed;
        let allowed_bases = std::array::from_fn(|last| {
            bases &= tier.allowed >> last;
            bases
        });
        TierRegisters { tier: *tier, editable, fixed_results, allowed_bases }
    }

    fn allowed_bases(&self, access: &Access) -> RegSet {
        self.allowed_bases[usize::from(access.width) - 1]
    }
}

/// Forbidden differences: bit `REACH + d` says that a node cannot start `d` above its neighbour.
type Biases = u32;

const REACH: usize = Problem::MAX_WIDTH - 1;

/// The differences at which one of a node's words `own` meets one of its neighbour's `other`.
fn biases(own: WordMask, other: WordMask) -> Biases {
    offsets(own).fold(0, |biases, offset| biases | Biases::from(other) << (REACH - offset))
}

/// Whether a node at `base` collides with a neighbour at `other`.
fn forbids(biases: Biases, base: Reg, other: Reg) -> bool {
    let bit = (REACH + base.index()).wrapping_sub(other.index());
    bit <= 2 * REACH && biases >> bit & 1 != 0
}

/// Why a round has no solution.
#[derive(Clone, Copy, Debug)]
pub(super) enum Failure {
    /// No register meets all of this node's own constraints.
    Contradiction(Node),
    /// These nodes are fixed where they collide.
    Collision(Node, Node),
    /// This node's neighbours have taken every register that it could use.
    Crowded(Node),
}

#[derive(Clone, Copy, Debug)]
struct NodeConstraints {
    /// Where the contract lets it start.
    legal: RegSet,
    /// Where all its writes stay in the allowed registers. First fit tries nothing else.
    affinity: RegSet,
    is_fixed: bool,
    /// Where it starts, if the entry writes it.
    preload: Option<Reg>,
}

/// One round's constraints and solution.
#[derive(Debug, Default)]
pub(super) struct Equations {
    nodes: Vec<NodeConstraints>,
    /// A neighbour can appear in a row several times: merging is left to the few that are counted.
    rows: Vec<Vec<(Node, Biases)>>,
    /// The result of each move of a preload, with the base that makes the move disappear.
    hints: Vec<(Node, Reg)>,
    bases: Vec<Option<Reg>>,
    live: LiveSet,
    /// The current node's neighbours that have a base.
    placed: Vec<(Reg, Biases)>,
    /// A dense row, all zero between uses.
    merged: Vec<Biases>,
}

impl Equations {
    /// Sets up the equations of `code`, which is the lowered code with `plan` carried out.
    pub fn build(
        &mut self,
        problem: &Problem,
        file: &TierRegisters,
        code: &NodeCode,
        liveness: &NodeLiveness,
        plan: &SpillPlan,
    ) {
        self.reset(code.node_count());
        for statement in &code.statements {
            self.constrain_accesses(file, code, statement);
        }
        for block in problem.blocks() {
            let live_out = liveness.live_out(problem, block);
            self.live.assign(live_out.filter(|&(node, _)| !plan.is_spilled(node)));
            for statement in code.statements[code.block(block)].iter().rev() {
                self.separate_writes(code, statement);
                self.live.undo_writes(code, statement);
                if let Op::Inst(inst) = statement.op
                    && let Some(&clobbers) = problem.clobbers(inst)
                {
                    self.avoid(clobbers);
                }
                self.live.undo_reads(code, statement);
            }
        }
    }

    fn reset(&mut self, node_count: usize) {
        let all = !RegSet::EMPTY;
        let free = NodeConstraints { legal: all, affinity: all, is_fixed: false, preload: None };
        reset(&mut self.nodes, node_count, free);
        self.rows.resize_with(node_count.max(self.rows.len()), Vec::new);
        self.rows[..node_count].iter_mut().for_each(Vec::clear);
        self.hints.clear();
        reset(&mut self.bases, node_count, None);
        self.merged.resize(node_count, 0);
        self.live.reserve(node_count);
    }

    /// Applies what each access demands of its own node.
    fn constrain_accesses(&mut self, file: &TierRegisters, code: &NodeCode, statement: &Statement) {
        let preload = match (statement.op, code.reads(statement)) {
            (Op::Move, [from]) => self.preload(from.node).map(|base| base.plus(from.offset())),
            _ => None,
        };
        for (position, access) in code.accesses(statement).iter().enumerate() {
            let is_write = position >= statement.read_count();
            let own = &mut self.nodes[access.node.index()];
            let to_node = |bases| if access.start == 0 { bases } else { bases >> access.offset() };
            if access.align > 1 {
                own.legal &= to_node((!RegSet::EMPTY).bases(1, access.align.into()));
            }
            if let Some(reg) = access.fixed {
                own.is_fixed = true;
                own.legal &= to_node(RegSet::span(reg, 1));
                if statement.op == Op::Entry {
                    own.preload = Some(reg);
                }
            } else if is_write && !matches!(statement.op, Op::Inst(_)) {
                own.affinity &= to_node(file.allowed_bases(access));
                let mut editable = file.editable.bases(access.width.into(), 1);
                if let Some(reg) = preload {
                    editable.insert(reg);
                    let base = reg.0.checked_sub(access.start);
                    self.hints.extend(base.map(|base| (access.node, Reg(base))));
                }
                own.legal &= to_node(editable);
            } else if is_write || access.mask.count_ones() < access.width.into() {
                // No write keeps a source's undefined words inside the register file.
                own.legal &= to_node(file.allowed_bases(access));
            }
        }
    }

    /// Keeps what `statement` writes apart from all that is live after it and from its other writes.
    fn separate_writes(&mut self, code: &NodeCode, statement: &Statement) {
        let writes = code.writes(statement);
        // A word and its copy can share a register.
        let copied = code.reads(statement).first().filter(|_| statement.op == Op::Move);
        for (index, write) in writes.iter().enumerate() {
            let earlier = writes[..index].iter().map(|other| (other.node, other.mask));
            for (node, mut mask) in self.live.members().iter().copied().chain(earlier) {
                if let Some(source) = copied.filter(|source| source.node == node) {
                    mask &= !source.mask;
                }
                if mask != 0 && node != write.node {
                    self.rows[write.node.index()].push((node, biases(write.mask, mask)));
                    self.rows[node.index()].push((write.node, biases(mask, write.mask)));
                }
            }
        }
    }

    /// Keeps each live word out of `clobbers`.
    fn avoid(&mut self, clobbers: RegSet) {
        for &(node, mask) in self.live.members() {
            for offset in offsets(mask) {
                self.nodes[node.index()].legal &= !(clobbers >> offset);
            }
        }
    }

    /// Places the fixed nodes, then the moves of preloads, then the rest in `order`.
    pub fn solve(&mut self, order: impl Iterator<Item = Node>) -> Result<(), Failure> {
        for node in (0..self.nodes.len()).map(Node::new) {
            self.place_if_fixed(node)?;
        }
        for index in 0..self.hints.len() {
            let (node, base) = self.hints[index];
            if self.bases[node.index()].is_none()
                && self.nodes[node.index()].legal.contains(base)
                && self.collision(node, base).is_none()
            {
                self.bases[node.index()] = Some(base);
            }
        }
        for node in order {
            if self.bases[node.index()].is_none() {
                self.bases[node.index()] = Some(self.first_fit(node)?);
            }
        }
        debug_assert!(
            (0..self.nodes.len())
                .map(Node::new)
                .all(|node| self.collision(node, self.base(node)).is_none()),
            "every constraint is in the rows of both its nodes"
        );
        Ok(())
    }

    /// Tells why each node has its register. Earlier rounds are not told, since none of them lasts.
    pub fn trace_solution(&self, problem: &Problem, code: &NodeCode) {
        for node in (0..self.nodes.len()).map(Node::new) {
            let (name, base) = (code.name(problem, node), self.base(node));
            let reason = if self.nodes[node.index()].is_fixed {
                "it is fixed"
            } else if self.hints.contains(&(node, base)) {
                "it is a copy of the preload there"
            } else {
                "the lowest that its neighbours leave"
            };
            trace!("{name} gets {base}: {reason}");
        }
    }

    fn place_if_fixed(&mut self, node: Node) -> Result<(), Failure> {
        let own = &self.nodes[node.index()];
        if own.is_fixed {
            let base = own.legal.first().ok_or(Failure::Contradiction(node))?;
            if let Some(other) = self.collision(node, base) {
                return Err(Failure::Collision(node, other));
            }
            self.bases[node.index()] = Some(base);
        }
        Ok(())
    }

    fn collision(&self, node: Node, base: Reg) -> Option<Node> {
        let collides = |&&(other, biases): &&(Node, Biases)| {
            self.bases[other.index()].is_some_and(|other| forbids(biases, base, other))
        };
        self.rows[node.index()].iter().find(collides).map(|&(other, _)| other)
    }

    /// Tries the registers one at a time, lowest first.
    fn first_fit(&mut self, node: Node) -> Result<Reg, Failure> {
        let NodeConstraints { legal, affinity, .. } = self.nodes[node.index()];
        let candidates = legal & affinity;
        if candidates.is_empty() {
            return Err(Failure::Contradiction(node));
        }
        self.placed.clear();
        for &(other, biases) in &self.rows[node.index()] {
            self.placed.extend(self.bases[other.index()].map(|base| (base, biases)));
        }
        let is_free =
            |&base: &Reg| !self.placed.iter().any(|&(other, biases)| forbids(biases, base, other));
        candidates.iter().find(is_free).ok_or(Failure::Crowded(node))
    }

    /// A node's first register in the solution.
    pub fn base(&self, node: Node) -> Reg {
        self.bases[node.index()].expect("a solution places every node")
    }

    /// Where `node` starts, if the entry writes it.
    pub fn preload(&self, node: Node) -> Option<Reg> {
        self.nodes[node.index()].preload
    }

    /// The nodes that constrain `node`, each once, in order.
    pub fn neighbours(&self, node: Node) -> Vec<Node> {
        let mut nodes: Vec<_> = self.rows[node.index()].iter().map(|&(other, _)| other).collect();
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }

    /// How many biases a node's row forbids. Preloads are not nodes in Mesa, and do not count.
    pub fn constraint_count(&mut self, node: Node) -> u32 {
        let row = &self.rows[node.index()];
        for &(other, biases) in row {
            if self.nodes[other.index()].preload.is_none() {
                self.merged[other.index()] |= biases;
            }
        }
        row.iter().map(|(n, _)| std::mem::take(&mut self.merged[n.index()]).count_ones()).sum()
    }
}
