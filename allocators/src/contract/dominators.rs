//! Dominance, for this crate and for the back ends.

use std::ops::Range;

use crate::{Block, Problem};

/// The dominator tree of the blocks that block 0 reaches. Blocks are named by their indices.
///
/// It takes near-linear time on any graph, and does not recurse.
#[derive(Clone, Debug)]
pub struct Dominators {
    preorder: Vec<usize>,
    /// Each block's interval in a walk of the tree: it contains those of the blocks that it
    /// dominates, and is empty if the block is unreachable.
    intervals: Vec<Range<usize>>,
    immediate: Vec<Option<usize>>,
}

impl Dominators {
    /// Analyses a graph of `count` blocks, whose lists of successors and predecessors agree.
    pub fn new<S: IntoIterator<Item = usize>, P: IntoIterator<Item = usize>>(
        count: usize,
        successors: impl Fn(usize) -> S,
        predecessors: impl Fn(usize) -> P,
    ) -> Self {
        let search = DepthFirstSearch::new(count, successors);
        let parents = search.immediate_dominators(predecessors);
        // A node comes after its dominators, so one sweep up sizes the subtrees and one down
        // places them.
        let mut sizes = vec![1; parents.len()];
        for node in (1..parents.len()).rev() {
            sizes[parents[node]] += sizes[node];
        }
        let (mut intervals, mut immediate) = (vec![0..0; count], vec![None; count]);
        let mut next_child_start = vec![0; parents.len()];
        for (node, &block) in search.preorder.iter().enumerate() {
            let start = next_child_start[parents[node]];
            next_child_start[parents[node]] += sizes[node];
            next_child_start[node] = start + 1;
            intervals[block] = start..start + sizes[node];
            immediate[block] = (node > 0).then(|| search.preorder[parents[node]]);
        }
        Self { preorder: search.preorder, intervals, immediate }
    }

    pub(crate) fn of(problem: &Problem) -> Self {
        let index = |block: &Block| block.index();
        Self::new(
            problem.blocks().len(),
            |block| problem.successors(Block::new(block)).iter().map(index),
            |block| problem.predecessors(Block::new(block)).iter().map(index),
        )
    }

    /// The reachable blocks in depth-first order, so each comes after its dominators.
    pub fn preorder(&self) -> &[usize] {
        &self.preorder
    }

    /// The nearest other block that dominates `block`.
    pub fn immediate(&self, block: usize) -> Option<usize> {
        self.immediate[block]
    }

    /// Whether some path leads from block 0 to `block`.
    pub fn is_reachable(&self, block: usize) -> bool {
        !self.intervals[block].is_empty()
    }

    /// Whether `block` is reachable, and only through `dominator` or by being it.
    #[inline]
    pub fn dominates(&self, dominator: usize, block: usize) -> bool {
        self.is_reachable(block) && self.intervals[dominator].contains(&self.intervals[block].start)
    }
}

const NO_NODE: usize = usize::MAX;

/// A depth-first spanning tree. Its nodes are positions in `preorder`.
struct DepthFirstSearch {
    preorder: Vec<usize>,
    node_of_block: Vec<usize>,
    parents: Vec<usize>,
}

impl DepthFirstSearch {
    fn new<S: IntoIterator<Item = usize>>(count: usize, successors: impl Fn(usize) -> S) -> Self {
        let (mut preorder, mut parents) = (Vec::with_capacity(count), Vec::with_capacity(count));
        let mut node_of_block = vec![NO_NODE; count];
        let mut stack = Vec::from_iter((count > 0).then_some((0, 0)));
        while let Some((block, parent)) = stack.pop() {
            if node_of_block[block] == NO_NODE {
                let node = preorder.len();
                node_of_block[block] = node;
                preorder.push(block);
                parents.push(parent);
                stack.extend(successors(block).into_iter().map(|next| (next, node)));
            }
        }
        Self { preorder, node_of_block, parents }
    }

    /// Each node's immediate dominator, by the simple variant of Lengauer and Tarjan's "A fast
    /// algorithm for finding dominators in a flowgraph" (1979). The root gets itself.
    fn immediate_dominators<P: IntoIterator<Item = usize>>(
        &self,
        predecessors: impl Fn(usize) -> P,
    ) -> Vec<usize> {
        let count = self.preorder.len();
        let mut semi: Vec<usize> = (0..count).collect();
        let mut forest =
            Forest { ancestors: self.parents.clone(), least: semi.clone(), path: Vec::new() };
        let mut dominators = vec![0; count];
        // The nodes that share a semidominator are a linked list, which is the paper's bucket.
        let (mut bucket, mut next_in_bucket) = (vec![NO_NODE; count], vec![NO_NODE; count]);
        for node in (0..count).rev() {
            let mut below = bucket[node];
            while below != NO_NODE {
                let least = forest.least_on_path(below, node, &semi);
                dominators[below] = if semi[least] < node { least } else { node };
                below = next_in_bucket[below];
            }
            for predecessor in predecessors(self.preorder[node]) {
                let from = self.node_of_block[predecessor];
                if from != NO_NODE {
                    semi[node] = semi[node].min(semi[forest.least_on_path(from, node, &semi)]);
                }
            }
            next_in_bucket[node] = std::mem::replace(&mut bucket[semi[node]], node);
        }
        for node in 1..count {
            if dominators[node] != semi[node] {
                dominators[node] = dominators[dominators[node]];
            }
        }
        dominators
    }
}

/// The spanning tree with its paths compressed.
struct Forest {
    ancestors: Vec<usize>,
    /// The node of least semidominator from each node up to, but without, its ancestor.
    least: Vec<usize>,
    path: Vec<usize>,
}

impl Forest {
    /// The node of least semidominator among `node` and its ancestors that come after `limit`.
    fn least_on_path(&mut self, node: usize, limit: usize, semi: &[usize]) -> usize {
        let mut top = node;
        while self.ancestors[top] > limit {
            self.path.push(top);
            top = self.ancestors[top];
        }
        while let Some(below) = self.path.pop() {
            let above = self.ancestors[below];
            if semi[self.least[above]] < semi[self.least[below]] {
                self.least[below] = self.least[above];
            }
            self.ancestors[below] = self.ancestors[above];
        }
        self.least[node]
    }
}
