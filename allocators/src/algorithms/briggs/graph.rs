//! The interference graph.
//!
//! A node is a live range of consecutive registers, and each of those is a cell. Edges join cells,
//! so the components of a vector can die apart.

use std::ops::Range;

use super::class::Class;
use super::spills::Cut;
use crate::shared::lists::Lists;

/// One register of a node. The cells of a node are numbered consecutively.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Cell(pub u32);

impl Cell {
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn plus(self, count: usize) -> Cell {
        Cell(self.0 + count as u32)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub cells: Range<u32>,
    pub class: Class,
    /// Whether it stands for a fixed operand, whose one register is not up for choice.
    pub is_precoloured: bool,
    /// What its cuts would add in stores and loads, weighted by their blocks.
    pub spill_cost: u64,
    /// What spilling it means. There are none if that would free no register.
    pub cuts: Vec<Cut>,
}

/// A move that is saved if two cells get the same register.
#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    pub ends: [Cell; 2],
    pub weight: u64,
    /// The part of the ends' spill costs that goes away if they are spilled as one.
    pub shared_cost: u64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Graph {
    /// In program order.
    pub nodes: Vec<Node>,
    /// By cell.
    pub node_of: Vec<usize>,
    /// By cell: those that it may not share a register with.
    pub neighbours: Lists<Cell>,
    /// Heaviest first.
    pub moves: Vec<Move>,
    /// The cell at which each operand starts. An undefined scalar has none.
    pub operand_cells: Vec<Option<Cell>>,
    /// The cell of each word that enters a block.
    pub entry_cells: Lists<Cell>,
}
