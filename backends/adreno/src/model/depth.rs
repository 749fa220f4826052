//! Orders a block by depth, so that useful instructions fill its delay slots.
//!
//! An instruction's depth is the number of slots on the longest chain of dependencies that ends
//! with it, as in Mesa's `ir3_depth.c`. Dependencies point backwards, so one pass in order finds
//! all depths, with no recursion and no sorted list.
//!
//! The block is then filled from its end. Of the instructions whose followers are all placed, the
//! scheduler takes one that needs the fewest `nop`s, of those the deepest, and then the latest. Unlike
//! the scheduler after allocation, it has to mind the pressure.

use std::cmp::Reverse;

use rabench_mali_ir::backend::is_identity;
use rabench_mali_ir::ir::Opcode;
use smallvec::SmallVec;

use super::pressure::Pressure;

/// How many of the latest unplaced instructions are compared, which keeps the time linear.
const WINDOW: usize = 96;

/// An instruction of a block.
pub(super) struct Node {
    /// The issue slots that it takes: none if it only renames words.
    slots: usize,
    is_branch: bool,
    /// The earlier nodes that it must follow, each with the slots that must come between.
    after: SmallVec<[(u32, u8); 4]>,
}

impl Node {
    pub fn new(opcode: Opcode) -> Self {
        let slots = usize::from(!is_identity(opcode));
        Self { slots, is_branch: opcode.is_branch(), after: SmallVec::new() }
    }

    pub fn follow(&mut self, earlier: u32, delay_slots: u8) {
        self.after.push((earlier, delay_slots));
    }

    /// The first slot that it can take, given where each earlier node ends.
    fn start(&self, ends: &[usize]) -> usize {
        let starts = self.after.iter().map(|&(at, delay)| ends[at as usize] + usize::from(delay));
        starts.max().unwrap_or(0)
    }
}

/// The indices of `nodes` in a new order, or in the old one unless that has more `nop`s.
pub(super) fn order(nodes: &[Node], pressure: &mut Pressure) -> Vec<usize> {
    let (old, new) = ((0..nodes.len()).collect::<Vec<_>>(), fill_from_end(nodes, pressure));
    if length(nodes, &new) < length(nodes, &old) { new } else { old }
}

pub(super) fn depths(nodes: &[Node]) -> Vec<usize> {
    let mut depths = Vec::with_capacity(nodes.len());
    for node in nodes {
        depths.push(node.start(&depths) + node.slots);
    }
    depths
}

/// The slots that `order` takes, with its `nop`s.
fn length(nodes: &[Node], order: &[usize]) -> usize {
    let mut ends = vec![0; nodes.len()];
    order.iter().fold(0, |now, &index| {
        ends[index] = now.max(nodes[index].start(&ends)) + nodes[index].slots;
        ends[index]
    })
}

fn fill_from_end(nodes: &[Node], pressure: &mut Pressure) -> Vec<usize> {
    let depths = depths(nodes);
    let mut followers = vec![0u32; nodes.len()];
    nodes.iter().flat_map(|node| &node.after).for_each(|&(at, _)| followers[at as usize] += 1);
    // Both count slots back from the end: those filled, and those that must follow each node.
    let (mut filled, mut due) = (0, vec![0usize; nodes.len()]);
    let mut unplaced: Vec<_> = (0..nodes.len()).collect();
    let mut order = Vec::with_capacity(nodes.len());

    while let Some(&latest) = unplaced.last() {
        let rank = |index: usize| {
            (nodes[index].slots, due[index].saturating_sub(filled), Reverse(depths[index]))
        };
        // Nothing unplaced follows the latest, so there is always a choice.
        let mut best = unplaced.len() - 1;
        if !nodes[latest].is_branch && nodes[latest].slots > 0 {
            for (place, &index) in unplaced.iter().enumerate().rev().take(WINDOW) {
                if followers[index] == 0
                    && rank(index) < rank(unplaced[best])
                    && pressure.admits(index)
                {
                    best = place;
                }
                pressure.pass_over(index);
            }
        }
        let chosen = unplaced.remove(best);
        pressure.place(chosen);
        order.push(chosen);
        filled = filled.max(due[chosen]) + nodes[chosen].slots;
        for &(earlier, delay) in &nodes[chosen].after {
            let earlier = earlier as usize;
            followers[earlier] -= 1;
            due[earlier] = due[earlier].max(filled + usize::from(delay));
        }
    }
    order.reverse();
    order
}
