//! Which words of which nodes are live, and the copies that nothing reads.
//!
//! The code is not in SSA form, so this is the classic backward dataflow. A block's set only grows and
//! is bounded, so the iteration ends.

use super::code::{Node, NodeCode, Op, Statement, WordMask};
use crate::shared::lists::reset;
use crate::{Block, Problem};

/// The live words at one point: a sparse set, so that a walk over it skips the dead nodes.
#[derive(Debug, Default)]
pub(super) struct LiveSet {
    members: Vec<(Node, WordMask)>,
    /// Each member's index in `members`. Other entries are stale.
    positions: Vec<u32>,
}

impl LiveSet {
    pub fn reserve(&mut self, node_count: usize) {
        self.positions.resize(node_count, 0);
    }

    pub fn members(&self) -> &[(Node, WordMask)] {
        &self.members
    }

    /// Becomes the union of `parts`.
    pub fn assign(&mut self, parts: impl Iterator<Item = (Node, WordMask)>) {
        self.members.clear();
        parts.for_each(|(node, mask)| self.insert(node, mask));
    }

    fn position(&self, node: Node) -> Option<usize> {
        let position = self.positions[node.index()] as usize;
        self.members.get(position).is_some_and(|member| member.0 == node).then_some(position)
    }

    fn intersects(&self, node: Node, mask: WordMask) -> bool {
        self.position(node).is_some_and(|position| self.members[position].1 & mask != 0)
    }

    fn insert(&mut self, node: Node, mask: WordMask) {
        if let Some(position) = self.position(node) {
            self.members[position].1 |= mask;
        } else if mask != 0 {
            self.positions[node.index()] = self.members.len() as u32;
            self.members.push((node, mask));
        }
    }

    fn remove(&mut self, node: Node, mask: WordMask) {
        let Some(position) = self.position(node) else { return };
        self.members[position].1 &= !mask;
        if self.members[position].1 == 0 {
            self.members.swap_remove(position);
            if let Some((moved, _)) = self.members.get(position) {
                self.positions[moved.index()] = position as u32;
            }
        }
    }

    /// Goes back from after `statement` to the point between its reads and its writes.
    pub fn undo_writes(&mut self, code: &NodeCode, statement: &Statement) {
        code.writes(statement).iter().for_each(|write| self.remove(write.node, write.mask));
    }

    /// Goes back from there to before `statement`.
    pub fn undo_reads(&mut self, code: &NodeCode, statement: &Statement) {
        code.reads(statement).iter().for_each(|read| self.insert(read.node, read.mask));
    }
}

/// What is live between blocks. Spills and copies leave this true for every node that stays in
/// registers, since their temporaries never cross an edge.
#[derive(Debug, Default)]
pub(super) struct NodeLiveness {
    live_in: Vec<Vec<(Node, WordMask)>>,
    live: LiveSet,
    stale: Vec<bool>,
}

fn word_count(set: &[(Node, WordMask)]) -> u32 {
    set.iter().map(|(_, mask)| mask.count_ones()).sum()
}

impl NodeLiveness {
    pub fn compute(&mut self, problem: &Problem, code: &NodeCode) {
        let block_count = problem.blocks().len();
        self.live.reserve(code.node_count());
        self.live_in.resize_with(block_count.max(self.live_in.len()), Vec::new);
        self.live_in[..block_count].iter_mut().for_each(Vec::clear);
        reset(&mut self.stale, block_count, true);
        while self.stale.contains(&true) {
            for block in problem.blocks().rev() {
                if !std::mem::take(&mut self.stale[block.index()]) {
                    continue;
                }
                // Sets only grow, so the same size means the same set.
                let before = word_count(&self.live_in[block.index()]);
                self.walk(problem, code, block, |_, _| true);
                if word_count(&self.live_in[block.index()]) != before {
                    problem.predecessors(block).iter().for_each(|p| self.stale[p.index()] = true);
                }
            }
        }
    }

    /// The words that are live after `block`, some of them more than once.
    pub fn live_out(
        &self,
        problem: &Problem,
        block: Block,
    ) -> impl Iterator<Item = (Node, WordMask)> {
        problem.successors(block).iter().flat_map(|next| self.live_in[next.index()].iter().copied())
    }

    /// Recomputes what is live into `block`, passing over the statements that `counts` rejects.
    fn walk(
        &mut self,
        problem: &Problem,
        code: &NodeCode,
        block: Block,
        mut counts: impl FnMut(usize, &LiveSet) -> bool,
    ) {
        let mut live = std::mem::take(&mut self.live);
        live.assign(self.live_out(problem, block));
        for index in code.block(block).rev() {
            if counts(index, &live) {
                live.undo_writes(code, &code.statements[index]);
                live.undo_reads(code, &code.statements[index]);
            }
        }
        live.members.clone_into(&mut self.live_in[block.index()]);
        self.live = live;
    }

    /// Removes dead copies in one backward sweep, as Mesa does: a copy on a back edge stays even if
    /// its only reader goes. Liveness must be computed before, and again after.
    pub fn drop_dead_copies(&mut self, problem: &Problem, code: &mut NodeCode) {
        let mut dead = vec![false; code.statements.len()];
        for block in problem.blocks().rev() {
            self.walk(problem, code, block, |index, live| {
                let statement = &code.statements[index];
                dead[index] = !matches!(statement.op, Op::Entry | Op::Inst(_))
                    && !code.writes(statement).iter().any(|w| live.intersects(w.node, w.mask));
                !dead[index]
            });
        }
        if dead.contains(&true) {
            code.remove_statements(&dead);
        }
    }
}
