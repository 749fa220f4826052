//! Conservative coalescing: joins the ends of a move only if the graph stays as easy to simplify.
//!
//! As in George and Appel's paper, George's test is for a node and a register, and Briggs's for two
//! nodes. George's would also let a node that is later spilled take others with it.
//!
//! These tests are what sets this allocator's coalescing apart: the others merge whatever does not
//! interfere, and split later. Briggs's is safe because simplify will remove every neighbour that is
//! not significant. If the rest cannot block all the merged group's bases, it can then be removed too.

use std::fmt;

use log::trace;

use super::class::{Class, Conflicts, MAX_SPAN};
use super::groups::{GroupState, Neighbours};
use super::simplify::{MoveState, Simplifier};
use crate::Reg;
use crate::shared::coalesce::{Membership, register_at};

/// A neighbour of two groups that might be merged, and its conflicts with each of them.
type JointNeighbour = (usize, [Conflicts; 2]);

enum Attempt {
    Coalesced,
    /// It never can be, for this reason.
    Impossible(&'static str),
    /// See [`MoveState::Waiting`].
    Unsafe(u32),
}

impl fmt::Display for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Attempt::Coalesced => f.write_str("is coalesced"),
            Attempt::Impossible(reason) => write!(f, "is not coalesced: {reason}"),
            Attempt::Unsafe(excess) => write!(f, "waits: the conservative test fails by {excess}"),
        }
    }
}

impl Simplifier<'_> {
    pub fn try_to_coalesce(&mut self, copy: usize) {
        let [a, b] = self.graph.moves[copy].ends.map(|end| self.groups.of(end));
        let attempt = match (self.groups[a.group].state, self.groups[b.group].state) {
            (GroupState::InGraph, GroupState::InGraph) if a.group != b.group => {
                self.try_to_merge(a, b)
            }
            (GroupState::InGraph, GroupState::Precoloured(base)) => {
                self.try_to_fix(a, register_at(base, b.offset))
            }
            (GroupState::Precoloured(base), GroupState::InGraph) => {
                self.try_to_fix(b, register_at(base, a.offset))
            }
            _ if a == b => Attempt::Coalesced,
            _ => Attempt::Impossible("its ends can no longer move"),
        };
        trace!("the move {} {attempt}", self.graph.name_move(copy));
        match attempt {
            Attempt::Unsafe(excess) => self.move_states[copy] = MoveState::Waiting(excess),
            Attempt::Coalesced | Attempt::Impossible(_) => {
                let [a, b] = self.graph.moves[copy].ends.map(|end| self.groups.of(end).group);
                if a == b {
                    self.groups[a].spill_cost -= self.graph.moves[copy].shared_cost;
                }
                self.settle(copy);
            }
        }
    }

    /// George's test against a register: no significant neighbour may lose a base.
    fn try_to_fix(&mut self, own: Membership, reg: Reg) -> Attempt {
        let bases = self.groups[own.group].class.bases();
        let base = reg.shifted(-own.offset);
        let Some(base) = base.filter(|&base| bases.contains(base)) else {
            return Attempt::Impossible("the fixed register is not in the class");
        };
        let neighbours = self.groups.neighbours(self.graph, own.group);
        let is_harmed = |&&(other, conflicts): &&(usize, Conflicts)| {
            let other = &self.groups[other];
            other.is_significant() && !(other.class.bases() & conflicts.around(base)).is_empty()
        };
        match neighbours.iter().filter(is_harmed).count() {
            0 => {
                self.precolour(own.group, base);
                Attempt::Coalesced
            }
            harmed => Attempt::Unsafe(harmed as u32),
        }
    }

    fn try_to_merge(&mut self, a: Membership, b: Membership) -> Attempt {
        // Each group's offset in the merged one, which lines up the two vregs.
        let meeting = a.offset.max(b.offset);
        let parts = [a, b].map(|end| Membership { offset: meeting - end.offset, ..end });
        let class = Class::joined(parts.map(|part| (&self.groups[part.group].class, part.offset)));
        let is_too_wide = |part: &Membership| part.offset + self.groups[part.group].span > MAX_SPAN;
        if class.size() == 0 || parts.iter().any(is_too_wide) {
            return Attempt::Impossible("the group would have no base, or be too wide");
        }
        let lists = parts.map(|part| self.groups.neighbours(self.graph, part.group));
        let distance = a.offset - b.offset;
        if lists[0]
            .iter()
            .any(|&(other, conflicts)| other == b.group && conflicts.contains(distance))
        {
            return Attempt::Impossible("its ends interfere");
        }
        let shared = line_up(parts, &lists);
        match self.briggs_excess(&class, &shared) {
            0 => {
                self.merge(parts, class, &shared);
                Attempt::Coalesced
            }
            excess => Attempt::Unsafe(excess),
        }
    }

    /// By how much Briggs's test fails: the significant neighbours must leave the merged group a base.
    fn briggs_excess(&self, class: &Class, shared: &[JointNeighbour]) -> u32 {
        let significant = shared.iter().filter(|(other, _)| self.groups[*other].is_significant());
        let blocked = significant
            .map(|&(other, [a, b])| class.blocked_by(&self.groups[other].class, a.union(b)));
        (blocked.sum::<u32>() + 1).saturating_sub(class.size())
    }

    fn merge(&mut self, parts: [Membership; 2], class: Class, shared: &[JointNeighbour]) {
        let mut relieved = Vec::new();
        let (group, before) = (parts[0].group, parts.map(|part| self.groups[part.group].class));
        // The classes as they would be if they started where the merged group does.
        let before = [0, 1].map(|side| before[side].preceded_by(parts[side].offset));
        self.groups.merge(parts, class);
        self.groups[group].degree = 0;
        for &(other, [a, b]) in shared {
            let own = self.groups[other].class;
            let blocked = |class, conflicts: Conflicts| own.blocked_by(class, conflicts.reversed());
            if self.groups[other].is_significant() {
                relieved.push(other);
            }
            self.groups[other].degree += blocked(&class, a.union(b));
            self.groups[other].degree -= blocked(&before[0], a) + blocked(&before[1], b);
            self.groups[group].degree += class.blocked_by(&own, a.union(b));
        }
        relieved.into_iter().for_each(|other| self.notice_relief(other, true));
        self.advance_moves(group, u32::MAX);
    }
}

/// The neighbours of either part, with their conflicts measured from the start of the merged group.
fn line_up(parts: [Membership; 2], lists: &[Neighbours; 2]) -> Vec<JointNeighbour> {
    let mut shared = Vec::with_capacity(lists[0].len() + lists[1].len());
    for side in 0..2 {
        for &(other, conflicts) in
            lists[side].iter().filter(|entry| entry.0 != parts[1 - side].group)
        {
            let mut both = [Conflicts::default(); 2];
            both[side] = conflicts.shifted(parts[side].offset);
            shared.push((other, both));
        }
    }
    shared.sort_by_key(|entry| entry.0);
    shared.dedup_by(|second, first| {
        let is_same = second.0 == first.0;
        if is_same {
            first.1[1] = second.1[1];
        }
        is_same
    });
    shared
}
