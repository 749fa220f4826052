//! Analyses of the control-flow graph. They take near-linear time and do not recurse.

use std::fmt;

use rabench_allocators::analysis;

/// A block's place in its program. Block 0 is the entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(u32);

impl BlockId {
    /// Where a program starts.
    pub const ENTRY: BlockId = BlockId(0);

    /// The one with this index.
    #[inline]
    pub const fn new(index: usize) -> Self {
        Self(index as u32)
    }

    /// Its place in the list of blocks.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for BlockId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "block{}", self.0)
    }
}

/// A block, as far as the graph goes. Every edge is listed at both its ends.
pub trait Node {
    fn successors(&self) -> &[BlockId];
    fn predecessors(&self) -> &[BlockId];
}

/// The allocators' [dominator tree](analysis::Dominators), by [`BlockId`].
#[derive(Clone, Debug)]
pub struct Dominators(analysis::Dominators);

impl Dominators {
    pub fn new(blocks: &[impl Node]) -> Self {
        let index = |block: &BlockId| block.index();
        Self(analysis::Dominators::new(
            blocks.len(),
            |block| blocks[block].successors().iter().map(index),
            |block| blocks[block].predecessors().iter().map(index),
        ))
    }

    /// The nearest other block that dominates `block`.
    pub fn immediate(&self, block: BlockId) -> Option<BlockId> {
        self.0.immediate(block.index()).map(BlockId::new)
    }

    /// Whether some path leads from the entry to `block`.
    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.0.is_reachable(block.index())
    }

    /// Whether `block` is reachable, and only through `dominator` or by being it.
    #[inline]
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        self.0.dominates(dominator.index(), block.index())
    }

    fn preorder(&self) -> impl DoubleEndedIterator<Item = BlockId> {
        self.0.preorder().iter().copied().map(BlockId::new)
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
    pub fn new(blocks: &[impl Node]) -> Self {
        let dominators = Dominators::new(blocks);
        let predecessors = |block: BlockId| blocks[block.index()].predecessors().iter().copied();
        let mut depths = vec![0; blocks.len()];
        let mut enclosing = vec![None; blocks.len()];
        // Inner loops come first, and each collapses into its header, so no block is walked twice.
        let mut collapsed: Vec<BlockId> = (0..blocks.len()).map(BlockId::new).collect();
        let (mut count, mut stack) = (0, Vec::new());
        for header in dominators.preorder().rev() {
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
        for block in dominators.preorder() {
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
