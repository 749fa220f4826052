//! Gives the nodes their registers.
//!
//! A node's candidates are its affinity mask less whatever its placed neighbours forbid. Older
//! neighbours are in its rows and are read from there. Younger ones have it in theirs, and leave
//! their registers in its `banned` masks when they are placed.
//!
//! Fixed nodes go first, then groups of nodes that want to be together, then vectors. The scalars
//! go last, in program order, in which an SSA program never needs more registers than its pressure.

use super::Settings;
use super::graph::{Cell, Graph, Node};
use super::groups::Grouping;
use super::mask::Mask;
use super::victims::Neighbours;
use crate::lists::reset;
use crate::walk::Home;
use crate::{Reg, RegSet};

/// The register of each cell that has one.
#[derive(Clone, Debug, Default)]
pub(super) struct Solution {
    pub homes: Vec<Home>,
}

impl Solution {
    #[inline]
    pub fn home(&self, cell: Cell) -> Home {
        self.homes.get(cell.index()).copied().unwrap_or_default()
    }

    #[inline]
    pub fn register(&self, cell: Cell) -> Option<Reg> {
        self.homes[cell.index()].register
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Solver<M> {
    pub solution: Solution,
    /// By node: the first registers that its width, its alignment and the clobbers leave it.
    pub affinity: Vec<M>,
    /// By cell: its register, as a mask.
    pub taken: Vec<M>,
    banned: Vec<M>,
    /// The registers after the one chosen last.
    upcoming: M,
    spread: bool,
    pub grouping: Grouping,
    pub neighbours: Neighbours,
}

impl<M: Mask> Solver<M> {
    pub fn solve(&mut self, graph: &Graph, allowed: RegSet, settings: Settings) -> &Solution {
        self.start(graph, allowed, settings);
        for node in &graph.nodes {
            if let Some(base) = node.fixed {
                self.place_early(graph, node, base);
            }
        }
        if settings.coalesce {
            self.place_groups(graph);
        }
        let mut failed = Vec::new();
        for scalars in [false, true] {
            for (index, node) in graph.nodes.iter().enumerate() {
                if (node.width == 1) != scalars || self.is_placed(node) {
                    continue;
                }
                match self.choose(self.candidates(graph, index), node.width) {
                    Some(base) if scalars => self.place(node, Some(base)),
                    Some(base) => self.place_early(graph, node, base),
                    None => failed.push(index),
                }
            }
        }
        if settings.victims && !failed.is_empty() {
            self.choose_victims(graph, &failed);
        }
        &self.solution
    }

    fn start(&mut self, graph: &Graph, allowed: RegSet, settings: Settings) {
        reset(&mut self.solution.homes, graph.cells.len(), Home::default());
        reset(&mut self.taken, graph.cells.len(), M::default());
        reset(&mut self.banned, graph.cells.len(), M::default());
        (self.upcoming, self.spread) = (M::default(), settings.spread);
        let scalar = M::from_set(allowed);
        self.affinity.clear();
        self.affinity.extend(graph.nodes.iter().map(|node| match (node.width, node.align) {
            (1, 1) => scalar,
            (width, align) => M::from_set(allowed.bases(width.into(), align.into())),
        }));
        for (cell, clobbers) in graph.clobbered() {
            self.affinity[graph.node_of(cell)] &= !(M::from_set(clobbers) >> graph.offset_of(cell));
        }
    }

    #[inline]
    pub fn is_placed(&self, node: &Node) -> bool {
        self.solution.register(node.first).is_some()
    }

    /// Every register at which a node could start now.
    #[inline]
    pub fn candidates(&self, graph: &Graph, node: usize) -> M {
        let mut forbidden = M::default();
        for (offset, cell) in graph.nodes[node].cells().enumerate() {
            let older = graph.row(cell).iter().map(|other| self.taken[other.index()]);
            forbidden |= older.fold(self.banned[cell.index()], M::bitor) >> offset;
        }
        self.affinity[node] & !forbidden
    }

    #[inline]
    pub fn choose(&mut self, candidates: M, width: u8) -> Option<Reg> {
        let base = (candidates & self.upcoming).lowest().or(candidates.lowest())?;
        if self.spread {
            self.upcoming = !M::default() << base.index() << width.into();
        }
        Some(base)
    }

    /// Places a node while older ones are still to come.
    pub fn place_early(&mut self, graph: &Graph, node: &Node, base: Reg) {
        self.place(node, Some(base));
        for cell in node.cells() {
            let taken = self.taken[cell.index()];
            graph.row(cell).iter().for_each(|older| self.banned[older.index()] |= taken);
        }
    }

    #[inline]
    pub fn place(&mut self, node: &Node, base: Option<Reg>) {
        for (offset, cell) in node.cells().enumerate() {
            let register = base.map(|base| base.plus(offset));
            self.solution.homes[cell.index()] = Home { register, firm: false };
            self.taken[cell.index()] = register.map_or(M::default(), M::single);
        }
    }
}
