//! Gives a program the control flow that an allocation problem needs.
//!
//! Before: the program is valid. After: it is valid and computes the same; every block but the
//! entry has an earlier predecessor, so all are reachable; and no edge is critical. A program that
//! is like that already, as Mesa's are, does not change.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{BlockId, Instruction, Opcode, Program, Value};

impl Program {
    /// Whether [`Program::normalize_layout`] would leave it as it is.
    pub fn has_normal_layout(&self) -> bool {
        self.block_ids().skip(1).all(|block| {
            let predecessors = &self[block].predecessors;
            predecessors.iter().any(|&from| from < block)
                && predecessors.iter().all(|&from| !self.is_critical(from, block))
        })
    }

    /// Removes unreachable blocks, splits critical edges and orders the blocks so that each has an
    /// earlier predecessor. `jump` makes the target's unconditional jump, for where a block can no
    /// longer fall through.
    pub fn normalize_layout(&mut self, jump: impl Fn(BlockId) -> Instruction<Value>) {
        if self.has_normal_layout() {
            return;
        }
        self.rearrange(&self.earliest_first_order());
        let order = self.split_critical_edges();
        self.rearrange(&order);
        self.rearrange(&self.earliest_first_order());
        let order = self.restore_fall_through(jump);
        self.rearrange(&order);
    }

    fn is_critical(&self, from: BlockId, to: BlockId) -> bool {
        self[from].successors.len() > 1 && self[to].predecessors.len() > 1
    }

    /// The reachable blocks, each as early as its present place and a placed predecessor allow.
    fn earliest_first_order(&self) -> Vec<BlockId> {
        let mut seen = vec![false; self.blocks.len()];
        let mut ready = BinaryHeap::from([Reverse(BlockId::ENTRY)]);
        let mut order = Vec::new();
        while let Some(Reverse(block)) = ready.pop() {
            order.push(block);
            for &next in &self[block].successors {
                if !std::mem::replace(&mut seen[next.index()], true) {
                    ready.push(Reverse(next));
                }
            }
        }
        order
    }

    /// Puts an empty block on each critical edge, and returns an order with room for them.
    fn split_critical_edges(&mut self) -> Vec<BlockId> {
        let count = self.blocks.len();
        // A block on a taken edge costs least after a jump, where it parts no block from the next.
        let mut next_gap = vec![None; count + 1];
        for block in self.block_ids().rev() {
            next_gap[block.index()] =
                if self[block].jumps() { Some(block) } else { next_gap[block.index() + 1] };
        }
        let mut places: Vec<_> = self.block_ids().map(|block| (block, 0, block)).collect();
        for to in self.block_ids() {
            for index in 0..self[to].predecessors.len() {
                let from = self[to].predecessors[index];
                if self.is_critical(from, to) {
                    let taken = self[from].successors[0] == to;
                    let after = next_gap[from.index()].filter(|_| taken).unwrap_or(from);
                    places.push((after, 1 + u8::from(taken), self.split_edge(to, index)));
                }
            }
        }
        places.sort_unstable();
        places.into_iter().map(|(_, _, block)| block).collect()
    }

    /// Appends an empty block, on the edge from `to`'s predecessor number `index`.
    fn split_edge(&mut self, to: BlockId, index: usize) -> BlockId {
        let middle = self.new_block();
        let from = std::mem::replace(&mut self[to].predecessors[index], middle);
        self[middle].predecessors.push(from);
        self[middle].successors.push(to);
        self.rename_successors(from, |next| if next == to { middle } else { next });
        middle
    }

    /// Removes the edge to successor number `index` of `from`, with what it gives to phis. Any
    /// branch is the caller's to mend.
    pub fn remove_edge(&mut self, from: BlockId, index: usize) {
        let to = self[from].successors.remove(index);
        let (edge, phis) = (self.edge_index(from, to), self[to].phis().len());
        self[to].predecessors.remove(edge);
        self[to].instructions[..phis].iter_mut().for_each(|phi| _ = phi.sources.remove(edge));
    }

    /// Changes where `block` and its branch lead, but no list of predecessors.
    pub fn rename_successors(&mut self, block: BlockId, rename: impl Fn(BlockId) -> BlockId) {
        let block = &mut self[block];
        let target = block.instructions.last_mut().and_then(|last| last.target.as_mut());
        block.successors.iter_mut().chain(target).for_each(|next| *next = rename(*next));
    }

    /// Adds a jump wherever a block would fall into the wrong one, and returns the new order.
    fn restore_fall_through(
        &mut self,
        jump: impl Fn(BlockId) -> Instruction<Value>,
    ) -> Vec<BlockId> {
        let mut order = Vec::new();
        for block in self.block_ids() {
            order.push(block);
            let Some(next) = self[block].fall_through() else { continue };
            if next.index() == block.index() + 1 {
                continue;
            }
            let mut jumper = block;
            if self[block].branch().is_some() {
                // No edge is critical, so `block` is the only predecessor of `next`.
                jumper = self.split_edge(next, 0);
                order.push(jumper);
            }
            self[jumper].instructions.push(jump(next));
        }
        order
    }

    /// Keeps the blocks of `order`, in that order. They must include all their successors.
    pub fn rearrange(&mut self, order: &[BlockId]) {
        let mut renamed = vec![None; self.blocks.len()];
        for (index, block) in order.iter().enumerate() {
            renamed[block.index()] = Some(BlockId::new(index));
        }
        self.blocks = order.iter().map(|&block| std::mem::take(&mut self[block])).collect();
        for id in self.block_ids() {
            self.rename_successors(id, |next| renamed[next.index()].expect("successors are kept"));
            let block = &mut self[id];
            for phi in block.instructions.iter_mut().take_while(|inst| inst.opcode == Opcode::Phi) {
                let mut kept =
                    block.predecessors.iter().map(|from| renamed[from.index()].is_some());
                phi.sources.retain(|_| kept.next() == Some(true));
            }
            block.predecessors =
                block.predecessors.iter().filter_map(|from| renamed[from.index()]).collect();
        }
    }
}
