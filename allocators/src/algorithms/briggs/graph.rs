//! The interference graph.
//!
//! A node is a live range of consecutive registers, and each of those is a vreg. Edges join vregs,
//! so the components of a vector can die apart.

use std::ops::Range;

use super::class::{Class, Conflicts};
use super::spills::Cut;
use super::work;
use crate::Word;
use crate::shared::lists::Lists;
use crate::shared::vreg::VReg;

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub vregs: Range<u32>,
    pub class: Class,
    /// Whether it stands for a fixed operand, whose one register is not up for choice.
    pub is_precoloured: bool,
    /// What its cuts would add in stores and loads, weighted by their blocks.
    pub spill_cost: u64,
    /// What spilling it means. There are none if that would free no register.
    pub cuts: Vec<Cut>,
}

/// A move that is saved if two vregs get the same register.
#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    pub ends: [VReg; 2],
    pub weight: u64,
    /// The part of the ends' spill costs that goes away if they are spilled as one.
    pub shared_cost: u64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct InterferenceGraph {
    /// In program order.
    pub nodes: Vec<Node>,
    /// By vreg.
    pub node_of: Vec<usize>,
    /// By vreg: the last word that it holds, if any. Only the log needs it.
    pub words: Vec<Word>,
    /// By vreg: those that it may not share a register with.
    pub neighbours: Lists<VReg>,
    /// Heaviest first.
    pub moves: Vec<Move>,
    /// The vreg at which each operand starts. An undefined scalar has none.
    pub operand_vregs: Vec<Option<VReg>>,
    /// The vreg of each word that enters a block.
    pub entry_vregs: Lists<VReg>,
}

impl InterferenceGraph {
    /// The nodes that interfere with `node`. `scratch` is by node, and empty between calls.
    pub fn conflicts(&self, node: usize, scratch: &mut [Conflicts]) -> Vec<(usize, Conflicts)> {
        let mut found = Vec::new();
        for (vreg, offset) in self.nodes[node].vregs.clone().zip(0..) {
            work::count(self.neighbours.get(vreg as usize).len());
            for neighbour in self.neighbours.get(vreg as usize) {
                let other = self.node_of[neighbour.index()];
                let other_offset = (neighbour.0 - self.nodes[other].vregs.start) as isize;
                if scratch[other].is_empty() {
                    found.push(other);
                }
                scratch[other] = scratch[other].union(Conflicts::between(offset, other_offset));
            }
        }
        found.into_iter().map(|other| (other, std::mem::take(&mut scratch[other]))).collect()
    }

    /// Names a move for the log. The end in a fixed register may hold no word of its own.
    pub fn name_move(&self, copy: usize) -> String {
        let [to, from] = self.moves[copy].ends.map(|end| {
            let node = &self.nodes[self.node_of[end.index()]];
            match node.class.bases().first().filter(|_| node.is_precoloured) {
                Some(base) => base.plus((end.0 - node.vregs.start) as usize).to_string(),
                None => self.words[end.index()].to_string(),
            }
        });
        format!("from {from} to {to}")
    }
}
