//! Coalescing: finds the nodes that should be placed together.
//!
//! A group grows from one node along its heaviest affinities, each of which fixes the newcomer's
//! bias against the rest. A newcomer is turned away if a constraint forbids that bias, and then
//! starts or joins another group.

use std::collections::BinaryHeap;

use super::graph::ConstraintGraph;
use super::timeline::Timeline;
use crate::shared::lists::{Lists, Marks};
use crate::shared::vreg::VReg;

/// How far a member can be from the group's first node, in registers. With a node's width, twice
/// this fits the 64 bits that stand for positions in a group.
const REACH: i32 = 24;

/// A node, and how far its first register is from that of its group's first node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Member {
    pub node: u32,
    pub offset: i32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Groups {
    /// Each member follows one that it has an affinity to.
    pub members: Lists<Member>,
    grouped: Marks,
    /// The group that is growing.
    current: Vec<Member>,
    invited: Marks,
    /// By weight, then the latest node, which follows a chain of phis to its end first.
    queue: BinaryHeap<(u32, Member)>,
    /// The positions that the growing group takes at each tick.
    positions: Timeline<u64>,
}

impl Groups {
    /// Groups the nodes that have affinities and are not fixed.
    pub fn form(&mut self, graph: &ConstraintGraph) {
        self.members.clear();
        self.grouped.reset(graph.nodes.len());
        if graph.affinities.items().is_empty() {
            return;
        }
        self.positions.reset(graph);
        for seed in 0..graph.nodes.len() {
            if !graph.affinities.get(seed).is_empty() && self.is_available(graph, seed) {
                self.grow(graph, seed);
                for member in &self.current {
                    let vregs = graph.nodes[member.node as usize].vregs();
                    vregs.for_each(|vreg| self.positions.vacate(graph, vreg));
                }
                self.members.close_with(self.current.drain(..));
            }
        }
    }

    pub fn contains(&self, node: usize) -> bool {
        self.grouped.contains(node)
    }

    fn is_available(&self, graph: &ConstraintGraph, node: usize) -> bool {
        !self.contains(node) && graph.nodes[node].fixed.is_none()
    }

    fn grow(&mut self, graph: &ConstraintGraph, seed: usize) {
        self.invited.reset(graph.nodes.len());
        self.queue.push((0, Member { node: seed as u32, offset: 0 }));
        while let Some((_, member)) = self.queue.pop() {
            if !self.invited.insert(member.node as usize) || self.collides(graph, member) {
                continue;
            }
            self.admit(graph, member);
            for affinity in graph.affinities.get(member.node as usize) {
                let (node, offset) =
                    (graph.node_of(affinity.other), member.offset + graph.bias(affinity));
                if self.is_available(graph, node) && offset.abs() <= REACH {
                    self.queue.push((affinity.weight, Member { node: node as u32, offset }));
                }
            }
        }
    }

    /// Whether a constraint keeps `newcomer` from standing where it would in the group.
    fn collides(&self, graph: &ConstraintGraph, newcomer: Member) -> bool {
        let collides = |(vreg, position)| self.positions.forbidden(graph, vreg) & position != 0u64;
        !self.current.is_empty() && positions(graph, newcomer).any(collides)
    }

    fn admit(&mut self, graph: &ConstraintGraph, member: Member) {
        self.current.push(member);
        self.grouped.insert(member.node as usize);
        for (vreg, position) in positions(graph, member) {
            self.positions.occupy(graph, vreg, position);
        }
    }
}

/// A member's vregs, each with its position in the group as a bit.
fn positions(graph: &ConstraintGraph, member: Member) -> impl Iterator<Item = (VReg, u64)> {
    let vregs = graph.nodes[member.node as usize].vregs().enumerate();
    vregs.map(move |(component, vreg)| (vreg, 1 << (REACH + member.offset) << component))
}
