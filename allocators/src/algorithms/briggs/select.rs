//! Gives registers to the groups, last removed first.
//!
//! After: no group that is not precoloured shares a register with a neighbour. A group that finds
//! none is a failure, and only a significant one can be.
//!
//! Among the free registers it follows Briggs in preferring one that makes a move vanish after all,
//! now or when its other end is coloured. Conservative coalescing refuses many moves that turn out
//! harmless, and this recovers them at no risk.

use log::trace;
use smallvec::SmallVec;

use super::graph::InterferenceGraph;
use super::groups::{CoalescedNodes, GroupState};
use crate::shared::coalesce::register_at;
use crate::shared::lists::Lists;
use crate::shared::vreg::VReg;
use crate::{Reg, RegSet};

pub(super) struct Colouring {
    /// By vreg.
    registers: Vec<Option<Reg>>,
    /// The groups that found no register.
    pub failures: Vec<usize>,
}

impl Colouring {
    pub fn register(&self, vreg: VReg) -> Option<Reg> {
        self.registers[vreg.index()]
    }
}

/// The other end of a move that was not coalesced.
#[derive(Clone, Copy)]
struct MovePartner {
    group: usize,
    /// How far after this group it has to start for the move to vanish.
    distance: isize,
    weight: u64,
}

struct Selector<'a> {
    graph: &'a InterferenceGraph,
    groups: &'a CoalescedNodes,
    /// By group, heaviest first.
    partners: Lists<MovePartner>,
    /// By group.
    bases: Vec<Option<Reg>>,
    /// By group: the bases of its class that no coloured neighbour blocks.
    free: Vec<RegSet>,
    /// By group: where it would match a coloured group, through one move or several.
    hints: Vec<Option<Reg>>,
    /// By vreg.
    registers: Vec<Option<Reg>>,
}

pub(super) fn select(
    graph: &InterferenceGraph,
    groups: &CoalescedNodes,
    stack: &[usize],
) -> Colouring {
    let ends = graph.moves.iter().flat_map(|copy| {
        let [a, b] = copy.ends.map(|end| groups.of(end));
        [(a, b), (b, a)].map(|(own, other)| {
            let distance = own.offset - other.offset;
            (own.group, MovePartner { group: other.group, distance, weight: copy.weight })
        })
    });
    let mut partners = Lists::default();
    partners.group(groups.count(), ends.filter(|(group, partner)| *group != partner.group));
    let mut selector = Selector {
        graph,
        groups,
        partners,
        bases: vec![None; groups.count()],
        free: (0..groups.count()).map(|group| groups[group].class.bases()).collect(),
        hints: vec![None; groups.count()],
        registers: vec![None; graph.node_of.len()],
    };
    for group in graph.nodes.iter().filter_map(|node| groups.led_by(VReg(node.vregs.start))) {
        if let GroupState::Precoloured(base) = groups[group].state {
            selector.colour(group, base);
        }
    }
    let mut failures = Vec::new();
    for &group in stack.iter().rev() {
        match selector.choose(group) {
            Some((base, reason)) => {
                trace!("{:?} gets base {base}: {reason}", groups.words(graph, group));
                selector.colour(group, base);
            }
            None => {
                debug_assert!(
                    groups[group].is_significant(),
                    "the ⟨p, q⟩ test promised a register"
                );
                trace!(
                    "{:?} gets no register: its neighbours block them all",
                    groups.words(graph, group)
                );
                selector.hints[group] = None;
                failures.push(group);
            }
        }
    }
    Colouring { registers: selector.registers, failures }
}

impl Selector<'_> {
    fn colour(&mut self, group: usize, base: Reg) {
        self.bases[group] = Some(base);
        for (vreg, offset) in self.groups.vregs(group) {
            let register = register_at(base, offset);
            self.registers[vreg.index()] = Some(register);
            for &neighbour in self.graph.neighbours.get(vreg.index()) {
                let other = self.groups.of(neighbour);
                if let Some(blocked) = register.shifted(-other.offset) {
                    self.free[other.group].remove(blocked);
                }
            }
        }
        self.hints[group] = Some(base);
        let mut pending: SmallVec<[(usize, Reg); 8]> = [(group, base)].into_iter().collect();
        while let Some((group, base)) = pending.pop() {
            for partner in self.partners.get(group) {
                if self.hints[partner.group].is_none()
                    && let Some(hint) = base.shifted(partner.distance)
                    && self.groups[partner.group].class.bases().contains(hint)
                {
                    self.hints[partner.group] = Some(hint);
                    pending.push((partner.group, hint));
                }
            }
        }
    }

    /// A base for `group`, and the reason for it.
    fn choose(&self, group: usize) -> Option<(Reg, &'static str)> {
        let mut candidates = self.free[group];
        let partners = self.partners.get(group);
        let matching =
            |partner: &MovePartner| self.bases[partner.group]?.shifted(-partner.distance);
        let saved = |&base: &Reg| -> u64 {
            partners.iter().filter(|p| matching(p) == Some(base)).map(|p| p.weight).sum()
        };
        let matches: RegSet = partners.iter().filter_map(matching).collect();
        if let Some(base) = (matches & candidates).iter().max_by_key(saved) {
            return Some((base, "the other end of a move is there"));
        }
        if let Some(base) = self.hints[group].filter(|&hint| candidates.contains(hint)) {
            return Some((base, "a chain of moves leads there"));
        }
        for partner in partners.iter().filter(|partner| self.bases[partner.group].is_none()) {
            candidates =
                candidates.preferring(self.free[partner.group].lowered_by(partner.distance));
        }
        candidates = candidates.preferring(!self.hoped_for(group));
        Some((candidates.first()?, "the lowest that suits its moves and its neighbours' hints"))
    }

    /// The bases at which a group would collide with a neighbour that followed its hint.
    fn hoped_for(&self, group: usize) -> RegSet {
        let register = |vreg| {
            let own = self.groups.of(vreg);
            self.hints[own.group].map(|hint| register_at(hint, own.offset))
        };
        self.groups.vregs(group).fold(RegSet::EMPTY, |blocked, (vreg, offset)| {
            let neighbours = self.graph.neighbours.get(vreg.index()).iter();
            let taken: RegSet = neighbours.filter_map(|&other| register(other)).collect();
            blocked | taken.lowered_by(offset)
        })
    }
}
