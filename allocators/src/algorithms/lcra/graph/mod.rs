//! The constraint graph.
//!
//! A node is a run of consecutive registers: a result, a phi, a load, or a vector gathered for one
//! source. Each of its registers is a cell. Two cells that hold different words at the same time
//! forbid one bias between their nodes, the difference of their offsets.
//!
//! The constraints are not listed pair by pair. A clock ticks whenever cells begin, each cell has
//! the segments of that time in which it is live, and cells constrain each other where those
//! overlap. A [`Timeline`](super::timeline::Timeline) turns that into a mask of forbidden biases.

mod blocks;
mod build;
mod gather;

use std::ops::Range;

pub(super) use build::GraphBuilder;

use crate::shared::lists::Lists;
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

pub(super) type Tick = u32;

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub first: Cell,
    pub width: u8,
    pub align: u8,
    pub fixed: Option<Reg>,
    /// Its reads and writes, each weighted by its block.
    pub cost: u32,
    /// Whether it only keeps a constant, which is loaded again if it has no register.
    pub is_constant: bool,
    /// In how many ticks its cells are live, all added up.
    pub area: u32,
}

impl Node {
    #[inline]
    pub fn cells(&self) -> impl Iterator<Item = Cell> + Clone + use<> {
        (self.first.0..self.first.0 + u32::from(self.width)).map(Cell)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct CellData {
    node: u32,
    /// Its latest segment.
    segment: u32,
    /// What it holds, and since when, while it is live.
    word: Word,
    since: Tick,
}

/// A time in which a cell is live.
#[derive(Clone, Copy, Debug)]
pub(super) struct Segment {
    pub cell: Cell,
    pub start: Tick,
    pub end: Tick,
    /// A cell that holds the same word meanwhile, and so can have the same register.
    pub twin: Cell,
    /// The cell's segment before this one.
    earlier: u32,
}

impl Segment {
    #[inline]
    pub fn ticks(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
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
    /// Those of cells that are never live together are in order.
    pub segments: Vec<Segment>,
    /// How many ticks there are.
    pub now: Tick,
    /// By node.
    pub affinities: Lists<Affinity>,
    /// A clobber has a tick of its own.
    pub clobbers: Vec<(Tick, RegSet)>,
    /// The cell at which each operand starts.
    pub operand_cells: Vec<Cell>,
    /// For the entry and each join: the cell in each lane.
    pub entry_cells: Lists<Cell>,
}

impl Graph {
    /// When `cell` is live, latest first.
    #[inline]
    pub fn segments(&self, cell: Cell) -> impl Iterator<Item = &Segment> {
        let latest = self.segments.get(self.cells[cell.index()].segment as usize);
        std::iter::successors(latest, |segment| self.segments.get(segment.earlier as usize))
    }

    #[inline]
    pub fn node_of(&self, cell: Cell) -> usize {
        self.cells[cell.index()].node as usize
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

    /// Notes that `cell` is live in the ticks from `start` to just before `end`.
    #[inline]
    fn cover(&mut self, cell: Cell, start: Tick, end: Tick, twin: Cell) {
        if start >= end {
            return;
        }
        let data = &mut self.cells[cell.index()];
        self.nodes[data.node as usize].area += end - start;
        match self.segments.get_mut(data.segment as usize) {
            Some(latest) if latest.end == start && latest.twin == twin => latest.end = end,
            _ => {
                let earlier = std::mem::replace(&mut data.segment, self.segments.len() as u32);
                self.segments.push(Segment { cell, start, end, twin, earlier });
            }
        }
    }
}
