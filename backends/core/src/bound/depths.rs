//! Finds how deep in loops the store of a word must be.
//!
//! A word that is in a slot was stored on every path from its definition, so any one path limits
//! how cheap that store can be. This takes the path through each block's first predecessor. That is
//! an earlier block, so the path leads back to the entry, and passes every dominator.

use rabench_allocators::{Block, Origin, Problem, Word};

/// The loop depths along the path to each block.
pub(super) struct Depths<'a> {
    problem: &'a Problem,
    /// By block: the last one on the path to it that is in fewer loops.
    shallower: Vec<Option<Block>>,
}

impl<'a> Depths<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        let mut shallower: Vec<Option<Block>> = Vec::new();
        for block in problem.blocks() {
            let first = problem.predecessors(block).first().copied();
            let found = std::iter::successors(first, |it| shallower[it.index()])
                .find(|&it| problem.loop_depth(it) < problem.loop_depth(block));
            shallower.push(found);
        }
        Self { problem, shallower }
    }

    /// The least loop depth on the path from the definition of `word` to a block where it is live.
    pub fn since_definition(&self, word: Word, block: Block) -> u32 {
        let definition = match self.problem.origin(word) {
            Origin::Constant | Origin::Preload(_) => Block::new(0),
            Origin::Phi(block) => block,
            Origin::Result(inst) => self.problem.block_of(inst),
        };
        let path = std::iter::successors(Some(block), |it| self.shallower[it.index()]);
        let shallowest = path.take_while(|&it| it >= definition).last();
        self.problem.loop_depth(shallowest.expect("a definition dominates its live range"))
    }
}
