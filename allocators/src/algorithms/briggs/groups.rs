//! Nodes as coalescing has joined them.
//!
//! The graph's edges are between vregs and never change. A group's edges are derived from them when
//! they are needed, so a merge only has to renumber the vregs. Every offset is zero or more: a group's
//! base is its lowest register.

use std::ops::{Index, IndexMut};

use smallvec::SmallVec;

use super::class::{Class, Conflicts};
use super::graph::InterferenceGraph;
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
    /// The moves that have an end in it, and perhaps some that have both.
    pub moves: SmallVec<[usize; 2]>,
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

pub(super) type Neighbours = Vec<(usize, Conflicts)>;

/// Each group has the number of one of its nodes.
pub(super) struct CoalescedNodes {
    /// The members are vregs.
    groups: Groups<CoalescedNode>,
    /// By group. All are empty between calls.
    scratch: Vec<Conflicts>,
}

impl CoalescedNodes {
    /// A group for each node, with no degrees yet.
    pub fn new(graph: &InterferenceGraph) -> Self {
        let mut groups = Groups::default();
        groups.reset(graph.node_of.len());
        for node in &graph.nodes {
            let group = groups.add_group(CoalescedNode {
                moves: SmallVec::new(),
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
            copy.ends.iter().for_each(|end| groups[graph.node_of[end.index()]].moves.push(number));
        }
        Self { scratch: vec![Conflicts::default(); groups.count()], groups }
    }

    pub fn count(&self) -> usize {
        self.groups.count()
    }

    #[inline]
    pub fn of(&self, vreg: VReg) -> Membership {
        self.groups.of(vreg.index()).expect("every vreg is in a group")
    }

    /// The vregs of a group, each with its offset.
    pub fn vregs(&self, group: usize) -> impl Iterator<Item = (VReg, isize)> + Clone {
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

    /// The other groups in the graph that interfere with `group`.
    pub fn neighbours(&mut self, graph: &InterferenceGraph, group: usize) -> Neighbours {
        let (mut found, mut scratch) = (Neighbours::new(), std::mem::take(&mut self.scratch));
        for (vreg, offset) in self.vregs(group) {
            for other in graph.neighbours.get(vreg.index()).iter().map(|&other| self.of(other)) {
                let conflicts = &mut scratch[other.group];
                if conflicts.is_empty() {
                    found.push((other.group, Conflicts::default()));
                }
                *conflicts = conflicts.union(Conflicts::between(offset, other.offset));
            }
        }
        found.retain_mut(|(other, conflicts)| {
            *conflicts = std::mem::take(&mut scratch[*other]);
            *other != group && self[*other].state == GroupState::InGraph
        });
        self.scratch = scratch;
        found
    }

    /// Makes two groups the first of them, each at the offset that is given with it.
    pub fn merge(&mut self, [kept, absorbed]: [Membership; 2], class: Class) {
        debug_assert_eq!(kept.offset.min(absorbed.offset), 0, "the base is the lowest register");
        self.groups.shift(kept.group, kept.offset);
        self.groups.merge(kept.group, absorbed.group, absorbed.offset);
        self[absorbed.group].state = GroupState::Removed;
        let other = self[absorbed.group].clone();
        let group = &mut self[kept.group];
        group.moves.extend(other.moves);
        group.span = (group.span + kept.offset).max(other.span + absorbed.offset);
        group.class = class;
        group.spill_cost += other.spill_cost;
        group.can_spill |= other.can_spill;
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
