//! Decides which nodes go without a register, by cost against benefit.
//!
//! A node's cost is its loop-weighted accesses, and the benefit of giving it up is the number of
//! constraints that go with it. A node that found no register takes one from its neighbours if
//! together they are the cheaper victims. All failures are settled in one round, on the same graph.

use smallvec::SmallVec;

use super::graph::Graph;
use super::mask::Mask;
use super::solve::Solver;
use crate::Reg;

impl<M: Mask> Solver<M> {
    /// Where the graph `is_crowded`, with more live words than registers, victims are spilled.
    /// Otherwise they are split, at a price that grows with their span, so that a node only
    /// displaces shorter ones.
    pub(super) fn choose_victims(&mut self, graph: &Graph, failed: &[usize], is_crowded: bool) {
        for &node in failed {
            let longest = if is_crowded { u32::MAX } else { graph.nodes[node].span };
            let Some((base, victims)) = self.cheapest_victims(graph, node, longest) else {
                continue;
            };
            victims.iter().for_each(|&victim| self.place(&graph.nodes[victim], None));
            self.place(&graph.nodes[node], Some(base));
            for &victim in victims.iter().filter(|_| !is_crowded) {
                self.place(&graph.nodes[victim], self.still_free(graph, victim).lowest());
            }
        }
    }

    /// The candidates of a node, whatever has been taken back since its neighbours were placed.
    fn still_free(&self, graph: &Graph, node: usize) -> M {
        let mut candidates = self.affinity[node];
        for (offset, cell) in graph.nodes[node].cells().enumerate() {
            let taken = graph.neighbours(cell).map(|other| self.taken[other.index()]);
            candidates &= !(taken.fold(M::default(), M::bitor) >> offset);
        }
        candidates
    }

    /// The register whose blockers are worth least, and those, if they are worth less than `node`.
    /// Nodes that are fixed, coalesced or over the `longest` span stay.
    fn cheapest_victims(
        &self,
        graph: &Graph,
        node: usize,
        longest: u32,
    ) -> Option<(Reg, SmallVec<[usize; 8]>)> {
        let (mut blockers, mut open, mut free) =
            (Vec::new(), self.affinity[node], self.affinity[node]);
        for (offset, cell) in graph.nodes[node].cells().enumerate() {
            for other in graph.neighbours(cell) {
                let (forbidden, blocker) =
                    (self.taken[other.index()] >> offset, graph.node_of(other));
                let stays =
                    graph.nodes[blocker].fixed.is_some() || graph.nodes[blocker].span > longest;
                if stays || self.solution.home(other).firm {
                    open &= !forbidden;
                }
                free &= !forbidden;
                blockers.extend((forbidden & open).lowest().map(|base| (base, blocker)));
            }
        }
        if let Some(base) = free.lowest() {
            return Some((base, SmallVec::new()));
        }
        blockers.retain(|&(base, _)| open.has(base));
        blockers.sort_unstable();
        blockers.dedup();
        let total = |victims: &[(Reg, usize)]| {
            victims.iter().map(|victim| worth(graph, victim.1)).sum::<u64>()
        };
        let cheapest = blockers.chunk_by(|a, b| a.0 == b.0).min_by_key(|victims| total(victims))?;
        (total(cheapest) < worth(graph, node))
            .then(|| (cheapest[0].0, cheapest.iter().map(|victim| victim.1).collect()))
    }
}

/// Cost over benefit, in fixed point. A node has a constraint with each cell that was live when it
/// began, and about one with each node that begins in its span.
fn worth(graph: &Graph, node: usize) -> u64 {
    let node = &graph.nodes[node];
    let constraints = 1 + graph.row(node.first).len() as u64 + u64::from(node.span);
    (u64::from(node.cost) << 20) / (constraints * u64::from(node.width))
}
