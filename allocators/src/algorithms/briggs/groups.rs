//! Nodes as coalescing has joined them.

use std::ops::{Index, IndexMut};

use smallvec::{SmallVec, smallvec};

use super::class::{Class, Conflicts};
use super::graph::InterferenceGraph;
use crate::Reg;
use crate::shared::vreg::VReg;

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
pub(super) struct Group {
    pub nodes: SmallVec<[usize; 2]>,
    /// The moves that have an end in it, and perhaps some that have both.
    pub moves: SmallVec<[usize; 2]>,
    pub span: usize,
    pub class: Class,
    pub state: GroupState,
    /// The most bases that its neighbours in the graph can block.
    pub degree: u32,
    pub spill_cost: u64,
    pub can_spill: bool,
}

impl Group {
    /// Whether it fails the ⟨p, q⟩ test.
    pub fn is_significant(&self) -> bool {
        self.degree >= self.class.size()
    }
}

/// Where a vreg is.
#[derive(Clone, Copy, Debug)]
pub(super) struct Seat {
    pub group: usize,
    pub offset: usize,
}

pub(super) type Neighbours = Vec<(usize, Conflicts)>;

/// Each group has the number of one of its nodes.
pub(super) struct Groups {
    groups: Vec<Group>,
    /// By vreg.
    seats: Vec<Seat>,
    /// By group. All are empty between calls.
    scratch: Vec<Conflicts>,
}

impl Groups {
    /// A group for each node, with no degrees yet.
    pub fn new(graph: &InterferenceGraph) -> Self {
        let (mut groups, mut seats) = (Vec::new(), Vec::new());
        for (group, node) in graph.nodes.iter().enumerate() {
            seats.extend((0..node.vregs.len()).map(|offset| Seat { group, offset }));
            groups.push(Group {
                nodes: smallvec![group],
                moves: SmallVec::new(),
                span: node.vregs.len(),
                class: node.class,
                state: GroupState::InGraph,
                degree: 0,
                spill_cost: node.spill_cost,
                can_spill: !node.cuts.is_empty(),
            });
        }
        for (number, copy) in graph.moves.iter().enumerate() {
            copy.ends.iter().for_each(|end| groups[seats[end.index()].group].moves.push(number));
        }
        Self { scratch: vec![Conflicts::default(); groups.len()], groups, seats }
    }

    pub fn count(&self) -> usize {
        self.groups.len()
    }

    pub fn seat(&self, vreg: VReg) -> Seat {
        self.seats[vreg.index()]
    }

    /// The vregs of a group, each with its offset.
    pub fn vregs(
        &self,
        graph: &InterferenceGraph,
        group: usize,
    ) -> impl Iterator<Item = (VReg, usize)> {
        let vregs = self[group].nodes.iter().flat_map(|&node| graph.nodes[node].vregs.clone());
        vregs.map(|vreg| (VReg(vreg), self.seat(VReg(vreg)).offset))
    }

    /// The other groups in the graph that interfere with `group`.
    pub fn neighbours(&mut self, graph: &InterferenceGraph, group: usize) -> Neighbours {
        let (mut found, mut scratch) = (Neighbours::new(), std::mem::take(&mut self.scratch));
        for (vreg, offset) in self.vregs(graph, group) {
            for other in graph.neighbours.get(vreg.index()).iter().map(|&other| self.seat(other)) {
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
    pub fn merge(&mut self, graph: &InterferenceGraph, parts: [Seat; 2], class: Class) {
        let [kept, absorbed] = parts;
        for part in parts {
            for vreg in
                self.groups[part.group].nodes.iter().flat_map(|&n| graph.nodes[n].vregs.clone())
            {
                let seat = &mut self.seats[vreg as usize];
                *seat = Seat { group: kept.group, offset: seat.offset + part.offset };
            }
        }
        self[absorbed.group].state = GroupState::Removed;
        let other = self[absorbed.group].clone();
        let group = &mut self[kept.group];
        group.nodes.extend(other.nodes);
        group.moves.extend(other.moves);
        group.span = (group.span + kept.offset).max(other.span + absorbed.offset);
        group.class = class;
        group.spill_cost += other.spill_cost;
        group.can_spill |= other.can_spill;
    }
}

impl Index<usize> for Groups {
    type Output = Group;

    fn index(&self, group: usize) -> &Group {
        &self.groups[group]
    }
}

impl IndexMut<usize> for Groups {
    fn index_mut(&mut self, group: usize) -> &mut Group {
        &mut self.groups[group]
    }
}
