//! The order in which regalloc2 is shown the blocks.
//!
//! regalloc2 is told no loop depths. It takes every jump to an earlier block for a back edge, and
//! all blocks in between for the loop. So a block that splits an edge and is listed last would make a
//! loop where there is none, and an exit listed amid a loop would weigh as much as the body.
//!
//! In reverse postorder only edges that close a cycle lead backwards. Moving each natural loop's
//! blocks up to its header keeps that so, since edges enter the loop only there, and ends the loop on
//! a back edge. The depths are then exact, unless a loop is irreducible.

use crate::contract::dominators::Dominators;
use crate::shared::lists::{Lists, reset};
use crate::{Block, Problem};

#[derive(Default)]
pub(super) struct BlockOrder {
    pub blocks: Vec<Block>,
    /// By block: its place in `blocks`.
    positions: Vec<usize>,
}

impl BlockOrder {
    pub fn compute(&mut self, problem: &Problem) {
        let count = problem.blocks().len();
        let order = reverse_postorder(problem);
        let headers = enclosing_headers(problem, &order);
        // What each loop holds directly, by its header. The last list is for the whole program.
        let mut members = Lists::default();
        let list = |block: Block| headers[block.index()].map_or(count, Block::index);
        members.group(count + 1, order.iter().rev().map(|&block| (list(block), block)));

        self.blocks.clear();
        reset(&mut self.positions, count, 0);
        let mut pending = members.get(count).to_vec();
        while let Some(block) = pending.pop() {
            self.positions[block.index()] = self.blocks.len();
            self.blocks.push(block);
            pending.extend(members.get(block.index()));
        }
        debug_assert_eq!(self.blocks.len(), count, "every block is reachable");
    }

    /// Takes the problem's own order.
    pub fn keep(&mut self, problem: &Problem) {
        self.blocks = problem.blocks().collect();
        self.positions = (0..self.blocks.len()).collect();
    }

    pub fn position(&self, block: Block) -> usize {
        self.positions[block.index()]
    }
}

fn reverse_postorder(problem: &Problem) -> Vec<Block> {
    let mut is_seen = vec![false; problem.blocks().len()];
    let (mut order, mut path) = (Vec::new(), vec![Block::new(0)]);
    while let Some(&block) = path.last() {
        is_seen[block.index()] = true;
        // What is searched first comes last, so this keeps the problem's order where it can.
        match problem.successors(block).iter().filter(|next| !is_seen[next.index()]).max() {
            Some(&next) => path.push(next),
            None => order.extend(path.pop()),
        }
    }
    order.reverse();
    order
}

/// By block: the header of the innermost natural loop around it, other than its own.
fn enclosing_headers(problem: &Problem, order: &[Block]) -> Vec<Option<Block>> {
    let dominators = Dominators::of(problem);
    let mut headers: Vec<Option<Block>> = vec![None; order.len()];
    let mut pending: Vec<Block> = Vec::new();
    // Inner loops come first, and each is then one node to the walk back from an outer latch.
    for &header in order.iter().rev() {
        let is_latch = |block: &&Block| dominators.dominates(header.index(), block.index());
        pending.extend(problem.predecessors(header).iter().filter(is_latch));
        while let Some(mut block) = pending.pop() {
            while let Some(outer) = headers[block.index()] {
                block = outer;
            }
            if block != header {
                headers[block.index()] = Some(header);
                pending.extend(problem.predecessors(block));
            }
        }
    }
    headers
}
