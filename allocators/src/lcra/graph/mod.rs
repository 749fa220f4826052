//! The constraint graph.
//!
//! A node is a run of consecutive registers: a result, a phi, a load, or a vector gathered for one
//! source. Each of its registers is a cell. Two cells that hold different words at the same time
//! forbid one bias between their nodes, the difference of their offsets.
//!
//! A cell's row lists the cells that were live when it began. That is a plain copy of the live
//! list, and stores each constraint once, with its younger end.

mod build;

use std::ops::Range;

pub(super) use build::GraphBuilder;

use crate::lists::Lists;
use crate::{Reg, RegSet, Word};

/// One register of a node. The cells of a node are numbered consecutively.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cell(pub u32);

impl Cell {
    pub const NONE: Cell = Cell(u32::MAX);

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub fn plus(self, count: usize) -> Cell {
        Cell(self.0 + count as u32)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub first: Cell,
    pub width: u8,
    pub align: u8,
    pub fixed: Option<Reg>,
    /// Its reads and writes, each weighted by its block.
    pub cost: u32,
    /// How many nodes begin between its beginning and its last end.
    pub span: u32,
}

impl Node {
    #[inline]
    pub fn cells(&self) -> impl Iterator<Item = Cell> + Clone + use<> {
        (self.first.0..self.first.0 + u32::from(self.width)).map(Cell)
    }
}

#[derive(Clone, Debug)]
pub(super) struct CellData {
    pub node: u32,
    row: Range<u32>,
    /// What it holds, and its position in the live list, while it is live.
    word: Word,
    position: u32,
}

/// A wish that two cells get the same register, worth `weight` copies.
#[derive(Clone, Copy, Debug)]
pub(super) struct Affinity {
    pub own: Cell,
    pub other: Cell,
    pub weight: u32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Graph {
    /// In program order.
    pub nodes: Vec<Node>,
    pub cells: Vec<CellData>,
    rows: Vec<Cell>,
    /// By node.
    pub affinities: Lists<Affinity>,
    /// The cells that live across each clobber.
    clobbers: Vec<(Range<u32>, RegSet)>,
    /// The cell at which each operand starts.
    pub operand_cells: Vec<Cell>,
    /// The cell of each word that enters a block.
    pub entry_cells: Vec<Cell>,
}

impl Graph {
    /// The older cells that `cell` may not share a register with.
    #[inline]
    pub fn row(&self, cell: Cell) -> &[Cell] {
        self.cells_in(&self.cells[cell.index()].row)
    }

    #[inline]
    pub fn node_of(&self, cell: Cell) -> usize {
        self.cells[cell.index()].node as usize
    }

    /// All the cells that `cell` may not share a register with. The younger ones are searched for
    /// within its node's span, so this is for the rare case.
    pub fn neighbours(&self, cell: Cell) -> impl Iterator<Item = Cell> {
        let node = self.node_of(cell);
        let younger =
            self.nodes[node + 1..][..self.nodes[node].span as usize].iter().flat_map(Node::cells);
        self.row(cell)
            .iter()
            .copied()
            .chain(younger.filter(move |&other| self.row(other).contains(&cell)))
    }

    /// How far `cell` is from the start of its node.
    #[inline]
    pub fn offset_of(&self, cell: Cell) -> usize {
        cell.index() - self.nodes[self.node_of(cell)].first.index()
    }

    /// How far the other node of an affinity starts after its own, if it is satisfied.
    #[inline]
    pub fn bias(&self, wish: &Affinity) -> i32 {
        self.offset_of(wish.own) as i32 - self.offset_of(wish.other) as i32
    }

    /// Each cell that lives across a clobber, with the registers that it must avoid for that.
    pub fn clobbered(&self) -> impl Iterator<Item = (Cell, RegSet)> {
        self.clobbers
            .iter()
            .flat_map(|(row, set)| self.cells_in(row).iter().map(|&cell| (cell, *set)))
    }

    #[inline]
    fn cells_in(&self, row: &Range<u32>) -> &[Cell] {
        &self.rows[row.start as usize..row.end as usize]
    }
}
