//! Gives registers to the groups, last removed first, with Briggs's bias and limited lookahead.

use smallvec::SmallVec;

use super::graph::InterferenceGraph;
use super::groups::{GroupState, Groups};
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
    groups: &'a Groups,
    /// By group, heaviest first.
    partners: Lists<MovePartner>,
    /// By group.
    bases: Vec<Option<Reg>>,
    /// By group: where it would match a coloured group, through one move or several.
    hints: Vec<Option<Reg>>,
    /// By vreg.
    registers: Vec<Option<Reg>>,
}

pub(super) fn select(graph: &InterferenceGraph, groups: &Groups, stack: &[usize]) -> Colouring {
    let ends = graph.moves.iter().flat_map(|copy| {
        let [a, b] = copy.ends.map(|end| groups.seat(end));
        [(a, b), (b, a)].map(|(own, other)| {
            let distance = own.offset as isize - other.offset as isize;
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
        hints: vec![None; groups.count()],
        registers: vec![None; graph.node_of.len()],
    };
    for group in 0..groups.count() {
        if let GroupState::Precoloured(base) = groups[group].state {
            selector.colour(group, base);
        }
    }
    let mut failures = Vec::new();
    for &group in stack.iter().rev() {
        match selector.choose(group) {
            Some(base) => selector.colour(group, base),
            None => {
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
        for (vreg, offset) in self.groups.vregs(self.graph, group) {
            self.registers[vreg.index()] = Some(base.plus(offset));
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

    fn choose(&self, group: usize) -> Option<Reg> {
        let mut candidates = self.free_bases(group);
        let partners = self.partners.get(group);
        let matching =
            |partner: &MovePartner| self.bases[partner.group]?.shifted(-partner.distance);
        let saved = |&base: &Reg| -> u64 {
            partners.iter().filter(|p| matching(p) == Some(base)).map(|p| p.weight).sum()
        };
        let biased: RegSet = partners.iter().filter_map(matching).collect();
        let best = (biased & candidates).iter().max_by_key(saved);
        if let Some(base) = best.or(self.hints[group].filter(|&hint| candidates.contains(hint))) {
            return Some(base);
        }
        let mut narrow = |better: RegSet| {
            if !(candidates & better).is_empty() {
                candidates &= better;
            }
        };
        for partner in partners.iter().filter(|partner| self.bases[partner.group].is_none()) {
            narrow(self.free_bases(partner.group).lowered_by(partner.distance));
        }
        narrow(!self.blocked(group, |vreg| {
            let seat = self.groups.seat(vreg);
            self.hints[seat.group].map(|hint| hint.plus(seat.offset))
        }));
        candidates.first()
    }

    fn free_bases(&self, group: usize) -> RegSet {
        self.groups[group].class.bases() - self.blocked(group, |vreg| self.registers[vreg.index()])
    }

    /// The bases at which a group would collide with a neighbour that is in its `register`.
    fn blocked(&self, group: usize, register: impl Fn(VReg) -> Option<Reg>) -> RegSet {
        self.groups.vregs(self.graph, group).fold(RegSet::EMPTY, |blocked, (vreg, offset)| {
            let neighbours = self.graph.neighbours.get(vreg.index()).iter();
            blocked | neighbours.filter_map(|&other| register(other)).collect::<RegSet>() >> offset
        })
    }
}
