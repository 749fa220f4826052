//! Decides which nodes go without a register, by cost against benefit.
//!
//! Before: a solution that leaves some nodes unplaced. After: one that meets the same constraints,
//! and may leave cheaper nodes unplaced instead.
//!
//! A node's cost is its loop-weighted accesses, and the benefit of giving it up is the constraints
//! that go with it, which grow with its area. Their ratio is its *spill weight*. A word that is
//! written, and read once 99 ticks later, weighs 2/100. One that a loop writes and reads within 3
//! ticks weighs 16/4, and should have the first one's register.
//!
//! A node that found no register evicts its neighbours from one if together they weigh less. A victim
//! may move to a free register but evicts nobody, so one pass over the failures ends it.

use log::trace;
use smallvec::SmallVec;

use super::graph::{ConstraintGraph, Node, Segment, Tick};
use super::mask::RegMask;
use super::solve::Solver;
use crate::Reg;
use crate::shared::lists::Lists;

type Victims = SmallVec<[usize; 8]>;

/// By register: the segments in which nodes had it before any eviction, in order. It only suggests
/// victims, so it is not kept up to date: the timeline has the last word.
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
                trace!(
                    "{} evicts nothing: all that is in its way is worth keeping",
                    graph.name_of(node)
                );
                continue;
            };
            for victim in victims.iter().map(|&victim| &graph.nodes[victim]) {
                trace!(
                    "{} evicts {} for {base}: spill weight {} against {}",
                    graph.name_of(node),
                    graph.name_of(victim),
                    spill_weight(node),
                    spill_weight(victim)
                );
                self.evict(graph, victim);
            }
            // A clobber, or a node that came in this round, can still be in the way.
            if self.candidates(graph, node).has(base) {
                self.place(graph, node, base);
            } else {
                trace!("{} gets no register: {base} is still taken", graph.name_of(node));
            }
            for victim in victims.iter().map(|&victim| &graph.nodes[victim]) {
                if let Some(base) = self.candidates(graph, victim).lowest() {
                    trace!("{} gets {base}: the lowest that is left", graph.name_of(victim));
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

    /// The register whose blockers weigh least, and those, if they weigh less than `node`.
    fn cheapest_victims(
        &self,
        graph: &ConstraintGraph,
        node: &Node,
        largest: u32,
    ) -> Option<(Reg, Victims)> {
        let (mut best, mut budget) = (None, spill_weight(node));
        let bases = self.allowed.bases(node.width.into(), node.align.into());
        for base in (bases & graph.affinity_mask(node).unwrap_or(bases)).iter() {
            if let Some((total, victims)) = self.blockers(graph, node, base, largest, budget) {
                (best, budget) = (Some((base, victims)), total);
            }
        }
        best
    }

    /// The nodes that keep `node` from `base`, with their weight if that is below `budget`. Nodes
    /// that are fixed or over the `largest` area stay, and so do coalesced ones: their weight leaves
    /// out the copies that would come back.
    fn blockers(
        &self,
        graph: &ConstraintGraph,
        node: &Node,
        base: Reg,
        largest: u32,
        budget: u64,
    ) -> Option<(u64, Victims)> {
        let (mut total, mut victims) = (0, Victims::new());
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
                        total =
                            Some(total + spill_weight(blocker)).filter(|&total| total < budget)?;
                        victims.push(assigned.node as usize);
                    }
                }
            }
        }
        Some((total, victims))
    }
}

/// Cost over benefit, in fixed point.
fn spill_weight(node: &Node) -> u64 {
    (u64::from(node.cost) << 20) / (1 + u64::from(node.area))
}
