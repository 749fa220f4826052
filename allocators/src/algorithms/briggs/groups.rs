//! Nodes as coalescing has joined them.
//!
//! A merge moves the vregs, edges and moves of the smaller group, so a large one grows at the cost of
//! what it gains. Every offset is zero or more: a group's base is its lowest register.

use std::ops::{Index, IndexMut};

use super::class::{Class, Conflicts};
use super::edges::Edges;
use super::graph::InterferenceGraph;
use super::moves::OpenMoves;
use super::work;
use crate::shared::coalesce::{Groups, Membership};
use crate::shared::vreg::VReg;
use crate::{Reg, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum GroupState {
    InGraph,
    /// It has this first register, which its neighbours' classes already avoid.
    Precoloured(Reg),
    /// It is on the stack, or has become part of another group.
    Removed,
}

/// Nodes at fixed offsets from each other, which are coloured or spilled as one.
#[derive(Clone, Debug)]
pub(super) struct CoalescedNode {
    /// One of its vregs, which stands for it in the queues whichever group a merge keeps.
    pub leader: VReg,
    pub moves: OpenMoves,
    /// How many registers it spans.
    pub span: isize,
    pub class: Class,
    pub state: GroupState,
    /// The most bases that its neighbours in the graph can block.
    pub degree: u32,
    pub spill_cost: u64,
    pub can_spill: bool,
}

impl CoalescedNode {
    /// Whether it fails the ⟨p, q⟩ test.
    pub fn is_significant(&self) -> bool {
        self.degree >= self.class.size()
    }
}

/// Each group has the number of one of its nodes.
pub(super) struct CoalescedNodes {
    /// The members are vregs.
    groups: Groups<CoalescedNode>,
    pub edges: Edges,
}

impl CoalescedNodes {
    /// A group for each node.
    pub fn new(graph: &InterferenceGraph) -> Self {
        let mut groups = Groups::default();
        groups.reset(graph.node_of.len());
        for node in &graph.nodes {
            let group = groups.add_group(CoalescedNode {
                leader: VReg(node.vregs.start),
                moves: OpenMoves::default(),
                span: node.vregs.len() as isize,
                class: node.class,
                state: GroupState::InGraph,
                degree: 0,
                spill_cost: node.spill_cost,
                can_spill: !node.cuts.is_empty(),
            });
            for (vreg, offset) in node.vregs.clone().zip(0..) {
                groups.insert(group, vreg as usize, offset);
            }
        }
        for (number, copy) in graph.moves.iter().enumerate() {
            for end in copy.ends {
                groups[graph.node_of[end.index()]].moves.add(number, copy.weight);
            }
        }
        let mut scratch = vec![Conflicts::default(); graph.nodes.len()];
        let lists = (0..graph.nodes.len()).map(|node| graph.conflicts(node, &mut scratch));
        let mut nodes = Self { groups, edges: Edges::new(lists) };
        for group in 0..nodes.count() {
            let blocked = |(other, conflicts)| nodes.blocked(group, other, conflicts);
            nodes[group].degree = nodes.edges.of(group).map(blocked).sum();
            nodes.publish(group);
        }
        nodes
    }

    pub fn count(&self) -> usize {
        self.groups.count()
    }

    #[inline]
    pub fn of(&self, vreg: VReg) -> Membership {
        work::count(1);
        self.groups.of(vreg.index()).expect("every vreg is in a group")
    }

    /// The group that has `leader`, unless a merge has given it another.
    pub fn led_by(&self, leader: VReg) -> Option<usize> {
        Some(self.of(leader).group).filter(|&group| self[group].leader == leader)
    }

    /// The vregs of a group, each with its offset.
    pub fn vregs(&self, group: usize) -> impl Iterator<Item = (VReg, isize)> + Clone {
        work::count(self.groups.size(group));
        self.groups.members(group).map(|member| (VReg(member.id as u32), member.offset))
    }

    /// The words of a group, for the log.
    pub fn words(&self, graph: &InterferenceGraph, group: usize) -> Vec<Word> {
        let words = self.vregs(group).map(|(vreg, _)| graph.words[vreg.index()]);
        let mut words: Vec<_> = words.filter(|word| word.is_defined()).collect();
        words.sort_unstable();
        words.dedup();
        words
    }

    /// How much of `group` a merge would have to move.
    pub fn bulk(&self, group: usize) -> usize {
        self.groups.size(group) + self.edges.of(group).len() + self[group].moves.count()
    }

    /// The most bases of `group` that `other` can block.
    pub fn blocked(&self, group: usize, other: usize, conflicts: Conflicts) -> u32 {
        self[group].class.alignment().blocked_by(self[other].class.alignment(), conflicts)
    }

    /// Must follow a change to the degree or class of `group`, before the next conservative test.
    /// Returns whether it was significant until then.
    pub fn publish(&mut self, group: usize) -> bool {
        let node = &self.groups[group];
        self.edges.publish(group, node.is_significant().then_some(&node.class))
    }

    /// Makes two groups the first of them, each at the offset that is given with it. Returns the
    /// neighbours whose degrees may have changed, which are yet to be published.
    pub fn merge(&mut self, [kept, absorbed]: [Membership; 2], class: Class) -> Vec<usize> {
        debug_assert_eq!(kept.offset.min(absorbed.offset), 0, "the base is the lowest register");
        let mut edges = Vec::new();
        self.take_edges(absorbed, &mut edges);
        // A group's span and alignment only grow, so this is rare.
        if kept.offset != 0 || class.alignment() != self[kept.group].class.alignment() {
            self.take_edges(kept, &mut edges);
            work::count(self.groups.size(kept.group));
            self.groups.shift(kept.group, kept.offset);
        }
        work::count(self.groups.size(absorbed.group));
        self.groups.merge(kept.group, absorbed.group, absorbed.offset);
        self[absorbed.group].state = GroupState::Removed;
        let moves = std::mem::take(&mut self[absorbed.group].moves);
        let CoalescedNode { span, spill_cost, can_spill, .. } = self[absorbed.group];
        let group = &mut self[kept.group];
        group.moves.append(moves);
        group.span = (group.span + kept.offset).max(span + absorbed.offset);
        group.class = class;
        group.spill_cost += spill_cost;
        group.can_spill |= can_spill;
        edges.retain(|&(other, _)| other != kept.group);
        for &(other, conflicts) in &edges {
            self.add_conflicts(kept.group, other, conflicts);
        }
        self.publish(kept.group);
        edges.into_iter().map(|(other, _)| other).collect()
    }

    /// Moves the edges of `part` to `taken`, measured from the start of the merged group.
    fn take_edges(&mut self, part: Membership, taken: &mut Vec<(usize, Conflicts)>) {
        self[part.group].degree = 0;
        for (other, conflicts) in self.edges.isolate(part.group) {
            self[other].degree -= self.blocked(other, part.group, conflicts.reversed());
            taken.push((other, conflicts.shifted(part.offset)));
        }
    }

    fn add_conflicts(&mut self, group: usize, other: usize, conflicts: Conflicts) {
        let old = self.edges.between(group, other);
        let new = old.union(conflicts);
        self.edges.set(group, other, new);
        self[group].degree += self.blocked(group, other, new) - self.blocked(group, other, old);
        self[other].degree +=
            self.blocked(other, group, new.reversed()) - self.blocked(other, group, old.reversed());
    }
}

impl Index<usize> for CoalescedNodes {
    type Output = CoalescedNode;

    fn index(&self, group: usize) -> &CoalescedNode {
        &self.groups[group]
    }
}

impl IndexMut<usize> for CoalescedNodes {
    fn index_mut(&mut self, group: usize) -> &mut CoalescedNode {
        &mut self.groups[group]
    }
}
