//! Analyses of the control-flow graph. They take near-linear time and do not recurse.

use super::{Block, BlockId};

/// The dominator tree of the blocks that the entry reaches.
#[derive(Clone, Debug)]
pub struct Dominators {
    /// The reachable blocks in depth-first order, so each comes after its dominators.
    preorder: Vec<BlockId>,
    /// Each block's interval in a walk of the tree: it contains those of the blocks that it
    /// dominates, and is empty if the block is unreachable.
    intervals: Vec<std::ops::Range<usize>>,
    immediate: Vec<Option<BlockId>>,
}

impl Dominators {
    /// Analyses `blocks`, whose successor and predecessor lists agree.
    pub fn new<V>(blocks: &[Block<V>]) -> Self {
        let search = DepthFirstSearch::new(blocks);
        let parents = search.immediate_dominators(blocks);
        let mut sizes = vec![1; parents.len()];
        for node in (1..parents.len()).rev() {
            sizes[parents[node]] += sizes[node];
        }
        let mut intervals = vec![0..0; blocks.len()];
        let mut next_child_start = vec![0; parents.len()];
        for (node, block) in search.preorder.iter().enumerate() {
            let start = next_child_start[parents[node]];
            next_child_start[parents[node]] += sizes[node];
            next_child_start[node] = start + 1;
            intervals[block.index()] = start..start + sizes[node];
        }
        let mut immediate = vec![None; blocks.len()];
        for (block, &parent) in search.preorder.iter().zip(&parents).skip(1) {
            immediate[block.index()] = Some(search.preorder[parent]);
        }
        Self { preorder: search.preorder, intervals, immediate }
    }

    /// The nearest other block that dominates `block`.
    pub fn immediate(&self, block: BlockId) -> Option<BlockId> {
        self.immediate[block.index()]
    }

    /// Whether some path leads from the entry to `block`.
    pub fn is_reachable(&self, block: BlockId) -> bool {
        !self.intervals[block.index()].is_empty()
    }

    /// Whether `block` is reachable, and only through `dominator` or by being it.
    #[inline]
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        self.is_reachable(block)
            && self.intervals[dominator.index()].contains(&self.intervals[block.index()].start)
    }
}

const UNVISITED: usize = usize::MAX;

/// A depth-first spanning tree. Its nodes are positions in `preorder`.
struct DepthFirstSearch {
    preorder: Vec<BlockId>,
    node_of_block: Vec<usize>,
    parents: Vec<usize>,
}

impl DepthFirstSearch {
    fn new<V>(blocks: &[Block<V>]) -> Self {
        let (mut preorder, mut parents) = (Vec::new(), Vec::new());
        let mut node_of_block = vec![UNVISITED; blocks.len()];
        let mut stack = Vec::from_iter(blocks.first().map(|_| (BlockId::ENTRY, 0)));
        while let Some((block, parent)) = stack.pop() {
            if node_of_block[block.index()] == UNVISITED {
                let node = preorder.len();
                node_of_block[block.index()] = node;
                preorder.push(block);
                parents.push(parent);
                stack.extend(blocks[block.index()].successors.iter().map(|&next| (next, node)));
            }
        }
        Self { preorder, node_of_block, parents }
    }

    /// Each node's immediate dominator, by the simple variant of Lengauer and Tarjan's "A fast
    /// algorithm for finding dominators in a flowgraph" (1979). The root gets itself.
    fn immediate_dominators<V>(&self, blocks: &[Block<V>]) -> Vec<usize> {
        let count = self.preorder.len();
        let mut semi: Vec<usize> = (0..count).collect();
        let mut forest =
            Forest { ancestors: self.parents.clone(), least: semi.clone(), path: Vec::new() };
        let mut dominators = vec![0; count];
        let mut waiting = vec![Vec::new(); count];
        for node in (0..count).rev() {
            for below in std::mem::take(&mut waiting[node]) {
                let least = forest.least_on_path(below, node, &semi);
                dominators[below] = if semi[least] < node { least } else { node };
            }
            for predecessor in &blocks[self.preorder[node].index()].predecessors {
                let from = self.node_of_block[predecessor.index()];
                if from != UNVISITED {
                    semi[node] = semi[node].min(semi[forest.least_on_path(from, node, &semi)]);
                }
            }
            waiting[semi[node]].push(node);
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

/// The natural loops. Back edges to one header make one loop, as a `loop` with several `continue`s
/// is one to Mesa. A cycle with two entries is not a loop.
#[derive(Clone, Debug)]
pub struct Loops {
    depths: Vec<u32>,
    count: usize,
}

impl Loops {
    /// Analyses `blocks`, whose successor and predecessor lists agree.
    pub fn new<V>(blocks: &[Block<V>]) -> Self {
        let dominators = Dominators::new(blocks);
        let predecessors = |block: BlockId| blocks[block.index()].predecessors.iter().copied();
        let mut depths = vec![0; blocks.len()];
        let mut enclosing = vec![None; blocks.len()];
        // Inner loops come first, and each collapses into its header, so no block is walked twice.
        let mut collapsed: Vec<BlockId> = (0..blocks.len()).map(BlockId::new).collect();
        let (mut count, mut stack) = (0, Vec::new());
        for &header in dominators.preorder.iter().rev() {
            stack.extend(predecessors(header).filter(|&from| dominators.dominates(header, from)));
            if !stack.is_empty() {
                count += 1;
                depths[header.index()] = 1;
            }
            while let Some(block) = stack.pop() {
                let block = representative(&mut collapsed, block);
                if block != header {
                    collapsed[block.index()] = header;
                    enclosing[block.index()] = Some(header);
                    stack.extend(predecessors(block).filter(|&from| dominators.is_reachable(from)));
                }
            }
        }
        for block in &dominators.preorder {
            if let Some(header) = enclosing[block.index()] {
                depths[block.index()] += depths[header.index()];
            }
        }
        Self { depths, count }
    }

    /// How many loops `block` is in.
    #[inline]
    pub fn depth(&self, block: BlockId) -> u32 {
        self.depths[block.index()]
    }

    /// How many loops there are.
    pub fn count(&self) -> usize {
        self.count
    }
}

/// Union-find's search, with path halving.
fn representative(links: &mut [BlockId], mut block: BlockId) -> BlockId {
    while links[block.index()] != block {
        links[block.index()] = links[links[block.index()].index()];
        block = links[block.index()];
    }
    block
}
