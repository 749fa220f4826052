//! Coalescing: finds the nodes that should be placed together.
//!
//! Before: the graph, with its affinities. After: groups in which no constraint forbids the biases
//! between the members. So the solver can place a group by testing each member only against what
//! is outside it. Fixed nodes stay out: one would pin a whole group to a register that may be taken.
//!
//! A group grows from one node along its heaviest affinities, each of which fixes the new node's
//! bias against the rest. If a constraint forbids that bias, the node is left to start or join
//! another group. Each node joins at most once, and only then are its affinities queued.
//!
//! Groups are grown one at a time, not merged in pairs, because one [`Timeline`] can then stand for
//! the whole group: testing a node takes one pass over its own life, however large the group is.

use std::collections::BinaryHeap;

use log::trace;

use super::graph::ConstraintGraph;
use super::mask::RegMask;
use super::timeline::Timeline;
use crate::Reg;
use crate::shared::coalesce::Groups;
use crate::shared::lists::Marks;
use crate::shared::vreg::VReg;

/// How far a member can be from its group's first node, in registers, so that each vreg of the
/// group has a bit in a mask: 24 in 64 bits, and 96 for wide values.
const fn reach<M: RegMask>() -> i32 {
    (M::BITS - M::WIDEST_NODE) as i32 / 2
}

/// A node, and the offset at which an affinity wants it in the growing group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Proposal {
    node: u32,
    offset: i32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Coalescer<M> {
    /// The members are nodes, and each follows one to which it has an affinity.
    pub groups: Groups<()>,
    /// The nodes that the growing group has tested. Each gets one try, for its heaviest affinity.
    tested: Marks,
    /// By weight, then the latest node, which follows a chain of phis to its end first.
    queue: BinaryHeap<(u32, Proposal)>,
    /// The offsets that the growing group takes at each tick. It is empty between groups.
    offsets: Timeline<M>,
}

impl<M: RegMask> Coalescer<M> {
    /// Groups the nodes that have affinities and are not fixed.
    pub fn coalesce(&mut self, graph: &ConstraintGraph) {
        self.groups.reset(graph.nodes.len());
        if graph.affinities.items().is_empty() {
            return;
        }
        self.offsets.reset(graph);
        for seed in 0..graph.nodes.len() {
            if !graph.affinities.get(seed).is_empty() && self.is_available(graph, seed) {
                self.grow(graph, seed);
            }
        }
        debug_assert!(self.offsets.is_empty(), "a finished group would constrain the next");
    }

    #[inline]
    fn is_available(&self, graph: &ConstraintGraph, node: usize) -> bool {
        self.groups.of(node).is_none() && graph.nodes[node].fixed.is_none()
    }

    /// Makes the group of `seed`.
    fn grow(&mut self, graph: &ConstraintGraph, seed: usize) {
        let group = self.groups.add_group(());
        self.tested.reset(graph.nodes.len());
        let mut in_timeline = 0;
        let mut next = Some(Proposal { node: seed as u32, offset: 0 });
        while let Some(proposal) = next.take().or_else(|| Some(self.queue.pop()?.1)) {
            let (node, offset) = (proposal.node as usize, proposal.offset);
            if !self.tested.insert(node) {
                continue;
            }
            if node != seed {
                let is_forbidden = self.is_forbidden(graph, proposal);
                trace_proposal(graph, seed, proposal, is_forbidden);
                if is_forbidden {
                    continue;
                }
            }
            self.groups.insert(group, node, offset as isize);
            for affinity in graph.affinities.get(node) {
                let (other, offset) =
                    (graph.node_of(affinity.other), offset + graph.bias(affinity));
                if self.is_available(graph, other) && offset.abs() <= reach::<M>() {
                    self.queue.push((affinity.weight, Proposal { node: other as u32, offset }));
                }
            }
            // The timeline only serves to test proposals, so a member after which there are none stays out.
            if !self.queue.is_empty() {
                bits(graph, proposal).for_each(|(vreg, bit)| self.offsets.occupy(graph, vreg, bit));
                in_timeline += 1;
            }
        }
        for member in self.groups.members(group).take(in_timeline) {
            graph.nodes[member.id].vregs().for_each(|vreg| self.offsets.erase(graph, vreg));
        }
    }

    /// Whether a constraint with a member of the growing group rules `proposal` out.
    fn is_forbidden(&self, graph: &ConstraintGraph, proposal: Proposal) -> bool {
        bits(graph, proposal)
            .any(|(vreg, bit)| !(self.offsets.forbidden(graph, vreg) & bit).is_none())
    }
}

/// The vregs of a proposed node, each with its offset in the group as a bit.
#[inline]
fn bits<M: RegMask>(
    graph: &ConstraintGraph,
    proposal: Proposal,
) -> impl Iterator<Item = (VReg, M)> {
    let first = Reg((reach::<M>() + proposal.offset) as u8);
    let vregs = graph.nodes[proposal.node as usize].vregs().enumerate();
    vregs.map(move |(component, vreg)| (vreg, M::single(first.plus(component))))
}

#[inline]
fn trace_proposal(graph: &ConstraintGraph, seed: usize, proposal: Proposal, is_forbidden: bool) {
    trace!(
        "{} is {} with {} at bias {}{}",
        graph.name(proposal.node as usize),
        if is_forbidden { "not coalesced" } else { "coalesced" },
        graph.name(seed),
        { proposal.offset },
        if is_forbidden { ": it interferes with that group" } else { "" },
    );
}
