//! Dominance, for validation, by Cooper, Harvey and Kennedy's iteration.

use crate::{Block, Problem};

/// Each block's subtree of the dominator tree, as a range of preorder numbers.
pub(super) struct Dominance {
    first: Vec<usize>,
    size: Vec<usize>,
}

impl Dominance {
    /// Every block but the entry must have an earlier predecessor.
    pub fn new(problem: &Problem) -> Self {
        let parent = immediate_dominators(problem);
        let mut size = vec![1; parent.len()];
        for block in (1..parent.len()).rev() {
            size[parent[block]] += size[block];
        }
        let (mut first, mut next_child) = (vec![0; parent.len()], vec![1; parent.len()]);
        for block in 1..parent.len() {
            first[block] = next_child[parent[block]];
            next_child[parent[block]] += size[block];
            next_child[block] = first[block] + 1;
        }
        Self { first, size }
    }

    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let first = self.first[a.index()];
        (first..first + self.size[a.index()]).contains(&self.first[b.index()])
    }
}

/// Starts from a spanning tree and lifts each block to the common ancestor of its predecessors.
/// Blocks only ever move towards the root, so this ends.
pub(crate) fn immediate_dominators(problem: &Problem) -> Vec<usize> {
    let first_predecessor = |block| problem.predecessors(block).first().map_or(0, |p| p.index());
    let mut parent: Vec<_> = problem.blocks().map(first_predecessor).collect();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for block in problem.blocks().skip(1) {
            // Latest first, so that many exits from one chain of blocks walk it only once.
            let candidates = problem.predecessors(block).iter().rev().map(|p| p.index());
            let ancestor = candidates.chain([parent[block.index()]]).reduce(|mut a, mut b| {
                while a != b {
                    (a, b) = (a.min(b), parent[a.max(b)]);
                }
                a
            });
            let ancestor = ancestor.unwrap_or(0);
            changed |= std::mem::replace(&mut parent[block.index()], ancestor) != ancestor;
        }
    }
    parent
}
