//! Decides which nodes go without a register, by cost against benefit.
//!
//! A node's cost is its loop-weighted accesses, and the benefit of giving it up is the number of
//! constraints that go with it. A node that found no register takes one from its neighbours if
//! together they are the cheaper victims. All failures are settled in one round, on the same graph.

use smallvec::SmallVec;

use super::graph::{Cell, Graph};
use super::mask::Mask;
use super::solve::Solver;
use crate::Reg;
use crate::lists::Lists;

/// The other half of each cell's constraints, which only this step needs.
#[derive(Clone, Debug, Default)]
pub(super) struct Neighbours {
    younger: Lists<Cell>,
    /// The placed neighbours of the node in hand, each with the first register that it forbids.
    blockers: Vec<(Reg, u32)>,
}

impl Neighbours {
    fn of<'a>(&'a self, graph: &'a Graph, cell: Cell) -> impl Iterator<Item = Cell> + 'a {
        graph.row(cell).iter().chain(self.younger.get(cell.index())).copied()
    }

    /// Cost over benefit, in fixed point.
    fn worth(&self, graph: &Graph, node: usize) -> u64 {
        let node = &graph.nodes[node];
        let constraints =
            node.cells().map(|cell| graph.row(cell).len() + self.younger.get(cell.index()).len());
        (u64::from(node.cost) << 20) / (1 + constraints.sum::<usize>() as u64)
    }
}

impl<M: Mask> Solver<M> {
    pub(super) fn choose_victims(&mut self, graph: &Graph, failed: &[usize]) {
        let cells = (0..graph.cells.len() as u32).map(Cell);
        let constraints =
            cells.flat_map(|cell| graph.row(cell).iter().map(move |older| (older.index(), cell)));
        self.neighbours.younger.group(graph.cells.len(), constraints);
        for &node in failed {
            if self.place_if_free(graph, node) {
                continue;
            }
            let Some((base, victims)) = self.cheapest_victims(graph, node) else { continue };
            victims.iter().for_each(|&victim| self.place(&graph.nodes[victim], None));
            self.place(&graph.nodes[node], Some(base));
            victims.iter().for_each(|&victim| _ = self.place_if_free(graph, victim));
        }
    }

    fn place_if_free(&mut self, graph: &Graph, node: usize) -> bool {
        let mut candidates = self.affinity[node];
        for (offset, cell) in graph.nodes[node].cells().enumerate() {
            let taken = self.neighbours.of(graph, cell).map(|other| self.taken[other.index()]);
            candidates &= !(taken.fold(M::default(), M::bitor) >> offset);
        }
        self.place(&graph.nodes[node], candidates.lowest());
        !candidates.is_none()
    }

    /// The register whose blockers are worth least, and those, if they are worth less than `node`.
    /// Fixed and coalesced nodes stay.
    fn cheapest_victims(
        &mut self,
        graph: &Graph,
        node: usize,
    ) -> Option<(Reg, SmallVec<[usize; 8]>)> {
        let mut blockers = std::mem::take(&mut self.neighbours.blockers);
        blockers.clear();
        let mut open = self.affinity[node];
        for (offset, cell) in graph.nodes[node].cells().enumerate() {
            for other in self.neighbours.of(graph, cell) {
                let forbidden = self.taken[other.index()] >> offset;
                if self.solution.home(other).firm
                    || graph.nodes[graph.node_of(other)].fixed.is_some()
                {
                    open &= !forbidden;
                }
                blockers.extend(
                    (forbidden & open).lowest().map(|base| (base, graph.node_of(other) as u32)),
                );
            }
        }
        blockers.retain(|&(base, _)| open.has(base));
        blockers.sort_unstable();
        blockers.dedup();
        let worth = |victims: &[(Reg, u32)]| -> u64 {
            victims.iter().map(|&(_, victim)| self.neighbours.worth(graph, victim as usize)).sum()
        };
        let cheapest = blockers.chunk_by(|a, b| a.0 == b.0).min_by_key(|victims| worth(victims));
        let chosen = cheapest
            .filter(|victims| worth(victims) < self.neighbours.worth(graph, node))
            .map(|victims| {
                (victims[0].0, victims.iter().map(|&(_, victim)| victim as usize).collect())
            });
        self.neighbours.blockers = blockers;
        chosen
    }
}
