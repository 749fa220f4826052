//! Decides which nodes go without a register, by cost against benefit.
//!
//! A node's cost is its loop-weighted accesses, and the benefit of giving it up is the constraints
//! that go with it, which grow with its area. A node that found no register takes one from its
//! neighbours if together they are the cheaper victims. All failures are settled in one round, on
//! the same graph.

use smallvec::SmallVec;

use super::graph::{ConstraintGraph, Node, Segment, Tick};
use super::mask::RegMask;
use super::solve::Solver;
use crate::Reg;
use crate::shared::lists::Lists;

type Victims = SmallVec<[usize; 8]>;

/// By register: the segments in which nodes were first given it, in order.
pub(super) type Assignments = Lists<AssignedSegment>;

#[derive(Clone, Copy, Debug)]
pub(super) struct AssignedSegment {
    start: Tick,
    end: Tick,
    node: u32,
}

impl<M: RegMask> Solver<M> {
    /// Where the graph `is_crowded`, with more live words than registers, victims are spilled.
    /// Otherwise they are split, at a price that grows with their area, so that a node only
    /// displaces smaller ones.
    pub(super) fn choose_victims(
        &mut self,
        graph: &ConstraintGraph,
        failed: &[usize],
        is_crowded: bool,
    ) {
        self.list_assignments(graph);
        for node in failed.iter().map(|&node| &graph.nodes[node]) {
            let largest = if is_crowded { u32::MAX } else { node.area };
            let Some((base, victims)) = self.cheapest_victims(graph, node, largest) else {
                continue;
            };
            victims.iter().for_each(|&victim| self.remove(graph, &graph.nodes[victim]));
            // A clobber, or a node that came in this round, can still be in the way.
            if self.candidates(graph, node).has(base) {
                self.place(graph, node, base);
            }
            for victim in victims.iter().map(|&victim| &graph.nodes[victim]) {
                if let Some(base) = self.candidates(graph, victim).lowest() {
                    self.place(graph, victim, base);
                }
            }
        }
    }

    fn list_assignments(&mut self, graph: &ConstraintGraph) {
        let assigned = graph.segments.iter().filter_map(|&Segment { vreg, start, end, .. }| {
            let node = graph.node_of(vreg) as u32;
            Some((self.solution.register(vreg)?.index(), AssignedSegment { start, end, node }))
        });
        self.assignments.group(Reg::LIMIT, assigned);
    }

    /// The register whose blockers are worth least, and those, if they are worth less than `node`.
    fn cheapest_victims(
        &self,
        graph: &ConstraintGraph,
        node: &Node,
        largest: u32,
    ) -> Option<(Reg, Victims)> {
        let (mut best, mut budget) = (None, worth(node));
        for base in self.allowed.bases(node.width.into(), node.align.into()).iter() {
            if let Some((price, victims)) = self.blockers(graph, node, base, largest, budget) {
                (best, budget) = (Some((base, victims)), price);
            }
        }
        best
    }

    /// The nodes that keep `node` from `base`, with their worth if that is below `budget`. Nodes
    /// that are fixed, coalesced or over the `largest` area stay.
    fn blockers(
        &self,
        graph: &ConstraintGraph,
        node: &Node,
        base: Reg,
        largest: u32,
        budget: u64,
    ) -> Option<(u64, Victims)> {
        let (mut price, mut victims) = (0, Victims::new());
        for (offset, vreg) in node.vregs().enumerate() {
            let assignments = self.assignments.get(base.index() + offset);
            for segment in graph.segments(vreg) {
                let later =
                    &assignments[assignments.partition_point(|it| it.end <= segment.start)..];
                for assigned in later.iter().take_while(|it| it.start < segment.end) {
                    let blocker = &graph.nodes[assigned.node as usize];
                    let home = self.solution.home(blocker.first);
                    if blocker.fixed.is_some() || blocker.area > largest || home.firm {
                        return None;
                    }
                    if home.register.is_some() && !victims.contains(&(assigned.node as usize)) {
                        price = Some(price + worth(blocker)).filter(|&price| price < budget)?;
                        victims.push(assigned.node as usize);
                    }
                }
            }
        }
        Some((price, victims))
    }
}

/// Cost over benefit, in fixed point.
fn worth(node: &Node) -> u64 {
    (u64::from(node.cost) << 20) / (1 + u64::from(node.area))
}
